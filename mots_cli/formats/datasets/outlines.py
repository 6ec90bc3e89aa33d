"""A mask as one polygon, for formats that hold nothing else."""

import cv2
import numpy as np

from mots_cli.core.masks import Mask, crop_masks


def single_outline(mask: Mask) -> np.ndarray:
    """(points, 2) x and y along the edges of a mask's pixels. Seams of no width join its holes and separate parts."""
    left, top, _, _ = mask.box
    doubled = crop_masks([mask])[0].to_array().repeat(2, axis=0).repeat(2, axis=1)
    contours, _ = cv2.findContours(doubled.astype(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
    # OpenCV traces the centres of pixels. At twice the size, each of those lies nearest one corner of a true pixel.
    rings = sorted((_corners((contour[:, 0] + 1) // 2) for contour in contours), key=len, reverse=True)
    outline = rings[0]
    for ring in rings[1:]:
        outline = _joined(outline, ring)
    return outline + np.array([left, top])


def _corners(ring: np.ndarray) -> np.ndarray:
    return ring[(ring != np.roll(ring, 1, axis=0)).any(axis=1)]


def _joined(outline: np.ndarray, ring: np.ndarray) -> np.ndarray:
    """Leave the outline where it is nearest the ring's start, go round the ring, and return the same way."""
    leave = int(np.square(outline - ring[0]).sum(axis=1).argmin())
    enter = int(np.square(ring - outline[leave]).sum(axis=1).argmin())
    return np.concatenate([outline[: leave + 1], ring[enter:], ring[: enter + 1], outline[leave:]])
