"""The default tracker: how likely a detection is under each track's motion, helped by overlap and appearance."""

import numpy as np

from mots_cli.assignment import best_assignment
from mots_cli.boxes import box_ious, centres_and_sizes, corners
from mots_cli.masks import mask_ious
from mots_cli.structures import Segment, box_array, masks_of
from mots_cli.tracking.embedding import embedding_distances
from mots_cli.tracking.live_tracks import LiveTracks
from mots_cli.tracking.settings import MotionSettings, TrackerSettings

_SCORE_MEMORY = 0.6
_APPEARANCE_MEMORY = 0.95
_MIN_SIZE = 4.0
_INITIAL_GROWTH_SHARE = 0.15
_BRISK_SPEED = 0.18
"""In object sizes a frame. A scene this fast gets the noises as they are set."""
_LIVELINESS_RANGE = 0.05, 4.0
_MIN_MATCHES_FOR_CAMERA = 2


class Noise:
    """The filters' variances for centre x, centre y, width and height, in squared object sizes."""

    def __init__(self, settings: MotionSettings) -> None:
        across, down, drift, growth = 1, settings.vertical_share, settings.drift_noise, settings.growth_noise
        self.measurement = np.square(
            [settings.centre_noise, settings.centre_noise, settings.width_noise, settings.height_noise]
        )
        motion = np.outer([across, down], [drift, settings.acceleration_noise])
        self.process = np.square([*motion, [drift, growth], [drift, growth]])
        speeds = settings.initial_speed * np.array([across, down / 2, _INITIAL_GROWTH_SHARE, _INITIAL_GROWTH_SHARE])
        self.initial = np.column_stack([self.measurement, speeds**2])
        self._settings = settings

    def process_variances(self, units: np.ndarray, speeds: np.ndarray) -> np.ndarray:
        """Fast objects change speed faster, whatever the frame rate, and their width changes as they pass."""
        variances = units[..., None] * self.process
        variances[..., 1] += (self._settings.speed_noise * speeds) ** 2
        variances[..., 2, 0] += (self._settings.turning_noise * speeds[..., 0]) ** 2
        return variances


def squared_sizes(centred: np.ndarray) -> np.ndarray:
    """The unit of each of the four quantities. A thin object moves by more than its width, so both sides count."""
    width, height = np.maximum(centred[..., 2:], _MIN_SIZE).T
    across, down = width * height, height * height
    return np.array([across, down, across, down]).T


def surprise(errors: np.ndarray, variances: np.ndarray, units: np.ndarray, tail: float) -> np.ndarray:
    """The negative log-likelihood of errors in the four quantities, which lie along the first axis."""
    spread = 0.5 * np.log((variances / units).prod(0))
    return (tail + 1) / 2 * np.log((1 + errors * errors / (tail * variances)).prod(0)) + spread


