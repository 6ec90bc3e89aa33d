"""The main job: frames to segments to tracks to files, with every stage streaming."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from mots_cli.drawing.overlay import draw_segments
from mots_cli.formats.detections import format_detections
from mots_cli.formats.files import text_output
from mots_cli.formats.frames import Frame, FrameSource
from mots_cli.formats.mots_text import format_tracks
from mots_cli.parallel import ordered_map
from mots_cli.segmenters.ccpnet import CcpnetSegmenter
from mots_cli.structures import FrameSegments, Segment
from mots_cli.tracking.pipeline import track_segments
from mots_cli.tracking.settings import TrackerSettings


@dataclass(frozen=True)
class VideoJob:
    """Each method is lazy, and yields a frame's segments once they are written. A path of None is standard output."""

    segmenter: CcpnetSegmenter
    settings: TrackerSettings
    offline: bool = False
    first_frame: int | None = None
    threads: int = 0

    def write_detections(self, source: FrameSource, path: Path | None, min_score: float) -> Iterator[list[Segment]]:
        with text_output(path) as stream:
            for frame, segments in self._detect(self._frames(source)):
                kept = [segment for segment in segments if segment.score >= min_score]
                print(format_detections(frame, kept), end="", file=stream, flush=True)
                yield kept

    def write_tracks(self, source: FrameSource, path: Path | None, video: Path | None) -> Iterator[list[Segment]]:
        threshold = self.segmenter.info.similarity_threshold
        tracks = track_segments(self._detect(self._frames(source)), self.settings, self.offline, threshold)
        with text_output(path) as stream:
            for frame, segments in self._drawn(tracks, source, video) if video else tracks:
                print(format_tracks(frame, segments), end="", file=stream, flush=True)
                yield segments

    def _frames(self, source: FrameSource) -> Iterator[Frame]:
        shift = None
        for frame in source:
            if shift is None:
                shift = 0 if self.first_frame is None else self.first_frame - frame.number
            yield frame._replace(number=frame.number + shift)

    def _detect(self, frames: Iterable[Frame]) -> Iterator[FrameSegments]:
        return ordered_map(lambda frame: (frame.number, self.segmenter(frame)), frames, self.threads)

    def _drawn(self, tracks: Iterable[FrameSegments], source: FrameSource, path: Path) -> Iterator[FrameSegments]:
        """The source is read a second time, since offline tracks come long after their frames have gone."""
        from mots_cli.formats.video import video_output

        def draw(pair: tuple[FrameSegments, Frame]) -> tuple[FrameSegments, np.ndarray]:
            tracked, frame = pair
            return tracked, draw_segments(frame.read(*frame.size), tracked[1])

        with video_output(path, source.frame_rate()) as append:
            for tracked, image in ordered_map(draw, zip(tracks, source, strict=True), self.threads):
                append(image)
                yield tracked
