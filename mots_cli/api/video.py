"""Tracking in frames, video and streams."""

import math
from collections.abc import Iterable, Iterator
from os import PathLike, fspath
from pathlib import Path

import numpy as np

from mots_cli.api.paths import AnyPath
from mots_cli.core.errors import MotsError
from mots_cli.core.settings import override
from mots_cli.core.structures import FrameSegments
from mots_cli.formats.media.addresses import hide_passwords
from mots_cli.formats.media.arrays import ArraySource
from mots_cli.formats.media.frames import FrameSource, Span
from mots_cli.formats.tracks.writing import choose_format
from mots_cli.jobs.footage import FootageOptions, find_footage
from mots_cli.jobs.track.batch import check_outputs
from mots_cli.jobs.track.sequence import Outputs, TrackJob
from mots_cli.segmenters.choice import ModelChoice
from mots_cli.tracking.settings import load_settings


def track(
    source: AnyPath | int | Iterable[np.ndarray],
    model: AnyPath = "ccpnet",
    *,
    classes: str | Iterable[str] = (),
    min_score: float | None = None,
    tracker: str | None = None,
    config: AnyPath | None = None,
    offline: bool = False,
    detections: bool = False,
    sequence: str | None = None,
    start: float = 0.0,
    end: float | None = None,
    every: int = 1,
    first_frame: int | None = None,
    fps: float | None = None,
    live: bool | None = None,
    retries: int = 5,
    output: AnyPath | None = None,
    format: str | None = None,
    video_out: AnyPath | None = None,
    box_model: str | None = None,
    mask_model: str | None = None,
    device: str = "cpu",
    threads: int = 0,
) -> Iterator[FrameSegments]:
    """Each frame's number and tracks. The keywords are the options of `mots track`.

    source: a video, a folder of frames, a URL, a camera's number, or (height, width, 3) RGB uint8 arrays.
    sequence: which to track, where the source holds several.
    output, video_out: files to write as well. They appear after the last frame, or when you leave a stream.
    """
    choice = ModelChoice(fspath(model), device, threads, box_model, mask_model, class_list(classes), min_score)
    config_file, rows, video = (Path(path) if path else None for path in (config, output, video_out))
    settings = override(load_settings(tracker, config_file), {"min_score": min_score}, "options")
    span = Span(start, math.inf if end is None else end, every, first_frame)
    job = TrackJob(choice, settings, span, offline, detections)
    options = FootageOptions(fps, detections, live, retries)
    if isinstance(source, str | PathLike | int):
        named = f"camera:{source}" if isinstance(source, int) else fspath(source)
        footage, root = _one_sequence(find_footage(named, options), sequence, named), Path(named)
    else:
        footage, root = ArraySource(source, fps), None
    outputs = Outputs(rows, video, choose_format(format, rows))
    check_outputs(job, {"": footage}, {"": outputs}, [root, config_file])
    job.load()
    return job.run(footage, outputs)


def class_list(classes: str | Iterable[str]) -> tuple[str, ...]:
    """Class names given as a list, or in one string with commas."""
    names = classes.split(",") if isinstance(classes, str) else classes
    return tuple(name.strip() for name in names if name.strip())


def _one_sequence(sources: dict[str, FrameSource], name: str | None, place: str) -> FrameSource:
    if name is None and len(sources) == 1:
        return next(iter(sources.values()))
    if name is None or name not in sources:
        raise MotsError(f"{hide_passwords(place)}: choose one of its sequences with `sequence`: {', '.join(sources)}")
    return sources[name]
