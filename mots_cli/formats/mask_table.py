"""A sequence's masks in columns, validated, with all their runs in one ordered list."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from mots_cli.errors import Faults
from mots_cli.masks import MAX_SIDE, Intervals, Mask, decode_intervals, make_disjoint
from mots_cli.structures import IGNORE_CLASS, Segment

FRAME_PIXELS = MAX_SIDE * MAX_SIDE
_CHUNK_CHARACTERS = 200_000  # Keeps the decoder's arrays in the processor's cache.


@dataclass(frozen=True)
class MaskTable:
    """One entry a mask, in frame order. `intervals` number their pixels from `frame * FRAME_PIXELS`."""

    source: str
    line: np.ndarray
    frame: np.ndarray
    track_id: np.ndarray
    class_id: np.ndarray
    counts: list[str]
    size: tuple[int, int] | None
    area: np.ndarray
    intervals: Intervals

    def segments_by_frame(self) -> dict[int, list[Segment]]:
        frames: dict[int, list[Segment]] = {}
        height, width = self.size or (0, 0)
        for frame, track_id, class_id, counts in zip(
            self.frame.tolist(), self.track_id.tolist(), self.class_id.tolist(), self.counts, strict=True
        ):
            frames.setdefault(frame, []).append(Segment.from_mask(Mask(height, width, counts), class_id, track_id))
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
    area = np.zeros(len(counts), np.int64)
    chunks = [decode_intervals([], 0)]
    for rows in _chunks_of_whole_frames(frame, counts):
        try:
            owner, start, stop = decode_intervals(counts[rows], height[rows] * width[rows])
        except ValueError:
            name_faulty_rles(line[rows], counts[rows], height[rows] * width[rows], faults)
            continue
        area[rows] = np.bincount(owner, stop - start, rows.stop - rows.start)
        owner += rows.start
        origin = (frame[owner]) * FRAME_PIXELS
        start += origin
        stop += origin
        order = np.argsort(start, kind="stable")
        chunks.append(Intervals(owner[order], start[order], stop[order]))
        _check_disjoint(chunks[-1], line, frame, faults)
    faults.raise_any()
    size = (int(height[0]), int(width[0])) if counts else None
    intervals = Intervals(*map(np.concatenate, zip(*chunks, strict=True)))
    return MaskTable(faults.source, line, frame, track_id, class_id, counts, size, area, intervals)


def check_unique_ids(line: np.ndarray, frame: np.ndarray, track_id: np.ndarray, faults: Faults) -> None:
    order = np.lexsort((track_id, frame))
    for index in np.flatnonzero((np.diff(frame[order]) == 0) & (np.diff(track_id[order]) == 0)):
        first, second = order[index : index + 2]
        faults.add(line[second], f"id {track_id[first]} is in frame {frame[first]} twice; see also line {line[first]}")


def _check_one_size(line: np.ndarray, height: np.ndarray, width: np.ndarray, faults: Faults) -> None:
    for row in np.flatnonzero((height != height[:1]) | (width != width[:1])):
        faults.add(
            line[row],
            f"height and width are {height[row]} {width[row]}, but {height[0]} {width[0]} on line {line[0]}",
        )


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


def _chunks_of_whole_frames(frame: np.ndarray, counts: list[str]) -> Iterator[slice]:
    chunk = np.cumsum(np.fromiter(map(len, counts), np.int64, len(counts))) // _CHUNK_CHARACTERS
    cuts = np.searchsorted(frame, frame[np.flatnonzero(np.diff(chunk))])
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
