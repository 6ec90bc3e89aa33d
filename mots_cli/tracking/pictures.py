"""Tracking where the frames themselves are at hand: they add each object's colours and the camera's motion."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

import numpy as np

from mots_cli.core.errors import MotsError
from mots_cli.core.masks import Box, Mask
from mots_cli.core.structures import FrameSegments, Segment
from mots_cli.formats.media.frames import Frame
from mots_cli.tracking.camera import CameraFollower, thumbnail
from mots_cli.tracking.colours import describe_colours
from mots_cli.tracking.observations import Observation
from mots_cli.tracking.pipeline import track_observations
from mots_cli.tracking.settings import TrackerSettings

Detect = Callable[[Iterable[Frame]], Iterator[FrameSegments]]

_SHORT_SIDE = 540
"""A picture that is read for tracking alone is scaled down to this."""
_ASPECT_TOLERANCE = 0.02


class Description(NamedTuple):
    """All that tracking takes from one picture. A frame whose picture is missing has no thumbnail."""

    observation: Observation
    thumbnail: np.ndarray | None


def track_frames(
    frames: Iterable[Frame],
    detect: Detect,
    settings: TrackerSettings,
    offline: bool = False,
    similarity_threshold: float | None = None,
) -> Iterator[FrameSegments]:
    """Each frame's tracks. `detect` gives one list of segments for each frame, in order.

    The frames are consecutive pictures whatever their numbers. None is decoded twice, or read ahead of `detect`.
    """
    if settings.tracker == "motion":
        observations = observe_frames(frames, detect)
    else:
        observations = (Observation(number, segments) for number, segments in detect(frames))
    return track_observations(observations, settings, offline, similarity_threshold, consecutive=True)


def observe_frames(frames: Iterable[Frame], detect: Detect) -> Iterator[Observation]:
    """Each frame's detections, with their colours and the camera's move."""
    return with_camera_motion(_described_while_detected(frames, detect))


def describe(picture: np.ndarray, size: tuple[int, int], number: int, segments: list[Segment]) -> Description:
    """picture: the whole frame in RGB, at any scale. size: the height and width that the segments refer to."""
    colours = describe_colours(picture, size, segments) if segments else None
    return Description(Observation(number, segments, colours, size=size), thumbnail(picture))


def size_of_segments(segments: list[Segment], picture_size: tuple[int, ...], source: str) -> tuple[int, int]:
    """The height and width that the segments refer to: their masks', which may be the picture's at another scale."""
    height, width = picture_size
    mask = segments[0].mask if segments else None
    if not mask:
        return height, width
    if abs(mask.width / mask.height * height / width - 1) > _ASPECT_TOLERANCE:
        raise MotsError(f"{source}: the picture is {width}x{height}, but the masks are {mask.width}x{mask.height}")
    return mask.height, mask.width


def read_small(frame: Frame) -> np.ndarray:
    """The frame's picture, no larger than tracking needs."""
    scale = min(_SHORT_SIDE / min(frame.size), 1)
    return frame.read(round(frame.size[0] * scale), round(frame.size[1] * scale))


def with_camera_motion(descriptions: Iterable[Description]) -> Iterator[Observation]:
    """The observations, each with the camera's move since the one before."""
    camera = CameraFollower()
    return (camera.follow(*description) for description in descriptions)


def _described_while_detected(frames: Iterable[Frame], detect: Detect) -> Iterator[Description]:
    waiting: deque[_WatchedFrame] = deque()

    def watched_frames() -> Iterator[Frame]:
        for frame in frames:
            watched = _WatchedFrame(frame)
            waiting.append(watched)
            yield frame._replace(read=watched.read, finish=watched.finish)

    for number, segments in detect(watched_frames()):
        yield waiting.popleft().description(number, segments)


class _WatchedFrame:
    """Keeps the picture that the segmenter reads, and describes the objects in it on the segmenter's own thread."""

    def __init__(self, frame: Frame) -> None:
        self._frame = frame
        self._picture: np.ndarray | None = None
        self._described: Description | None = None

    def read(self, height: int, width: int) -> np.ndarray:
        self._picture = self._frame.read(height, width)
        return self._picture

    def finish(self, segments: list[Segment]) -> list[Segment]:
        segments = self._frame.finish(segments)
        self._described = self._describe(segments)
        return segments

    def description(self, number: int, segments: list[Segment]) -> Description:
        """The segments may have been named, or some left out, since `finish`."""
        observation, small_picture = self._described or self._describe(segments)
        row_of = {_shape(segment): row for row, segment in enumerate(observation.segments)}
        chosen = observation.only([row_of[_shape(segment)] for segment in segments])
        return Description(chosen._replace(frame=number, segments=segments), small_picture)

    def _describe(self, segments: list[Segment]) -> Description:
        picture = read_small(self._frame) if self._picture is None else self._picture
        return describe(picture, self._frame.size, self._frame.number, segments)


def _shape(segment: Segment) -> tuple[Box, Mask | None]:
    return segment.box, segment.mask
