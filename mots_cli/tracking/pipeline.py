"""From any stream of segments to disjoint tracks."""

from collections.abc import Iterable, Iterator

from mots_cli.core.structures import FrameSegments
from mots_cli.tracking.clock import FrameClock
from mots_cli.tracking.observations import Observation
from mots_cli.tracking.online import OnlineTracker
from mots_cli.tracking.overlaps import OverlapRemover
from mots_cli.tracking.settings import TrackerSettings


def track_segments(
    frames: Iterable[FrameSegments],
    settings: TrackerSettings,
    offline: bool = False,
    similarity_threshold: float | None = None,
    seed: int = 0,
) -> Iterator[FrameSegments]:
    """`track_observations` for detections that come without pictures."""
    observations = (Observation(frame, segments) for frame, segments in frames)
    return track_observations(observations, settings, offline, similarity_threshold, seed)


def track_observations(
    observations: Iterable[Observation],
    settings: TrackerSettings,
    offline: bool = False,
    similarity_threshold: float | None = None,
    seed: int = 0,
    consecutive: bool = False,
) -> Iterator[FrameSegments]:
    """Each frame's tracks. Online, a frame comes out before the next is read. Offline, none does until the last.

    consecutive: no picture lies between two observations. Otherwise a longer step than usual between frame numbers
    stands for pictures in which nothing was detected.
    """
    link = _link_offline if offline else _link_online
    return remove_overlaps(link(observations, settings, similarity_threshold, consecutive), settings.merge, seed)


def _link_online(
    observations: Iterable[Observation], settings: TrackerSettings, threshold: float | None, consecutive: bool
) -> Iterator[FrameSegments]:
    tracker, clock = OnlineTracker(settings, threshold), FrameClock()
    for observation in observations:
        pictures_later = 1 if consecutive else clock.pictures_until(observation.frame)
        yield observation.frame, tracker.update(observation, pictures_later)


def _link_offline(
    observations: Iterable[Observation], settings: TrackerSettings, threshold: float | None, consecutive: bool
) -> Iterator[FrameSegments]:
    from mots_cli.tracking.offline import track_offline  # filterpy is slow to import.

    yield from track_offline(list(observations), settings, threshold, consecutive)


def remove_overlaps(frames: Iterable[FrameSegments], merge: str, seed: int = 0) -> Iterator[FrameSegments]:
    """Each frame with disjoint masks. `merge` is as in `OverlapRemover`."""
    remover = OverlapRemover(merge, seed)
    return ((frame, remover.remove(segments)) for frame, segments in frames)
