"""Masks for given boxes, from a model that takes no boxes: each box gets the object that the model finds there."""

import numpy as np

from mots_cli.core.assignment import best_assignment
from mots_cli.core.boxes import box_ious
from mots_cli.core.masks import crop_masks
from mots_cli.core.structures import IGNORE_CLASS, Segment, box_array, masks_of
from mots_cli.formats.datasets.classes import canonical_name
from mots_cli.formats.media.frames import Frame
from mots_cli.segmenters.base import Segmenter
from mots_cli.segmenters.claims import Claim, assign_pixels, uncertain_claim

_MIN_IOU = 0.65


def match_boxes(model: Segmenter, frame: Frame, boxed: list[Segment], classes: dict[int, str]) -> list[Segment]:
    """Disjoint masks for boxes of `classes`. Those that no object of their class fits become an ignore region."""
    ((_, found),) = model.segment([frame])
    objects = [segment for segment in boxed if segment.class_id != IGNORE_CLASS]
    is_same_class = _class_names(objects, classes)[:, None] == _class_names(found, model.classes)
    ious = box_ious(box_array(objects), box_array(found)) * is_same_class
    found_for_box = dict(zip(*best_assignment(ious - _MIN_IOU), strict=True))
    claims = [
        _claim_of(found[found_for_box[box]]) if box in found_for_box else uncertain_claim(segment)
        for box, segment in enumerate(objects)
    ]
    return assign_pixels(boxed, claims, *frame.size)


def _claim_of(found: Segment) -> Claim:
    """The better score keeps a shared pixel."""
    (crop,) = crop_masks(masks_of([found]))
    left, top, _, _ = found.box
    return Claim((int(left), int(top)), crop.to_array() * np.float32(1 + found.score), True)


def _class_names(segments: list[Segment], classes: dict[int, str]) -> np.ndarray:
    return np.array([canonical_name(classes[segment.class_id]) for segment in segments], str)
