"""CCPNet's own association: embedding distance and mask overlap (Eq. 9 of the paper)."""

from dataclasses import dataclass

import numpy as np

from mots_cli.core.assignment import best_assignment
from mots_cli.core.errors import MotsError
from mots_cli.core.masks import mask_ious
from mots_cli.core.structures import PAPER_SIMILARITY_THRESHOLD, Segment, masks_of
from mots_cli.tracking.settings import TrackerSettings

_BOUNDARY_SHARE = 0.05
_MAX_AGE_AT_BOUNDARY = 3


@dataclass
class _Track:
    last: Segment
    hits: int = 0
    missed: int = 0


def similarities(earlier: list[Segment], later: list[Segment], adjacent: np.ndarray) -> np.ndarray:
    """Eq. 9. Overlap counts only for the earlier segments that `adjacent` marks as from the frame before."""
    return mask_ious(masks_of(earlier), masks_of(later)) * adjacent[:, None] - embedding_distances(earlier, later)


def embedding_distances(first: list[Segment], second: list[Segment]) -> np.ndarray:
    if not first or not second:
        return np.zeros((len(first), len(second)))
    ours, theirs = (np.array([segment.embedding for segment in side], float) for side in (first, second))
    return np.sqrt(np.maximum((ours**2).sum(1)[:, None] + (theirs**2).sum(1) - 2 * ours @ theirs.T, 0))


class EmbeddingTracker:
    def __init__(self, settings: TrackerSettings, threshold: float | None) -> None:
        self._settings, self._threshold = settings, PAPER_SIMILARITY_THRESHOLD if threshold is None else threshold
        self._tracks: list[_Track] = []
        self._next_id = 1

    def update(self, segments: list[Segment]) -> list[Segment]:
        if any(segment.embedding is None for segment in segments):
            raise MotsError("the embedding tracker needs detections with embeddings; choose another")
        earlier = [track.last for track in self._tracks]
        margin = similarities(earlier, segments, np.array([not t.missed for t in self._tracks])) - self._threshold
        same_class = np.equal.outer([s.class_id for s in earlier], [s.class_id for s in segments])
        detection_of = dict(zip(*best_assignment(margin * same_class), strict=True))
        for index, track in enumerate(self._tracks):
            track.missed += 1
            if index in detection_of:
                track.last = segments[detection_of[index]]._replace(track_id=track.last.track_id)
                track.hits, track.missed = track.hits + 1, 0
        for index in sorted(set(range(len(segments))) - set(detection_of.values())):
            self._tracks.append(_Track(segments[index]._replace(track_id=self._next_id)))
            self._next_id += 1
        self._tracks = [track for track in self._tracks if track.missed <= self._max_age(track.last)]
        return [track.last for track in self._tracks if not track.missed and track.hits >= self._settings.min_hits]

    def _max_age(self, segment: Segment) -> int:
        """An object lost at the left or right side has probably left, and a newcomer must not get its id."""
        left, _, right, _ = segment.box
        width = segment.mask.width if segment.mask else np.inf
        at_boundary = left < _BOUNDARY_SHARE * width or right > (1 - _BOUNDARY_SHARE) * width
        return min(self._settings.max_age, _MAX_AGE_AT_BOUNDARY) if at_boundary else self._settings.max_age
