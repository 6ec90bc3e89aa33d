"""How far the camera moved the scene between two pictures, from the optical flow of the background."""

import cv2
import numpy as np

from mots_cli.core.structures import Segment, box_array
from mots_cli.tracking.observations import Observation

_THUMBNAIL_SIDE = 192
_GRID = np.stack(np.meshgrid(np.linspace(0.08, 0.92, 9), np.linspace(0.1, 0.9, 5)), -1).reshape(-1, 2)
"""The points to follow, as shares of the width and height."""
_MIN_POINTS = 6
_WINDOW = 11, 11
_STOP = cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 8, 0.03
_MIN_TEXTURE = 1e-3
_MAX_DIFFERENCE = 10
"""In mean grey levels. A point whose patch differs by more has been lost, as after a cut or a very fast pan."""


def thumbnail(picture: np.ndarray) -> np.ndarray:
    """A small grey copy of an RGB picture."""
    scale = _THUMBNAIL_SIDE / max(picture.shape[:2])
    height, width = (max(round(side * scale), 1) for side in picture.shape[:2])
    # Averaging every pixel is slow, and four samples for each pixel of the thumbnail are smooth enough.
    doubled = cv2.resize(picture, (2 * width, 2 * height), interpolation=cv2.INTER_LINEAR)
    return cv2.resize(cv2.cvtColor(doubled, cv2.COLOR_RGB2GRAY), (width, height), interpolation=cv2.INTER_AREA)


class CameraFollower:
    """Compares each picture with the one before."""

    def __init__(self) -> None:
        self._earlier: np.ndarray | None = None
        self._objects: list[Segment] = []

    def follow(self, observation: Observation, small_picture: np.ndarray | None) -> Observation:
        """The observation with its `camera_shift`. `small_picture` is its `thumbnail`."""
        shift = None
        if self._earlier is not None and small_picture is not None and observation.size:
            shift = camera_shift(self._earlier, small_picture, observation.size, self._objects)
        # Faint detections may lie anywhere, and would leave no background.
        best = max((segment.score for segment in observation.segments), default=0)
        self._objects = [segment for segment in observation.segments if segment.score >= best - abs(best) * 2 / 3]
        self._earlier = small_picture
        return observation._replace(camera_shift=shift)


def camera_shift(
    earlier: np.ndarray, later: np.ndarray, size: tuple[int, int], objects: list[Segment]
) -> np.ndarray | None:
    """The background's median move in x and y between two thumbnails, or None if too little of it can be followed.

    size: the frame's height and width, in whose pixels the move is given. objects: those of the earlier frame.
    """
    if earlier.shape != later.shape:
        return None
    frame_sides, thumbnail_sides = np.array(size[::-1]), np.array(earlier.shape[::-1])
    to_frame = frame_sides / thumbnail_sides
    points, boxes, margin = (_GRID * frame_sides)[:, None], box_array(objects), to_frame * _WINDOW / 2
    near_object = ((points > boxes[:, :2] - margin) & (points < boxes[:, 2:] + margin)).all(2).any(1)
    starts = (points[~near_object] / to_frame).astype(np.float32)
    if len(starts) < _MIN_POINTS:
        return None
    ends, found, differences = cv2.calcOpticalFlowPyrLK(
        earlier, later, starts, starts.copy(), winSize=_WINDOW, maxLevel=3, criteria=_STOP, minEigThreshold=_MIN_TEXTURE
    )
    moves = (ends - starts)[(found == 1) & (differences < _MAX_DIFFERENCE)]
    return np.median(moves, 0) * to_frame if len(moves) >= _MIN_POINTS else None
