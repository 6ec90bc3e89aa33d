"""The masks of a few frames as one ordered list of runs, so that they can be compared without decoding a pixel."""

import math
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from mots_cli.core.errors import Faults
from mots_cli.core.masks import make_disjoint
from mots_cli.core.rle import decode_intervals
from mots_cli.core.structures import IGNORE_CLASS
from mots_cli.scoring.tables import MaskTable

_WINDOW_CHARACTERS = 150_000  # Keeps the decoder's arrays in the processor's cache.
_MAX_PIXEL = 2**31 - 1


class Runs(NamedTuple):
    """Runs `start <= pixel < stop` in order, where pixels count on from frame to frame.

    owner: each run's row, counted from `first_row`.
    area: each of those rows' count of pixels.
    """

    first_row: int
    owner: np.ndarray
    start: np.ndarray
    stop: np.ndarray
    area: np.ndarray


def frame_windows(table: MaskTable, other_frames: np.ndarray) -> list[range]:
    """Spans that cover a table's frames and `other_frames`, each with little text, and pixels that fit 31 bits.

    A span's ends depend on the table alone, so its runs can serve for several results.
    """
    span = _MAX_PIXEL // math.prod(table.size or (1, 1))
    blocks = set((np.concatenate([table.frame, other_frames]) // span * span).tolist())
    text_so_far = np.asarray(table.rles.lengths)[table.rle_index].cumsum()
    text_cuts = table.frame[1:][np.diff(text_so_far // _WINDOW_CHARACTERS) > 0]
    edges = sorted({*blocks, *(start + span for start in blocks), *text_cuts.tolist()})
    return [range(start, stop) for start, stop in pairwise(edges) if start - start % span in blocks]


def decode_runs(table: MaskTable, frames: range) -> Runs:
    """The runs of one window. Raises MotsError if an RLE is corrupt, or if two masks overlap."""
    if table.kept_runs and frames in table.kept_runs:
        return table.kept_runs[frames]
    first_row, end_row = table.frame.searchsorted([frames.start, frames.stop]).tolist()
    rows = slice(first_row, end_row)
    pixel_count = math.prod(table.size or (0, 0))
    counts = table.rles.take(table.rle_index[rows].tolist())
    _separate_ignore_regions(table, first_row, counts)
    try:
        owner, start, stop = decode_intervals(counts, pixel_count)
    except ValueError:
        table.masks(rows)  # Raises with the faulty lines.
        raise
    first_runs = owner.searchsorted(np.arange(len(counts) + 1, dtype=np.int32))
    run_counts = np.diff(first_runs)
    area = np.zeros(len(counts), np.int64)
    area[run_counts > 0] = np.add.reduceat(stop - start, first_runs[:-1][run_counts > 0], dtype=np.int32)
    frame_origins = ((table.frame[rows] - frames.start) * pixel_count).astype(np.int32).repeat(run_counts)
    start += frame_origins
    stop += frame_origins
    order = start.argsort(kind="stable")  # Quick on stretches that are in order already, as each mask's runs are.
    runs = Runs(first_row, owner.take(order), start.take(order), stop.take(order), area)
    _check_disjoint(table, runs)
    if table.kept_runs is not None:
        table.kept_runs[frames] = runs
    return runs


def _separate_ignore_regions(table: MaskTable, first_row: int, counts: list[str]) -> None:
    """A frame's ignore rows form one region, so they alone may overlap each other. Changes `counts`."""
    regions = first_row + np.flatnonzero(table.class_id[first_row : first_row + len(counts)] == IGNORE_CLASS)
    frames = table.frame[regions]
    for frame in set(frames[1:][np.diff(frames) == 0].tolist()):
        rows = regions[frames == frame].tolist()
        masks = [table.masks(slice(row, row + 1))[0] for row in rows]
        for row, mask in zip(rows, make_disjoint(masks), strict=True):
            counts[row - first_row] = mask.counts


def _check_disjoint(table: MaskTable, runs: Runs) -> None:
    clashes = np.flatnonzero(runs.start[1:] < runs.stop[:-1])
    owners = zip(runs.owner[clashes].tolist(), runs.owner[clashes + 1].tolist(), strict=True)
    faults = Faults(table.source, table.unit)
    for pair in sorted({(min(pair), max(pair)) for pair in owners}):
        first, second = (runs.first_row + owner for owner in pair)
        cause = f"the mask overlaps the one on line {table.line[first]}, in frame {table.frame[first]}"
        if table.unit != "line":
            cause = f"the masks of ids {table.track_id[first]} and {table.track_id[second]} overlap"
        faults.add(table.line[second], f"{cause}; `mots convert --repair-overlaps` separates them")
    faults.raise_any()
