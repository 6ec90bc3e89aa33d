"""A small rendered street scene with exact labels, for trying the commands without outside data."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from mots_cli.core.masks import split_labels
from mots_cli.core.structures import Segment

HEIGHT, WIDTH = 288, 640
_CAR, _PEDESTRIAN = 1, 2
_PAVEMENT_TOP, _ROAD_TOP = 165, 205
_MARGIN = WIDTH / 8
"""How far an actor goes beyond each side of the frame before it comes back at the other."""
_PEDESTRIAN_COUNT = 4
_STRIDE_RADIANS_A_FRAME = 0.4
_MIN_VISIBLE_PIXELS = 60
_DARK, _HUB, _WINDOW = (28, 28, 32), (170, 170, 175), (70, 85, 105)
_HEADLAMP, _TAIL_LAMP, _SKY = (250, 240, 190), (200, 30, 30), (150, 185, 220)

Colour = tuple[int, ...]
Point = tuple[float, float]

_CAR_BODY: list[Point] = [(-25, 3), (-25, 10), (-18, 11), (-13, 17), (6, 17), (13, 11), (24, 9), (25, 3)]
_CAR_WINDOWS: list[list[Point]] = [[(-15, 11), (-12, 16), (-4, 16), (-4, 11)], [(-3, 11), (-3, 16), (5, 16), (10, 11)]]


class _Lane(NamedTuple):
    ground: int
    direction: int
    car_count: int


_LANES = _Lane(_ROAD_TOP + 32, direction=-1, car_count=1), _Lane(HEIGHT - 10, direction=1, car_count=2)


@dataclass(frozen=True)
class _Actor:
    """`speed` is in pixels a frame, `ground` the row it stands on, and `unit` the pixels in a unit of its outline."""

    class_id: int
    start: float
    speed: float
    ground: float
    unit: float
    colours: list[Colour]

    def position(self, frame: int) -> tuple[int, float]:
        """How many times it has left the scene and come back, and its column."""
        lap, along = divmod(self.start + self.speed * frame + _MARGIN, WIDTH + 2 * _MARGIN)
        return abs(int(lap)), along - _MARGIN


@dataclass(frozen=True)
class _Pen:
    """Draws on the picture and the labels at once, in an actor's own units: x forwards, y up."""

    image: np.ndarray
    labels: np.ndarray
    label: int
    origin: Point
    axes: tuple[float, float]

    def shape(self, points: list[Point], colour: Colour) -> None:
        cv2.fillPoly(self.image, [self._pixels(points)], colour)
        cv2.fillPoly(self.labels, [self._pixels(points)], (self.label,))

    def stroke(self, points: list[Point], thickness: float, colour: Colour) -> None:
        width = max(round(thickness * abs(self.axes[0])), 1)
        cv2.polylines(self.image, [self._pixels(points)], False, colour, width)
        cv2.polylines(self.labels, [self._pixels(points)], False, (self.label,), width)

    def dot(self, point: Point, diameter: float, colour: Colour) -> None:
        self.stroke([point, point], diameter, colour)

    def _pixels(self, points: list[Point]) -> np.ndarray:
        return np.rint(np.multiply(points, self.axes) + self.origin).astype(np.int32)


def render_scene(frame_count: int, seed: int) -> Iterator[tuple[np.ndarray, list[Segment]]]:
    """Each frame's RGB image and segments. An actor that leaves comes back at the other side with a new id."""
    rng = np.random.default_rng(seed)
    background, actors = _background(rng), _cast(rng)
    for frame in range(frame_count):
        image, labels = background.copy(), np.zeros((HEIGHT, WIDTH), np.uint8)
        for label, actor in enumerate(actors, 1):
            _draw_actor(actor, frame, image, labels, label)
        segments = []
        for label, mask in split_labels(labels).items():
            actor = actors[label - 1]
            lap, _ = actor.position(frame)
            if mask.area >= _MIN_VISIBLE_PIXELS:
                segments.append(Segment.from_mask(mask, actor.class_id, track_id=label + lap * len(actors)))
        yield cv2.GaussianBlur(image, (3, 3), 0.7), segments


def _colour(rng: np.random.Generator, low: int, high: int) -> Colour:
    return tuple(rng.integers(low, high, 3).tolist())


def _cast(rng: np.random.Generator) -> list[_Actor]:
    """From the back of the scene to the front."""
    pedestrians = [_pedestrian(rng, slot) for slot in range(_PEDESTRIAN_COUNT)]
    return pedestrians + [car for lane in _LANES for car in _cars(rng, lane)]


