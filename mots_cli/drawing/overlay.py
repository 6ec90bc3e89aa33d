"""Masks drawn over frames, each id in a colour of its own."""

import colorsys

import cv2
import numpy as np

from mots_cli.core.masks import crop_masks, split_labels
from mots_cli.core.structures import IGNORE_CLASS, IGNORE_LABEL, Clip, Segment
from mots_cli.core.text_tables import printable
from mots_cli.scoring.clear import Event

_OPACITY = 0.45
_GOLDEN_RATIO = 0.618033988749895
_IGNORE_COLOUR = (128, 128, 128)
_MARK_COLOURS = {"miss": (255, 255, 255), "false_positive": (255, 40, 40), "switch": (255, 230, 0)}

Colour = tuple[int, ...]
Trails = dict[int, list[tuple[float, float]]]
Mark = tuple[Event, Segment]


def id_colour(track_id: int) -> Colour:
    """Consecutive ids get hues far apart."""
    rgb = colorsys.hsv_to_rgb(track_id * _GOLDEN_RATIO % 1, 0.95 - 0.25 * (track_id % 2), 1.0)
    return tuple(round(255 * level) for level in rgb)


def draw_segments(image: np.ndarray, segments: list[Segment], trails: Trails | None = None) -> np.ndarray:
    """A copy of an RGB image with the masks tinted, outlined, numbered and named."""
    image = image.copy()
    for segment in segments:
        if segment.class_id == IGNORE_CLASS:
            _paint(image, segment, _IGNORE_COLOUR, _OPACITY)
        else:
            _paint(image, segment, colour := id_colour(segment.track_id), _OPACITY)
            caption = f"{segment.track_id} {printable(segment.class_name or '')}"
            _write(image, caption.rstrip(), segment.box[0], segment.box[1] - 3, colour)
    for track_id, points in (trails or {}).items():
        cv2.polylines(image, [np.array(points, np.int32)], False, id_colour(track_id), _pen(image), cv2.LINE_AA)
    return image


def draw_marks(image: np.ndarray, marks: list[Mark]) -> None:
    """Box and name each error."""
    for event, segment in marks:
        colour, (left, top, right, bottom) = _MARK_COLOURS[event.kind], map(round, segment.box)
        if event.kind == "miss":
            _paint(image, segment, colour, 0)
        cv2.rectangle(image, (left, top), (right, bottom), colour, 2 * _pen(image))
        caption = f"was {event.previous_id}" if event.kind == "switch" else event.kind.replace("_positive", "")
        _write(image, caption, left, bottom + 30 * _font_scale(image), colour)


def draw_frame_number(image: np.ndarray, number: int) -> None:
    _write(image, f"frame {number}", 4, 0, (255, 255, 255))


def _paint(image: np.ndarray, segment: Segment, colour: Colour, opacity: float) -> None:
    left, top, right, bottom = map(round, segment.box)
    if not segment.mask:
        cv2.rectangle(image, (left, top), (right, bottom), colour, _pen(image))
    elif right > left:
        window, inside = image[top:bottom, left:right], crop_masks([segment.mask])[0].to_array().view(np.uint8).copy()
        tint = np.column_stack([(1 - opacity) * np.eye(3), np.multiply(colour, opacity)])
        cv2.copyTo(cv2.transform(window, tint), inside, window)
        outlines = cv2.findContours(inside, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE, offset=(left, top))[0]
        cv2.drawContours(image, outlines, -1, colour, _pen(image))


def _write(image: np.ndarray, text: str, left: float, baseline: float, colour: Colour) -> None:
    corner = round(left), round(min(max(baseline, 30 * _font_scale(image)), len(image) - 2))
    cv2.putText(image, text, corner, cv2.FONT_HERSHEY_SIMPLEX, _font_scale(image), colour, _pen(image))


def _pen(image: np.ndarray) -> int:
    return 1 + len(image) // 700


def _font_scale(image: np.ndarray) -> float:
    return max(len(image) / 1200, 0.45)


def draw_clip(clip: Clip) -> list[np.ndarray]:
    return [
        draw_segments(
            image,
            [
                Segment.from_mask(mask, IGNORE_CLASS if label == IGNORE_LABEL else 0, label)
                for label, mask in split_labels(labels).items()
            ],
        )
        for image, labels in zip(clip.images, clip.labels, strict=True)
    ]
