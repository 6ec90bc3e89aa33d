"""From each box's claim on the pixels round it to disjoint masks."""

from typing import NamedTuple

import numpy as np

from mots_cli.core.masks import split_labels
from mots_cli.core.structures import IGNORE_CLASS, IGNORE_LABEL, Segment


class Claim(NamedTuple):
    """A window's left and top, and how strongly one box claims each pixel in it. Only what is above zero counts."""

    corner: tuple[int, int]
    strengths: np.ndarray
    is_certain: bool


def uncertain_claim(segment: Segment) -> Claim:
    """The whole box, which then becomes an ignore region."""
    left, top, right, bottom = (max(round(edge), 0) for edge in segment.box)
    return Claim((left, top), np.zeros((max(bottom - top, 0), max(right - left, 0)), np.float32), False)


def assign_pixels(boxed: list[Segment], claims: list[Claim], height: int, width: int) -> list[Segment]:
    """Give each pixel to the box that claims it most strongly. `claims` leaves out the boxes of ignore regions."""
    objects = [segment for segment in boxed if segment.class_id != IGNORE_CLASS]
    claims = claims + [uncertain_claim(segment) for segment in boxed if segment.class_id == IGNORE_CLASS]
    labels, strongest = np.zeros((height, width), np.int32), np.zeros((height, width), np.float32)
    uncertain = np.zeros((height, width), bool)
    for label, ((left, top), strengths, is_certain) in enumerate(claims, 1):
        window = np.s_[top : top + strengths.shape[0], left : left + strengths.shape[1]]
        if is_certain:
            labels[window][strengths > strongest[window]] = label
            np.maximum(strongest[window], strengths, out=strongest[window])
        else:
            uncertain[window] = True
    labels[uncertain & (labels == 0)] = IGNORE_LABEL
    return [
        Segment.from_mask(mask, objects[label - 1].class_id, score=objects[label - 1].score)
        if label > 0
        else Segment.from_mask(mask, IGNORE_CLASS)
        for label, mask in split_labels(labels).items()
    ]
