"""A sequence's masks in columns, validated, with all their runs in one ordered list."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from mots_cli.core.errors import Faults
from mots_cli.core.masks import Mask, boxes_of, make_disjoint
from mots_cli.core.rle import Intervals, decode_intervals
from mots_cli.core.structures import IGNORE_CLASS, Segment

_CHUNK_CHARACTERS = 250_000  # Keeps the decoder's arrays in the processor's cache.


@dataclass(frozen=True)
class MaskTable:
    """One entry a mask, in frame order.

    intervals: by frame, then by pixel. Pixels count on from frame to frame, wrapping round at 32 bits.
    run_offsets: how many runs the rows before each row have, and then the total.
    """

    source: str
    line: np.ndarray
    frame: np.ndarray
    track_id: np.ndarray
    class_id: np.ndarray
    counts: list[str]
    size: tuple[int, int] | None
    area: np.ndarray
    intervals: Intervals
    run_offsets: np.ndarray

    def runs(self, first_frame: int, last_frame: int) -> Intervals:
        """The runs of frames no further apart than those of a chunk, with pixels counted from `first_frame`."""
        runs = slice(*self.run_offsets[self.frame.searchsorted([first_frame, last_frame + 1])])
        owner, start, stop = (column[runs] for column in self.intervals)
        origin = _wrapped_origin(first_frame, self.size)
        return Intervals(owner, start - origin, stop - origin)

    def chunks(self) -> Iterator[slice]:
        return _chunks_of_whole_frames(self.frame, self.counts, self.size)

    def segments_by_frame(self) -> dict[int, list[Segment]]:
        frames: dict[int, list[Segment]] = {}
        height, width = self.size or (0, 0)
        masks = [Mask(height, width, counts) for counts in self.counts]
        segments = map(Segment, boxes_of(masks), masks, self.class_id.tolist(), self.track_id.tolist())
        for frame, segment in zip(self.frame.tolist(), segments, strict=True):
            frames.setdefault(frame, []).append(segment)
        return frames


def build_mask_table(numbers: np.ndarray, counts: Sequence[str], faults: Faults) -> MaskTable:
    """Validate rows of (line, frame, id, class, height, width) and their RLEs. Raises on any fault."""
    order = np.argsort(numbers[:, 1], kind="stable")
    line, frame, track_id, class_id, height, width = np.ascontiguousarray(numbers[order].T)
    counts = [counts[index] for index in order.tolist()]
    ignored = class_id == IGNORE_CLASS
    _check_one_size(line, height, width, faults)
    check_unique_ids(line[~ignored], frame[~ignored], track_id[~ignored], faults)
    _separate_ignore_regions(np.flatnonzero(ignored), frame, height, width, counts)
    size = (int(height[0]), int(width[0])) if counts else None
    area, run_offsets = np.zeros(len(counts), np.int64), np.zeros(len(counts) + 1, np.int64)
    # A run takes two characters at least. The part left over is never touched, so it takes no memory.
    columns, filled = np.empty((3, sum(map(len, counts)) // 2), np.int32), 0
    for rows in _chunks_of_whole_frames(frame, counts, size):
        try:
            owner, start, stop = decode_intervals(counts[rows], height[rows] * width[rows])
        except ValueError:
            name_faulty_rles(line[rows], counts[rows], height[rows] * width[rows], faults)
            continue
        offsets = owner.searchsorted(np.arange(rows.stop - rows.start + 1, dtype=np.int32))
        run_counts, run_offsets[rows.start : rows.stop + 1] = np.diff(offsets), filled + offsets
        area[rows][run_counts > 0] = np.add.reduceat(stop - start, offsets[:-1][run_counts > 0], dtype=np.int32)
        origins = _wrapped_origin(frame[rows] - frame[rows.start], size).repeat(run_counts)
        start += origins
        order, chunk = start.argsort(kind="stable"), columns[:, filled : filled + len(start)]
        for column, values in zip(chunk, (owner + rows.start, start, stop + origins), strict=True):
            values.take(order, out=column, mode="clip")
        _check_disjoint(Intervals(*chunk), line, frame, faults)
        chunk[1:] += _wrapped_origin(frame[rows.start], size)
        filled += len(start)
    faults.raise_any()
    intervals = Intervals(*columns[:, :filled])
    return MaskTable(faults.source, line, frame, track_id, class_id, counts, size, area, intervals, run_offsets)


def _wrapped_origin(frame: np.ndarray | int, size: tuple[int, int] | None) -> np.ndarray:
    return np.asarray(np.int64(math.prod(size or ())) * frame).astype(np.int32)


def check_unique_ids(line: np.ndarray, frame: np.ndarray, track_id: np.ndarray, faults: Faults) -> None:
    order = np.lexsort((track_id, frame))
    for index in np.flatnonzero((np.diff(frame[order]) == 0) & (np.diff(track_id[order]) == 0)):
        first, second = order[index : index + 2]
        faults.add(line[second], f"id {track_id[first]} is in frame {frame[first]} twice; see also line {line[first]}")


def _check_one_size(line: np.ndarray, height: np.ndarray, width: np.ndarray, faults: Faults) -> None:
    for row in (others := np.flatnonzero((height != height[:1]) | (width != width[:1]))):
        faults.add(
            line[row],
            f"height and width are {height[row]} {width[row]}, but {height[0]} {width[0]} on line {line[0]}",
        )
    if len(others):
        faults.raise_any()  # Masks of different sizes cannot be checked for overlaps.


def _separate_ignore_regions(
    rows: np.ndarray, frame: np.ndarray, height: np.ndarray, width: np.ndarray, counts: list[str]
) -> None:
    """A frame's ignore rows form one region, so they alone may overlap each other."""
    for shared_frame in set(frame[rows][1:][np.diff(frame[rows]) == 0].tolist()):
        group = rows[frame[rows] == shared_frame]
        masks = [Mask(int(height[group[0]]), int(width[group[0]]), counts[row]) for row in group]
        try:
            decode_intervals([mask.counts for mask in masks], masks[0].height * masks[0].width)
        except ValueError:
            continue  # Named later, with the other faulty RLEs.
        for row, mask in zip(group, make_disjoint(masks), strict=True):
            counts[row] = mask.counts


