"""The second job: a file of detections to a file of tracks."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

from mots_cli.formats.tracks.detections import DetectionReader
from mots_cli.formats.tracks.mots_text import format_tracks
from mots_cli.system.files import source_name, text_output
from mots_cli.tracking.pipeline import track_segments
from mots_cli.tracking.settings import TrackerSettings


@dataclass(frozen=True)
class DetectionJob:
    settings: TrackerSettings
    offline: bool
    class_map: Mapping[int, int]
    seed: int

    def run(self, source: Path, output: Path | None, on_frame: Callable[[], None] = lambda: None) -> list[str]:
        """Returns any warnings. From a pipe, each frame is written as soon as the next begins."""
        reader, written = DetectionReader(source, self.class_map, wait=self.offline), 0
        with text_output(output) as stream:
            for frame, segments in track_segments(reader, self.settings, self.offline, seed=self.seed):
                print(format_tracks(frame, segments), end="", file=stream, flush=reader.is_live)
                written += len(segments)
                on_frame()
        if written or reader.best_score is None:
            return reader.warnings()
        nothing = f"{source_name(source)}: no tracks were written; its best score is {reader.best_score:g}"
        return [*reader.warnings(), nothing]
