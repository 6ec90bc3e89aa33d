"""A small rendered street scene with exact labels, for trying the commands without outside data."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np

from mots_cli.core.masks import split_labels
from mots_cli.core.structures import Segment

HEIGHT, WIDTH = 288, 640
_CAR, _PEDESTRIAN = 1, 2
_KERB, _ROAD = 165, 205
_MIN_VISIBLE_PIXELS = 60
_DARK = (28, 28, 32)
_CAR_BODY = [(-25, 3), (-25, 10), (-18, 11), (-13, 17), (6, 17), (13, 11), (24, 9), (25, 3)]
_CAR_WINDOWS = [[(-15, 11), (-12, 16), (-4, 16), (-4, 11)], [(-3, 11), (-3, 16), (5, 16), (10, 11)]]

Colour = tuple[int, ...]


@dataclass(frozen=True)
class _Actor:
    """`ground` is the row it stands on, and `unit` the pixels in one unit of its outline."""

    class_id: int
    start: float
    speed: float
    ground: float
    unit: float
    colours: list[Colour]


@dataclass(frozen=True)
class _Pen:
    """Draws on the picture and the labels at once, in an actor's own units: x forwards, y up."""

    image: np.ndarray
    labels: np.ndarray
    label: int
    origin: tuple[float, float]
    axes: tuple[float, float]

    def shape(self, points: list, colour: Colour) -> None:
        for canvas, ink in ((self.image, colour), (self.labels, (self.label,))):
            cv2.fillPoly(canvas, [self._pixels(points)], ink)

    def stroke(self, points: list, thickness: float, colour: Colour) -> None:
        for canvas, ink in ((self.image, colour), (self.labels, (self.label,))):
            cv2.polylines(canvas, [self._pixels(points)], False, ink, max(round(thickness * abs(self.axes[0])), 1))

    def dot(self, point: tuple[float, float], diameter: float, colour: Colour) -> None:
        self.stroke([point, point], diameter, colour)

    def _pixels(self, points: list) -> np.ndarray:
        return np.rint(np.multiply(points, self.axes) + self.origin).astype(np.int32)


def render_scene(frame_count: int, seed: int) -> Iterator[tuple[np.ndarray, list[Segment]]]:
    """Each frame's RGB image and segments. An actor that leaves comes back at the other side with a new id."""
    rng = np.random.default_rng(seed)
    background, actors = _background(rng), _cast(rng)
    for frame in range(frame_count):
        image, labels = background.copy(), np.zeros((HEIGHT, WIDTH), np.uint8)
        laps = []
        for label, actor in enumerate(actors, 1):
            lap, x = divmod(actor.start + actor.speed * frame + WIDTH / 8, WIDTH * 5 / 4)
            laps.append(abs(int(lap)))
            axes = (math.copysign(actor.unit, actor.speed), -actor.unit)
            pen = _Pen(image, labels, label, (x - WIDTH / 8, actor.ground), axes)
            if actor.class_id == _CAR:
                _draw_car(pen, actor.colours)
            else:
                _draw_pedestrian(pen, actor.colours, math.sin(actor.start + 0.4 * frame))
        segments = [
            Segment.from_mask(mask, actors[label - 1].class_id, label + laps[label - 1] * len(actors))
            for label, mask in split_labels(labels).items()
            if mask.area >= _MIN_VISIBLE_PIXELS
        ]
        yield cv2.GaussianBlur(image, (3, 3), 0.7), segments


def _colour(rng: np.random.Generator, low: int, high: int) -> Colour:
    return tuple(rng.integers(low, high, 3).tolist())


def _cast(rng: np.random.Generator) -> list[_Actor]:
    """From the back of the scene to the front."""
    actors = []
    for slot in range(4):
        tone = int(rng.integers(120, 240))
        colours = [_colour(rng, 20, 230), _colour(rng, 10, 110), (tone, tone * 4 // 5, tone * 2 // 3)]
        start, speed = (slot + rng.uniform(0.2, 0.8)) * WIDTH / 4, rng.uniform(1, 2.2) * (-1) ** slot
        actors.append(_Actor(_PEDESTRIAN, start, speed, _KERB + 12 + 6 * slot, rng.uniform(2.1, 2.6), colours))
    for ground, direction, count in ((_ROAD + 32, -1, 1), (HEIGHT - 10, 1, 2)):
        speed = direction * rng.uniform(3, 6)
        for slot in range(count):
            start, unit = (slot + rng.uniform(0.2, 0.7)) * WIDTH / count, ground / 100 * rng.uniform(0.95, 1.1)
            actors.append(_Actor(_CAR, start, speed, ground, unit, [_colour(rng, 20, 250), _colour(rng, 50, 80)]))
    return actors


def _background(rng: np.random.Generator) -> np.ndarray:
    image = np.full((HEIGHT, WIDTH, 3), np.add((150, 185, 220), _colour(rng, 0, 30)), np.uint8)
    left = 0
    while left < WIDTH:
        right, top = left + int(rng.integers(70, 150)), int(rng.integers(5, 70))
        image[top:_KERB, left:right] = np.add(_colour(rng, 0, 45), rng.integers(110, 190))
        for y in range(top + 10, _KERB - 25, 28):
            for x in range(left + 10, right - 18, 24):
                image[y : y + 16, x : x + 12] = (70, 85, 105)
        left = right + int(rng.integers(0, 14))
    image[_KERB:_ROAD], image[_ROAD:] = rng.integers(150, 185), rng.integers(75, 110)
    for x in range(10, WIDTH, 70):
        image[_ROAD + 39 : _ROAD + 42, x : x + 36] = 225
    return np.clip(image + rng.normal(0, 3, (HEIGHT, WIDTH, 1)), 0, 255).astype(np.uint8)


def _draw_car(pen: _Pen, colours: list[Colour]) -> None:
    paint, glass = colours
    pen.shape(_CAR_BODY, paint)
    for window in _CAR_WINDOWS:
        pen.shape(window, glass)
    pen.dot((23, 8), 2, (250, 240, 190))
    pen.dot((-24, 8.5), 2, (200, 30, 30))
    for axle in (-15, 15):
        pen.dot((axle, 4), 8, _DARK)
        pen.dot((axle, 4), 4, (170, 170, 175))


def _draw_pedestrian(pen: _Pen, colours: list[Colour], swing: float) -> None:
    shirt, trousers, skin = colours
    for side in (-swing, swing):
        pen.stroke([(0, 18), (3 * side + 1, 9), (5 * side, 1)], 3.4, trousers)
        pen.stroke([(5 * side, 0.5), (5 * side + 2, 0.5)], 2, _DARK)
        pen.stroke([(0, 28), (-3 * side, 23), (-5 * side + 1, 18)], 2.4, shirt)
        pen.dot((-5 * side + 1, 17), 2, skin)
    pen.stroke([(0, 20), (0, 27.5)], 6.5, shirt)
    pen.dot((0, 34.4), 5, _DARK)
    pen.dot((0.7, 33.4), 4.4, skin)
