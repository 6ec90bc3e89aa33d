"""Which ground-truth and result rows overlap, for a whole sequence at once and without decoding a pixel."""

from typing import NamedTuple

import numpy as np

from mots_cli.boxes import box_ious
from mots_cli.formats.box_table import BoxTable
from mots_cli.formats.mask_table import FRAME_PIXELS, MaskTable
from mots_cli.formats.tracks import TrackTable
from mots_cli.masks import Intervals

_CHUNK_RUNS = 60_000


class Overlaps(NamedTuple):
    """Pairs of rows that share pixels, ordered by the truth's row. `covered` is the share of the result's mask."""

    truth: np.ndarray
    result: np.ndarray
    iou: np.ndarray
    covered: np.ndarray


def find_overlaps(truth: TrackTable, result: TrackTable, offset: int = 0, frames: np.ndarray | None = None) -> Overlaps:
    """Compare each result frame, or only those in `frames`, with the truth's frame `offset` later."""
    if isinstance(truth, MaskTable) and isinstance(result, MaskTable):
        return _mask_overlaps(truth, result, offset, frames)
    if isinstance(truth, BoxTable) and isinstance(result, BoxTable):
        return _box_overlaps(truth, result, offset, frames)
    return _no_overlaps()


def _no_overlaps() -> Overlaps:
    return Overlaps(np.zeros(0, np.int64), np.zeros(0, np.int64), np.zeros(0), np.zeros(0))


def _mask_overlaps(truth: MaskTable, result: MaskTable, offset: int, frames: np.ndarray | None) -> Overlaps:
    runs, row_count = result.intervals, len(result.frame)
    if frames is not None:
        first, last = np.searchsorted(runs.start, np.stack([frames, frames + 1]) * FRAME_PIXELS)
        chosen = _concatenated_ranges(first, last - first)
        runs = Intervals(*(column[chosen] for column in runs))
    if not len(runs.start) or not len(truth.intervals.start):
        return _no_overlaps()
    chunks = [
        _shared_pixels(truth.intervals, Intervals(*(c[at : at + _CHUNK_RUNS] for c in runs)), offset, row_count)
        for at in range(0, len(runs.start), _CHUNK_RUNS)
    ]
    pairs, shared = _totals(*map(np.concatenate, zip(*chunks, strict=True)))
    truth_row, result_row = np.divmod(pairs, row_count)
    result_area = result.area[result_row]
    return Overlaps(
        truth_row, result_row, shared / (truth.area[truth_row] + result_area - shared), shared / result_area
    )


def _shared_pixels(truth: Intervals, result: Intervals, offset: int, row_count: int) -> tuple[np.ndarray, np.ndarray]:
    """Both sides are ordered and disjoint, so each result run meets a consecutive range of true runs."""
    start, stop = result.start + offset * FRAME_PIXELS, result.stop + offset * FRAME_PIXELS
    nearby = slice(truth.stop.searchsorted(start[0], "right"), truth.start.searchsorted(stop[-1]))
    true_owner, true_start, true_stop = (column[nearby] for column in truth)
    first = true_stop.searchsorted(start, "right")
    met = true_start.searchsorted(stop) - first
    ours, theirs = np.repeat(np.arange(len(met)), met), _concatenated_ranges(first, met)
    shared = np.minimum(stop[ours], true_stop[theirs]) - np.maximum(start[ours], true_start[theirs])
    return _totals(true_owner[theirs] * row_count + result.owner[ours], shared)


def _concatenated_ranges(first: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    return np.repeat(first - np.cumsum(lengths) + lengths, lengths) + np.arange(lengths.sum())


def _totals(keys: np.ndarray, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The distinct keys in order, and the sum of each one's values. Neighbours often share a key, so go first."""
    for sort in (False, True):
        if sort:
            order = np.argsort(keys)
            keys, values = keys[order], values[order]
        first = np.flatnonzero(np.diff(keys, prepend=-1))
        keys, values = keys[first], np.add.reduceat(values, first)
    return keys, values


def _box_overlaps(truth: BoxTable, result: BoxTable, offset: int, frames: np.ndarray | None) -> Overlaps:
    frames = np.unique(result.frame) if frames is None else frames
    edges = np.stack([frames, frames + 1], 1)
    found = [_no_overlaps()]
    for (t0, t1), (r0, r1) in zip(
        truth.frame.searchsorted(edges + offset), result.frame.searchsorted(edges), strict=True
    ):
        ious = box_ious(truth.boxes[t0:t1], result.boxes[r0:r1])
        rows, columns = np.nonzero(ious)
        found.append(Overlaps(rows + t0, columns + r0, ious[rows, columns], np.zeros(len(rows))))
    return Overlaps(*map(np.concatenate, zip(*found, strict=True)))
