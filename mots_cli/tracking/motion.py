"""The default tracker: how likely a detection is under each track's motion, helped by overlap and appearance."""

from itertools import compress

import numpy as np

from mots_cli.core.assignment import best_assignment, is_one_to_one
from mots_cli.core.boxes import box_ious, centres_and_sizes, corners
from mots_cli.core.masks import mask_ious
from mots_cli.core.structures import Segment, box_array
from mots_cli.tracking.embedding import embedding_distances
from mots_cli.tracking.live_tracks import LiveTracks
from mots_cli.tracking.settings import MotionSettings, TrackerSettings

_SCORE_MEMORY = 0.6
_APPEARANCE_MEMORY = 0.95
_MIN_SIZE = 4.0
_SIDES = np.array([2, 3, 2, 3])
_INITIAL_GROWTH_SHARE = 0.15
_BRISK_SPEED = 0.18
"""In object sizes a frame. A scene this fast gets the noises as they are set."""
_LIVELINESS_RANGE = 0.05, 4.0
_MIN_MATCHES_FOR_CAMERA = 2
_CLOSE_SHARE = 0.35
"""Two rivals' mask overlaps seldom differ by more."""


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
    sizes = np.maximum(centred.take(_SIDES, -1), _MIN_SIZE)
    return sizes * sizes[..., 1:2]


def _student_costs(predicted: np.ndarray, variances: np.ndarray, measured: np.ndarray, tail: float) -> np.ndarray:
    """(tracks, detections) negative log-likelihoods. For a crowd `errors` is large, so it is reused and soon freed."""
    errors = measured.T[:, None].copy() - predicted.T[..., None]
    errors *= errors
    errors /= tail * variances.T[..., None]
    errors += 1
    return (tail + 1) / 2 * np.log(errors.prod(0))


class MotionTracker:
    def __init__(self, settings: TrackerSettings) -> None:
        self._settings, self._motion, self._noise = settings, settings.motion, Noise(settings.motion)
        self._tracks = LiveTracks(order=2)
        self._appearance = _Appearance()
        self._liveliness = 1.0

    def update(self, segments: list[Segment]) -> list[Segment]:
        tracks, motion, boxes = self._tracks, self._motion, box_array(segments)
        measured, scores = centres_and_sizes(boxes), np.array([segment.score for segment in segments])
        strong = scores >= motion.start_score
        self._predict()
        matched = detections = np.zeros(0, np.int64)
        if len(tracks) and segments:
            matched, detections = self._associate(segments, boxes, measured, strong)
            self._correct(matched, measured.take(detections, 0))
        tracks.scores[matched] = _SCORE_MEMORY * tracks.scores[matched] + (1 - _SCORE_MEMORY) * scores[detections]
        tracks.record_matches(matched, [segments[index] for index in detections.tolist()])
        strong[detections] = False
        if len(new := strong.nonzero()[0]):
            variances = squared_sizes(measured[new])[..., None] * self._noise.initial * [1, self._liveliness]
            tracks.start([segments[index] for index in new.tolist()], measured[new], variances)
        tracks.drop_older_than(self._settings.max_age)
        tracks.confirmed |= (tracks.hits >= self._settings.min_hits) & (tracks.scores >= motion.confirm_score)
        return tracks.current(tracks.confirmed & (tracks.scores >= motion.show_score))

    def _predict(self) -> None:
        mean = self._tracks.filters.mean
        # An object seems to shrink as it is covered, and must not go on shrinking while unseen.
        mean[:, 2:, 1] *= (self._tracks.missed == 0)[:, None]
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
        if np.count_nonzero(strong) == len(strong):
            matched, detections = best_assignment(merit)
        else:
            matched, detections = best_assignment(merit * strong)
            merit[matched], merit[:, strong], merit[self._tracks.missed > 0] = 0, 0, 0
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
        doubt = 0.5 * np.log((variances / units).prod(1))
        doubt += np.log1p(tracks.missed) * (motion.lost_cost + motion.young_cost / (1 + tracks.hits))
        if mask := segments[0].mask:
            doubt += motion.exit_cost * tracks.missed * (abs(predicted[:, 0] - mask.width / 2) > mask.width / 2)
        cost = _student_costs(predicted, variances, measured, motion.tail)
        merit = motion.iou_weight * box_ious(corners(predicted), boxes) - cost + (motion.gate - doubt)[:, None]
        return np.where(tracks.same_class(segments), merit, -1e6)

    def _add_mask_overlap(self, merit: np.ndarray, segments: list[Segment]) -> None:
        """Where rivals are close, shape decides: the last mask, moved to where the track should be."""
        if not (weight := self._motion.mask_weight) or not segments[0].mask:
            return
        best_rival = np.maximum(merit.max(1)[:, None], merit.max(0, initial=(margin := weight * _CLOSE_SHARE)))
        rows, columns = (side.tolist() for side in (merit > best_rival - margin).nonzero())
        if is_one_to_one(rows, columns):
            return
        contested = np.bincount(rows)[rows] + np.bincount(columns)[columns] > 2
        rows, columns = list(compress(rows, contested)), list(compress(columns, contested))
        tracks, detections = sorted(set(rows)), sorted(set(columns))
        moves = self._tracks.filters.mean[:, :2, 1] * (self._tracks.missed[:, None] + 1)
        lasts = zip((self._tracks.last[track] for track in tracks), moves[tracks].tolist(), strict=True)
        moved = [last.mask.shifted(round(x), round(y), last.box) for last, (x, y) in lasts if last.mask]
        rivals = (segments[index] for index in detections)
        ious = mask_ious(moved, [rival.mask.shifted(0, 0, rival.box) for rival in rivals if rival.mask])
        merit[rows, columns] += weight * ious[list(map(tracks.index, rows)), list(map(detections.index, columns))]

    def _correct(self, matched: np.ndarray, measured: np.ndarray) -> None:
        tracks, filters = self._tracks, self._tracks.filters
        mean, units = filters.mean.take(matched, 0), squared_sizes(measured)
        errors = measured - mean[..., 0]
        steady = ((tracks.missed == 0) & (tracks.hits > 1)).take(matched).nonzero()[0]
        if len(steady) >= _MIN_MATCHES_FOR_CAMERA and len(matched) < len(tracks):
            # The median of the steady tracks' errors is the camera's doing, and moves the unseen tracks too.
            ranked, middle = np.sort(errors.take(steady, 0), 0), len(steady) // 2
            filters.mean[:, :2, 0] += self._motion.camera_share / 2 * (ranked[middle, :2] + ranked[-middle - 1, :2])
            filters.mean[matched] = mean
        if len(steady):
            pace = sum((abs(mean[:, 0, 1]) / np.sqrt(units[:, 0])).take(steady).tolist()) / len(steady) / _BRISK_SPEED
            target = min(max(pace, _LIVELINESS_RANGE[0]), _LIVELINESS_RANGE[1])
            self._liveliness += self._motion.adaptation * (target - self._liveliness)
        # A wild measurement, as of a half-covered object, counts for less.
        variances = units * self._noise.measurement
        expected = filters.covariance[..., 0, 0].take(matched, 0) + variances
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
