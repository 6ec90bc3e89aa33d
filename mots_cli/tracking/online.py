"""Ids for each frame as soon as it arrives, by whichever tracker the settings name."""

from mots_cli.core.structures import Segment
from mots_cli.tracking.embedding import EmbeddingTracker
from mots_cli.tracking.likeness import Likeness
from mots_cli.tracking.motion import MotionTracker
from mots_cli.tracking.observations import Associator, Observation, Thresholds
from mots_cli.tracking.scores import ScoreScale
from mots_cli.tracking.settings import TrackerSettings
from mots_cli.tracking.sort import SortTracker


class OnlineTracker:
    """similarity_threshold: the model's own, for the embedding tracker to start from.

    thresholds: fixed ones, where the whole sequence's scores are known. Otherwise they follow the scores so far.
    """

    def __init__(
        self, settings: TrackerSettings, similarity_threshold: float | None = None, thresholds: Thresholds | None = None
    ) -> None:
        self._settings = settings
        self._scale, self._fixed_thresholds = ScoreScale(settings), thresholds
        self._associator = _create_associator(settings, similarity_threshold)

    @property
    def likeness(self) -> Likeness | None:
        """What has been learnt about the objects' looks, if this tracker learns any."""
        recogniser = self._associator.recogniser if isinstance(self._associator, MotionTracker) else None
        return recogniser.likeness if recogniser else None

    def update(self, observation: Observation, pictures_later: int = 1) -> list[Segment]:
        """The frame's tracks. The pictures between it and the last observation are taken to have been empty."""
        settings, segments = self._settings, observation.segments
        if not self._fixed_thresholds:
            self._scale.observe([segment.score for segment in segments])
        thresholds = self._fixed_thresholds or self._scale.thresholds
        if pictures_later > 1:
            # After this many empty pictures nothing is remembered, so a gap of any length costs no more.
            forgotten = max(settings.max_age, settings.appearance.memory) + 1
            for _ in range(min(pictures_later - 1, forgotten)):
                self._associator.update(Observation(observation.frame, []), thresholds)
        # Only the motion tracker has a use for detections too weak to start a track.
        least = thresholds.keep if settings.tracker == "motion" else thresholds.start
        # A fixed order, so that the order of a file's rows never matters.
        ranked = sorted((s.box, s.class_id, s.score, s.mask, i) for i, s in enumerate(segments) if s.score >= least)
        return self._associator.update(observation.only([entry[-1] for entry in ranked]), thresholds)


def _create_associator(settings: TrackerSettings, similarity_threshold: float | None) -> Associator:
    if settings.tracker == "embedding":
        return EmbeddingTracker(settings, similarity_threshold)
    return SortTracker(settings) if settings.tracker == "sort" else MotionTracker(settings)
