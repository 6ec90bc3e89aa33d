"""Tracks drawn over a whole sequence, as a video, a GIF or a contact sheet."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path

import numpy as np

from mots_cli.core.structures import IGNORE_CLASS, FrameSegments
from mots_cli.drawing.overlay import Mark, Trails, draw_frame_number, draw_marks, draw_segments
from mots_cli.drawing.sheets import contact_sheet
from mots_cli.formats.datasets.layouts import IMAGE_SUFFIXES
from mots_cli.formats.media.encoding import check_video_name, video_output
from mots_cli.formats.media.frames import Frame, FrameSource
from mots_cli.system.parallel import ordered_map


def film_tracks(
    path: Path,
    source: FrameSource,
    tracked: Iterable[tuple[Frame, FrameSegments]],
    marks: Mapping[int, list[Mark]] | None = None,
    trail: int = 10,
    threads: int = 0,
) -> Iterator[FrameSegments]:
    """Passes each frame's tracks on once they are drawn."""

    def draw(job: tuple[Frame, FrameSegments, Trails]) -> tuple[FrameSegments, np.ndarray, float | None]:
        frame, (number, segments), trails = job
        image = draw_segments(frame.read(*frame.size), segments, trails)
        draw_marks(image, (marks or {}).get(number, []))
        draw_frame_number(image, number)
        return (number, segments), image, frame.time

    with ExitStack() as outputs:
        append = None
        for tracks, image, time in ordered_map(draw, _with_trails(tracked, trail), threads):
            # A stream's frame rate is known only once a frame has come.
            append = append or outputs.enter_context(_output(path, source))
            append(image, time)
            yield tracks


def _with_trails(
    tracked: Iterable[tuple[Frame, FrameSegments]], length: int
) -> Iterator[tuple[Frame, FrameSegments, Trails]]:
    recent: deque[dict[int, tuple[float, float]]] = deque(maxlen=length + 1)
    for frame, tracks in tracked:
        feet = {s.track_id: ((s.box[0] + s.box[2]) / 2, s.box[3]) for s in tracks[1] if s.class_id != IGNORE_CLASS}
        recent.append(feet)
        yield frame, tracks, {track_id: [seen[track_id] for seen in recent if track_id in seen] for track_id in feet}


def check_film_name(path: Path) -> None:
    """Raise, before any work is done, if the suffix names nothing that can be written."""
    if path.suffix.lower() not in IMAGE_SUFFIXES:
        check_video_name(path)


@contextmanager
def _output(path: Path, source: FrameSource) -> Iterator[Callable[[np.ndarray, float | None], None]]:
    if path.suffix.lower() in IMAGE_SUFFIXES:
        with contact_sheet(path) as add_cell:
            yield lambda image, _time: add_cell(image)
    else:
        with video_output(path, source.frame_rate()) as append:
            yield append
