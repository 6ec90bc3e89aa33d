"""The main job: frames to segments to tracks to files, with every stage streaming."""

from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from mots_cli.core.structures import FrameSegments, Segment
from mots_cli.formats.media.frames import Frame, FrameSource, numbered_from
from mots_cli.formats.tracks.detections import format_detections
from mots_cli.formats.tracks.writing import track_writer
from mots_cli.segmenters.base import Segmenter
from mots_cli.system.files import text_output
from mots_cli.tracking.pictures import track_frames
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

    def tracks(self, source: Iterable[Frame]) -> Iterator[FrameSegments]:
        threshold = self.segmenter.similarity_threshold
        return track_frames(source, self._detections, self.settings, self.offline, threshold)

    def write_detections(self, source: FrameSource, path: Path | None, min_score: float) -> Iterator[list[Segment]]:
        with text_output(path) as stream:
            for frame, segments in self._detections(source):
                kept = [segment for segment in segments if segment.score >= min_score]
                print(format_detections(frame, kept), end="", file=stream, flush=True)
                yield kept

    def write_tracks(self, source: FrameSource, path: Path | None, video: Path | None) -> Iterator[list[Segment]]:
        tracks = self._filmed_tracks(source, video) if video else self.tracks(source)
        with track_writer(path) as write:
            for frame, segments in tracks:
                write(frame, segments)
                yield segments

    def _filmed_tracks(self, source: FrameSource, video: Path) -> Iterator[FrameSegments]:
        from mots_cli.drawing.film import film_tracks

        if self.offline:
            # The source is read a second time, since offline tracks come long after their frames have gone.
            tracked: Iterable[tuple[Frame, FrameSegments]] = zip(source, self.tracks(source), strict=True)
        else:
            waiting: deque[Frame] = deque()
            tracked = ((waiting.popleft(), tracks) for tracks in self.tracks(_noted(source, waiting)))
        return film_tracks(video, source, tracked, threads=self.threads)

    def _detections(self, source: Iterable[Frame]) -> Iterator[FrameSegments]:
        return self.segmenter.segment(numbered_from(self.first_frame, source))


def _noted(frames: Iterable[Frame], seen: deque[Frame]) -> Iterator[Frame]:
    """Not `itertools.tee`, which holds on to dozens of decoded frames after their use."""
    for frame in frames:
        seen.append(frame)
        yield frame
