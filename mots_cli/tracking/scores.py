"""Score thresholds that follow the detector's own scale, so that none needs setting."""

import heapq
import math
from collections import deque
from statistics import median_high, median_low

from mots_cli.tracking.observations import Observation, Thresholds
from mots_cli.tracking.settings import TrackerSettings

_BEST_FRAMES = 9
"""The top of the scale is the median of the best scores of this many frames, so that no freak score sets it."""
_RECENT_SCORES = 500
_REFRESH_FRAMES = 16
_LARGEST_PROBABILITY, _LARGEST_LOGIT = 1.01, 20.0
_NOISE = 0.25
"""A probability below this starts no track, even if the detector has given nothing better."""
_DOUBTFUL, _HITS_IF_DOUBTFUL = 0.45, 3
"""Where even the typical probability is lower, all may be noise, and an object must last to be believed."""


class ScoreScale:
    """Thresholds are shares of the typical score: the median of those in the upper half of the detector's range.

    Scores that are negative, or a little above 1, are logits or margins, and are compared as probabilities.
    """

    def __init__(self, settings: TrackerSettings, remembered: int | None = _RECENT_SCORES) -> None:
        self._settings = settings
        self._best_of_frames: list[float] = []
        self._recent_good: deque[float] = deque(maxlen=remembered)
        self._has_negatives = self._is_logit = False
        self._top, self._good_from, self._frames = 1.0, -math.inf, 0
        self._typical, self._low = 1.0, 1.0
        self._worst_of_frames: deque[float] = deque(maxlen=remembered)
        self.thresholds = self._thresholds(self._typical)

    @classmethod
    def of_sequence(cls, settings: TrackerSettings, observations: list[Observation]) -> "ScoreScale":
        """The scale of all of a sequence's scores."""
        scale = cls(settings, remembered=None)
        for observation in observations:
            scale.observe([segment.score for segment in observation.segments])
        return scale

    def observe(self, scores: list[float]) -> None:
        """Take one frame's scores, and bring `thresholds` up to date."""
        if not scores:
            return
        self._frames += 1
        self._has_negatives |= min(scores) < 0
        best = max(scores)
        self._worst_of_frames.append(min(scores))
        add = heapq.heappush if len(self._best_of_frames) < _BEST_FRAMES else heapq.heappushpop
        add(self._best_of_frames, best)
        top_has_risen = best >= self._best_of_frames[0] and self._find_top()
        self._recent_good.extend([score for score in scores if score >= self._good_from])
        if top_has_risen or self._frames < _REFRESH_FRAMES or self._frames % _REFRESH_FRAMES == 0:
            good = [score for score in self._recent_good if score >= self._good_from]
            self._low = sorted(self._worst_of_frames)[len(self._worst_of_frames) // 10]
            self._typical = max(self._linear(median_high(good or [self._top])), 1e-9)
            self.thresholds = self._thresholds(self._typical)

    def relative(self, score: float) -> float:
        """The score as a share of the typical one, and at most 1. A lone `min_score` admits all above it alike."""
        if self._settings.min_score is not None and self._settings.motion.show_score is None:
            return 1.0
        return min(self._linear(score) / self._typical, 1.0)

    def _find_top(self) -> bool:
        """Returns whether it changed."""
        earlier, self._top = self._top, median_low(self._best_of_frames)
        self._is_logit = self._top <= _LARGEST_LOGIT and (self._has_negatives or self._top > _LARGEST_PROBABILITY)
        self._good_from = self._raw(self._linear(self._top) / 2)
        return self._top != earlier

    def _thresholds(self, typical: float) -> Thresholds:
        motion, min_score = self._settings.motion, self._settings.min_score
        keep = self._raw(motion.keep_share * typical)
        low = min(self._linear(self._low), typical / 2)
        strong = self._raw(low + motion.strong_share * (typical - low))
        start = self._raw(max(motion.start_share * typical, _NOISE))
        confirm, show = (
            self._raw(low + motion.confirm_share * (typical - low)),
            self._raw(low + motion.show_share * (typical - low)),
        )
        min_hits = _HITS_IF_DOUBTFUL if typical < _DOUBTFUL else 0
        if min_score is not None:
            keep = start = confirm = show = min_score
            min_hits = 0
        if motion.start_score is not None:
            strong = start = motion.start_score
        if motion.confirm_score is not None:
            confirm = motion.confirm_score
        if motion.show_score is not None:
            show = motion.show_score
        return Thresholds(keep, strong, start, confirm, show, min_hits)

    def _linear(self, score: float) -> float:
        """The score on a scale that starts at zero."""
        return 0.5 + 0.5 * math.tanh(score / 2) if self._is_logit else score

    def _raw(self, linear: float) -> float:
        """The inverse of `_linear`."""
        if not self._is_logit:
            return linear
        probability = min(max(linear, 1e-9), 1 - 1e-9)
        return math.log(probability / (1 - probability))
