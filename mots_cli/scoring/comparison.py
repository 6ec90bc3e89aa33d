"""One class of one sequence, in the form that every metric reads."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from mots_cli.core.assignment import best_assignment, settle_clear_winners
from mots_cli.scoring.overlaps import Overlaps
from mots_cli.scoring.tables import TrackTable

EPSILON = float(np.finfo(float).eps)
MATCH_IOU = 0.5


class Side(NamedTuple):
    """The truth's or the result's detections in frame order. `track` indexes `ids` and `lengths`."""

    row: np.ndarray
    frame: np.ndarray
    track: np.ndarray
    ids: np.ndarray
    lengths: np.ndarray


@dataclass(frozen=True)
class Comparison:
    """The overlapping pairs, in frame order, as indices into the two sides."""

    truth: Side
    result: Side
    pair_truth: np.ndarray
    pair_result: np.ndarray
    iou: np.ndarray

    @classmethod
    def of_rows(
        cls, truth: TrackTable, result: TrackTable, overlaps: Overlaps, true_rows: np.ndarray, result_rows: np.ndarray
    ) -> "Comparison":
        """Keep the rows that the two boolean arrays mark."""
        kept = true_rows[overlaps.truth] & result_rows[overlaps.result]
        pair_truth = (np.cumsum(true_rows) - 1)[overlaps.truth[kept]]
        pair_result = (np.cumsum(result_rows) - 1)[overlaps.result[kept]]
        return cls(_side(truth, true_rows), _side(result, result_rows), pair_truth, pair_result, overlaps.iou[kept])

    def track_pairs(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The true and result track of each distinct pair of tracks, and which of these each pair belongs to."""
        count = max(len(self.result.ids), 1)
        keys = self.truth.track[self.pair_truth] * count + self.result.track[self.pair_result]
        distinct, belongs_to = np.unique(keys, return_inverse=True)
        return distinct // count, distinct % count, belongs_to

    def match(self, weights: np.ndarray) -> np.ndarray:
        """Marks the pairs in each frame's best assignment."""
        matched = np.zeros(len(weights), bool)
        candidates = np.flatnonzero(weights > 0)
        won, contested = settle_clear_winners(
            self.pair_truth[candidates], self.pair_result[candidates], weights[candidates]
        )
        matched[candidates[won]] = True
        for pairs in self.frames_holding(candidates[contested]):
            matched[pairs] = self.match_frame(pairs, weights[pairs])
        return matched

    def frames_holding(self, pairs: np.ndarray) -> list[slice]:
        """All the pairs of each frame that holds one of `pairs`."""
        pair_frame = self.truth.frame[self.pair_truth]
        frames = np.array(sorted(set(pair_frame[pairs].tolist())), np.int64)
        return list(map(slice, pair_frame.searchsorted(frames), pair_frame.searchsorted(frames, "right")))

    def match_frame(self, pairs: slice, weights: np.ndarray) -> np.ndarray:
        rows, row_count = _places_in_frame(self.truth, self.pair_truth[pairs])
        columns, column_count = _places_in_frame(self.result, self.pair_result[pairs])
        matrix, chosen = np.zeros((row_count, column_count)), np.zeros((row_count, column_count), bool)
        matrix[rows, columns] = weights
        positive = weights[weights > 0].tolist()
        if len(set(positive)) < len(positive):
            # Only TrackEval's own solver, on the same matrix, breaks ties as it does. It is slow to import.
            from scipy.optimize import linear_sum_assignment

            chosen[linear_sum_assignment(-matrix)] = True
        else:
            chosen[best_assignment(matrix)] = True
        return chosen[rows, columns] & (weights > 0)


def _side(table: TrackTable, kept: np.ndarray) -> Side:
    ids, track, lengths = np.unique(table.track_id[kept], return_inverse=True, return_counts=True)
    return Side(np.flatnonzero(kept), table.frame[kept], track, ids, lengths)


def _places_in_frame(side: Side, indices: np.ndarray) -> tuple[np.ndarray, int]:
    frame = side.frame[indices[0]]
    first, last = side.frame.searchsorted([frame, frame + 1])
    return indices - first, last - first
