"""Whether a result's frames are the ground truth's. Often one tool counts from 0 and another from 1."""

import math

import numpy as np

from mots_cli.core.errors import counted, warn
from mots_cli.scoring.comparison import MATCH_IOU
from mots_cli.scoring.protocol import in_shape_of
from mots_cli.scoring.tables import TrackTable

_SAMPLED_FRAMES = 24
_GLANCE_STEP = 4
"""Most results are in step, and every fourth of the sampled frames is enough to show that."""
_MIN_FRAMES = 12
_STANDARD_ERRORS = 5
_LATE_START = 4
"""A tracker may take this many frames to confirm its first tracks."""
_GOOD_FIT = 0.25


def likely_offset(truth: TrackTable, result: TrackTable) -> int:
    """The +1 or -1 that clearly brings the result's frames into step with the truth's, or 0."""
    if not len(truth.frame) or not len(result.frame):
        return 0
    result = in_shape_of(truth, result)
    frames = sample_frames(result)
    first_gap, last_gap = _gaps(truth, result)
    glance = frames[::_GLANCE_STEP]
    fit_at_a_glance = fit(truth, result, glance).sum()
    for offset in (1, -1):
        is_span_shifted = first_gap == last_gap == offset
        if not is_span_shifted and fit(truth, result, glance, offset).sum() <= fit_at_a_glance:
            continue
        gains = fit(truth, result, frames, offset) - fit(truth, result, frames)
        # A better fit alone may be chance. It needs either many frames, or a span that is off by as much.
        consistent = len(gains) >= _MIN_FRAMES and gains.mean() * len(gains) ** 0.5 > _STANDARD_ERRORS * gains.std()
        if gains.sum() > 0 and (consistent or is_span_shifted):
            return offset
    return 0


def larger_offset(truth: TrackTable, result: TrackTable, matches_little: bool) -> int:
    """An offset of any size that fits far better than none, as when a clip was cut from a longer video, or 0."""
    first_gap, last_gap = _gaps(truth, result)
    candidates = {first_gap} if first_gap == last_gap else set()
    if matches_little:
        candidates |= {first_gap + late for late in range(_LATE_START + 1)} | {last_gap}
        candidates |= {start - int(result.frame[0]) for start in (0, 1)}
    if not (candidates := candidates - {0}):
        return 0
    frames = sample_frames(result)
    fits = {offset: fit(truth, result, frames, offset).sum() for offset in sorted(candidates, key=abs)}
    best = max(fits, key=fits.__getitem__)
    return best if is_far_better(fits[best], truth, result, frames) else 0


def on_labelled_frames(result: TrackTable, labelled: list[int], offset: int) -> TrackTable:
    """Without the rows of frames that a dataset has no image for, since nothing is known of those.

    A result that seems to be numbered otherwise is left whole, so that its offset can be found.
    """
    frames = result.frame + offset
    is_labelled = np.isin(frames, labelled)
    if is_labelled.all() or not is_labelled.any() or frames[0] - labelled[0] == frames[-1] - labelled[-1] != 0:
        return result
    others = result.select(~is_labelled)
    warn(
        f"{result.source}: left out {counted(len(others.frame), 'row')} in "
        f"{counted(len(others.distinct_frames()), 'frame')} that the ground truth does not label "
        f"(first: {others.frame[0]})"
    )
    return result.select(is_labelled)


def is_far_better(other_fit: float, truth: TrackTable, result: TrackTable, frames: np.ndarray) -> bool:
    """Whether another reading of the result's `frames` fits well, and clearly better than they do as they are."""
    row_count = sum(rows.stop - rows.start for rows in result.rows_of(frames))
    return bool(other_fit > max(_GOOD_FIT * row_count, 1.2 * fit(truth, result, frames).sum()))


def sample_frames(table: TrackTable) -> np.ndarray:
    """A few of the table's frames, evenly spread."""
    frames = table.distinct_frames()
    return frames[:: math.ceil(len(frames) / _SAMPLED_FRAMES)]


def fit(truth: TrackTable, result: TrackTable, frames: np.ndarray, offset: int = 0) -> np.ndarray:
    """For each of the result's `frames`, the total IoU of the pairs that could match, `offset` later in the truth."""
    totals = []
    for true_rows, result_rows in zip(truth.rows_of(frames + offset), result.rows_of(frames), strict=True):
        ious = truth.ious(true_rows, result, result_rows)
        totals.append(ious[ious >= MATCH_IOU].sum())
    return np.array(totals)


def _gaps(truth: TrackTable, result: TrackTable) -> tuple[int, int]:
    return int(truth.frame[0] - result.frame[0]), int(truth.frame[-1] - result.frame[-1])
