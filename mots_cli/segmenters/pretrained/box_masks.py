"""Masks from boxes, by a pretrained SAM 2."""

from typing import Any, NamedTuple

import cv2
import numpy as np
import torch

from mots_cli.core.masks import Mask
from mots_cli.core.structures import IGNORE_CLASS, Segment, box_array
from mots_cli.segmenters.claims import Claim, assign_pixels
from mots_cli.segmenters.pretrained.hub import load_pretrained, pretrained_identity
from mots_cli.system.devices import fastest_precision

_FULL_SIDE = 1024
_REGION_SIDE = 896
"""Four of SAM's attention windows, with none padded. Masks are as good as at the full side, and worse at 768."""
_CONTEXT_SHARE, _MIN_CONTEXT = 0.12, 48
_MEAN, _DEVIATION = np.array([0.485, 0.456, 0.406], np.float32), np.array([0.229, 0.224, 0.225], np.float32)
_BOX_MARGIN = 2
_MIN_QUALITY = 0.6
_MIN_BOX_HEIGHT = 9
_MIN_BOX_FILL = 0.15


class Region(NamedTuple):
    """The part of an image that SAM looks at, in pixels."""

    left: int
    top: int
    right: int
    bottom: int


class BoxMasker:
    def __init__(self, name: str, device: torch.device) -> None:
        self.identity, self._name, self._device = pretrained_identity(name), name, device
        self._models: dict[int, Any] = {}
        self._model_for(_FULL_SIDE)  # A wrong name fails now, before anything is written.

    def outline(self, image: np.ndarray, boxed: list[Segment]) -> list[Segment]:
        """Each box's own mask in an RGB image. Masks may overlap, and boxes with an uncertain one are left out."""
        height, width = image.shape[:2]
        claims = self._claims(image, boxed, Region(0, 0, width, height), _FULL_SIDE)
        return [
            Segment.from_mask(mask, segment.class_id, score=segment.score)
            for segment, claim in zip(boxed, claims, strict=True)
            if claim.is_certain and (mask := Mask.from_window(claim.strengths > 0, *claim.corner, height, width)).area
        ]

    def label(self, image: np.ndarray, boxed: list[Segment]) -> list[Segment]:
        """Disjoint masks. The boxes of uncertain ones become an ignore region.

        SAM looks only round the boxes, which lets it take a smaller input.
        """
        height, width = image.shape[:2]
        objects = [segment for segment in boxed if segment.class_id != IGNORE_CLASS]
        claims = []
        if objects:
            region = _region_round(box_array(objects), height, width)
            claims = self._claims(image, objects, region, _REGION_SIDE)
        return assign_pixels(boxed, claims, height, width)

    def _claims(self, image: np.ndarray, boxed: list[Segment], region: Region, side: int) -> list[Claim]:
        if not boxed:
            return []
        left, top, right, bottom = region
        pixels = (cv2.resize(image[top:bottom, left:right], (side, side)) / np.float32(255) - _MEAN) / _DEVIATION
        boxes = (box_array(boxed) - [left, top] * 2) * side / ([right - left, bottom - top] * 2)
        with torch.inference_mode(), fastest_precision(self._device):
            found = self._model_for(side)(
                pixel_values=torch.from_numpy(pixels).permute(2, 0, 1)[None].to(self._device),
                input_boxes=torch.from_numpy(boxes).float()[None].to(self._device),
                multimask_output=False,
            )
        logits, qualities = (output[0, :, 0].float().cpu().numpy() for output in (found.pred_masks, found.iou_scores))
        return [_claim(*parts, region) for parts in zip(boxed, logits, qualities, strict=True)]

    def _model_for(self, side: int) -> Any:
        if side not in self._models:
            config = load_pretrained("Sam2Config", self._name)
            config.vision_config.backbone_feature_sizes = [[side // stride] * 2 for stride in (4, 8, 16)]
            config.prompt_encoder_config.image_size = side
            self._models[side] = load_pretrained("Sam2Model", self._name, config=config).to(self._device).eval()
        return self._models[side]


def _region_round(boxes: np.ndarray, height: int, width: int) -> Region:
    first, last = boxes[:, :2].min(0), boxes[:, 2:].max(0)
    margin = max(_CONTEXT_SHARE * (last - first).max(), _MIN_CONTEXT)
    left, top = np.clip(first - margin, 0, [width - 1, height - 1]).astype(int).tolist()
    right, bottom = np.clip(last + margin, [left + 1, top + 1], [width, height]).astype(int).tolist()
    return Region(left, top, right, bottom)


def _claim(segment: Segment, low_resolution: np.ndarray, quality: float, region: Region) -> Claim:
    left, top, right, bottom = map(round, segment.box)
    x0, y0 = max(left - _BOX_MARGIN - region.left, 0), max(top - _BOX_MARGIN - region.top, 0)
    x1, y1 = max(right + _BOX_MARGIN - region.left, 0), max(bottom + _BOX_MARGIN - region.top, 0)
    logits = cv2.resize(low_resolution, (region.right - region.left, region.bottom - region.top))[y0:y1, x0:x1].copy()
    filled = (logits > 0).sum() >= _MIN_BOX_FILL * (right - left) * (bottom - top)
    is_certain = filled and quality >= _MIN_QUALITY and bottom - top >= _MIN_BOX_HEIGHT
    return Claim((region.left + x0, region.top + y0), logits, is_certain)
