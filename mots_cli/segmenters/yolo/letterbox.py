"""Fitting a frame into a network's input without changing its shape, and finding the way back."""

from typing import NamedTuple

import cv2
import numpy as np

_GREY = (114, 114, 114)
"""The padding that these networks are trained with."""


class Letterbox(NamedTuple):
    """Each field is an (x, y) pair of pixels: the sizes of the frame, of its scaled copy, and of the padded input."""

    frame: np.ndarray
    scaled: np.ndarray
    padded: np.ndarray

    @classmethod
    def fit(cls, frame_size: tuple[int, int], input_size: tuple[int, int], stride: int | None) -> "Letterbox":
        """The sizes given are heights and widths. With a stride, the input shrinks to need the least padding."""
        frame, padded = np.array(frame_size[::-1]), np.array(input_size[::-1])
        scaled = np.maximum(np.round(frame * (padded / frame).min()), 1).astype(int)
        return cls(frame, scaled, scaled + (padded - scaled) % stride if stride else padded)

    @property
    def corner(self) -> np.ndarray:
        """Where the frame begins in the input."""
        return (self.padded - self.scaled) // 2

    @property
    def scale(self) -> np.ndarray:
        return self.scaled / self.frame

    def pad(self, image: np.ndarray) -> np.ndarray:
        """The network's input, from the frame at its full size. Plain bilinear scaling is what training used."""
        (left, top), (right, bottom) = self.corner, self.padded - self.scaled - self.corner
        scaled = cv2.resize(image, self.scaled.tolist(), interpolation=cv2.INTER_LINEAR)
        return cv2.copyMakeBorder(scaled, top, bottom, left, right, cv2.BORDER_CONSTANT, value=_GREY)

    def boxes_in_frame(self, boxes: np.ndarray) -> np.ndarray:
        """Rows of left, top, right and bottom, from the input's pixels to the frame's."""
        corners = (boxes.reshape(-1, 2, 2) - self.corner) / self.scale
        return np.clip(corners, 0, self.frame).reshape(-1, 4)
