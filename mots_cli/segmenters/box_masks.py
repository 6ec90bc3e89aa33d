"""Masks from boxes, by a pretrained SAM 2."""

from typing import NamedTuple

import cv2
import numpy as np
import torch

from mots_cli.devices import fastest_precision
from mots_cli.masks import Mask, split_labels
from mots_cli.segmenters.hub import load_pretrained, pretrained_identity
from mots_cli.structures import IGNORE_CLASS, Segment

_INPUT_SIDE = 1024
_MEAN, _DEVIATION = np.array([0.485, 0.456, 0.406], np.float32), np.array([0.229, 0.224, 0.225], np.float32)
_BOX_MARGIN = 2
_MIN_QUALITY = 0.6
_MIN_BOX_HEIGHT = 9
_MIN_BOX_FILL = 0.15


class Claim(NamedTuple):
    """SAM's logits in a window round one box, and the window's left and top."""

    corner: tuple[int, int]
    logits: np.ndarray
    is_certain: bool


class BoxMasker:
    def __init__(self, name: str, device: torch.device) -> None:
        self.identity, self._device = pretrained_identity(name), device
        self._model = load_pretrained("Sam2Model", name).to(device).eval()

    def outline(self, image: np.ndarray, boxed: list[Segment]) -> list[Segment]:
        """Each box's own mask in an RGB image. Masks may overlap, and boxes with an uncertain one are left out."""
        return [
            Segment.from_mask(mask, segment.class_id, score=segment.score)
            for segment, claim in zip(boxed, self._claims(image, boxed), strict=True)
            if claim.is_certain and (mask := Mask.from_window(claim.logits > 0, *claim.corner, *image.shape[:2])).area
        ]

    def label(self, image: np.ndarray, boxed: list[Segment]) -> list[Segment]:
        """Disjoint masks. The boxes of uncertain ones become an ignore region."""
        return assign_pixels(boxed, self._claims(image, boxed), *image.shape[:2])

    def _claims(self, image: np.ndarray, boxed: list[Segment]) -> list[Claim]:
        if not boxed:
            return []
        height, width = image.shape[:2]
        pixels = (cv2.resize(image, (_INPUT_SIDE, _INPUT_SIDE)) / np.float32(255) - _MEAN) / _DEVIATION
        boxes = torch.tensor([[segment.box for segment in boxed]]) * _INPUT_SIDE / torch.tensor([width, height] * 2)
        with torch.inference_mode(), fastest_precision(self._device):
            found = self._model(
                pixel_values=torch.from_numpy(pixels).permute(2, 0, 1)[None].to(self._device),
                input_boxes=boxes.to(self._device),
                multimask_output=False,
            )
        logits, qualities = (output[0, :, 0].float().cpu().numpy() for output in (found.pred_masks, found.iou_scores))
        return [_claim(*parts, height, width) for parts in zip(boxed, logits, qualities, strict=True)]


def _claim(segment: Segment, low_resolution: np.ndarray, quality: float, height: int, width: int) -> Claim:
    left, top, right, bottom = map(round, segment.box)
    x0, y0, x1, y1 = np.maximum([left - _BOX_MARGIN, top - _BOX_MARGIN, right + _BOX_MARGIN, bottom + _BOX_MARGIN], 0)
    logits = cv2.resize(low_resolution, (width, height))[y0:y1, x0:x1].copy()
    filled = (logits > 0).sum() >= _MIN_BOX_FILL * (right - left) * (bottom - top)
    return Claim((x0, y0), logits, filled and quality >= _MIN_QUALITY and bottom - top >= _MIN_BOX_HEIGHT)


def assign_pixels(boxed: list[Segment], claims: list[Claim], height: int, width: int) -> list[Segment]:
    """Give each pixel to the box that claims it most strongly."""
    labels, strongest = np.zeros((height, width), np.int32), np.zeros((height, width), np.float32)
    uncertain = np.zeros((height, width), bool)
    for label, (segment, ((left, top), logits, is_certain)) in enumerate(zip(boxed, claims, strict=True), 1):
        window = np.s_[top : top + logits.shape[0], left : left + logits.shape[1]]
        if segment.class_id == IGNORE_CLASS or not is_certain:
            uncertain[window] = True
        else:
            labels[window][logits > strongest[window]] = label
            np.maximum(strongest[window], logits, out=strongest[window])
    labels[uncertain & (labels == 0)] = -1
    return [
        Segment.from_mask(mask, boxed[label - 1].class_id, score=boxed[label - 1].score)
        if label > 0
        else Segment.from_mask(mask, IGNORE_CLASS)
        for label, mask in split_labels(labels).items()
    ]
