"""The live tracks of one sequence, in columns beside their Kalman filters."""

import numpy as np

from mots_cli.structures import Segment
from mots_cli.tracking.kalman import KalmanBank

_COLUMNS = np.dtype([("id", "i8"), ("class_id", "i8"), ("hits", "i8"), ("missed", "i8"), ("score", "f8")])


class LiveTracks:
    """rows: each track's id, class, hits, frames missed in a row, and score. last: its latest detection."""

    def __init__(self, order: int) -> None:
        self.rows = np.zeros(0, _COLUMNS)
        self.last: list[Segment] = []
        self.filters = KalmanBank(4, order)
        self._next_id = 1

    def __len__(self) -> int:
        return len(self.last)

    def start(self, segments: list[Segment], values: np.ndarray, variances: np.ndarray) -> None:
        rows = [(self._next_id + index, s.class_id, 0, 0, s.score) for index, s in enumerate(segments)]
        self.rows = np.concatenate([self.rows, np.array(rows, _COLUMNS)])
        self.last += segments
        self.filters.add(values, variances)
        self._next_id += len(segments)

    def record_matches(self, tracks: np.ndarray, segments: list[Segment]) -> None:
        self.rows["missed"] += 1
        self.rows["missed"][tracks] = 0
        self.rows["hits"][tracks] += 1
        for track, segment in zip(tracks.tolist(), segments, strict=True):
            self.last[track] = segment

    def drop_older_than(self, max_age: int) -> None:
        if not (kept := self.rows["missed"] <= max_age).all():
            self.rows = self.rows[kept]
            self.last = [segment for segment, keep in zip(self.last, kept.tolist(), strict=True) if keep]
            self.filters.keep(kept)

    def current(self, shown: np.ndarray) -> list[Segment]:
        """This frame's detections of the tracks that `shown` marks, with their ids."""
        tracks = np.flatnonzero(shown & (self.rows["missed"] == 0))
        ids = self.rows["id"][tracks].tolist()
        return [self.last[track]._replace(track_id=i) for track, i in zip(tracks.tolist(), ids, strict=True)]

    def same_class(self, segments: list[Segment]) -> np.ndarray:
        return self.rows["class_id"][:, None] == np.array([segment.class_id for segment in segments], np.int64)
