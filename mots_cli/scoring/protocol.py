"""Which rows count: each benchmark's rules before any metric."""

from collections import Counter
from dataclasses import dataclass, replace

import numpy as np

from mots_cli.core.errors import MotsError, counted
from mots_cli.core.structures import IGNORE_CLASS
from mots_cli.scoring.class_matching import ClassMatching, match_classes
from mots_cli.scoring.comparison import EPSILON, MATCH_IOU, Comparison
from mots_cli.scoring.overlaps import Overlaps, find_overlaps
from mots_cli.scoring.tables import BoxTable, MaskTable, TrackTable

_CHALLENGE_PEDESTRIAN = 1
_DISTRACTORS = {2: "person on vehicle", 7: "static person", 8: "distractor", 12: "reflection"}
_MOT20_DISTRACTORS = {**_DISTRACTORS, 6: "non mot vehicle"}


@dataclass(frozen=True)
class Pairing:
    """A result beside its ground truth, in one shape and one numbering of frames, and ready for every metric.

    is_scored: marks the truth's rows that count.
    left_out: how many rows the rules set aside, by what they are.
    """

    truth: TrackTable
    result: TrackTable
    overlaps: Overlaps
    is_scored: np.ndarray
    classes: ClassMatching
    comparisons: dict[int, Comparison]
    left_out: Counter[str]
    warnings: list[str]


def compare(truth: TrackTable, result: TrackTable, sequence: str, offset: int = 0) -> dict[int, Comparison]:
    """A comparison for each class on either side, with `offset` added to the result's frame numbers."""
    return pair_up(truth, result, sequence, offset).comparisons


def pair_up(truth: TrackTable, result: TrackTable, sequence: str, offset: int = 0, threads: int = 1) -> Pairing:
    """As `compare`, with all that was found on the way. Raises MotsError if the two cannot be compared."""
    warnings: list[str] = []
    if isinstance(truth, BoxTable) and isinstance(result, MaskTable) and len(result.frame):
        warnings.append(f"{result.source}: holds masks, but the ground truth holds boxes, so their boxes are scored")
    result = in_shape_of(truth, replace(result, frame=result.frame + offset))
    overlaps = find_overlaps(truth, result, threads)
    left_out = Counter[str]()
    is_scored = _scored_truth(truth, result, left_out, warnings)
    is_counted = _counted_results(truth, result, overlaps, is_scored, sequence, left_out)
    classes = match_classes(truth, result, overlaps, is_scored)
    is_object = result.class_id != IGNORE_CLASS
    class_ids = {*truth.class_id[is_scored].tolist(), *classes.class_id[is_object].tolist()}
    comparisons = {
        class_id: Comparison.of_rows(
            truth,
            result,
            overlaps,
            is_scored & (truth.class_id == class_id),
            is_counted & (classes.class_id == class_id),
        )
        for class_id in sorted(class_ids)
    }
    return Pairing(truth, result, overlaps, is_scored, classes, comparisons, +left_out, warnings + classes.warnings)


def in_shape_of(truth: TrackTable, result: TrackTable) -> TrackTable:
    """The result as boxes, if the truth has boxes. Raises MotsError if it cannot be compared with the truth."""
    if isinstance(truth, BoxTable) and isinstance(result, MaskTable):
        return result.as_boxes(origin=int(truth.numbering == "MOTChallenge"))
    if not isinstance(truth, MaskTable) or not truth.size:
        return result
    if not isinstance(result, MaskTable):
        raise MotsError(
            f"{result.source}: holds boxes, but the ground truth {truth.source} holds masks; "
            "`mots convert --to boxes` makes boxes of it"
        )
    if result.size and truth.size != result.size:
        swapped = "; height and width seem swapped" if truth.size == result.size[::-1] else ""
        raise MotsError(
            f"{result.place(0)}: height and width are {result.size[0]} {result.size[1]}, "
            f"but {truth.size[0]} {truth.size[1]} in the ground truth {truth.source}{swapped}"
        )
    return result


