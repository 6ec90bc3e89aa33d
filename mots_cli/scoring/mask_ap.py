"""COCO's average precision for still images, as pycocotools' COCOeval gives it for objects of all sizes."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from typing import NamedTuple

import numpy as np
from pycocotools import mask as coco

from mots_cli.core.structures import IGNORE_CLASS, Segment

IOU_THRESHOLDS = np.linspace(0.5, 0.95, 10)
MAX_DETECTIONS = 100
"""Only the best-scored detections of each class in an image count."""
_AT_50, _AT_75 = 0, 5
_RECALL_LEVELS = np.linspace(0, 1, 101)
_FALSE, _TRUE, _IGNORED = 0, 1, 2


class AveragePrecision(NamedTuple):
    """Percentages. `ap` is the mean over IoU thresholds from 0.5 to 0.95. `objects` counts the true objects."""

    ap: float
    ap50: float
    ap75: float
    objects: int


def mask_ap(images: Iterable[tuple[list[Segment], list[Segment]]]) -> dict[int, AveragePrecision]:
    """The average precision of each class that has true objects, from each image's true and found segments.

    An ignore region in the truth is a crowd of every class. Where a segment of an image has no mask, that image is
    compared by boxes.
    """
    object_counts: Counter[int] = Counter()
    scores: dict[int, list[float]] = defaultdict(list)
    outcomes: dict[int, list[np.ndarray]] = defaultdict(list)
    for truth, found in images:
        crowds = _of_class(truth, IGNORE_CLASS)
        object_counts.update(segment.class_id for segment in truth if segment.class_id != IGNORE_CLASS)
        for class_id in {segment.class_id for segment in found} - {IGNORE_CLASS}:
            ranked = sorted(_of_class(found, class_id), key=lambda segment: -segment.score)[:MAX_DETECTIONS]
            scores[class_id] += [segment.score for segment in ranked]
            outcomes[class_id] += _match(ranked, _of_class(truth, class_id), crowds)
    return {
        class_id: _average_precision(scores[class_id], outcomes[class_id], count)
        for class_id, count in sorted(object_counts.items())
    }


def mean_ap(by_class: Mapping[int, AveragePrecision]) -> AveragePrecision | None:
    """The mean over classes, which is the figure that COCO reports. None if there is no true object."""
    if not by_class:
        return None
    ap, ap50, ap75, _ = np.mean(list(by_class.values()), axis=0).tolist()
    return AveragePrecision(ap, ap50, ap75, sum(result.objects for result in by_class.values()))


def _of_class(segments: list[Segment], class_id: int) -> list[Segment]:
    return [segment for segment in segments if segment.class_id == class_id]


def _match(ranked: list[Segment], objects: list[Segment], crowds: list[Segment]) -> list[np.ndarray]:
    """Each detection's outcome at every threshold. In turn, each takes the free object that it overlaps most."""
    overlaps = _overlaps(ranked, objects, crowds)
    taken = np.zeros((len(IOU_THRESHOLDS), len(objects)), bool)
    outcomes = []
    for ious, crowd_shares in zip(overlaps[:, : len(objects)], overlaps[:, len(objects) :], strict=True):
        outcome = np.where(crowd_shares.max(initial=0) >= IOU_THRESHOLDS, _IGNORED, _FALSE)
        if objects:
            free_ious = np.where(taken, 0, ious)
            best = len(objects) - 1 - free_ious[:, ::-1].argmax(axis=1)  # COCOeval gives a tie to the last object.
            matched = free_ious.max(axis=1) >= IOU_THRESHOLDS
            taken[matched, best[matched]] = True
            outcome[matched] = _TRUE
        outcomes.append(outcome)
    return outcomes


def _overlaps(found: list[Segment], objects: list[Segment], crowds: list[Segment]) -> np.ndarray:
    """A row a detection: its IoU with each object, then the share of it that lies in each crowd."""
    if not objects and not crowds:
        return np.zeros((len(found), 0))
    segments = [*found, *objects, *crowds]
    shapes: list = [segment.mask.to_coco() for segment in segments if segment.mask]
    if len(shapes) < len(segments):
        shapes = [[left, top, right - left, bottom - top] for (left, top, right, bottom), *_ in segments]
    is_crowd = [0] * len(objects) + [1] * len(crowds)
    return np.asarray(coco.iou(shapes[: len(found)], shapes[len(found) :], is_crowd))


def _average_precision(scores: list[float], outcomes: list[np.ndarray], object_count: int) -> AveragePrecision:
    best_first = np.argsort(-np.array(scores), kind="stable")
    by_threshold = np.reshape(outcomes, (-1, len(IOU_THRESHOLDS)))[best_first].T
    areas = [100 * _area_under_curve(row[row != _IGNORED] == _TRUE, object_count) for row in by_threshold]
    return AveragePrecision(float(np.mean(areas)), areas[_AT_50], areas[_AT_75], object_count)


def _area_under_curve(is_true: np.ndarray, object_count: int) -> float:
    """The mean, over 101 levels of recall, of the best precision at that recall or beyond."""
    true_so_far = is_true.cumsum()
    recall, precision = true_so_far / object_count, true_so_far / np.arange(1, len(is_true) + 1)
    best_from_here = np.maximum.accumulate(precision[::-1])[::-1]
    return float(np.append(best_from_here, 0)[recall.searchsorted(_RECALL_LEVELS)].mean())
