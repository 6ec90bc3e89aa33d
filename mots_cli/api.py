"""The Python API. docs/python-api.md has examples. Other modules may change between releases."""

from collections.abc import Iterable, Iterator
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from mots_cli.ccp.database import InstanceDatabase
from mots_cli.ccp.paste import copy_paste
from mots_cli.ccp.settings import CcpSettings
from mots_cli.errors import MotsError
from mots_cli.formats.frames import array_frames, find_frame_sources
from mots_cli.masks import Mask
from mots_cli.models import ModelChoice
from mots_cli.scoring import evaluation
from mots_cli.scoring.inputs import find_inputs
from mots_cli.scoring.reports import scores_by_class
from mots_cli.structures import Clip, FrameSegments, Segment
from mots_cli.tracking.pipeline import track_segments
from mots_cli.tracking.settings import load_settings

__all__ = [
    "CcpSettings",
    "Clip",
    "InstanceDatabase",
    "Mask",
    "MotsError",
    "Segment",
    "copy_paste",
    "evaluate",
    "sort_track",
    "track",
]

AnyPath = str | PathLike[str]


def track(
    source: AnyPath | Iterable[np.ndarray],
    model: AnyPath = "ccpnet",
    *,
    tracker: str | None = None,
    config: AnyPath | None = None,
    offline: bool = False,
    device: str = "cpu",
) -> Iterator[FrameSegments]:
    """Each frame's number and tracks, for a video, a folder of frames, or (height, width, 3) RGB uint8 arrays."""
    settings = load_settings(tracker, Path(config) if config else None)
    segmenter = ModelChoice(str(model), device).load()
    if isinstance(source, str | PathLike):
        frames, *others = find_frame_sources(Path(source)).values()
        if others:
            raise MotsError(f"{source}: holds {1 + len(others)} sequences; track one at a time")
        detections = segmenter.segment(frames)
    else:
        detections = segmenter.segment(array_frames(source))
    return track_segments(detections, settings, offline, segmenter.similarity_threshold)


def sort_track(
    frames: Iterable[list[Segment]], preset: str | None = None, *, config: AnyPath | None = None, offline: bool = False
) -> Iterator[list[Segment]]:
    """Each frame's tracks, from each frame's detections. Online, a frame comes out before the next is asked for."""
    settings = load_settings(preset, Path(config) if config else None)
    return (tracks for _, tracks in track_segments(enumerate(frames), settings, offline))


def evaluate(truth: AnyPath, result: AnyPath, *, frame_offset: int | None = None) -> dict[str, Any]:
    """By class name, the `combined` metrics and those of the `sequences`, as in `mots evaluate --json`."""
    scored = evaluation.evaluate(find_inputs(Path(truth), [Path(result)]), evaluation.Options(frame_offset))
    (classes,) = scored.results.values()
    return scores_by_class(classes)
