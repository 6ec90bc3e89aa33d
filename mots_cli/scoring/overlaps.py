"""Which ground-truth and result rows overlap, for a whole sequence at once and without decoding a pixel."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from mots_cli.core.boxes import box_ious
from mots_cli.core.rle import Intervals
from mots_cli.formats.tracks.box_table import BoxTable
from mots_cli.formats.tracks.mask_table import MaskTable
from mots_cli.formats.tracks.reading import TrackTable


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
    if frames is None:
        spans = [(result.frame[rows.start], result.frame[rows.stop - 1]) for rows in result.chunks()]
    else:
        spans = list(zip(frames, frames, strict=True))
    row_count = len(result.frame)
    found = [
        part
        for first, last in spans
        for part in _shared_pixels(truth.runs(first + offset, last + offset), result.runs(first, last), row_count)
    ]
    if not found:
        return _no_overlaps()
    pairs, shared = _totals(*map(np.concatenate, zip(*found, strict=True)))
    truth_row, result_row = np.divmod(pairs, row_count)
    result_area = result.area[result_row]
    return Overlaps(
        truth_row, result_row, shared / (truth.area[truth_row] + result_area - shared), shared / result_area
    )


def _shared_pixels(truth: Intervals, result: Intervals, row_count: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Both sides are ordered and disjoint, so each result run meets a consecutive range of true runs."""
    if not len(truth.start) or not len(result.start):
        return
    # Interpolating starts each search where the last one ended, and so is several times quicker than searchsorted.
    theirs = np.interp(result.start, truth.stop, np.arange(1.0, len(truth.stop) + 1), 0).astype(np.intp)
    true_start = np.append(truth.start, np.full(2, np.iinfo(np.int32).max, np.int32))
    ours = (true_start.take(theirs) < result.stop).nonzero()[0]
    theirs = theirs.take(ours)
    # Most runs meet one other. The few that meet more are listed once for each.
    several = (true_start.take(theirs + 1) < result.stop.take(ours)).nonzero()[0]
    more = true_start.searchsorted(result.stop[ours[several]]) - theirs[several] - 1
    ours = np.concatenate([ours, ours[several].repeat(more)])
    theirs = np.concatenate([theirs, _concatenated_ranges(theirs[several] + 1, more)])
    shared = np.minimum(result.stop.take(ours), truth.stop.take(theirs))
    shared -= np.maximum(result.start.take(ours), true_start.take(theirs))
    if len(shared):
        yield _totals(truth.owner.take(theirs) * np.int64(row_count) + result.owner.take(ours), shared)


def _concatenated_ranges(first: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    return np.repeat(first - np.cumsum(lengths) + lengths, lengths) + np.arange(lengths.sum())


def _totals(keys: np.ndarray, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The distinct keys in order, and the sum of each one's values. Neighbours often share a key, so go first."""
    for sort in (False, True):
        if sort:
            order = np.argsort(keys)
            keys, values = keys[order], values[order]
        first = np.append(0, (keys[1:] != keys[:-1]).nonzero()[0] + 1)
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
