"""How much two looks say about being one object, learnt from the video itself.

A look is a vector: an object's colours, its embedding, or both side by side. Nothing is assumed about either. The
tracker's own matches show how far apart two looks of one object are after a given time, and its neighbours show how
far apart two objects are. Where those distances are the same (uniforms, or an embedding of position after a second),
the evidence is zero.
"""

from typing import NamedTuple

import numpy as np

from mots_cli.tracking.observations import Observation
from mots_cli.tracking.settings import TrackerSettings

_LAG_EDGES = np.array([3, 7, 15, 31, 63])
"""Distances are learnt apart for views up to 2 frames old, up to 6, and so on."""
_LAGS = len(_LAG_EDGES) + 1
_MEMORY = 0.99
_FIRST_PRIOR_PAIRS, _BORROWED_PAIRS = 0.1, 5.0
"""The shortest lag starts from knowing nothing, and each other from the one before, as if from this many pairs."""
_UNRELATED_DISTANCE = 0.9
_STRANGER_DISTANCE = 1.0
"""A few objects lie on opposite sides of their own mean, and so further apart than a newcomer will be from any."""
_MIN_VARIANCE = 0.05**2
_NEUTRAL_SHARE = 0.4
"""A distance this far from one object's mean towards two objects' says nothing either way."""
_MAX_RATIO = 6.0
_CEILING_PER_SEPARATION = 1.25
_FLOOR_PER_CEILING = 1.6
"""Many objects look alike, so a mismatch tells more than a match."""
_CENTRE_LOOKS = 500
_MIN_SPREAD = 0.004
_NEIGHBOUR_REACH = 1.6
_POOLING_SCALE = 5.0
_LONE_EMBEDDING_GAIN = 2.0
"""Beside colours, much of what an embedding says has been counted already."""


class Views(NamedTuple):
    """Stored looks of several objects. looks: (objects, views, length). ages: (objects, views), in frames."""

    looks: np.ndarray
    ages: np.ndarray

    def lags(self) -> np.ndarray:
        """(objects, views, 1) indices of the ages' ranges."""
        return _LAG_EDGES.searchsorted(self.ages, "right")[..., None]


class Likeness:
    """The cues that a sequence's first detections came with."""

    def __init__(self, first: Observation, settings: TrackerSettings) -> None:
        embedding = first.segments[0].embedding
        self._colour_length = 0 if first.colours is None else first.colours.shape[1]
        self._embedding_length = 0 if embedding is None else len(embedding)
        colours = _Cue(0, self._colour_length, settings.appearance.colour_weight)
        embedding_weight = settings.motion.embedding_weight * (1 if colours.is_used else _LONE_EMBEDDING_GAIN)
        cues = colours, _Cue(self._colour_length, self._embedding_length, embedding_weight)
        self._cues = [cue for cue in cues if cue.is_used]

    def looks(self, observation: Observation) -> np.ndarray | None:
        """(detections, length) looks, or None if there are no detections or they lack a cue."""
        if not self._cues or not observation.segments:
            return None
        parts = []
        if self._colour_length:
            if observation.colours is None:
                return None
            parts.append(observation.colours)
        if self._embedding_length:
            embeddings = [segment.embedding for segment in observation.segments]
            if any(embedding is None or len(embedding) != self._embedding_length for embedding in embeddings):
                return None
            parts.append(np.array(embeddings))
        return np.concatenate(parts, 1, dtype=np.float32)

    def evidence(self, views: Views, looks: np.ndarray) -> np.ndarray:
        """(objects, looks) evidence that a look is of an object, in the units of a match's cost."""
        lags = views.lags()
        by_view = sum(cue.evidence(cue.distances(views, looks), lags) for cue in self._cues)
        # A soft maximum over the views, since an object need not look like every one of them.
        return _POOLING_SCALE * np.log(np.exp(by_view / _POOLING_SCALE).sum(1) / lags.shape[1])

    def learn(self, views: Views, looks: np.ndarray, separations: np.ndarray) -> None:
        """Learn from objects that are in view together, given the stored views and the present look of each.

        separations: (objects, views, objects) pixels from where a view was taken to where each object is now, and
        infinite between classes. Only the nearest others count, so a cue earns no trust for what place already tells.
        """
        is_other = ~np.eye(len(looks), dtype=bool)[:, None]
        nearest_other = np.where(is_other, separations, np.inf).min(2, keepdims=True)
        is_neighbour = np.isfinite(separations) & (separations <= _NEIGHBOUR_REACH * nearest_other)
        usable = (is_neighbour | ~is_other) & (views.ages > 0)[..., None]
        groups = (2 * views.lags() + is_other)[usable]
        for cue in self._cues:
            cue.follow_scene(looks)
            cue.learn(cue.distances(views, looks)[usable], groups)


