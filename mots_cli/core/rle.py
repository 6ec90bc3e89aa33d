"""COCO's run-length text: validated and decoded for many masks at once, or edited without decoding."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

MAX_SIDE = 16_384
_CONTINUED = "".join(map(chr, range(80, 112)))
_DENSE_DIGITS, _MAX_DIGITS = 3, 6
"""Three digits fit 16 bits and cover nearly every number. Six cover any frame, and no sum of two overflows 32 bits."""


class Intervals(NamedTuple):
    """Foreground runs `start <= pixel < stop`, each with the index of the mask that owns it."""

    owner: np.ndarray
    start: np.ndarray
    stop: np.ndarray


def decode_intervals(counts: Sequence[str], pixel_counts: np.ndarray | int) -> Intervals:
    """The runs, in 32 bits. Raises ValueError with the cause if any mask is faulty."""
    if not counts:
        return Intervals(*np.zeros((3, 0), np.int32))
    values, pair_counts, padded = _decode_pairs(counts)
    last = pair_counts.cumsum() - 1
    first = last + 1 - pair_counts
    # Runs alternate gap, length. From the fourth on, a value is the difference from the run of its kind before it.
    gaps, leading_gaps = values[0::2], values[2 * first]
    gaps[first] = 0
    gaps, lengths = _running_sums(gaps, first), _running_sums(values[1::2], first)
    gaps[first], lengths[last[padded]] = leading_gaps, 0
    if min(gaps.min(), lengths.min()) < 0:
        raise ValueError("the RLE is corrupt: it holds a negative run")
    longest = max(gaps.max(), lengths.max())
    gaps += lengths
    stop = _running_sums(gaps, first)
    if max(longest, stop.max()) > MAX_SIDE**2:
        raise ValueError("the RLE is corrupt: it is longer than any frame")
    if ((covered := stop[last]) != pixel_counts).any():
        raise ValueError(
            f"the RLE is cut short or corrupt: it covers {covered[0]} pixels, not {np.ravel(pixel_counts)[0]}"
        )
    filled = lengths > 0
    empty_counts = np.bincount(last.searchsorted((~filled).nonzero()[0]), minlength=len(counts))
    owner = np.arange(len(counts), dtype=np.int32).repeat(pair_counts - empty_counts)
    stop = stop[filled]
    return Intervals(owner, stop - lengths[filled], stop)


def _decode_pairs(counts: Sequence[str]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The numbers, each mask's count of pairs, and which masks were padded with a zero to whole pairs.

    Each character holds five bits, lowest first, and a sixth that says more follow.
    """
    if not all(counts):
        raise ValueError("the RLE is empty")
    digits = np.frombuffer("0".join([*counts, ""]).encode(), np.uint8) - np.uint8(ord("0"))
    if digits.max() > 63:
        if counts[0].startswith("b'"):
            raise ValueError("the RLE is written as b'...'; decode the bytes before writing them")
        raise ValueError("the RLE holds a character outside '0' to 'o'")
    text_lengths = np.fromiter(map(len, counts), np.int64, len(counts))
    pads, continued = (text_lengths + 1).cumsum() - 1, digits >= 32
    if continued[pads - 1].any():
        raise ValueError("the RLE is cut short in the middle of a number")
    number_counts = text_lengths - np.add.reduceat(continued, pads - text_lengths, dtype=np.int32)
    is_end = ~continued
    is_end[pads] = padded = (number_counts & 1).astype(bool)
    return _numbers(digits, continued, is_end), (number_counts + 1) // 2, padded


def _numbers(digits: np.ndarray, continued: np.ndarray, is_end: np.ndarray) -> np.ndarray:
    """Horner's rule from each number's last digit: on every character while that is quicker than picking some out."""
    low_bits = (digits & 31).astype(np.int16)
    dense, longer = (low_bits ^ 16) - 16, is_end.copy()
    for back in range(1, _DENSE_DIGITS + 1):
        longer[:back] = False
        longer[back:] &= continued[:-back]
        if back < _DENSE_DIGITS:
            dense[back:] += (dense[back:] * 31 + low_bits[:-back]) * longer[back:]
    ends = is_end.nonzero()[0]
    values = dense.take(ends).astype(np.int32)
    pending = ends.searchsorted(longer.nonzero()[0])
    for back in range(_DENSE_DIGITS, _MAX_DIGITS):
        values[pending] = values[pending] * 32 + low_bits[ends[pending] - back]
        pending = pending[continued[ends[pending] - back - 1]]
        if not len(pending):
            return values
    raise ValueError("the RLE is corrupt: it holds a run longer than any frame")


def _running_sums(values: np.ndarray, first: np.ndarray) -> np.ndarray:
    """Cumulative sums that restart at each index in `first`. Overwrites `values`."""
    values[first[1:]] -= np.add.reduceat(values, first, dtype=np.int32)[:-1]
    return values.cumsum(dtype=np.int32)


def lengthen_ends(counts: str, before: int, after: int) -> str:
    """Add pixels to the first and the last run. No number is stored as a difference from these, so the rest stays."""
    counts = _added(counts[: (end := len(counts) - len(counts.lstrip(_CONTINUED)) + 1)], before) + counts[end:]
    return counts[: (start := len(counts[:-1].rstrip(_CONTINUED)))] + _added(counts[start:], after)


def _added(number: str, change: int) -> str:
    value = (ord(number[-1]) - 48 ^ 16) - 16
    for character in number[-2::-1]:
        value = value * 32 + ord(character) - 80
    value, text = value + change, ""
    while not -16 <= value < 16:
        value, text = value >> 5, text + _CONTINUED[value & 31]
    return text + chr(48 + (value & 31))
