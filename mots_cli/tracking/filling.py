"""Masks and boxes for the few frames in which a track's object was missed."""

from collections.abc import Iterator

import cv2
import numpy as np

from mots_cli.core.masks import Mask, crop_masks
from mots_cli.core.structures import Segment


def fill_gap(before: Segment, after: Segment, missing: int) -> Iterator[Segment]:
    """One segment for each missing frame. Their score is 0, so any detected mask keeps a contested pixel."""
    for step in range(1, missing + 1):
        share = step / (missing + 1)
        box = (1 - share) * np.array(before.box) + share * np.array(after.box)
        if before.mask and after.mask:
            yield Segment.from_mask(_blend(before.mask, after.mask, share, box), before.class_id, score=0.0)
        else:
            yield Segment(tuple(box.round(2).tolist()), None, before.class_id, score=0.0)


def _blend(before: Mask, after: Mask, share: float, box: np.ndarray) -> Mask:
    left, top, right, bottom = np.floor(box + 0.5).astype(int).tolist()
    size = right - left, bottom - top
    first, second = (cv2.resize(crop.to_array().astype(np.float32), size) for crop in crop_masks([before, after]))
    return Mask.from_window((1 - share) * first + share * second >= 0.5, left, top, before.height, before.width)
