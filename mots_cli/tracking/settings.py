"""Tracker settings, their presets, and the TOML file that holds them."""

import json
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Literal

from mots_cli.errors import MotsError
from mots_cli.formats.files import read_toml
from mots_cli.settings import bounded, override

CONFIG_FORMAT = 1


@dataclass(frozen=True)
class MotionSettings:
    """Noises are standard deviations a frame, in object sizes. Weights are in units of log-likelihood."""

    start_score: float = 0.7
    """Weaker detections only continue tracks."""
    show_score: float = 0.8
    """A track is written while the running mean of its scores is at least this."""
    centre_noise: float = bounded(0.05, 1e-3, 10)
    width_noise: float = bounded(0.11, 1e-3, 10)
    height_noise: float = bounded(0.08, 1e-3, 10)
    outlier_discount: float = bounded(0.3, 0, 100)
    vn: float = 0.8
    brisk: float = 0.08
    drift_noise: float = bounded(0.03, 1e-4, 10)
    acceleration_noise: float = bounded(0.0135, 1e-4, 10)
    growth_noise: float = bounded(0.0064, 1e-4, 10)
    speed_noise: float = bounded(0.27, 0, 10)
    turning_noise: float = bounded(0.3, 0, 10)
    initial_speed: float = bounded(0.6, 1e-3, 10)
    vertical_share: float = bounded(0.38, 1e-2, 10)
    """Vertical motion as a share of horizontal."""
    tail: float = bounded(3.0, 0.1, 1000)
    """Degrees of freedom of the errors' Student distribution: the fewer, the more a jump is forgiven."""
    gate: float = 4.0
    """The most cost that a match may have."""
    iou_weight: float = bounded(3.0, 0, 100)
    mask_weight: float = bounded(3.0, 0, 100)
    embedding_weight: float = bounded(3.0, 0, 100)
    lost_cost: float = bounded(1.4, 0, 100)
    exit_cost: float = bounded(2.8, 0, 100)
    young_cost: float = bounded(1.0, 0, 100)
    camera_share: float = bounded(0.43, 0, 1)
    lost_damping: float = bounded(1.0, 0, 1)
    adaptation: float = bounded(0.036, 0, 1)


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
