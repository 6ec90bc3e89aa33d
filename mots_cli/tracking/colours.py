"""What each object looks like: histograms of its own pixels' colours, in bands from head to foot."""

import cv2
import numpy as np

from mots_cli.core.rle import decode_intervals
from mots_cli.core.structures import Segment, box_array, masks_of

_ROWS, _COLUMNS = 24, 10
"""Each box is sampled on a grid, so a near object costs no more than a far one."""
_BANDS = 4
_LIGHTNESS_BINS = 230 * np.linspace(0, 1, 8) ** 1.5
"""Closer together in the dark, where most clothes are."""
_CHROMA_BINS = 128 + np.array([-30, -14, -5, 0, 5, 14, 30])
_BOX_SPREAD = 0.2
"""Without a mask, pixels count for less towards the box's sides, by a bell curve this wide in box widths."""


def _soft_bins(values: np.ndarray, centres: np.ndarray) -> np.ndarray:
    """(values, bins) weights that share each value between the two nearest bins."""
    return np.column_stack([np.interp(values, centres, peak) for peak in np.eye(len(centres))]).astype(np.float32)


_DOWN, _ACROSS = (np.arange(_ROWS) + 0.5) / _ROWS, (np.arange(_COLUMNS) + 0.5) / _COLUMNS
_BANDS_OF_ROW = _soft_bins(_DOWN, (np.arange(_BANDS) + 0.5) / _BANDS)
_BINS_OF_CHANNEL = [_soft_bins(np.arange(256), bins) for bins in (_LIGHTNESS_BINS, _CHROMA_BINS, _CHROMA_BINS)]
_BOX_WEIGHTS = np.exp(-0.5 * ((_ACROSS - 0.5) / _BOX_SPREAD) ** 2).astype(np.float32)


def describe_colours(picture: np.ndarray, size: tuple[int, int], segments: list[Segment]) -> np.ndarray:
    """One vector for each of at least one segment. The distance between two is their histograms' Hellinger distance.

    picture: the whole frame in RGB, at any scale. size: the height and width that the segments refer to.
    """
    height, width = size
    left, top, right, bottom = box_array(segments).T[..., None]
    x = (left + (right - left) * _ACROSS).clip(0, width - 1).astype(np.int64)[:, None, :]
    y = (top + (bottom - top) * _DOWN).clip(0, height - 1).astype(np.int64)[:, :, None]
    samples = picture[y * picture.shape[0] // height, x * picture.shape[1] // width]  # (segments, rows, columns, 3)
    lab = cv2.cvtColor(samples.reshape(-1, _COLUMNS, 3), cv2.COLOR_RGB2Lab).reshape(samples.shape)
    weights = _inside_masks(segments, x * height + y, height * width) if segments[0].mask else _BOX_WEIGHTS

    bins = np.concatenate([table.take(lab[..., channel], 0) for channel, table in enumerate(_BINS_OF_CHANNEL)], -1)
    by_row = (weights[..., None, :] @ bins)[:, :, 0]
    by_band = _BANDS_OF_ROW.T @ by_row
    shares = by_band / (by_band.sum(-1, keepdims=True) + 1e-6)
    return np.sqrt(shares / _BANDS).reshape(len(segments), -1)


def _inside_masks(segments: list[Segment], pixels: np.ndarray, pixel_count: int) -> np.ndarray:
    """1 where a segment's numbered pixel is in its mask, else 0. The masks are laid end to end and searched at once."""
    owner, start, stop = decode_intervals([mask.counts for mask in masks_of(segments)], pixel_count)
    mask_starts = np.arange(len(segments)) * pixel_count
    edges = (np.column_stack([start, stop]) + mask_starts[owner, None]).ravel()
    edges_passed = edges.searchsorted(pixels + mask_starts[:, None, None], "right")
    return (edges_passed % 2).astype(np.float32)
