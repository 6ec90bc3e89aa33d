"""A file's detections as the tracker takes them, with what their pictures add where those are given."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from mots_cli.core.errors import MotsError
from mots_cli.formats.tracks.records import ClassMap, Size
from mots_cli.formats.tracks.sources import TrackSource
from mots_cli.tracking.observations import Observation

if TYPE_CHECKING:
    from mots_cli.formats.media.frames import FrameSource


@dataclass(frozen=True)
class DetectionOptions:
    """How detections are read, by `sort-track` and `tune` alike."""

    class_map: ClassMap = field(default_factory=dict)
    frames: Path | None = None
    """The video or folder of frames, or a folder with one for each sequence."""
    first_frame: int | None = None
    """The number that the detections give the first picture. None works it out."""
    frame_size: Size | None = None
    """For YOLO's save_txt, which holds shares of a size that it does not state."""

    def __post_init__(self) -> None:
        if self.first_frame is not None and self.frames is None:
            raise MotsError(
                "--first-frame pairs detections with --frames; `mots convert --frame-offset` renumbers them"
            )

    def footage_for(self, names: Collection[str]) -> "dict[str, FrameSource]":
        """Each sequence's pictures, or nothing if there are no `frames`."""
        if self.frames is None:
            return {}
        from mots_cli.jobs.footage import footage_of_sequences  # OpenCV is slow to import.

        return footage_of_sequences(names, self.frames)

    def observations(self, source: TrackSource, footage: "FrameSource | None", wait: bool) -> Iterator[Observation]:
        """`wait` lets a pipe's rows come in any order."""
        if footage is None:
            detections = source.detections(self.class_map, self.frame_size, wait)
            return (Observation(frame, segments) for frame, segments in detections)
        from mots_cli.jobs.pairing import observe_with_pictures

        size = self.frame_size or (next(iter(footage)).size if source.needs_frame_size else None)
        detections = source.detections(self.class_map, size, wait)
        return observe_with_pictures(detections, source, footage, self.first_frame, size)
