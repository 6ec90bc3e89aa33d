"""The life of a track, which is the same for every tracker: it starts, is matched or missed, is written, and ends."""

from itertools import compress

import numpy as np

from mots_cli.core.structures import Segment
from mots_cli.tracking.kalman import KalmanBank

NO_ID = 0
_SCORE_MEMORY = 0.6
_FOREVER = 2**62


class LiveTracks:
    """The tracks of one sequence, in columns with one entry a track.

    keys: tell tracks apart from their start. ids: given when a track is first written, and `NO_ID` until then.
    hits: matches since the first frame. missed: frames in a row without one. scores: the running mean of the scores.
    last: the latest detection.
    """

    def __init__(self) -> None:
        self.last: list[Segment] = []
        self._next_key = self._next_id = 1
        self._set_columns(np.zeros((5, 0), np.int64), np.zeros(0))

    def __len__(self) -> int:
        return len(self.last)

    def start(self, segments: list[Segment]) -> None:
        """Add a track for each detection."""
        rows = [(key, NO_ID, segment.class_id, 0, 0) for key, segment in enumerate(segments, self._next_key)]
        scores = np.concatenate([self.scores, [segment.score for segment in segments]])
        self._set_columns(np.concatenate([self._whole_numbers, np.array(rows).T], 1), scores)
        self.last += segments
        self._next_key += len(segments)

    def record_matches(self, tracks: np.ndarray, segments: list[Segment]) -> None:
        """These tracks were matched to these detections, and all others were missed."""
        self.missed += 1
        self.missed[tracks] = 0
        self.hits[tracks] += 1
        for track, segment in zip(tracks.tolist(), segments, strict=True):
            self.last[track] = segment
            self.scores[track] = _SCORE_MEMORY * self.scores[track] + (1 - _SCORE_MEMORY) * segment.score

    def give_up(self, track: int) -> None:
        """End an unseen track with this frame, however young it is."""
        self.missed[track] = _FOREVER

    def end_older_than(self, max_age: int | np.ndarray, filters: KalmanBank | None = None) -> None:
        """Drop the tracks that were missed more often in a row, and their filters."""
        kept = self.missed <= max_age
        if np.count_nonzero(kept) == len(kept):
            return
        self._set_columns(self._whole_numbers.compress(kept, 1), self.scores[kept])
        self.last = list(compress(self.last, kept.tolist()))
        if filters:
            filters.keep(kept)

    def write(self, shown: np.ndarray) -> list[Segment]:
        """This frame's detections of the tracks that `shown` marks, with their ids."""
        written, ids = [], self.ids.tolist()
        for track in (shown & (self.missed == 0)).nonzero()[0].tolist():
            if ids[track] == NO_ID:
                ids[track] = self.ids[track] = self._next_id
                self._next_id += 1
            written.append(self.last[track].with_id(ids[track]))
        return written

    def same_class(self, segments: list[Segment]) -> np.ndarray:
        """(tracks, detections) booleans."""
        return self.classes[:, None] == np.array([segment.class_id for segment in segments], np.int64)

    def _set_columns(self, whole_numbers: np.ndarray, scores: np.ndarray) -> None:
        self._whole_numbers, self.scores = whole_numbers, scores
        self.keys, self.ids, self.classes, self.hits, self.missed = whole_numbers
