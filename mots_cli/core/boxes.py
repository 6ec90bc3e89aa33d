"""Boxes as rows of left, top, right, bottom."""

import numpy as np

_TO_CENTRE_AND_SIZE = np.array([[0.5, 0, -1, 0], [0, 0.5, 0, -1], [0.5, 0, 1, 0], [0, 0.5, 0, 1]])
_TO_CORNERS = np.array([[1, 0, 1, 0], [0, 1, 0, 1], [-0.5, 0, 0.5, 0], [0, -0.5, 0, 0.5]])


def box_ious(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The (len(first), len(second)) intersections over union. Empty boxes overlap nothing."""
    ours, theirs = first.T[..., None], second.T[:, None].copy()
    sides = np.minimum(ours[2:], theirs[2:])
    sides -= np.maximum(ours[:2], theirs[:2])
    np.maximum(sides, 0, out=sides)
    shared = sides[0] * sides[1]
    return shared / np.maximum(box_areas(first)[:, None] + box_areas(second) - shared, 1e-12)


def box_areas(boxes: np.ndarray) -> np.ndarray:
    return (boxes[:, 2] - boxes[:, 0]) * (boxes[:, 3] - boxes[:, 1])


def centres_and_sizes(boxes: np.ndarray) -> np.ndarray:
    """Rows of centre x, centre y, width and height."""
    return boxes @ _TO_CENTRE_AND_SIZE


def corners(centred: np.ndarray) -> np.ndarray:
    return centred @ _TO_CORNERS
