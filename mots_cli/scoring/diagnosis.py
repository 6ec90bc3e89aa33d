"""The likely cause, when a result matches little or nothing."""

from collections import Counter
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from mots_cli.core.errors import counted
from mots_cli.core.masks import Mask
from mots_cli.core.structures import IGNORE_CLASS, Segment
from mots_cli.formats.tracks.class_names import is_unnamed
from mots_cli.scoring.alignment import fit, is_far_better, larger_offset, sample_frames
from mots_cli.scoring.comparison import EPSILON, MATCH_IOU
from mots_cli.scoring.protocol import Pairing
from mots_cli.scoring.tables import BoxTable, MaskTable, TrackTable, table_of

_FEW_MATCHES, _HARDLY_ANY_MATCHES = 0.5, 0.1
"""Shares of the matches that there could be."""
_CONFUSED_SHARE = 0.9
_MANY_CONFUSED = 20
_FRAMES_THAT_SHOW_A_STEP = 4


class Diagnosis(NamedTuple):
    """cause: a line about the result, with the remedy. offset: the --frame-offset that it recommends, if any."""

    cause: str
    offset: int | None = None
    suggests_class_map: bool = False


def diagnose(pairing: Pairing, offset: int = 0) -> Diagnosis | None:
    """None unless the scores seem to show a mistake in the files. `offset` is what was already added to frames."""
    truth, result = pairing.truth, pairing.result
    most_matches = min(pairing.is_scored.sum(), (result.class_id != IGNORE_CLASS).sum())
    if not most_matches:
        return None
    is_match = (pairing.overlaps.iou >= MATCH_IOU - EPSILON) & pairing.is_scored[pairing.overlaps.truth]
    matches_little = is_match.sum() < _FEW_MATCHES * most_matches
    spans = f"its frames run from {_span(result, -offset)}, and the ground truth's from {_span(truth)}"
    if needed := larger_offset(truth, result, matches_little):
        return Diagnosis(f"{spans}; they fit with --frame-offset {needed + offset}", needed + offset)
    if matches_little and (cause := _misread_shapes(truth, result)):
        return Diagnosis(cause)
    if set(result.distinct_frames().tolist()).isdisjoint(truth.distinct_frames().tolist()):
        return Diagnosis(f"shares no frame with the ground truth: {spans}; --frame-offset shifts them")
    if is_match.sum() < _HARDLY_ANY_MATCHES * most_matches:
        matched = f"only {counted(int(is_match.sum()), 'true object')}" if is_match.any() else "no true object"
        return Diagnosis(f"matches {matched} ({spans}); it may be of another video, or at another scale")
    if cause := _confused_classes(pairing, is_match):
        return Diagnosis(cause, suggests_class_map=True)
    return _other_frame_steps(truth, result)


def _span(table: TrackTable, offset: int = 0) -> str:
    return f"{table.frame[0] + offset} to {table.frame[-1] + offset}"


def _other_frame_steps(truth: TrackTable, result: TrackTable) -> Diagnosis | None:
    """One side may hold only every Nth frame, as after `track --every`, or where only key frames were labelled."""
    true_step, result_step = _frame_step(truth), _frame_step(result)
    if true_step == result_step or not (true_step and result_step):
        return None
    if true_step > result_step:
        return Diagnosis(f"the ground truth has one frame in {true_step}, so objects in the others are false positives")
    return Diagnosis(f"has one frame in {result_step}, so the true objects in the others are misses")


def _frame_step(table: TrackTable) -> int:
    """0 where there are too few frames to tell."""
    frames = table.distinct_frames()
    return int(np.gcd.reduce(np.diff(frames))) if len(frames) >= _FRAMES_THAT_SHOW_A_STEP else 0


def _misread_shapes(truth: TrackTable, result: TrackTable) -> str | None:
    """Tries the usual mistakes in writing a shape, on a few frames."""
    frames = sample_frames(result)
    sample = result.select(np.isin(result.frame, frames))
    readings: dict[str, TrackTable] = {}
    if isinstance(sample, MaskTable):
        readings["its masks seem transposed: an RLE must run down each column (np.asfortranarray), not along rows"] = (
            _transposed(sample)
        )
    elif isinstance(sample, BoxTable):
        corner, size = sample.boxes[:, :2], sample.boxes[:, 2:] - sample.boxes[:, :2]
        mistakes = {
            "right and bottom edges in place of a width and a height": (corner, size),
            "centres in place of their left and top edges": (corner - size / 2, corner + size / 2),
        }
        for mistake, edges in mistakes.items():
            readings[f"its boxes seem to give {mistake}"] = replace(sample, boxes=np.hstack(edges))
        if sample.boxes.max() <= 2:
            return "its boxes seem to be shares of the frame, but must be in pixels"
    for cause, other in readings.items():
        if is_far_better(fit(truth, other, frames).sum(), truth, result, frames):
            return cause
    return None


def _transposed(table: MaskTable) -> TrackTable:
    """The masks that were meant, if their pixels were listed row by row."""
    frames = []
    for frame, segments in table.segments_by_frame().items():
        masks = [mask for segment in segments if (mask := segment.mask)]
        turned = [Mask.from_array(Mask(mask.width, mask.height, mask.counts).to_array().T) for mask in masks]
        frames.append((frame, [Segment.from_mask(mask, 0, index) for index, mask in enumerate(turned)]))
    return table_of(frames, table.source)


def _confused_classes(pairing: Pairing, is_match: np.ndarray) -> str | None:
    """Names the class map, where nearly all the matches of one of the result's classes are with another class."""
    truth, result, overlaps = pairing.truth, pairing.result, pairing.overlaps
    rows, true_classes = overlaps.result[is_match], truth.class_id[overlaps.truth[is_match]]
    agreeing = int((pairing.classes.class_id[rows] == true_classes).sum())
    pairs, findings = [], []
    for class_id, label in result.labels.items():
        if class_id == IGNORE_CLASS or label.basis == "nothing":
            continue
        key = label.name if label.basis == "name" and not is_unnamed(label.name) else label.key
        scored_as = int(pairing.classes.class_id[result.class_id == class_id][0])
        met = Counter(true_classes[result.class_id[rows] == class_id].tolist())
        usual, count = met.most_common(1)[0] if met else (scored_as, 0)
        is_telling = count >= _MANY_CONFUSED or count > agreeing or is_unnamed(pairing.classes.names[scored_as])
        is_confused = is_telling and count >= _CONFUSED_SHARE * met.total()
        if usual != scored_as and is_confused:
            findings.append(f"its class {key} lies on {counted(count, 'object')} of class {_shown(truth, usual)}")
            pairs.append(f"{key}={truth.labels[usual].key}")
        elif scored_as not in pairing.classes.foreign:
            pairs.append(f"{key}={truth.labels[scored_as].key if scored_as in truth.labels else scored_as}")
    if not findings or all(label.basis == "nothing" for label in truth.labels.values()):
        return None
    return f"{', and '.join(findings)} in the ground truth; try --class-map {','.join(pairs)}"


def _shown(table: TrackTable, class_id: int) -> str:
    label = table.labels[class_id]
    return label.name if isinstance(label.key, str) else f"{label.key} ({label.name})"
