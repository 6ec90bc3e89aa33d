"""Masks drawn over frames, each id in a colour of its own."""

import colorsys

import cv2
import numpy as np

from mots_cli.masks import split_labels
from mots_cli.structures import IGNORE_CLASS, IGNORE_LABEL, Clip, Segment

_OPACITY = 0.45
_GOLDEN_RATIO = 0.618033988749895
_IGNORE_COLOUR = (128, 128, 128)


def id_colour(track_id: int) -> tuple[int, ...]:
    """Consecutive ids get hues far apart."""
    rgb = colorsys.hsv_to_rgb(track_id * _GOLDEN_RATIO % 1, 0.95 - 0.25 * (track_id % 2), 1.0)
    return tuple(round(255 * level) for level in rgb)


def draw_segments(image: np.ndarray, segments: list[Segment]) -> np.ndarray:
    """A copy of an RGB image with the masks tinted, outlined and numbered."""
    image = image.copy()
    thickness, font_scale = 1 + len(image) // 700, max(len(image) / 1400, 0.35)
    for segment in segments:
        left, top, right, bottom = map(int, segment.box)
        colour = _IGNORE_COLOUR if segment.class_id == IGNORE_CLASS else id_colour(segment.track_id)
        if segment.mask and right > left:
            window, inside = image[top:bottom, left:right], segment.mask.cropped().to_array().view(np.uint8).copy()
            tint = np.column_stack([(1 - _OPACITY) * np.eye(3), np.multiply(colour, _OPACITY)])
            cv2.copyTo(cv2.transform(window, tint), inside, window)
            outlines = cv2.findContours(inside, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE, offset=(left, top))[0]
            cv2.drawContours(image, outlines, -1, colour, thickness)
        if segment.class_id != IGNORE_CLASS:
            corner = (left, max(top - 3, round(30 * font_scale)))
            cv2.putText(image, str(segment.track_id), corner, cv2.FONT_HERSHEY_SIMPLEX, font_scale, colour, thickness)
    return image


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
