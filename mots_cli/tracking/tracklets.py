"""Pieces of tracks, and the joining of those whose smoothed ends meet."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from filterpy.kalman import rts_smoother

from mots_cli.core.assignment import best_sparse_assignment
from mots_cli.core.boxes import centres_and_sizes
from mots_cli.core.structures import NO_TRACK, Segment, box_array
from mots_cli.tracking.kalman import TRANSITIONS, KalmanBank
from mots_cli.tracking.motion import Noise, squared_sizes

_END_FRAMES = 12
_GATE = 2.0
_GAP_COST = 3.0
_PASS_BONUS = 6.0
_TAIL = 8.0
_MOVING = np.array([1, 1, 0, 0])
"""Of centre x, centre y, width and height: a size is not carried on through a gap."""


class Sighting(NamedTuple):
    """A detection, with the ids that the forward and the backward pass gave it."""

    frame: int
    segment: Segment
    ids: tuple[int, int]


class _End(NamedTuple):
    """The (4 quantities, value and velocity) state at one end of a tracklet, with its covariance and noise."""

    mean: np.ndarray
    covariance: np.ndarray
    process: np.ndarray


@dataclass
class Tracklet:
    sightings: list[Sighting]
    noise: Noise

    @cached_property
    def head(self) -> _End:
        """Smoothed, since at its first frame a filter knows nothing of the speed."""
        limit = self.sightings[0].frame + _END_FRAMES
        means, covariances, process = self._filter([s for s in self.sightings[:_END_FRAMES] if s.frame < limit])
        steps = len(means)
        joint = np.einsum("tqij,qr->tqirj", covariances, np.eye(4)).reshape(steps, 8, 8)
        transitions, noises = [np.kron(np.eye(4), TRANSITIONS[2])] * steps, [np.diag(process.ravel())] * steps
        mean, covariance, *_ = rts_smoother(means.reshape(steps, 8), joint, transitions, noises)
        return _End(mean[0].reshape(4, 2), np.einsum("qiqj->qij", covariance[0].reshape(4, 2, 4, 2)), process)

    @cached_property
    def tail(self) -> _End:
        """At its last frame, the filter's state is already the smoothed one."""
        limit = self.sightings[-1].frame - _END_FRAMES
        means, covariances, process = self._filter([s for s in self.sightings[-_END_FRAMES:] if s.frame > limit])
        return _End(means[-1], covariances[-1], process)

    def _filter(self, sightings: list[Sighting]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        measured = centres_and_sizes(box_array([sighting.segment for sighting in sightings]))
        by_time = {s.frame - sightings[0].frame: box for s, box in zip(sightings, measured, strict=True)}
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


def join_tracklets(tracklets: list[Tracklet], longest_gap: int) -> list[list[Sighting]]:
    """Whole tracks. Both they and the tracklets are in order of their first frame."""
    lasts, firsts = ([tracklet.sightings[end] for tracklet in tracklets] for end in (-1, 0))
    starts = np.array([first.frame for first in firsts])
    pairs = [
        (earlier, later)
        for earlier, last in enumerate(lasts)
        for later in range(*starts.searchsorted([last.frame + 1, last.frame + longest_gap + 2]))
        if firsts[later].segment.class_id == last.segment.class_id
    ]
    if not pairs:
        return [tracklet.sightings for tracklet in tracklets]
    tails = _End(*map(np.array, zip(*(tracklets[earlier].tail for earlier, _ in pairs), strict=True)))
    heads = _End(*map(np.array, zip(*(tracklets[later].head for _, later in pairs), strict=True)))
    gaps = np.array([firsts[later].frame - lasts[earlier].frame for earlier, later in pairs])
    # A pass that made the same link had masks and appearance to go by.
    ids = np.array([(lasts[earlier].ids, firsts[later].ids) for earlier, later in pairs])
    passes = ((ids[:, 0] == ids[:, 1]) & (ids[:, 0] != NO_TRACK)).sum(1)
    merit = _GATE + _PASS_BONUS * passes - _link_cost(tails, heads, gaps)
    rows, columns = np.array(pairs)[merit > 0].T
    chosen = best_sparse_assignment(rows, columns, merit[merit > 0])
    predecessor = dict(zip(columns[chosen].tolist(), rows[chosen].tolist(), strict=True))
    chains: dict[int, list[Sighting]] = {}
    for index, tracklet in enumerate(tracklets):
        chains[index] = chains.pop(predecessor[index]) if index in predecessor else []
        chains[index] += tracklet.sightings
    return sorted(chains.values(), key=lambda sightings: sightings[0].frame)


def _link_cost(tails: _End, heads: _End, gaps: np.ndarray) -> np.ndarray:
    """Both ends are carried to the middle of the gap, where their places and their speeds across should agree."""
    half = gaps[:, None] / 2
    (first, first_variance), (second, second_variance) = _carried(tails, half), _carried(heads, -half)
    variances = first_variance + second_variance
    units = np.sqrt(squared_sizes(tails.mean[..., 0]) * squared_sizes(heads.mean[..., 0]))
    place = (_student(first - second, variances) + 0.5 * np.log(variances / units)).sum(1)
    speed_variances = sum(end.covariance[:, 0, 1, 1] + half[:, 0] * end.process[:, 0, 1] for end in (tails, heads))
    speed = _student(tails.mean[:, 0, 1] - heads.mean[:, 0, 1], np.asarray(speed_variances))
    return place + speed + _GAP_COST * np.log(gaps)


def _carried(end: _End, time: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    mean, covariance, process = end
    from_speed = (2 * time * covariance[..., 0, 1] + time**2 * covariance[..., 1, 1]) * _MOVING
    from_noise = abs(time) * process[..., 0] + abs(time) ** 3 / 3 * process[..., 1]
    return mean[..., 0] + time * mean[..., 1] * _MOVING, covariance[..., 0, 0] + from_speed + from_noise


def _student(errors: np.ndarray, variances: np.ndarray) -> np.ndarray:
    return (_TAIL + 1) / 2 * np.log1p(errors**2 / (_TAIL * variances))
