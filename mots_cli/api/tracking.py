"""Tracking the caller's own detections."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from mots_cli.api.paths import AnyPath
from mots_cli.core.structures import Segment
from mots_cli.tracking.pipeline import track_segments
from mots_cli.tracking.settings import load_settings


def sort_track(
    frames: Iterable[list[Segment]], preset: str | None = None, *, config: AnyPath | None = None, offline: bool = False
) -> Iterator[list[Segment]]:
    """Each frame's tracks, from each frame's detections. Online, a frame comes out before the next is asked for."""
    settings = load_settings(preset, Path(config) if config else None)
    return (tracks for _, tracks in track_segments(enumerate(frames), settings, offline))
