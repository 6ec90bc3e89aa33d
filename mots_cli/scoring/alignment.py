"""Noticing a result whose frame numbers are off by one, as when one tool counts from 0 and another from 1."""

import numpy as np

from mots_cli.formats.tracks.reading import TrackTable
from mots_cli.scoring.comparison import MATCH_IOU
from mots_cli.scoring.overlaps import find_overlaps

_SAMPLED_FRAMES = 24
_MIN_FRAMES = 12
_STANDARD_ERRORS = 5


def likely_offset(truth: TrackTable, result: TrackTable) -> int:
    """The +1 or -1 that clearly brings the result's frames into step with the truth's, or 0."""
    if not len(truth.frame) or not len(result.frame):
        return 0
    frames = result.frame[np.flatnonzero(np.diff(result.frame, prepend=-1))]
    frames = frames[:: -(-len(frames) // _SAMPLED_FRAMES)]
    as_numbered = _fit(truth, result, 0, frames)
    first_gap, last_gap = truth.frame[0] - result.frame[0], truth.frame[-1] - result.frame[-1]
    for offset in (1, -1):
        gains = _fit(truth, result, offset, frames) - as_numbered
        # A better fit alone may be chance. It needs either many frames, or a span that is off by as much.
        consistent = len(gains) >= _MIN_FRAMES and gains.mean() * len(gains) ** 0.5 > _STANDARD_ERRORS * gains.std()
        if gains.sum() > 0 and (consistent or first_gap == last_gap == offset):
            return offset
    return 0


def _fit(truth: TrackTable, result: TrackTable, offset: int, frames: np.ndarray) -> np.ndarray:
    """Each frame's total IoU over pairs that could match."""
    overlaps = find_overlaps(truth, result, offset, frames)
    sample = frames.searchsorted(result.frame[overlaps.result])
    return np.bincount(sample, overlaps.iou * (overlaps.iou >= MATCH_IOU), len(frames))
