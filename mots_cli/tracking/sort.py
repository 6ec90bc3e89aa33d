"""SORT (Bewley et al.), with the variants of Koefler, Link and Eskofier."""

import numpy as np

from mots_cli.core.assignment import best_assignment
from mots_cli.core.boxes import box_ious, centres_and_sizes, corners
from mots_cli.core.structures import Segment, box_array
from mots_cli.tracking.kalman import KalmanBank
from mots_cli.tracking.live_tracks import LiveTracks
from mots_cli.tracking.observations import Observation, Thresholds
from mots_cli.tracking.settings import TrackerSettings

# Rows are centre x, centre y, area and aspect ratio; columns are the value, its velocity and its acceleration.
INITIAL_VARIANCES = np.array([[10, 1e4, 10], [10, 1e4, 10], [10, 1e4, 1e3], [10, 0, 0]])
PROCESS_VARIANCES = np.array([[1, 1e-2, 1e-4], [1, 1e-2, 1e-4], [1, 1e-4, 1e-6], [1, 0, 0]])
MEASUREMENT_VARIANCES = np.array([1.0, 1, 10, 10])
_AREA = 2


class SortTracker:
    """Matches by the overlap of each detection with each track's predicted box."""

    def __init__(self, settings: TrackerSettings) -> None:
        self._settings = settings
        self._order = 3 if settings.sort.kalman == "acceleration" else 2
        self._tracks, self._filters = LiveTracks(), KalmanBank(4, self._order)
        self._frames_seen = 0

    def update(self, observation: Observation, thresholds: Thresholds) -> list[Segment]:
        """Take the next frame's detections, and return those to be written, with their ids."""
        settings, tracks, segments = self._settings, self._tracks, observation.segments
        boxes = box_array(segments)
        self._frames_seen += 1
        scores = box_ious(self._predict(), boxes) * tracks.same_class(segments)
        if settings.sort.match == "iou-conf":
            scores *= [segment.score for segment in segments]
        matched, detections = best_assignment(scores)
        good = scores[matched, detections] >= settings.sort.iou_threshold
        matched, detections, measured = matched[good], detections[good], _measure(boxes)
        self._filters.update(matched, measured[detections], MEASUREMENT_VARIANCES)
        tracks.record_matches(matched, [segments[index] for index in detections])
        # Hits count only as a streak.
        tracks.hits[tracks.missed > 0] = 0
        if len(new := np.delete(np.arange(len(segments)), detections)):
            tracks.start([segments[index] for index in new])
            self._filters.add(measured[new], INITIAL_VARIANCES[:, : self._order])
        tracks.end_older_than(settings.max_age, self._filters)
        return tracks.write((tracks.hits >= settings.min_hits) | (self._frames_seen <= settings.min_hits))

    def _predict(self) -> np.ndarray:
        filters = self._filters
        area = filters.mean[:, _AREA]
        area[area @ np.array([1, 1, 0.5])[: self._order] <= 0, 1:] = 0
        filters.predict(PROCESS_VARIANCES[:, : self._order])
        x, y, size, aspect = filters.mean[:, :, 0].T
        width = np.sqrt(np.maximum(size * aspect, 1e-12))
        return corners(np.column_stack([x, y, width, size / width]))


def _measure(boxes: np.ndarray) -> np.ndarray:
    x, y, width, height = centres_and_sizes(boxes).T
    return np.column_stack([x, y, width * height, width / height])