def _pedestrian(rng: np.random.Generator, slot: int) -> _Actor:
    """Each slot has its own stretch of the pavement to start in, and neighbours walk opposite ways."""
    tone = int(rng.integers(120, 240))
    shirt, trousers, skin = _colour(rng, 20, 230), _colour(rng, 10, 110), (tone, tone * 4 // 5, tone * 2 // 3)
    start = (slot + rng.uniform(0.2, 0.8)) * WIDTH / _PEDESTRIAN_COUNT
    speed = rng.uniform(1, 2.2) * (-1 if slot % 2 else 1)
    ground = _PAVEMENT_TOP + 12 + 6 * slot
    return _Actor(_PEDESTRIAN, start, speed, ground, rng.uniform(2.1, 2.6), [shirt, trousers, skin])


def _cars(rng: np.random.Generator, lane: _Lane) -> Iterator[_Actor]:
    """A lane's cars share one speed, so that they never collide. Those of the nearer lane are larger."""
    speed = lane.direction * rng.uniform(3, 6)
    for slot in range(lane.car_count):
        start = (slot + rng.uniform(0.2, 0.7)) * WIDTH / lane.car_count
        unit = lane.ground / 100 * rng.uniform(0.95, 1.1)
        paint, glass = _colour(rng, 20, 250), _colour(rng, 50, 80)
        yield _Actor(_CAR, start, speed, lane.ground, unit, [paint, glass])


def _background(rng: np.random.Generator) -> np.ndarray:
    image = np.full((HEIGHT, WIDTH, 3), np.add(_SKY, _colour(rng, 0, 30)), np.uint8)
    _draw_buildings(image, rng)
    _draw_street(image, rng)
    grain = rng.normal(0, 3, (HEIGHT, WIDTH, 1))
    return np.clip(image + grain, 0, 255).astype(np.uint8)


def _draw_buildings(image: np.ndarray, rng: np.random.Generator) -> None:
    left = 0
    while left < WIDTH:
        right, roof = left + int(rng.integers(70, 150)), int(rng.integers(5, 70))
        image[roof:_PAVEMENT_TOP, left:right] = np.add(_colour(rng, 0, 45), rng.integers(110, 190))
        for y in range(roof + 10, _PAVEMENT_TOP - 25, 28):
            for x in range(left + 10, right - 18, 24):
                image[y : y + 16, x : x + 12] = _WINDOW
        left = right + int(rng.integers(0, 14))


def _draw_street(image: np.ndarray, rng: np.random.Generator) -> None:
    image[_PAVEMENT_TOP:_ROAD_TOP] = rng.integers(150, 185)
    image[_ROAD_TOP:] = rng.integers(75, 110)
    centre_line = slice(_ROAD_TOP + 39, _ROAD_TOP + 42)
    for x in range(10, WIDTH, 70):
        image[centre_line, x : x + 36] = 225


def _draw_actor(actor: _Actor, frame: int, image: np.ndarray, labels: np.ndarray, label: int) -> None:
    _, x = actor.position(frame)
    forwards, up = math.copysign(actor.unit, actor.speed), -actor.unit
    pen = _Pen(image, labels, label, origin=(x, actor.ground), axes=(forwards, up))
    if actor.class_id == _CAR:
        _draw_car(pen, actor.colours)
    else:
        _draw_pedestrian(pen, actor.colours, swing=math.sin(actor.start + _STRIDE_RADIANS_A_FRAME * frame))


def _draw_car(pen: _Pen, colours: list[Colour]) -> None:
    paint, glass = colours
    pen.shape(_CAR_BODY, paint)
    for window in _CAR_WINDOWS:
        pen.shape(window, glass)
    pen.dot((23, 8), 2, _HEADLAMP)
    pen.dot((-24, 8.5), 2, _TAIL_LAMP)
    for axle in (-15, 15):
        pen.dot((axle, 4), 8, _DARK)
        pen.dot((axle, 4), 4, _HUB)


def _draw_pedestrian(pen: _Pen, colours: list[Colour], swing: float) -> None:
    """`swing` runs from -1 to 1 through a stride. Each arm swings against the leg of its side."""
    shirt, trousers, skin = colours
    hip, shoulder = (0, 18), (0, 28)
    for reach in (-swing, swing):
        knee, ankle = (3 * reach + 1, 9), (5 * reach, 1)
        heel, toe = (5 * reach, 0.5), (5 * reach + 2, 0.5)
        elbow, wrist, hand = (-3 * reach, 23), (-5 * reach + 1, 18), (-5 * reach + 1, 17)
        pen.stroke([hip, knee, ankle], 3.4, trousers)
        pen.stroke([heel, toe], 2, _DARK)
        pen.stroke([shoulder, elbow, wrist], 2.4, shirt)
        pen.dot(hand, 2, skin)
    waist, chest, hair, face = (0, 20), (0, 27.5), (0, 34.4), (0.7, 33.4)
    pen.stroke([waist, chest], 6.5, shirt)
    pen.dot(hair, 5, _DARK)
    pen.dot(face, 4.4, skin)
