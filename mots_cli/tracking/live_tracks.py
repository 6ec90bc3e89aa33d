"""The live tracks of one sequence, in columns beside their Kalman filters."""

from itertools import compress

import numpy as np

from mots_cli.core.structures import Segment
from mots_cli.tracking.kalman import KalmanBank


class LiveTracks:
    """Each track's id, class, hits, frames missed in a row, whether confirmed, score, and last detection."""

    def __init__(self, order: int) -> None:
        self.last: list[Segment] = []
        self.filters = KalmanBank(4, order)
        self._next_id = 1
        self._set_columns(np.zeros((5, 0), np.int64), np.zeros(0))

    def __len__(self) -> int:
        return len(self.last)

    def start(self, segments: list[Segment], values: np.ndarray, variances: np.ndarray) -> None:
        rows = np.array([(self._next_id + index, segment.class_id, 0, 0, 0) for index, segment in enumerate(segments)])
        scores = np.concatenate([self.scores, [segment.score for segment in segments]])
        self._set_columns(np.concatenate([self._whole_numbers, rows.T], 1), scores)
        self.last += segments
        self.filters.add(values, variances)
        self._next_id += len(segments)

    def record_matches(self, tracks: np.ndarray, segments: list[Segment]) -> None:
        self.missed += 1
        self.missed[tracks] = 0
        self.hits[tracks] += 1
        for track, segment in zip(tracks.tolist(), segments, strict=True):
            self.last[track] = segment

    def drop_older_than(self, max_age: int) -> None:
        if np.count_nonzero(kept := self.missed <= max_age) < len(kept):
            self._set_columns(self._whole_numbers.compress(kept, 1), self.scores[kept])
            self.last = list(compress(self.last, kept.tolist()))
            self.filters.keep(kept)

    def current(self, shown: np.ndarray) -> list[Segment]:
        """This frame's detections of the tracks that `shown` marks, with their ids."""
        tracks = compress(zip(self.last, self.ids.tolist(), strict=True), (shown & (self.missed == 0)).tolist())
        return [Segment(s.box, s.mask, s.class_id, track_id, s.score, s.embedding) for s, track_id in tracks]

    def same_class(self, segments: list[Segment]) -> np.ndarray:
        return self.classes[:, None] == np.array([segment.class_id for segment in segments], np.int64)

    def _set_columns(self, whole_numbers: np.ndarray, scores: np.ndarray) -> None:
        self._whole_numbers, self.scores = whole_numbers, scores
        self.ids, self.classes, self.hits, self.missed, self.confirmed = whole_numbers
