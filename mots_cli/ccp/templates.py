"""Templates: the clips that blocks are pasted on, taken from video or forged from a still."""

from dataclasses import dataclass

import cv2
import numpy as np

from mots_cli.ccp.settings import CcpSettings
from mots_cli.core.masks import paint
from mots_cli.core.structures import IGNORE_CLASS, IGNORE_LABEL, Clip, masks_of
from mots_cli.formats.datasets.loading import Dataset, LabelledFrame, Sequence
from mots_cli.formats.media.images import read_image_of_size

_PADDING_COLOUR = (114, 114, 114)
_MIN_ZOOM = 0.1


@dataclass(frozen=True)
class Template:
    """The plan of a clip: its frames, and each one's zoom about the frame's centre."""

    size: tuple[int, int]
    classes: dict[int, str]
    frames: list[LabelledFrame]
    zooms: list[float]


@dataclass(frozen=True)
class View:
    """A `height` by `width` window on the frame scaled by `scale`, with its corner at `left`, `top`.

    The picture is then turned by `degrees` about the window's centre.
    """

    height: int
    width: int
    scale: float = 1.0
    left: float = 0.0
    top: float = 0.0
    degrees: float = 0.0


def sample_positions(length: int, count: int, rng: np.random.Generator) -> list[int]:
    """`count` of `2 * count + 1` consecutive positions, in order. Positions repeat only if there are too few."""
    span = min(length, 2 * count + 1)
    start = rng.integers(length - span + 1)
    return sorted((start + rng.choice(span, count, replace=span < count)).tolist())


def sample_sequence(dataset: Dataset, rng: np.random.Generator) -> Sequence:
    """A sequence, as likely as it is long."""
    ends = np.cumsum([len(sequence.frames) for sequence in dataset.sequences])
    return dataset.sequences[np.searchsorted(ends, rng.integers(ends[-1]), "right")]


def sample_template(dataset: Dataset, settings: CcpSettings, rng: np.random.Generator) -> Template:
    sequence, length = sample_sequence(dataset, rng), settings.clip_length
    if len(sequence.frames) >= max(length, 2) and rng.random() >= settings.forge_probability:
        frames = [sequence.frames[position] for position in sample_positions(len(sequence.frames), length, rng)]
        return Template(sequence.size, dataset.classes, frames, [1.0] * length)
    first_zoom = rng.uniform(min(settings.still_zoom), max(settings.still_zoom))
    step = settings.still_zoom_step * rng.uniform(1, 1 + 1.5 * first_zoom) * (1 if first_zoom < 1 else -1)
    zooms = [max(first_zoom + index * step, _MIN_ZOOM) for index in range(length)]
    still = sequence.frames[rng.integers(len(sequence.frames))]
    return Template(sequence.size, dataset.classes, [still] * length, zooms)


def render_template(template: Template, view: View | None = None) -> Clip:
    """Draw the template, whole or only within `view`. Classes that the template does not name are background."""
    height, width = template.size
    view = view or View(height, width)
    images = np.empty((len(template.frames), view.height, view.width, 3), np.uint8)
    labels = np.empty(images.shape[:3], np.int16)
    ids: dict[tuple[int, int], int] = {}
    for index, (frame, zoom) in enumerate(zip(template.frames, template.zooms, strict=True)):
        if index == 0 or frame is not template.frames[index - 1]:
            pixels = read_image_of_size(frame.path, template.size, view.scale * max(template.zooms))
            label_columns = _paint_labels(frame, template, ids).T
        # Labels are painted column by column; swapping the matrix's columns saves transposing them.
        to_view = _matrix(template.size, template.size, zoom, view)[:, [1, 0, 2]]
        labels[index] = cv2.warpAffine(label_columns, to_view, (view.width, view.height), flags=cv2.INTER_NEAREST)
        to_view = _matrix(pixels.shape[:2], template.size, zoom, view)
        images[index] = cv2.warpAffine(pixels, to_view, (view.width, view.height), borderValue=_PADDING_COLOUR)
    classes = {label: template.classes[class_id] for (class_id, _), label in ids.items()}
    canvas = (-view.left, -view.top, width * view.scale - view.left, height * view.scale - view.top)
    return Clip(images, labels, classes, None if view.degrees else canvas)


def _paint_labels(frame: LabelledFrame, template: Template, ids: dict[tuple[int, int], int]) -> np.ndarray:
    segments = [s for s in frame.segments if s.class_id in template.classes or s.class_id == IGNORE_CLASS]
    values = [
        IGNORE_LABEL if s.class_id == IGNORE_CLASS else ids.setdefault((s.class_id, s.track_id), len(ids) + 1)
        for s in segments
    ]
    return paint(masks_of(segments), values, *template.size)


def _matrix(stored: tuple[int, ...], size: tuple[int, int], zoom: float, view: View) -> np.ndarray:
    """From the pixel centres of a frame, which may be stored reduced, to those of the view."""
    extent = np.array(size[::-1]) * view.scale
    scale = extent * zoom / stored[::-1]
    shift = extent * (1 - zoom) / 2 - (view.left, view.top) + (scale - 1) / 2
    turn = cv2.getRotationMatrix2D(((view.width - 1) / 2, (view.height - 1) / 2), view.degrees, 1)
    return turn @ np.vstack([np.column_stack([np.diag(scale), shift]), [0, 0, 1]])
