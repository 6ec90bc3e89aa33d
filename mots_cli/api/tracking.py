"""Tracking the caller's own detections."""

from collections.abc import Iterable, Iterator, Sequence
from copy import copy
from pathlib import Path
from typing import TypeVar, overload

import numpy as np
from numpy.typing import ArrayLike

from mots_cli.api.detections import Detections, checked_segments, rgb_picture, segments_of_detections
from mots_cli.api.paths import AnyPath
from mots_cli.core.errors import MotsError
from mots_cli.core.settings import override
from mots_cli.core.structures import Segment
from mots_cli.tracking.camera import CameraFollower
from mots_cli.tracking.observations import Observation
from mots_cli.tracking.online import OnlineTracker
from mots_cli.tracking.overlaps import OverlapRemover
from mots_cli.tracking.pictures import describe, size_of_segments
from mots_cli.tracking.pipeline import track_observations
from mots_cli.tracking.settings import TrackerSettings, load_settings

AnyDetections = TypeVar("AnyDetections", bound=Detections)


class Tracker:
    """Gives ids to one video's detections, with one call of `update` a frame.

    preset, config and min_score are as the options of `mots sort-track`.
    """

    def __init__(
        self, preset: str | None = None, *, config: AnyPath | None = None, min_score: float | None = None
    ) -> None:
        self._settings = _settings(preset, config, min_score)
        self.reset()

    def reset(self) -> None:
        """Forget everything, and count ids from 1 again, as for a new video."""
        self._observer, self._tracker = _Observer(), OnlineTracker(self._settings)
        self._overlaps = OverlapRemover(self._settings.merge)

    @overload
    def update(self, detections: Sequence[Segment], image: ArrayLike | None = None) -> list[Segment]: ...

    @overload
    def update(self, detections: AnyDetections, image: ArrayLike | None = None) -> AnyDetections: ...

    def update(
        self, detections: Sequence[Segment] | Detections, image: ArrayLike | None = None
    ) -> list[Segment] | Detections:
        """The detections that belong to a track, with their ids. Call it for frames with no detections too.

        detections: segments, which come back with `track_id` set and their masks made disjoint; or supervision's
        `Detections`, whose rows come back as they were but for `tracker_id`. The argument is not changed.
        image: the frame as uint8 RGB, BGR or grey. With it, colours and the camera's motion help.
        """
        if not isinstance(detections, Detections):
            return self._overlaps.remove(self._tracker.update(self._observer.observe(detections, image)))
        tracks = self._tracker.update(self._observer.observe(segments_of_detections(detections), image))
        id_of_row = dict(sorted((track.extra["row"], track.track_id) for track in tracks if track.extra))
        # Indexing an empty `Detections` may give the same object back.
        tracked = copy(detections[np.array(list(id_of_row), int)])
        tracked.tracker_id = np.array(list(id_of_row.values()), int)
        return tracked


def sort_track(
    frames: Iterable[Sequence[Segment]],
    preset: str | None = None,
    *,
    config: AnyPath | None = None,
    offline: bool = False,
    min_score: float | None = None,
    images: Iterable[ArrayLike] | None = None,
) -> Iterator[list[Segment]]:
    """Each frame's tracks, from each frame's detections. Online, a frame comes out before the next is asked for.

    images: one for each frame, as `Tracker.update` takes them.
    """
    settings, observer = _settings(preset, config, min_score), _Observer()
    observations = (observer.observe(*pair) for pair in _with_images(frames, images))
    return (tracks for _, tracks in track_observations(observations, settings, offline, consecutive=True))


def _with_images(
    frames: Iterable[Sequence[Segment]], images: Iterable[ArrayLike] | None
) -> Iterator[tuple[Sequence[Segment], ArrayLike | None]]:
    remaining = iter(() if images is None else images)
    for count, segments in enumerate(frames):
        image = next(remaining, None)
        if image is None and images is not None:
            raise MotsError(f"the images end after {count} frames, but the detections go on")
        yield segments, image


def _settings(preset: str | None, config: AnyPath | None, min_score: float | None) -> TrackerSettings:
    settings = load_settings(preset, Path(config) if config else None)
    return override(settings, {"min_score": None if min_score is None else float(min_score)}, "the arguments")


class _Observer:
    """Checks and describes one frame after another."""

    def __init__(self) -> None:
        self._camera, self._frame = CameraFollower(), -1

    def observe(self, detections: Sequence[Segment], image: ArrayLike | None) -> Observation:
        self._frame += 1
        segments = checked_segments(detections, self._frame)
        if image is None:
            return self._camera.follow(Observation(self._frame, segments), None)
        picture = rgb_picture(image, self._frame)
        size = size_of_segments(segments, picture.shape[:2], f"frame {self._frame}")
        return self._camera.follow(*describe(picture, size, self._frame, segments))