def _scored_truth(truth: TrackTable, result: TrackTable, left_out: Counter[str], warnings: list[str]) -> np.ndarray:
    is_object = truth.class_id != IGNORE_CLASS
    if not isinstance(truth, BoxTable):
        return is_object
    if truth.numbering == "KITTI":
        warnings.append(f"{truth.source}: every box is scored, though KITTI's benchmark excuses small and hidden ones")
    left_out["true boxes with a 0 in the seventh column"] += int((is_object & truth.is_flagged).sum())
    is_scored = is_object & ~truth.is_flagged
    is_pedestrian = truth.class_id == _CHALLENGE_PEDESTRIAN
    # MOTChallenge scores pedestrians alone. Class names, or a result with classes, show that this is no such data.
    has_classes = len(result.labels) > 1 or any(label.basis in ("name", "number") for label in result.labels.values())
    if truth.numbering != "MOTChallenge" or truth.declared or has_classes or not (is_scored & is_pedestrian).any():
        return is_scored
    if others := Counter(truth.class_id[is_scored & ~is_pedestrian].tolist()):
        listed = ", ".join(str(truth.labels[class_id].key) for class_id in sorted(others))
        warnings.append(
            f"{truth.source}: {counted(others.total(), 'box')} of class {listed} are not scored, since MOTChallenge "
            "scores only class 1; name the classes with --classes to score them all"
        )
    return is_scored & is_pedestrian


def _counted_results(
    truth: TrackTable,
    result: TrackTable,
    overlaps: Overlaps,
    is_scored: np.ndarray,
    sequence: str,
    left_out: Counter[str],
) -> np.ndarray:
    """Marks the result's rows that are neither in an ignore region nor on a distractor."""
    is_counted = result.class_id != IGNORE_CLASS
    left_out["result rows that are ignore regions"] += int((~is_counted).sum())
    on_region = truth.class_id[overlaps.truth] == IGNORE_CLASS
    in_region = np.bincount(overlaps.result, overlaps.covered * on_region, len(result.frame)) > 0.5 + EPSILON
    if isinstance(truth, BoxTable) and isinstance(result, BoxTable):
        is_copy = _flagged_copies(truth, result, overlaps)
        left_out["result boxes that are copies of unscored true boxes"] += int((is_counted & is_copy).sum())
        is_counted &= ~is_copy
        is_distractor = _distractors(truth, sequence) & ~is_scored
        if is_distractor.any() or in_region.any():
            everything = Comparison.of_rows(truth, result, overlaps, *map(_all_rows, (truth, result)))
            matched = everything.match(overlaps.iou * (overlaps.iou >= MATCH_IOU - EPSILON) * ~on_region)
            on_distractor = overlaps.result[matched & is_distractor[overlaps.truth]]
            left_out["result boxes on distractors"] += int(is_counted[on_distractor].sum())
            is_counted[on_distractor] = False
            in_region[overlaps.result[matched & is_scored[overlaps.truth]]] = False
    # True masks never overlap the ignore region, so a mask that is mostly inside it cannot have been a match.
    left_out["result objects in ignore regions"] += int((is_counted & in_region).sum())
    return is_counted & ~in_region


def _flagged_copies(truth: BoxTable, result: BoxTable, overlaps: Overlaps) -> np.ndarray:
    """Ground truth of several classes may be scored as a result. In any other result, a 0 is only a low score."""
    is_copy = np.zeros(len(result.frame), bool)
    if len(result.labels) > 1:
        is_copy[overlaps.result[truth.is_flagged[overlaps.truth] & np.isclose(overlaps.iou, 1)]] = True
    return is_copy & result.is_flagged


def _distractors(truth: BoxTable, sequence: str) -> np.ndarray:
    """MOTChallenge neither rewards nor punishes a box on something that is nearly a pedestrian."""
    distractors = _MOT20_DISTRACTORS if sequence.startswith("MOT20") else _DISTRACTORS
    class_ids = [
        class_id
        for class_id, label in truth.labels.items()
        if label.name.replace("_", " ") in distractors.values()
        or (label.basis == "boxes" and truth.numbering == "MOTChallenge" and class_id in distractors)
    ]
    return np.isin(truth.class_id, class_ids)


def _all_rows(table: TrackTable) -> np.ndarray:
    return np.ones(len(table.frame), bool)
