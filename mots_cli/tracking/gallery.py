"""A few stored views of one object, from the newest to long ago, in a fixed amount of memory."""

import numpy as np

from mots_cli.tracking.likeness import Views

GALLERY_SIZE = 7
CLEAN_COVER = 0.6
"""A view is clean if no other detection's box covers this share of its box, and its score is strong."""


class Gallery:
    """Each slot is replaced half as often as the one before it. It starts full of the first view."""

    def __init__(self, look: np.ndarray, time: int, corner: np.ndarray) -> None:
        self.looks, self.times = np.tile(look, (GALLERY_SIZE, 1)), np.full(GALLERY_SIZE, time)
        self.corners = np.tile(corner, (GALLERY_SIZE, 1))
        self._stored = 0

    def store(self, look: np.ndarray, time: int, corner: np.ndarray) -> None:
        """Add a clean view. `corner` is its box's top left in the picture."""
        self._stored += 1
        slot = 0
        while slot < GALLERY_SIZE - 1 and self._stored % 2 ** (slot + 1) == 0:
            slot += 1
        # A slot's first view is copied to the unused slots too, since an object's first looks are often partial.
        slots = slice(slot, None) if self._stored == 2**slot else slot
        self.looks[slots], self.times[slots], self.corners[slots] = look, time, corner


def views_of(galleries: list[Gallery], now: int) -> Views:
    looks, times = np.array([gallery.looks for gallery in galleries]), np.array([g.times for g in galleries])
    return Views(looks, now - times)


def covered_shares(boxes: np.ndarray) -> np.ndarray:
    """For each box, the largest share of it that another covers."""
    sides = np.minimum(boxes[:, None, 2:], boxes[:, 2:]) - np.maximum(boxes[:, None, :2], boxes[:, :2])
    shared = np.maximum(sides, 0).prod(2)
    areas = shared.diagonal().copy()
    np.fill_diagonal(shared, 0)
    return shared.max(1) / np.maximum(areas, 1e-9)
