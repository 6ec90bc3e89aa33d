"""Tracking where the frames themselves are at hand."""

from collections.abc import Callable, Iterable, Iterator

from mots_cli.core.structures import FrameSegments
from mots_cli.formats.media.frames import Frame
from mots_cli.tracking.pipeline import track_segments
from mots_cli.tracking.settings import TrackerSettings


def track_frames(
    frames: Iterable[Frame],
    detect: Callable[[Iterable[Frame]], Iterator[FrameSegments]],
    settings: TrackerSettings,
    offline: bool = False,
    similarity_threshold: float | None = None,
) -> Iterator[FrameSegments]:
    """Each frame's tracks. `detect` gives one list of segments for each frame, in order."""
    return track_segments(detect(frames), settings, offline, similarity_threshold)
