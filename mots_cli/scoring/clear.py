"""The CLEAR matching behind sMOTSA, and the events that it finds."""

from typing import NamedTuple

import numpy as np

from mots_cli.scoring.comparison import EPSILON, MATCH_IOU, Comparison

_CONTINUITY_BONUS = 1000
_MOSTLY_TRACKED, _MOSTLY_LOST = 0.8, 0.2


class Event(NamedTuple):
    """`kind` is switch, miss or false_positive. A switch's `previous_id` is the result id matched before."""

    frame: int
    kind: str
    true_id: int | None = None
    result_id: int | None = None
    previous_id: int | None = None


class Matches(NamedTuple):
    """Matched detections, by true track and then in time."""

    truth: np.ndarray
    result: np.ndarray
    iou: np.ndarray
    is_switch: np.ndarray
    is_fragment: np.ndarray


def match_clear(comparison: Comparison) -> Matches:
    pair_truth, pair_result, truth = comparison.pair_truth, comparison.pair_result, comparison.truth
    pair_frame = truth.frame[pair_truth]
    true_track, result_track = truth.track[pair_truth], comparison.result.track[pair_result]
    # Frames that are empty on either side do not interrupt a match, so count time without them.
    shared_frames = np.array(sorted(set(truth.frame.tolist()) & set(comparison.result.frame.tolist())), np.int64)
    time = shared_frames.searchsorted(pair_frame)
    eligible = comparison.iou >= MATCH_IOU - EPSILON
    claims = np.bincount(pair_truth, eligible)[pair_truth] + np.bincount(pair_result, eligible)[pair_result]
    matched = eligible.copy()
    for pairs in comparison.frames_holding(np.flatnonzero(eligible & (claims > 2))):
        before = slice(*time.searchsorted([time[pairs.start] - 1, time[pairs.start]]))
        continuing = set(zip(true_track[before][matched[before]], result_track[before][matched[before]], strict=True))
        bonus = [
            _CONTINUITY_BONUS * (p in continuing) for p in zip(true_track[pairs], result_track[pairs], strict=True)
        ]
        matched[pairs] = comparison.match_frame(pairs, (bonus + comparison.iou[pairs]) * eligible[pairs])
    order = np.flatnonzero(matched)[np.argsort(true_track[matched], kind="stable")]
    continues = np.diff(true_track[order], prepend=-1) == 0
    is_switch = continues & (np.diff(result_track[order], prepend=0) != 0)
    is_fragment = continues & (np.diff(time[order], prepend=0) > 1)
    return Matches(pair_truth[order], pair_result[order], comparison.iou[order], is_switch, is_fragment)


def count_clear(comparison: Comparison, matches: Matches) -> dict[str, float]:
    truth = comparison.truth
    tracked = np.bincount(truth.track[matches.truth], minlength=len(truth.ids)) / truth.lengths
    mostly_tracked, mostly_lost = int((tracked > _MOSTLY_TRACKED).sum()), int((tracked < _MOSTLY_LOST).sum())
    _, in_frame, frame_matches = np.unique(truth.frame[matches.truth], return_inverse=True, return_counts=True)
    return {
        "TP": len(matches.iou),
        "FP": len(comparison.result.frame) - len(matches.iou),
        "FN": len(truth.frame) - len(matches.iou),
        "IDS": int(matches.is_switch.sum()),
        "Frag": int(matches.is_fragment.sum()),
        "MT": mostly_tracked,
        "PT": len(tracked) - mostly_tracked - mostly_lost,
        "ML": mostly_lost,
        "soft_tp": float(matches.iou.sum()),
        "frame_iou_deficit": float(((1 - matches.iou) / frame_matches[in_frame]).sum()),
    }


def list_events(comparison: Comparison, matches: Matches) -> list[Event]:
    truth, result = comparison.truth, comparison.result
    true_frames, true_ids = truth.frame.tolist(), truth.ids[truth.track].tolist()
    result_frames, result_ids = result.frame.tolist(), result.ids[result.track].tolist()
    events = []
    for index in np.flatnonzero(matches.is_switch):
        row, (before, now) = matches.truth[index], matches.result[index - 1 : index + 1]
        events.append(Event(true_frames[row], "switch", true_ids[row], result_ids[now], result_ids[before]))
    for row in np.delete(np.arange(len(true_ids)), matches.truth):
        events.append(Event(true_frames[row], "miss", true_id=true_ids[row]))
    for row in np.delete(np.arange(len(result_ids)), matches.result):
        events.append(Event(result_frames[row], "false_positive", result_id=result_ids[row]))
    return sorted(events, key=lambda event: event.frame)
