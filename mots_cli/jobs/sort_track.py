"""The second job: a file of detections to a file of tracks."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from mots_cli.formats.tracks.records import ClassMap
from mots_cli.formats.tracks.sources import TrackSource
from mots_cli.formats.tracks.writing import track_writer
from mots_cli.tracking.pipeline import track_segments
from mots_cli.tracking.settings import TrackerSettings


@dataclass(frozen=True)
class DetectionJob:
    settings: TrackerSettings
    offline: bool
    class_map: ClassMap
    seed: int

    def run(self, source: TrackSource, output: Path | None, on_frame: Callable[[], None] = lambda: None) -> list[str]:
        """Returns any warnings. From a pipe, each frame is written as soon as the next begins."""
        detections, written = source.detections(self.class_map, wait=self.offline), 0
        with track_writer(output, flush=source.is_pipe) as write:
            for frame, segments in track_segments(detections, self.settings, self.offline, seed=self.seed):
                write(frame, segments)
                written += len(segments)
                on_frame()
        return [] if written else [f"{source.name}: no tracks were written"]
