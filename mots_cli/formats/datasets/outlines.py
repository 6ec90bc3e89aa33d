"""A mask as one polygon, for formats that hold nothing else."""

import cv2
import numpy as np

from mots_cli.core.masks import Mask, crop_masks

_INSET = 0.05
"""Points lie this far inside their pixels: COCO's tools round them to the edge, and ultralytics down to the pixel."""


def single_outline(mask: Mask) -> np.ndarray:
    """(points, 2) x and y along the edges of a mask's pixels. Seams of no width join its holes and separate parts."""
    left, top, _, _ = mask.box
    doubled = crop_masks([mask])[0].to_array().repeat(2, axis=0).repeat(2, axis=1)
    contours, _ = cv2.findContours(doubled.astype(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
    rings = sorted((_corners(contour[:, 0]) for contour in contours), key=len, reverse=True)
    outline = rings[0]
    for ring in rings[1:]:
        outline = _joined(outline, ring)
    return outline + np.array([left, top])


def _corners(doubled_points: np.ndarray) -> np.ndarray:
    """OpenCV traces whole pixels. At twice the size, each of those is one corner of a true pixel."""
    pixel, is_far_side = np.divmod(doubled_points, 2)
    return pixel + np.where(is_far_side, 1 - _INSET, _INSET)


def _joined(outline: np.ndarray, ring: np.ndarray) -> np.ndarray:
    """Leave the outline where it is nearest the ring's start, go round the ring, and return the same way."""
    leave = int(np.square(outline - ring[0]).sum(axis=1).argmin())
    enter = int(np.square(ring - outline[leave]).sum(axis=1).argmin())
    return np.concatenate([outline[: leave + 1], ring[enter:], ring[: enter + 1], outline[leave:]])
