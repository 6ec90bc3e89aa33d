"""Masks from boxes, by a pretrained SAM 2."""

import cv2
import numpy as np
import torch

from mots_cli.devices import fastest_precision
from mots_cli.masks import split_labels
from mots_cli.segmenters.hub import load_pretrained, pretrained_identity
from mots_cli.structures import IGNORE_CLASS, Segment

_INPUT_SIDE = 1024
_MEAN, _DEVIATION = np.array([0.485, 0.456, 0.406], np.float32), np.array([0.229, 0.224, 0.225], np.float32)
_BOX_MARGIN = 2
_MIN_QUALITY = 0.6
_MIN_BOX_HEIGHT = 9
_MIN_BOX_FILL = 0.15


class BoxMasker:
    def __init__(self, name: str, device: torch.device) -> None:
        self.identity, self._device = pretrained_identity(name), device
        self._model = load_pretrained("Sam2Model", name).to(device).eval()

    def __call__(self, image: np.ndarray, boxed: list[Segment]) -> list[Segment]:
        """Disjoint masks for the boxes of an RGB image. The boxes of uncertain masks become an ignore region."""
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
        return assign_pixels(boxed, logits, qualities, height, width)


def assign_pixels(
    boxed: list[Segment], logits: np.ndarray, qualities: np.ndarray, height: int, width: int
) -> list[Segment]:
    """Give each pixel to the box whose (boxes, rows, columns) logits claim it most strongly."""
    labels, strongest = np.zeros((height, width), np.int32), np.zeros((height, width), np.float32)
    uncertain = np.zeros((height, width), bool)
    for label, (segment, low_resolution, quality) in enumerate(zip(boxed, logits, qualities, strict=True), 1):
        left, top, right, bottom = map(round, segment.box)
        window = np.s_[
            max(top - _BOX_MARGIN, 0) : max(bottom + _BOX_MARGIN, 0),
            max(left - _BOX_MARGIN, 0) : max(right + _BOX_MARGIN, 0),
        ]
        claim = cv2.resize(low_resolution, (width, height))[window]
        sparse = (claim > 0).sum() < _MIN_BOX_FILL * (right - left) * (bottom - top)
        if segment.class_id == IGNORE_CLASS or quality < _MIN_QUALITY or bottom - top < _MIN_BOX_HEIGHT or sparse:
            uncertain[window] = True
        else:
            labels[window][claim > strongest[window]] = label
            np.maximum(strongest[window], claim, out=strongest[window])
    labels[uncertain & (labels == 0)] = -1
    return [
        Segment.from_mask(mask, boxed[label - 1].class_id, score=boxed[label - 1].score)
        if label > 0
        else Segment.from_mask(mask, IGNORE_CLASS)
        for label, mask in split_labels(labels).items()
    ]
