"""Counting tracks, and how long and far each went."""

from collections.abc import Iterable
from os import PathLike
from pathlib import Path
from typing import Any

from mots_cli.api.paths import AnyPath
from mots_cli.api.video import class_list
from mots_cli.core.structures import FrameSegments
from mots_cli.jobs.summarize.job import SummaryJob
from mots_cli.jobs.summarize.report import as_document


def summarize(
    tracks: AnyPath | Iterable[FrameSegments],
    *,
    classes: str | Iterable[str] = (),
    fps: float | None = None,
    frames: AnyPath | None = None,
    crops: AnyPath | None = None,
    first_frame: int | None = None,
    frame_size: tuple[int, int] | None = None,
) -> dict[str, Any]:
    """What `mots summarize --format json` writes: `classes` by name, and a list of `tracks`.

    tracks: a file or folder in any format, or what `track` yields.
    fps, frames: the frame rate, or the video or its frames, for tracks that have no times.
    crops: a folder for each track's best crop. It needs `frames`.
    first_frame: the tracks' number for the first of the `frames`.
    frame_size: height and width, for YOLO's save_txt without `frames`.
    """
    footage, folder = (Path(path) if path else None for path in (frames, crops))
    job = SummaryJob(class_list(classes), fps, footage, folder, first_frame, frame_size)
    return as_document(job.run(Path(tracks)) if isinstance(tracks, str | PathLike) else job.run_on(tracks))
