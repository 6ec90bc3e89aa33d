"""Tracker settings, their presets, and the TOML file that holds them."""

import json
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Literal

from mots_cli.core.errors import MotsError
from mots_cli.core.settings import bounded, override
from mots_cli.system.files import read_toml

CONFIG_FORMAT = 1


@dataclass(frozen=True)
class MotionSettings:
    """Noises are standard deviations a frame, in object sizes. Costs and weights are in units of log-likelihood."""

    start_score: float = 0.73
    """Weaker detections only continue tracks."""
    confirm_score: float = 0.82
    """A track is hidden until the running mean of its scores first reaches this."""
    show_score: float = 0.6
    """From then on it is written while that mean is at least this."""
    centre_noise: float = bounded(0.036, 1e-3, 10)
    width_noise: float = bounded(0.5, 1e-3, 10)
    """Large, since legs, turns and passers-by all change an object's width."""
    height_noise: float = bounded(0.064, 1e-3, 10)
    drift_noise: float = bounded(0.022, 1e-4, 10)
    acceleration_noise: float = bounded(0.003, 1e-4, 10)
    growth_noise: float = bounded(0.0035, 1e-4, 10)
    speed_noise: float = bounded(0.42, 0, 10)
    """Change of speed, as a share of the speed."""
    turning_noise: float = bounded(0.28, 0, 10)
    """Change of width, as a share of the speed across."""
    initial_speed: float = bounded(0.85, 1e-3, 10)
    vertical_share: float = bounded(0.75, 1e-2, 10)
    """Vertical motion as a share of horizontal."""
    tail: float = bounded(4.5, 0.1, 1000)
    """Degrees of freedom of the errors' Student distribution: the fewer, the more a jump is forgiven."""
    outlier_discount: float = bounded(0.2, 0, 100)
    """How much less a surprising measurement moves its filter."""
    gate: float = 7.3
    """The most cost that a match may have."""
    iou_weight: float = bounded(14.0, 0, 100)
    mask_weight: float = bounded(15.0, 0, 100)
    embedding_weight: float = bounded(6.0, 0, 100)
    lost_cost: float = bounded(3.15, 0, 100)
    """Times the logarithm of the frames that a track has been unseen."""
    young_cost: float = bounded(0.5, 0, 100)
    """Likewise, divided by the track's hits."""
    exit_cost: float = bounded(1.3, 0, 100)
    """For each unseen frame of a track that has drifted out of the picture."""
    camera_share: float = bounded(0.25, 0, 1)
    """How far unseen tracks follow the motion that the seen ones share."""
    adaptation: float = bounded(0.07, 0, 1)
    """How fast the noises follow the scene's pace, which stands in for its frame rate."""


@dataclass(frozen=True)
class SortSettings:
    iou_threshold: float = bounded(0.3, 0, 1)
    match: Literal["iou", "iou-conf"] = "iou"
    kalman: Literal["velocity", "acceleration"] = "velocity"


@dataclass(frozen=True)
class TrackerSettings:
    tracker: Literal["motion", "sort", "embedding"] = "motion"
    min_score: float = 0.3
    """Weaker detections are dropped before tracking."""
    min_hits: int = bounded(0, 0)
    """Matches after its first frame that a track needs before it is written."""
    max_age: int = bounded(30, 0, 10_000)
    """Frames that a track survives without a match."""
    merge: Literal["score", "y", "height", "random"] = "score"
    """Which mask keeps the pixels that several claim."""
    motion: MotionSettings = MotionSettings()
    sort: SortSettings = SortSettings()


_SORT = TrackerSettings("sort", min_score=0.5, min_hits=3, max_age=1, merge="y")
_TUNED = replace(_SORT, min_score=0.0, min_hits=8, max_age=7)
PRESETS = {
    "motion": TrackerSettings(),
    "embedding": TrackerSettings("embedding", min_score=0.55, max_age=8),
    "sort": _SORT,
    "sort-unfiltered": replace(_SORT, min_score=0.0),
    "sort-tuned": _TUNED,
    "sort-acceleration": replace(_TUNED, sort=SortSettings(kalman="acceleration")),
    "sort-iou-conf": replace(_TUNED, sort=SortSettings(kalman="acceleration", match="iou-conf")),
}


def load_settings(preset: str | None, config: Path | None) -> TrackerSettings:
    """A preset, or a config file over the preset of the tracker that it names."""
    table = read_toml(config) if config else {}
    if table.pop("format", CONFIG_FORMAT) != CONFIG_FORMAT:
        raise MotsError(f"{config}: this config format needs a newer mots")
    name = preset or str(table.get("tracker", "motion"))
    if name not in PRESETS:
        raise MotsError(f"unknown tracker or preset {name!r}; choose from {', '.join(PRESETS)}")
    settings = override(PRESETS[name], table, config)
    if settings.tracker != PRESETS[name].tracker:
        raise MotsError(f"{config}: is for the {settings.tracker} tracker, not for {name}")
    return settings


def format_settings(settings: TrackerSettings) -> str:
    table = {"format": CONFIG_FORMAT, **asdict(settings)}
    lines = [f"{name} = {json.dumps(value)}" for name, value in table.items() if not isinstance(value, dict)]
    if section := table.get(settings.tracker):
        lines += ["", f"[{settings.tracker}]", *(f"{name} = {json.dumps(value)}" for name, value in section.items())]
    return "\n".join(lines) + "\n"