def _chunks_of_whole_frames(frame: np.ndarray, counts: list[str], size: tuple[int, int] | None) -> Iterator[slice]:
    """Rows few enough for the cache, in frames near enough for their pixels to be counted in 31 bits."""
    by_text = np.cumsum(np.fromiter(map(len, counts), np.int64, len(counts))) // _CHUNK_CHARACTERS
    by_pixels = frame // ((2**31 - 1) // math.prod(size or ()))
    cuts = np.searchsorted(frame, frame[1:][(np.diff(by_text) | np.diff(by_pixels)) > 0])
    for start, stop in pairwise(sorted({0, *cuts.tolist(), len(counts)})):
        yield slice(start, stop)


def name_faulty_rles(lines: Iterable[int], counts: list[str], pixel_counts: np.ndarray, faults: Faults) -> None:
    for line, text, pixels in zip(lines, counts, pixel_counts, strict=True):
        try:
            decode_intervals([text], pixels)
        except ValueError as error:
            faults.add(line, error)


def _check_disjoint(ordered: Intervals, line: np.ndarray, frame: np.ndarray, faults: Faults) -> None:
    clashes = np.flatnonzero(ordered.start[1:] < ordered.stop[:-1])
    pairs = zip(ordered.owner[clashes].tolist(), ordered.owner[clashes + 1].tolist(), strict=True)
    for first, second in sorted({(min(pair), max(pair)) for pair in pairs}):
        cause = f"the mask overlaps the one on line {line[first]}, in frame {frame[first]}"
        faults.add(line[second], f"{cause}; `mots convert --repair-overlaps` separates them")
