"""What hindsight adds: gaps linked from both ends, early frames restored, and short weak tracks dropped."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from filterpy.kalman import rts_smoother

from mots_cli.assignment import best_sparse_assignment
from mots_cli.boxes import centres_and_sizes
from mots_cli.structures import FrameSegments, Segment, box_array
from mots_cli.tracking.kalman import TRANSITIONS, KalmanBank
from mots_cli.tracking.motion import Noise, squared_sizes
from mots_cli.tracking.settings import TrackerSettings

P = dict(cut=4, gate=3.0, gap=0.7, window=12, evidence=1.0, reach=2.0, tail=3.0, q=1.0, vel=1.0, size=1.0, drop_first=0)


class _End(NamedTuple):
    """The state of (4 quantities, value and velocity) at one end of a tracklet, with its covariance and noise."""

    mean: np.ndarray
    covariance: np.ndarray
    process: np.ndarray


class _Tracklet:
    def __init__(self, frames: list[int], segments: list[Segment], noise: Noise) -> None:
        self.frames, self.segments, self._noise = frames, segments, noise

    def __add__(self, later: "_Tracklet") -> "_Tracklet":
        return _Tracklet(self.frames + later.frames, self.segments + later.segments, self._noise)

    @cached_property
    def head(self) -> _End:
        return self._smoothed(
            [i for i, f in enumerate(self.frames[: P["window"]]) if f - self.frames[0] < P["window"]], 0
        )

    @cached_property
    def tail(self) -> _End:
        n = len(self.frames)
        return self._smoothed(
            [i for i in range(max(n - P["window"], 0), n) if self.frames[-1] - self.frames[i] < P["window"]], -1
        )

    def _smoothed(self, indices: list[int], end: int) -> _End:
        measured = centres_and_sizes(box_array([self.segments[index] for index in indices]))
        times = [self.frames[index] - self.frames[indices[0]] for index in indices]
        units = squared_sizes(np.median(measured, 0))
        speeds = (measured[-1] - measured[0]) / max(times[-1], 1)
        process = self._noise.process_variances(units, speeds) * P["q"]
        filters, by_time = KalmanBank(4, 2), dict(zip(times, measured, strict=True))
        filters.add(measured[:1], units[:, None] * self._noise.initial)
        means, covariances = [filters.mean[0]], [filters.covariance[0]]
        for time in range(1, times[-1] + 1):
            filters.predict(process)
            if time in by_time:
                filters.update(np.zeros(1, int), by_time[time], units * self._noise.measurement)
            means.append(filters.mean[0])
            covariances.append(filters.covariance[0])
        if end == -1:
            return _End(means[-1], covariances[-1], process)
        steps = len(means)
        joint = np.einsum("tqij,qr->tqirj", covariances, np.eye(4)).reshape(steps, 8, 8)
        transition = np.kron(np.eye(4), TRANSITIONS[2])
        mean, covariance, *_ = rts_smoother(
            np.reshape(means, (steps, 8)), joint, [transition] * steps, [np.diag(process.ravel())] * steps
        )
        return _End(mean[0].reshape(4, 2), np.einsum("qiqj->qij", covariance[0].reshape(4, 2, 4, 2)), process)


def first_pass_settings(settings: TrackerSettings) -> TrackerSettings:
    """Write everything, and leave long gaps to be judged from both sides."""
    motion = replace(settings.motion, show_score=-np.inf)
    return replace(settings, min_hits=0, max_age=min(settings.max_age, P["cut"]), motion=motion)


def refine(frames: Iterable[FrameSegments], settings: TrackerSettings) -> Iterator[FrameSegments]:
    noise, by_id, refined = Noise(settings.motion), {}, {}
    for frame, segments in frames:
        refined[frame] = []
        for segment in segments:
            tracklet = by_id.setdefault(segment.track_id, _Tracklet([], [], noise))
            tracklet.frames.append(frame)
            tracklet.segments.append(segment)
    tracklets = list(by_id.values())
    longest = int(P["reach"] * settings.max_age)
    for gap in (longest // 8, longest // 3, longest):
        tracklets = _link(tracklets, gap)
    needed = min(P["evidence"], 0.1 * len(refined))
    kept = [t for t in tracklets if sum(s.score - settings.motion.show_score for s in t.segments) >= needed]
    for track_id, tracklet in enumerate(kept, 1):
        for frame, segment in zip(tracklet.frames, tracklet.segments, strict=True):
            refined[frame].append(segment._replace(track_id=track_id))
    return iter(refined.items())


def _link(tracklets: list[_Tracklet], longest_gap: int) -> list[_Tracklet]:
    """Tracklets come and go in order of their first frame."""
    starts = np.array([t.frames[0] for t in tracklets])
    pairs = [
        (earlier, later)
        for earlier, t in enumerate(tracklets)
        for later in range(*starts.searchsorted([t.frames[-1] + 1, t.frames[-1] + longest_gap + 2]))
        if tracklets[later].segments[0].class_id == t.segments[0].class_id
    ]
    if not pairs:
        return tracklets
    tails = _End(*map(np.array, zip(*(tracklets[earlier].tail for earlier, _ in pairs), strict=True)))
    heads = _End(*map(np.array, zip(*(tracklets[later].head for _, later in pairs), strict=True)))
    gaps = np.array([tracklets[later].frames[0] - tracklets[earlier].frames[-1] for earlier, later in pairs])
    merit = P["gate"] - _link_cost(tails, heads, gaps)
    earlier, later = np.array(pairs)[merit > 0].T
    chosen = best_sparse_assignment(earlier, later, merit[merit > 0])
    predecessor = dict(zip(later[chosen].tolist(), earlier[chosen].tolist(), strict=True))
    joined: list[_Tracklet] = []
    place = {}
    for index, tracklet in enumerate(tracklets):
        if index in predecessor:
            place[index] = place[predecessor[index]]
            joined[place[index]] += tracklet
        else:
            place[index] = len(joined)
            joined.append(tracklet)
    return joined


def _link_cost(tails: _End, heads: _End, gaps: np.ndarray) -> np.ndarray:
    """Both ends are carried to the middle of the gap, where their places and their speeds should agree."""
    half = gaps[:, None] / 2
    units = np.sqrt(squared_sizes(tails.mean[..., 0]) * squared_sizes(heads.mean[..., 0]))
    moving = np.array([1, 1, 0, 0])
    errors, variances, speed_variances = 0, 0, 0
    for end, sign in ((tails, 1), (heads, -1)):
        mean, covariance, process = end
        errors = errors + sign * mean[..., 0] + half * mean[..., 1] * moving
        variances = (
            variances
            + covariance[..., 0, 0]
            + (2 * sign * half * covariance[..., 0, 1] + half**2 * covariance[..., 1, 1]) * moving
        )
        variances = variances + half * process[..., 0] + half**3 / 3 * process[..., 1]
        speed_variances = speed_variances + covariance[..., 1, 1] + half * process[..., 1]
    variances = variances * [1, 1, P["size"], P["size"]]
    tail = P["tail"]
    place = (tail + 1) / 2 * np.log1p(errors**2 / (tail * variances)).sum(1) + 0.5 * np.log(variances / units).sum(1)
    speed = (tail + 1) / 2 * np.log1p((tails.mean[:, 0, 1] - heads.mean[:, 0, 1]) ** 2 / (tail * speed_variances[:, 0]))
    return place + P["vel"] * speed + P["gap"] * np.log(gaps)
