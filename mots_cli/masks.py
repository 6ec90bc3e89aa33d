"""Run-length masks in COCO's encoding. Pixels are numbered down each column, then across."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from pycocotools import mask as coco

MAX_SIDE = 16_384
_MAX_DIGITS = 7

Box = tuple[float, float, float, float]
"""Left, top, right and bottom edges, in pixels."""


class Intervals(NamedTuple):
    """Foreground runs `start <= pixel < stop`, each with the index of the mask that owns it."""

    owner: np.ndarray
    start: np.ndarray
    stop: np.ndarray


class Mask(NamedTuple):
    """`counts` must be valid, since pycocotools hangs otherwise: pass outside text through `decode_intervals`."""

    height: int
    width: int
    counts: str

    @classmethod
    def from_intervals(cls, start: np.ndarray, stop: np.ndarray, height: int, width: int) -> "Mask":
        """Encode ordered, disjoint runs."""
        edges = np.empty(2 * len(start) + 2, np.int64)
        edges[0], edges[1:-1:2], edges[2:-1:2], edges[-1] = 0, start, stop, height * width
        touching = 2 * np.flatnonzero(start[1:] == stop[:-1]) + 2
        if len(touching):
            edges = np.delete(edges, np.concatenate([touching, touching + 1]))
        runs = (edges[1:] - edges[:-1]).tolist()
        uncompressed: Any = {"size": [height, width], "counts": runs if runs[-1] else runs[:-1]}
        return cls.from_coco(coco.frPyObjects(uncompressed, height, width))

    @classmethod
    def from_window(cls, window: np.ndarray, left: int, top: int, height: int, width: int) -> "Mask":
        """Encode a boolean window of a `height` by `width` frame, without visiting the rest of the frame."""
        columns = np.zeros((window.shape[1], window.shape[0] + 2), bool)
        columns[:, 1:-1] = window.T
        x, y = np.divmod(np.flatnonzero(columns[:, 1:] != columns[:, :-1]), window.shape[0] + 1)
        edges = (x + left) * height + y + top
        return cls.from_intervals(edges[0::2], edges[1::2], height, width)

    @classmethod
    def from_array(cls, pixels: np.ndarray) -> "Mask":
        """Encode a (height, width) array, in which all but zero is foreground."""
        return cls.from_window(pixels, 0, 0, *pixels.shape)

    @classmethod
    def from_coco(cls, encoded: Any) -> "Mask":
        """Wrap what pycocotools returned."""
        return cls(*map(int, encoded["size"]), encoded["counts"].decode())

    def to_coco(self) -> Any:
        return {"size": [self.height, self.width], "counts": self.counts}

    def to_array(self) -> np.ndarray:
        return coco.decode(self.to_coco()).view(bool)

    def cropped(self) -> "Mask":
        """The part within `box`, as a mask of that size."""
        left, top, right, bottom = map(int, self.box)
        _, start, stop = decode_intervals([self.counts], self.height * self.width)
        # A run that passes from one column to the next makes the box as tall as the frame, so lengths are kept.
        x, y = np.divmod(start, self.height)
        moved = (x - left) * (bottom - top) + y - top
        return Mask.from_intervals(moved, moved + stop - start, bottom - top, right - left)

    def shifted(self, across: int, down: int) -> "Mask":
        """Moved by whole pixels. Quick rather than exact: what leaves at the top or bottom wraps round."""
        _, start, stop = decode_intervals([self.counts], pixels := self.height * self.width)
        start, stop = (np.clip(edge + (across * self.height + down), 0, pixels) for edge in (start, stop))
        return Mask.from_intervals(start[stop > start], stop[stop > start], self.height, self.width)

    @property
    def area(self) -> int:
        return int(coco.area(self.to_coco()))

    @property
    def box(self) -> Box:
        return boxes_of([self])[0]


def boxes_of(masks: Sequence[Mask]) -> list[Box]:
    corners_and_sizes = coco.toBbox([mask.to_coco() for mask in masks]).tolist() if masks else []
    return [(left, top, left + width, top + height) for left, top, width, height in corners_and_sizes]


def check_size(height: int, width: int) -> None:
    if not (0 < height <= MAX_SIDE and 0 < width <= MAX_SIDE):
        raise ValueError(f"height {height} and width {width} must be between 1 and {MAX_SIDE}")


def decode_intervals(counts: Sequence[str], pixel_counts: np.ndarray | int) -> Intervals:
    """Validate and decode many masks at once. Raises ValueError with the cause if any is faulty."""
    if not counts:
        return Intervals(*np.zeros((3, 0), np.int64))
    values, value_counts = _decode_numbers(counts)
    # Runs alternate gap, length. Pad each mask to whole pairs.
    padded = np.flatnonzero(value_counts & 1)
    values = np.insert(values, np.cumsum(value_counts)[padded], 0)
    pair_counts = (value_counts + 1) // 2
    first = np.cumsum(pair_counts) - pair_counts
    # From the fourth on, a value is the difference from the run of its kind before it.
    gaps, leading_gaps = values[0::2], values[2 * first]
    gaps[first] = 0
    gaps, lengths = _running_sums(gaps, first), _running_sums(values[1::2], first)
    gaps[first] = leading_gaps
    lengths[(first + pair_counts - 1)[padded]] = 0
    if gaps.min() < 0 or lengths.min() < 0:
        raise ValueError("the RLE is corrupt: it holds a negative run")
    gaps += lengths
    stop = _running_sums(gaps, first)
    covered = stop[first + pair_counts - 1]
    if (covered != pixel_counts).any():
        raise ValueError(
            f"the RLE is cut short or corrupt: it covers {covered[0]} pixels, not {np.ravel(pixel_counts)[0]}"
        )
    filled = lengths > 0
    owner = np.repeat(np.arange(len(counts)), np.add.reduceat(filled, first, dtype=np.int32))
    stop = stop[filled]
    return Intervals(owner, stop - lengths[filled], stop)


def _decode_numbers(counts: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
    """Each character holds five bits, lowest first, and a sixth that says more follow."""
    if not all(counts):
        raise ValueError("the RLE is empty")
    digits = np.frombuffer("".join(counts).encode(), np.uint8) - np.uint8(ord("0"))
    if digits.max() > 63:
        if counts[0].startswith("b'"):
            raise ValueError("the RLE is written as b'...'; decode the bytes before writing them")
        raise ValueError("the RLE holds a character outside '0' to 'o'")
    text_ends = np.cumsum(np.fromiter(map(len, counts), np.int64, len(counts)))
    continued = digits >= 32
    if continued[text_ends - 1].any():
        raise ValueError("the RLE is cut short in the middle of a number")
    values = ((digits[~continued] ^ 16).view(np.int8) - 16).astype(np.int64)
    position = np.flatnonzero(continued)
    value_ends = text_ends - np.searchsorted(position, text_ends)
    value_index = position - np.arange(len(position))
    pending = ~continued[position + 1]
    for _ in range(_MAX_DIGITS):
        position, value_index = position[pending], value_index[pending]
        if not len(position):
            return values, np.diff(value_ends, prepend=0)
        values[value_index] = values[value_index] * 32 + (digits[position] & 31)
        position -= 1
        pending = continued[position]
    raise ValueError("the RLE is corrupt: it holds a run longer than any frame")


def _running_sums(values: np.ndarray, first: np.ndarray) -> np.ndarray:
    """Cumulative sums that restart at each index in `first`. Overwrites `values`."""
    values[first[1:]] -= np.add.reduceat(values, first)[:-1]
    return np.cumsum(values)


def mask_ious(first: Sequence[Mask], second: Sequence[Mask]) -> np.ndarray:
    if not first or not second:
        return np.zeros((len(first), len(second)))
    return np.asarray(coco.iou([m.to_coco() for m in first], [m.to_coco() for m in second], [0] * len(second)))


def paint(masks: Sequence[Mask], values: Sequence[int], height: int, width: int) -> np.ndarray:
    """A column-major (height, width) int16 image of disjoint masks, each in its value, on zeros."""
    owner, start, stop = decode_intervals([mask.counts for mask in masks], height * width)
    order = np.argsort(start, kind="stable")
    edges = np.concatenate([[0], np.stack([start[order], stop[order]], 1).ravel(), [height * width]])
    run_values = np.zeros(len(edges) - 1, np.int16)
    run_values[1::2] = np.asarray(values, np.int16)[owner[order]]
    return np.repeat(run_values, np.diff(edges)).reshape(width, height).T


def split_labels(labels: np.ndarray) -> dict[int, Mask]:
    """One mask for each value of a label image but zero."""
    flat = labels.ravel("F")
    edges = np.concatenate([[0], np.flatnonzero(flat[1:] != flat[:-1]) + 1, [flat.size]])
    start, stop, run_values = edges[:-1], edges[1:], flat[edges[:-1]]
    return {
        value: Mask.from_intervals(start[run_values == value], stop[run_values == value], *labels.shape)
        for value in np.unique(run_values).tolist()
        if value
    }


def make_disjoint(masks: Sequence[Mask]) -> list[Mask]:
    """Give each contested pixel to the earliest mask that holds it. Later masks may end up empty."""
    contested = np.flatnonzero(np.triu(mask_ious(masks, masks), 1).any(0))
    disjoint = list(masks)
    for index in contested:
        height, width, _ = mask = masks[index]
        taken = Mask.from_coco(coco.merge([earlier.to_coco() for earlier in masks[:index]]))
        _, start, stop = decode_intervals([taken.counts], height * width)
        free_start, free_stop = np.append(0, stop), np.append(start, height * width)
        filled = free_stop > free_start
        free = Mask.from_intervals(free_start[filled], free_stop[filled], height, width)
        disjoint[index] = Mask.from_coco(coco.merge([mask.to_coco(), free.to_coco()], intersect=True))
    return disjoint