class _Bell(NamedTuple):
    mean: float
    variance: float

    def updated(self, worth: float, count: float, total: float, squares: float) -> "_Bell":
        """Pooled, as if it came from `worth` values, with further values given by their count and sums."""
        mean = (total + worth * self.mean) / (count + worth)
        mean_square = (squares + worth * (self.variance + self.mean**2)) / (count + worth)
        return _Bell(mean, mean_square - mean**2)


class _Cue:
    """One kind of look, which fills some columns of the whole vector and gives evidence of at most `weight`."""

    def __init__(self, first_column: int, length: int, weight: float) -> None:
        self.is_used = length > 0 and weight > 0
        self._columns, self._weight = slice(first_column, first_column + length), weight
        self._centre, self._looks_seen = np.zeros(length, np.float32), 0
        self._sums = np.zeros((2 * _LAGS, 3))  # Of 1, distance and its square, for each group.
        self._slope, self._neutral, self._ceiling, self._floor = np.zeros((4, _LAGS))

    def distances(self, views: Views, looks: np.ndarray) -> np.ndarray:
        """(objects, views, looks) distances: 0 for equal looks and about 1 for unrelated ones, whatever their scale.

        Each is relative to how unusual the two looks are in this scene, since a plain look is near to everyone's.
        """
        stored = (views.looks[..., self._columns] - self._centre).reshape(-1, len(self._centre))
        new = looks[:, self._columns] - self._centre
        spreads = np.vecdot(stored, stored)[:, None] + np.vecdot(new, new)
        squared = np.maximum(spreads - 2 * (stored @ new.T), 0)
        least_spread = _MIN_SPREAD * (self._centre @ self._centre) + 1e-30
        return np.sqrt(squared / (spreads + least_spread)).reshape(*views.ages.shape, -1)

    def evidence(self, distances: np.ndarray, lags: np.ndarray) -> np.ndarray:
        """For each distance, the log-likelihood ratio of one object to two, bounded and weighted."""
        unbounded = self._slope[lags] * (self._neutral[lags] - distances)
        return np.minimum(np.maximum(unbounded, self._floor[lags]), self._ceiling[lags])

    def follow_scene(self, looks: np.ndarray) -> None:
        """Keep the running mean of all looks up to date."""
        self._looks_seen = min(self._looks_seen, _CENTRE_LOOKS) + len(looks)
        self._centre += (looks[:, self._columns] - self._centre).sum(0) / self._looks_seen

    def learn(self, distances: np.ndarray, groups: np.ndarray) -> None:
        """A distance's group is twice its lag's index, and one more if it lies between two objects."""
        self._sums *= _MEMORY
        for power in range(3):
            self._sums[:, power] += np.bincount(groups, distances**power, 2 * _LAGS)
        same = other = _Bell(_UNRELATED_DISTANCE, _MIN_VARIANCE)
        lines = []
        for lag, (same_sums, other_sums) in enumerate(self._sums.reshape(_LAGS, 2, 3).tolist()):
            worth = _BORROWED_PAIRS if lag else _FIRST_PRIOR_PAIRS
            same, other = same.updated(worth, *same_sums), other.updated(worth, *other_sums)
            lines.append(self._ratio_line(same, other))
        self._slope, self._neutral, self._ceiling, self._floor = np.array(lines).T

    def _ratio_line(self, same: _Bell, other: _Bell) -> tuple[float, float, float, float]:
        """For two bell curves of one width, the ratio is a line. It may go only as high as they lie apart."""
        gap = max(min(other.mean, _STRANGER_DISTANCE) - same.mean, 0)
        variance = max((same.variance + other.variance) / 2, _MIN_VARIANCE)
        unit = self._weight / _MAX_RATIO
        ceiling = unit * min(_CEILING_PER_SEPARATION * gap**2 / variance, _MAX_RATIO)
        return unit * gap / variance, same.mean + _NEUTRAL_SHARE * gap, ceiling, -_FLOOR_PER_CEILING * ceiling