class MotionTracker:
    def __init__(self, settings: TrackerSettings) -> None:
        self._settings, self._motion, self._noise = settings, settings.motion, Noise(settings.motion)
        self._tracks = LiveTracks(order=2)
        self._appearance = _Appearance()
        self._liveliness = 1.0

    def update(self, segments: list[Segment]) -> list[Segment]:
        tracks, motion, boxes = self._tracks, self._motion, box_array(segments)
        measured, scores = centres_and_sizes(boxes), np.array([segment.score for segment in segments])
        self._predict()
        matched = detections = np.zeros(0, np.int64)
        if len(tracks) and segments:
            matched, detections = self._associate(segments, boxes, measured, scores >= motion.start_score)
            self._correct(matched, measured[detections])
        tracks.rows["score"][matched] += (1 - _SCORE_MEMORY) * (scores[detections] - tracks.rows["score"][matched])
        tracks.record_matches(matched, [segments[index] for index in detections.tolist()])
        starting = scores >= motion.start_score
        starting[detections] = False
        if len(new := np.flatnonzero(starting)):
            variances = squared_sizes(measured[new])[..., None] * self._noise.initial * [1, self._liveliness]
            tracks.start([segments[index] for index in new.tolist()], measured[new], variances)
        tracks.drop_older_than(self._settings.max_age)
        return tracks.current(
            (tracks.rows["hits"] >= self._settings.min_hits) & (tracks.rows["score"] >= motion.show_score)
        )

    def _predict(self) -> None:
        mean, lost = self._tracks.filters.mean, self._tracks.rows["missed"] > 0
        # An object seems to shrink as it is covered, and must not go on shrinking while unseen.
        mean[lost, 2:, 1] = 0
        units = squared_sizes(mean[..., 0]) * self._liveliness
        self._tracks.filters.predict(self._noise.process_variances(units, mean[..., 1]))

    def _associate(
        self, segments: list[Segment], boxes: np.ndarray, measured: np.ndarray, strong: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        merit = self._merit(segments, boxes, measured)
        distances = None if segments[0].embedding is None else embedding_distances(self._tracks.last, segments)
        if distances is not None:
            merit += self._motion.embedding_weight * self._appearance.likeness(distances)
        self._add_mask_overlap(merit, segments)
        matched, detections = best_assignment(merit * strong)
        if not strong.all():
            merit[matched], merit[:, strong], merit[self._tracks.rows["missed"] > 0] = 0, 0, 0
            matched, detections = np.concatenate([(matched, detections), best_assignment(merit)], 1)
        if distances is not None:
            self._appearance.learn(distances, matched, detections)
        return matched, detections

    def _merit(self, segments: list[Segment], boxes: np.ndarray, measured: np.ndarray) -> np.ndarray:
        """(tracks, detections), above zero where a match is better than none."""
        tracks, motion = self._tracks, self._motion
        predicted = tracks.filters.mean[..., 0]
        units = squared_sizes(predicted)
        variances = tracks.filters.covariance[..., 0, 0] + units * self._noise.measurement
        errors = measured.T[:, None, :] - predicted.T[:, :, None]
        cost = surprise(errors, variances.T[..., None], units.T[..., None], motion.tail)
        missed = tracks.rows["missed"]
        doubt = np.log1p(missed) * (motion.lost_cost + motion.young_cost / (1 + tracks.rows["hits"]))
        if mask := segments[0].mask:
            doubt += motion.exit_cost * missed * (np.abs(predicted[:, 0] / mask.width - 0.5) > 0.5)
        merit = (motion.gate - doubt)[:, None] - cost + motion.iou_weight * box_ious(corners(predicted), boxes)
        return np.where(tracks.same_class(segments), merit, -1e6)

    def _add_mask_overlap(self, merit: np.ndarray, segments: list[Segment]) -> None:
        """Where rivals are close, shape decides: the last mask, moved to where the track should be."""
        if not (weight := self._motion.mask_weight) or not segments[0].mask:
            return
        close = (merit > 0) & (merit + weight > np.minimum(merit.max(1, keepdims=True), merit.max(0)))
        contested = close & ((close.sum(1, keepdims=True) > 1) | (close.sum(0) > 1))
        masks = masks_of(segments)
        for track in np.flatnonzero(contested.any(1)).tolist():
            last, columns = self._tracks.last[track], np.flatnonzero(contested[track])
            across, down = self._tracks.filters.mean[track, :2, 1] * (self._tracks.rows["missed"][track] + 1)
            assert last.mask
            moved = last.mask.shifted(round(across), round(down))
            merit[track, columns] += weight * mask_ious([moved], [masks[column] for column in columns])[0]

    def _correct(self, matched: np.ndarray, measured: np.ndarray) -> None:
        filters, rows = self._tracks.filters, self._tracks.rows
        errors = measured - filters.mean[matched, :, 0]
        units = squared_sizes(measured)
        steady = (rows["missed"][matched] == 0) & (rows["hits"][matched] > 1)
        if steady.sum() >= _MIN_MATCHES_FOR_CAMERA:
            # What the steady tracks' errors share is the camera's doing, and moves the unseen tracks too.
            unseen = np.ones(len(rows), bool)
            unseen[matched] = False
            filters.mean[unseen, :2, 0] += self._motion.camera_share * np.median(errors[steady, :2], 0)
        if steady.any() and self._motion.adaptation:
            speeds = np.abs(filters.mean[matched[steady], 0, 1]) / np.sqrt(units[steady, 0])
            target = np.clip((speeds.mean() / _BRISK_SPEED), *_LIVELINESS_RANGE)
            self._liveliness += self._motion.adaptation * (target - self._liveliness)
        # A wild measurement, as of a half-covered object, counts for less.
        variances = units * self._noise.measurement
        expected = filters.covariance[matched, :, 0, 0] + variances
        filters.update(matched, measured, variances * (1 + self._motion.outlier_discount * errors * errors / expected))


class _Appearance:
    """Learns the embeddings' scale as it goes, so that any model's will do."""

    def __init__(self) -> None:
        self._sums, self._counts = np.zeros(2), np.zeros(2)

    def likeness(self, distances: np.ndarray) -> np.ndarray:
        """From 0.5 at the usual distance of a match to -0.5 at that of two objects, and no lower than -1."""
        same, different = self._sums / np.maximum(self._counts, 1e-9)
        if not self._counts.all() or different <= same:
            return np.zeros_like(distances)
        return np.clip(0.5 - (distances - same) / (different - same), -1, 1)

    def learn(self, distances: np.ndarray, matched: np.ndarray, detections: np.ndarray) -> None:
        same = distances[matched, detections].sum()
        self._sums = _APPEARANCE_MEMORY * self._sums + (same, distances.sum() - same)
        self._counts = _APPEARANCE_MEMORY * self._counts + (len(matched), distances.size - len(matched))
