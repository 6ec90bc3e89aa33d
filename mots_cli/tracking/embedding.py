"""CCPNet's own association: embedding distance and mask overlap (Eq. 9 of the paper)."""

from collections import deque

import numpy as np

from mots_cli.core.assignment import best_assignment
from mots_cli.core.boxes import box_ious
from mots_cli.core.errors import MotsError
from mots_cli.core.masks import mask_ious
from mots_cli.core.structures import PAPER_SIMILARITY_THRESHOLD, Segment, box_array, masks_of
from mots_cli.tracking.live_tracks import LiveTracks
from mots_cli.tracking.observations import Observation, Thresholds
from mots_cli.tracking.settings import TrackerSettings

_BOUNDARY_SHARE = 0.05
_MAX_AGE_AT_BOUNDARY = 3
_SURE_OVERLAP = 0.5
_RECENT_PAIRS = 300
_ROUNDING = 1e-4
_LIMIT_SHARE = 0.6
"""The limit lies this far from one object's mean distance towards that of the nearest other."""
_LIMIT_IF_ALONE = 4
"""With no other object to compare, the limit is this many times one object's mean distance."""


class EmbeddingTracker:
    """Matches where overlap less embedding distance is above t_sim.

    Nothing in training fixes the embeddings' scale, so distances are brought to the scale of the paper's t_sim.
    `first_threshold` is a model's own t_sim, which serves until the video has shown that scale.
    """

    def __init__(self, settings: TrackerSettings, first_threshold: float | None) -> None:
        self._settings, self._tracks = settings, LiveTracks()
        self._limit = _DistanceLimit(None if first_threshold is None else -first_threshold)

    def update(self, observation: Observation, thresholds: Thresholds) -> list[Segment]:
        """Take the next frame's detections, and return those to be written, with their ids."""
        tracks, segments = self._tracks, observation.segments
        if any(segment.embedding is None for segment in segments):
            raise MotsError("the embedding tracker needs detections with embeddings; choose another")
        matched, detections = best_assignment(self._margins(segments))
        tracks.record_matches(matched, [segments[index] for index in detections])
        if len(new := np.delete(np.arange(len(segments)), detections)):
            tracks.start([segments[index] for index in new])
        tracks.end_older_than(np.array([self._max_age(segment) for segment in tracks.last]))
        return tracks.write(tracks.hits >= self._settings.min_hits)

    def _margins(self, segments: list[Segment]) -> np.ndarray:
        """(tracks, detections) similarities, less the threshold."""
        tracks = self._tracks
        if not len(tracks) or not segments:
            return np.zeros((len(tracks), len(segments)))
        same_class = tracks.same_class(segments)
        overlaps = _overlaps(tracks.last, segments) * (tracks.missed == 0)[:, None] * same_class
        earlier, later = (np.array([s.embedding for s in side], float) for side in (tracks.last, segments))
        distances = np.linalg.norm(earlier[:, None] - later, axis=2)
        self._limit.learn(distances, overlaps)
        limit = self._limit.value()
        if limit is None:
            return overlaps
        limit = max(limit, _ROUNDING * abs(later).max(), 1e-30)
        return (overlaps - PAPER_SIMILARITY_THRESHOLD * (1 - distances / limit)) * same_class

    def _max_age(self, segment: Segment) -> int:
        """An object lost at the left or right side has probably left, and a newcomer must not get its id."""
        if not segment.mask:
            return self._settings.max_age
        left, _, right, _ = segment.box
        width = segment.mask.width
        at_boundary = left < _BOUNDARY_SHARE * width or right > (1 - _BOUNDARY_SHARE) * width
        return min(self._settings.max_age, _MAX_AGE_AT_BOUNDARY) if at_boundary else self._settings.max_age


def _overlaps(earlier: list[Segment], later: list[Segment]) -> np.ndarray:
    if later[0].mask:
        return mask_ious(masks_of(earlier), masks_of(later))
    return box_ious(box_array(earlier), box_array(later))


def _mean(distances: deque[float]) -> float:
    return sum(distances) / max(len(distances), 1)


class _DistanceLimit:
    """The distance that parts one object from two. Pairs that overlap much from frame to frame are taken as one."""

    def __init__(self, first: float | None) -> None:
        self._first = first
        self._same: deque[float] = deque(maxlen=_RECENT_PAIRS)
        self._nearest_other: deque[float] = deque(maxlen=_RECENT_PAIRS)

    def learn(self, distances: np.ndarray, overlaps: np.ndarray) -> None:
        tracks, detections = best_assignment(overlaps - _SURE_OVERLAP)
        self._same.extend(distances[tracks, detections].tolist())
        if distances.shape[1] > 1:
            self._nearest_other.extend(np.sort(distances, 1)[:, 1].tolist())

    def value(self) -> float | None:
        if not self._nearest_other:
            return _LIMIT_IF_ALONE * _mean(self._same) if self._same and self._first is None else self._first
        same, other = _mean(self._same), _mean(self._nearest_other)
        return same + _LIMIT_SHARE * max(other - same, 0)
