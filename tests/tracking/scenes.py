"""Small drawn scenes, in which each figure's place and clothes are known."""

from typing import NamedTuple

import cv2
import numpy as np

from mots_cli.core.masks import Mask
from mots_cli.core.structures import Segment

SIZE = 120, 400
RED, GREEN, BLUE, YELLOW = (200, 40, 40), (40, 170, 60), (40, 60, 200), (220, 210, 50)
_GROUND = cv2.resize(np.random.default_rng(0).integers(60, 190, (6, 40, 3), np.uint8), (1200, SIZE[0]))
_NOISE = np.random.default_rng(1).integers(0, 14, (*SIZE, 3), np.uint8)


class Figure(NamedTuple):
    left: int
    top: int
    colour: tuple[int, int, int]


def draw(figures, pan=0, seed=0):
    """A frame's picture, and a detection for each figure with the figure in its `extra`. `pan` moves the camera."""
    picture = _GROUND[:, pan : pan + SIZE[1]].copy()
    segments = []
    for figure in figures:
        left, top = figure.left - pan, figure.top
        picture[top : top + 40, left : left + 16] = figure.colour
        segment = Segment.from_mask(Mask.from_window(np.ones((40, 16), bool), left, top, *SIZE), 1)
        segments.append(segment._replace(extra={"figure": figure}))
    return picture + np.roll(_NOISE, 7 * seed, 0), segments


def film(frames):
    """The pictures and the detections of a list of each frame's figures."""
    pictures, detections = zip(*(draw(figures, seed=seed) for seed, figures in enumerate(frames)), strict=True)
    return list(pictures), list(detections)


def reappearance(colour, bystanders=(GREEN, BLUE), hidden=40):
    """A red figure walks, is hidden for longer than a track survives, and one of this colour walks on from there."""
    frames = []
    for time in range(hidden + 42):
        figures = [Figure(40 + time // 2, 70, bystanders[0]), Figure(330 - time // 2, 70, bystanders[1])]
        if not 30 <= time < 30 + hidden:
            figures.append(Figure(100 + time, 10, RED if time < 30 else colour))
        frames.append(figures)
    return frames


def ids_in_row(tracks, top):
    """The ids at this height in the picture, in the order of their first frames."""
    return list(dict.fromkeys(s.track_id for found in tracks for s in found if s.box[1] == top))
