"""Tracking in frames and video."""

from collections.abc import Iterable, Iterator
from os import PathLike
from pathlib import Path

import numpy as np

from mots_cli.api.paths import AnyPath
from mots_cli.core.errors import MotsError
from mots_cli.core.structures import FrameSegments
from mots_cli.formats.media.frames import array_frames, find_frame_sources
from mots_cli.segmenters.choice import ModelChoice
from mots_cli.tracking.pipeline import track_segments
from mots_cli.tracking.settings import load_settings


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
