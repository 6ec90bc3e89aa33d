"""Which ground-truth and result rows overlap, for a whole sequence and without decoding a pixel."""

from collections.abc import Iterable
from functools import partial
from typing import NamedTuple

import numpy as np

from mots_cli.core.boxes import box_areas
from mots_cli.scoring.mask_runs import Runs, decode_runs, frame_windows
from mots_cli.scoring.tables import BoxTable, MaskTable, TrackTable
from mots_cli.system.parallel import ordered_map


class Overlaps(NamedTuple):
    """Pairs of rows that share pixels, ordered by the truth's row. `covered` is the share of the result's shape."""

    truth: np.ndarray
    result: np.ndarray
    iou: np.ndarray
    covered: np.ndarray


def find_overlaps(truth: TrackTable, result: TrackTable, threads: int = 1) -> Overlaps:
    """Compare the frames that have the same number. Raises MotsError if either side's masks are faulty."""
    if isinstance(truth, BoxTable) and isinstance(result, BoxTable):
        return _box_overlaps(truth, result)
    if not (isinstance(truth, MaskTable) and isinstance(result, MaskTable)):
        # One of them is empty, but any masks in the other must still be checked.
        masks = truth if isinstance(truth, MaskTable) else result
        return find_overlaps(masks, masks.select(np.zeros(0, int))) if len(masks.frame) else _joined([])
    windows = frame_windows(truth if truth.size else result, result.frame)
    compare = partial(_window_overlaps, truth, result)
    overlaps = _joined(ordered_map(compare, windows, threads) if threads > 1 else map(compare, windows))
    truth.rles.is_validated = result.rles.is_validated = True
    return overlaps


def _joined(parts: Iterable[Overlaps]) -> Overlaps:
    empty = Overlaps(np.zeros(0, np.int64), np.zeros(0, np.int64), np.zeros(0), np.zeros(0))
    return Overlaps(*map(np.concatenate, zip(empty, *parts, strict=True)))


def _window_overlaps(truth: MaskTable, result: MaskTable, frames: range) -> Overlaps:
    true_runs, result_runs = decode_runs(truth, frames), decode_runs(result, frames)
    true_run, result_run = _meeting_runs(true_runs, result_runs)
    if not len(true_run):
        return _joined([])
    shared = np.minimum(true_runs.stop.take(true_run), result_runs.stop.take(result_run))
    shared -= np.maximum(true_runs.start.take(true_run), result_runs.start.take(result_run))
    result_count = np.int64(len(result_runs.area))
    pairs = true_runs.owner.take(true_run) * result_count + result_runs.owner.take(result_run)
    # Neighbouring runs mostly belong to the same pair, so adding those up first leaves few to sort.
    pairs, shared = _add_up_neighbours(pairs, shared)
    order = np.argsort(pairs)
    pairs, shared = _add_up_neighbours(pairs[order], shared[order])
    true_row, result_row = np.divmod(pairs, result_count)
    result_area = result_runs.area[result_row]
    iou = shared / (true_runs.area[true_row] + result_area - shared)
    return Overlaps(true_row + true_runs.first_row, result_row + result_runs.first_row, iou, shared / result_area)


def _meeting_runs(truth: Runs, result: Runs) -> tuple[np.ndarray, np.ndarray]:
    """The indices of each true run and result run that share pixels.

    Both sides are ordered and disjoint, so a result run meets consecutive true runs, from the first that ends after
    it starts.
    """
    if not len(truth.start) or not len(result.start):
        return np.zeros(0, np.intp), np.zeros(0, np.intp)
    # This is searchsorted, but several times quicker, since interp starts each search where the last one ended.
    first_met = np.interp(result.start, truth.stop, np.arange(1.0, len(truth.stop) + 1), left=0).astype(np.intp)
    true_start = np.append(truth.start, np.full(2, np.iinfo(np.int32).max, np.int32))  # Two runs that none meets.
    meeting = (true_start.take(first_met) < result.stop).nonzero()[0]
    first_met = first_met.take(meeting)
    # Most runs meet just one. The few that meet more are listed again for each further one.
    meets_more = (true_start.take(first_met + 1) < result.stop.take(meeting)).nonzero()[0]
    second_met = first_met[meets_more] + 1
    further_counts = true_start.searchsorted(result.stop[meeting[meets_more]]) - second_met
    true_run = np.concatenate([first_met, _concatenated_ranges(second_met, further_counts)])
    return true_run, np.concatenate([meeting, meeting[meets_more].repeat(further_counts)])


def _concatenated_ranges(first: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """From first [5, 20] and lengths [2, 3], gives [5, 6, 20, 21, 22]."""
    places = lengths.cumsum() - lengths
    return (first - places).repeat(lengths) + np.arange(lengths.sum())


def _add_up_neighbours(keys: np.ndarray, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """One key, and the sum of its values, for each stretch of equal keys."""
    stretch_starts = np.append(0, (keys[1:] != keys[:-1]).nonzero()[0] + 1)
    return keys[stretch_starts], np.add.reduceat(values, stretch_starts)


def _box_overlaps(truth: BoxTable, result: BoxTable) -> Overlaps:
    frames = result.distinct_frames()
    true_rows, result_rows, ious = [np.zeros(0, np.int64)], [np.zeros(0, np.int64)], [np.zeros(0)]
    for true_span, result_span in zip(truth.rows_of(frames), result.rows_of(frames), strict=True):
        matrix = truth.ious(true_span, result, result_span)
        rows, columns = np.nonzero(matrix)
        true_rows.append(rows + true_span.start)
        result_rows.append(columns + result_span.start)
        ious.append(matrix[rows, columns])
    true_row, result_row, iou = np.concatenate(true_rows), np.concatenate(result_rows), np.concatenate(ious)
    result_area = box_areas(result.boxes)[result_row]
    shared = iou * (box_areas(truth.boxes)[true_row] + result_area) / (1 + iou)
    return Overlaps(true_row, result_row, iou, shared / result_area)
