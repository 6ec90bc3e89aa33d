"""Which rows count: each benchmark's rules before any metric."""

from dataclasses import replace

import numpy as np

from mots_cli.core.errors import MotsError
from mots_cli.core.structures import BOX_CLASS, IGNORE_CLASS
from mots_cli.formats.tracks.box_table import PEDESTRIAN_CATEGORY, BoxTable
from mots_cli.formats.tracks.mask_table import MaskTable
from mots_cli.formats.tracks.reading import TrackTable
from mots_cli.scoring.comparison import EPSILON, MATCH_IOU, Comparison
from mots_cli.scoring.overlaps import Overlaps, find_overlaps

_DISTRACTORS = [2, 7, 8, 12]  # On a vehicle, static, a distractor, a reflection.
_MOT20_DISTRACTORS = [*_DISTRACTORS, 6]


def compare(truth: TrackTable, result: TrackTable, sequence: str, offset: int = 0) -> dict[int, Comparison]:
    """A comparison for each class on either side, with `offset` added to the result's frame numbers."""
    _check_comparable(truth, result)
    overlaps = find_overlaps(truth, result, offset)
    result = replace(result, frame=result.frame + offset)
    if isinstance(truth, MaskTable) and isinstance(result, MaskTable):
        return _compare_masks(truth, result, overlaps)
    return {BOX_CLASS: _compare_boxes(truth, result, overlaps, sequence)}


def _check_comparable(truth: TrackTable, result: TrackTable) -> None:
    if not len(truth.frame) or not len(result.frame):
        return
    if type(truth) is not type(result):
        ours, theirs = ("masks", "boxes") if isinstance(result, MaskTable) else ("boxes", "masks")
        raise MotsError(f"{result.source}: holds {ours}, but the ground truth {truth.source} holds {theirs}")
    if isinstance(truth, MaskTable) and isinstance(result, MaskTable) and truth.size != result.size:
        assert truth.size and result.size
        swapped = "; height and width seem swapped" if truth.size == result.size[::-1] else ""
        raise MotsError(
            f"{result.source}:{result.line[0]}: height and width are {result.size[0]} {result.size[1]}, "
            f"but {truth.size[0]} {truth.size[1]} in the ground truth {truth.source}{swapped}"
        )


def _compare_masks(truth: MaskTable, result: MaskTable, overlaps: Overlaps) -> dict[int, Comparison]:
    on_ignored = truth.class_id[overlaps.truth] == IGNORE_CLASS
    ignored_share = np.bincount(overlaps.result, overlaps.covered * on_ignored, len(result.frame))
    # True masks never overlap the ignore region, so a mask that is mostly inside it cannot have been a match.
    counted = ignored_share <= 0.5 + EPSILON
    classes = {*truth.class_id.tolist(), *result.class_id.tolist()} - {IGNORE_CLASS}
    return {
        class_id: Comparison.of_rows(
            truth, result, overlaps, truth.class_id == class_id, counted & (result.class_id == class_id)
        )
        for class_id in sorted(classes)
    }


def _compare_boxes(truth: TrackTable, result: TrackTable, overlaps: Overlaps, sequence: str) -> Comparison:
    true_rows, result_rows = np.ones(len(truth.frame), bool), np.ones(len(result.frame), bool)
    if isinstance(truth, BoxTable):
        distractor = np.isin(truth.category, _MOT20_DISTRACTORS if sequence.startswith("MOT20") else _DISTRACTORS)
        if distractor.any():
            everything = Comparison.of_rows(truth, result, overlaps, true_rows, result_rows)
            matched = everything.match(overlaps.iou * (overlaps.iou >= MATCH_IOU - EPSILON))
            result_rows[overlaps.result[matched & distractor[overlaps.truth]]] = False
        true_rows = (truth.confidence.astype(int) != 0) & (truth.category == PEDESTRIAN_CATEGORY)
    return Comparison.of_rows(truth, result, overlaps, true_rows, result_rows)
