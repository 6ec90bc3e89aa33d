"""The main job: frames to segments to tracks to files, with every stage streaming."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from mots_cli.formats.detections import format_detections
from mots_cli.formats.files import text_output
from mots_cli.formats.frames import FrameSource, numbered_from
from mots_cli.formats.mots_text import format_tracks
from mots_cli.segmenters.base import Segmenter
from mots_cli.structures import FrameSegments, Segment
from mots_cli.tracking.pipeline import track_segments
from mots_cli.tracking.settings import TrackerSettings


@dataclass(frozen=True)
class VideoJob:
    """Each method is lazy. The writers yield a frame's segments once they are written; None is standard output."""

    segmenter: Segmenter
    settings: TrackerSettings
    offline: bool = False
    first_frame: int | None = None
    threads: int = 0

    def describe(self) -> str:
        """All that decides the result, but for the frames."""
        return repr((self.segmenter.identity, self.settings, self.offline, self.first_frame))

    def tracks(self, source: FrameSource) -> Iterator[FrameSegments]:
        threshold = self.segmenter.similarity_threshold
        return track_segments(self._detections(source), self.settings, self.offline, threshold)

    def write_detections(self, source: FrameSource, path: Path | None, min_score: float) -> Iterator[list[Segment]]:
        with text_output(path) as stream:
            for frame, segments in self._detections(source):
                kept = [segment for segment in segments if segment.score >= min_score]
                print(format_detections(frame, kept), end="", file=stream, flush=True)
                yield kept

    def write_tracks(self, source: FrameSource, path: Path | None, video: Path | None) -> Iterator[list[Segment]]:
        tracks = self.tracks(source)
        if video:
            from mots_cli.drawing.film import film_tracks

            # The source is read a second time, since offline tracks come long after their frames have gone.
            tracks = film_tracks(video, source, zip(source, tracks, strict=True), threads=self.threads)
        with text_output(path) as stream:
            for frame, segments in tracks:
                print(format_tracks(frame, segments), end="", file=stream, flush=True)
                yield segments

    def _detections(self, source: FrameSource) -> Iterator[FrameSegments]:
        return self.segmenter.segment(numbered_from(self.first_frame, source))
