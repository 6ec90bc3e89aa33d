"""Boxes as rows of left, top, right, bottom."""

import numpy as np

_TO_CENTRE_AND_SIZE = np.array([[0.5, 0, -1, 0], [0, 0.5, 0, -1], [0.5, 0, 1, 0], [0, 0.5, 0, 1]])
_TO_CORNERS = np.array([[1, 0, 1, 0], [0, 1, 0, 1], [-0.5, 0, 0.5, 0], [0, -0.5, 0, 0.5]])


def box_ious(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The (len(first), len(second)) intersections over union. Empty boxes overlap nothing."""
    width = np.minimum(first[:, 2, None], second[:, 2]) - np.maximum(first[:, 0, None], second[:, 0])
    height = np.minimum(first[:, 3, None], second[:, 3]) - np.maximum(first[:, 1, None], second[:, 1])
    shared = np.maximum(width, 0) * np.maximum(height, 0)
    return shared / np.maximum(_areas(first)[:, None] + _areas(second) - shared, 1e-12)


def _areas(boxes: np.ndarray) -> np.ndarray:
    return (boxes[:, 2] - boxes[:, 0]) * (boxes[:, 3] - boxes[:, 1])


def centres_and_sizes(boxes: np.ndarray) -> np.ndarray:
    """Rows of centre x, centre y, width and height."""
    return boxes @ _TO_CENTRE_AND_SIZE


def corners(centred: np.ndarray) -> np.ndarray:
    return centred @ _TO_CORNERS
