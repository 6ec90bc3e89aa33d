"""Pieces of tracks, and how well their smoothed ends meet."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from filterpy.kalman import rts_smoother

from mots_cli.core.structures import Segment
from mots_cli.tracking.kalman import TRANSITIONS, KalmanBank
from mots_cli.tracking.likelihood import student_cost
from mots_cli.tracking.noise import Noise, squared_sizes

_END_FRAMES = 12
_GAP_COST = 3.0
_TAIL = 8.0
_MOVING = np.array([1, 1, 0, 0])
"""Of centre x, centre y, width and height: a size is not carried on through a gap."""


class Sighting(NamedTuple):
    """A detection, with the ids that the forward and the backward pass gave it.

    time: counts pictures. place: centre x, centre y, width and height, with the camera's moves taken out.
    look: its colours and embedding, if there are any. is_clean: no other object is in the way.
    """

    time: int
    segment: Segment
    forward_id: int
    backward_id: int
    place: np.ndarray
    look: np.ndarray | None
    is_clean: bool


Piece = list[Sighting]
"""Sightings of one object, in time order."""


class _End(NamedTuple):
    """The (4 quantities, value and velocity) state at one end of a tracklet, with its covariance and noise."""

    mean: np.ndarray
    covariance: np.ndarray
    process: np.ndarray


@dataclass
class Tracklet:
    """A piece, and the state of its motion at each end."""

    sightings: Piece
    noise: Noise

    def head(self) -> _End:
        """Smoothed, since at its first frame a filter knows nothing of the speed."""
        limit = self.sightings[0].time + _END_FRAMES
        means, covariances, process = self._filter([s for s in self.sightings[:_END_FRAMES] if s.time < limit])
        steps = len(means)
        joint = np.einsum("tqij,qr->tqirj", covariances, np.eye(4)).reshape(steps, 8, 8)
        transitions, noises = [np.kron(np.eye(4), TRANSITIONS[2])] * steps, [np.diag(process.ravel())] * steps
        mean, covariance, *_ = rts_smoother(means.reshape(steps, 8), joint, transitions, noises)
        return _End(mean[0].reshape(4, 2), np.einsum("qiqj->qij", covariance[0].reshape(4, 2, 4, 2)), process)

    def tail(self) -> _End:
        """At its last frame, the filter's state is already the smoothed one."""
        limit = self.sightings[-1].time - _END_FRAMES
        means, covariances, process = self._filter([s for s in self.sightings[-_END_FRAMES:] if s.time > limit])
        return _End(means[-1], covariances[-1], process)

    def _filter(self, sightings: list[Sighting]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        measured = np.array([sighting.place for sighting in sightings])
        by_time = {s.time - sightings[0].time: box for s, box in zip(sightings, measured, strict=True)}
        units = squared_sizes(np.median(measured, 0))
        process = self.noise.process_variances(units, (measured[-1] - measured[0]) / max(*by_time, 1))
        filters = KalmanBank(4, 2)
        filters.add(measured[:1], units[:, None] * self.noise.initial)
        means, covariances = [filters.mean[0]], [filters.covariance[0]]
        for time in range(1, max(by_time) + 1):
            filters.predict(process)
            if time in by_time:
                filters.update(np.zeros(1, int), by_time[time], units * self.noise.measurement)
            means.append(filters.mean[0])
            covariances.append(filters.covariance[0])
        return np.array(means), np.array(covariances), process


def motion_costs(tracklets: list[Tracklet], pairs: np.ndarray) -> np.ndarray:
    """For each pair of an earlier and a later tracklet's indices, the cost of the first running on into the second."""
    earlier, later = pairs.T
    tails, heads = [tracklet.tail() for tracklet in tracklets], [tracklet.head() for tracklet in tracklets]
    starts, ends = np.array([(t.sightings[0].time, t.sightings[-1].time) for t in tracklets]).T
    return _link_cost(_gathered(tails, earlier), _gathered(heads, later), starts[later] - ends[earlier])


def _gathered(ends: list[_End], indices: np.ndarray) -> _End:
    return _End(*(np.array(parts)[indices] for parts in zip(*ends, strict=True)))


def _link_cost(tails: _End, heads: _End, gaps: np.ndarray) -> np.ndarray:
    """Both ends are carried to the middle of the gap, where their places and their speeds across should agree."""
    half = gaps[:, None] / 2
    (first, first_variance), (second, second_variance) = _carried(tails, half), _carried(heads, -half)
    variances = first_variance + second_variance
    units = np.sqrt(squared_sizes(tails.mean[..., 0]) * squared_sizes(heads.mean[..., 0]))
    place = student_cost((first - second).T, variances.T, _TAIL) + 0.5 * np.log(variances / units).sum(1)
    speed_variances = sum(end.covariance[:, 0, 1, 1] + half[:, 0] * end.process[:, 0, 1] for end in (tails, heads))
    speed_errors = tails.mean[:, 0, 1] - heads.mean[:, 0, 1]
    speed = student_cost(speed_errors[None], np.asarray(speed_variances), _TAIL)
    return place + speed + _GAP_COST * np.log(gaps)


def _carried(end: _End, time: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    mean, covariance, process = end
    from_speed = (2 * time * covariance[..., 0, 1] + time**2 * covariance[..., 1, 1]) * _MOVING
    from_noise = abs(time) * process[..., 0] + abs(time) ** 3 / 3 * process[..., 1]
    return mean[..., 0] + time * mean[..., 1] * _MOVING, covariance[..., 0, 0] + from_speed + from_noise
