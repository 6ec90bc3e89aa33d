"""From an exported network's outputs to segments.

Each object has a box and a few coefficients. Its mask is the sum of the network's prototype maps, weighted by those
coefficients, wherever that sum is above zero within the box.
"""

import hashlib
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from mots_cli.core.boxes import corners
from mots_cli.core.errors import MotsError
from mots_cli.core.masks import Mask
from mots_cli.core.structures import FrameSegments, Segment
from mots_cli.formats.media.frames import Frame
from mots_cli.segmenters.base import as_labels
from mots_cli.segmenters.classes import find_classes, number_classes
from mots_cli.segmenters.yolo.letterbox import Letterbox
from mots_cli.segmenters.yolo.network import YoloNetwork
from mots_cli.system.parallel import ordered_map

_DUPLICATE_IOU = 0.7
_MOST_OBJECTS = 300
_BOX_COLUMNS, _SCORE_AND_LABEL_COLUMNS = 4, 2


class Objects(NamedTuple):
    """One row for each. Boxes are left, top, right and bottom, in the input's pixels."""

    boxes: np.ndarray
    scores: np.ndarray
    labels: np.ndarray
    coefficients: np.ndarray

    def take(self, chosen: np.ndarray) -> "Objects":
        return Objects(*(column[chosen] for column in self))


class YoloSegmenter:
    """Gives each thread a frame of its own. No mask is made for a class outside `wanted`, if any are given."""

    def __init__(self, path: Path, wanted: Collection[str], min_score: float, threads: int = 0) -> None:
        self._path, self._network, self._min_score, self._threads = path, YoloNetwork(path), min_score, threads
        self._class_ids, self.classes = number_classes(self._network.names)
        kept_ids = find_classes(wanted, self.classes, str(path)) if wanted else self.classes
        self._wanted_labels = [label for label, class_id in self._class_ids.items() if class_id in kept_ids]
        self.similarity_threshold: float | None = None

    @property
    def identity(self) -> str:
        return repr((hashlib.sha256(self._path.read_bytes()).hexdigest(), self._min_score))

    def segment(self, frames: Iterable[Frame]) -> Iterator[FrameSegments]:
        return ordered_map(lambda frame: (frame.number, frame.finish(self._segments(frame))), frames, self._threads)

    def label(self, frame: Frame) -> list[Segment]:
        return as_labels(self._segments(frame))

    def _segments(self, frame: Frame) -> list[Segment]:
        letterbox = Letterbox.fit(frame.size, self._network.size, self._network.stride)
        image = letterbox.pad(frame.read(*frame.size))
        if self._network.channels == 1:
            image = cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)[..., None]
        predictions, prototypes = self._network(image)
        objects = self._objects(predictions, len(prototypes))
        segments = []
        for box, score, label, coefficients in zip(letterbox.boxes_in_frame(objects.boxes), *objects[1:], strict=True):
            if mask := _assemble_mask(prototypes, coefficients, box, letterbox):
                segments.append(Segment.from_mask(mask, self._class_ids[label], score=round(float(score), 4)))
        return segments

    def _objects(self, predictions: np.ndarray, prototype_count: int) -> Objects:
        """The wanted objects, strongest first."""
        class_count = len(self._network.names)
        fits_candidates = len(predictions) == _BOX_COLUMNS + class_count + prototype_count
        fits_objects = predictions.shape[1] == _BOX_COLUMNS + _SCORE_AND_LABEL_COLUMNS + prototype_count
        if fits_objects and (self._network.picks_objects or not fits_candidates):
            return self._wanted(_final_objects(predictions))
        if not fits_candidates:
            raise MotsError(
                f"{self._path}: predictions of shape {predictions.shape} do not fit {class_count} classes and "
                f"{prototype_count} mask prototypes, in any layout from YOLOv8 on"
            )
        return _without_duplicates(self._wanted(_candidates(predictions, class_count, self._min_score)))

    def _wanted(self, objects: Objects) -> Objects:
        is_wanted = (objects.scores > max(self._min_score, 0)) & np.isin(objects.labels, self._wanted_labels)
        return objects.take(is_wanted & np.isfinite(objects.boxes).all(1))


def _final_objects(rows: np.ndarray) -> Objects:
    """Each row is a box's corners, a score, a label and the coefficients."""
    return Objects(rows[:, :4], rows[:, 4], rows[:, 5].astype(int), rows[:, 6:])


def _candidates(columns: np.ndarray, class_count: int, min_score: float) -> Objects:
    """Each column is a box's centre and size, a score for each class, and the coefficients."""
    first_coefficient = _BOX_COLUMNS + class_count
    rows = columns[:, columns[_BOX_COLUMNS:first_coefficient].max(0) > min_score].T
    class_scores = rows[:, _BOX_COLUMNS:first_coefficient]
    boxes = corners(rows[:, :_BOX_COLUMNS])
    return Objects(boxes, class_scores.max(1), class_scores.argmax(1), rows[:, first_coefficient:])


def _without_duplicates(objects: Objects) -> Objects:
    """Non-maximum suppression within each class."""
    corners_and_sizes = np.hstack([objects.boxes[:, :2], objects.boxes[:, 2:] - objects.boxes[:, :2]])
    kept = cv2.dnn.NMSBoxesBatched(
        corners_and_sizes.tolist(), objects.scores.tolist(), objects.labels.tolist(), 0, _DUPLICATE_IOU
    )
    return objects.take(np.array(kept, int)[:_MOST_OBJECTS])


def _assemble_mask(
    prototypes: np.ndarray, coefficients: np.ndarray, box: np.ndarray, letterbox: Letterbox
) -> Mask | None:
    """The mask at the frame's size, or None if it is empty. Only the pixels within the box are worked out."""
    first, last = np.ceil(box).astype(int).reshape(2, 2)
    if (last <= first).any():
        return None
    cells = np.array(prototypes.shape[:0:-1])
    cells_per_input_pixel = cells / letterbox.padded
    cells_per_pixel = letterbox.scale * cells_per_input_pixel
    # The centres of the box's first and last pixels, in a grid whose cells have their centres at whole numbers.
    start = (first + 0.5) * cells_per_pixel + letterbox.corner * cells_per_input_pixel - 0.5
    end = start + (last - first - 1) * cells_per_pixel
    left, top = np.clip(np.floor(start).astype(int), 0, cells - 1)
    right, bottom = np.floor(end).astype(int) + 2
    logits = np.einsum("p,pyx->yx", coefficients, prototypes[:, top:bottom, left:right])
    pixel_to_cell = np.column_stack([np.diag(cells_per_pixel), start - [left, top]])
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    window = (
        cv2.warpAffine(logits, pixel_to_cell, (last - first).tolist(), flags=flags, borderMode=cv2.BORDER_REPLICATE) > 0
    )
    width, height = letterbox.frame.tolist()
    return Mask.from_window(window, int(first[0]), int(first[1]), height, width) if window.any() else None
