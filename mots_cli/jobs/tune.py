"""Searching tracker settings against ground truth."""

import itertools
from collections.abc import Callable, Iterator
from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np

from mots_cli.core.errors import MotsError
from mots_cli.core.structures import FrameSegments
from mots_cli.scoring.alignment import likely_offset
from mots_cli.scoring.evaluation import score_tables
from mots_cli.scoring.metrics import Tally, combine
from mots_cli.scoring.tables import TrackTable, table_of
from mots_cli.tracking.pipeline import track_segments
from mots_cli.tracking.settings import TrackerSettings

GRID = range(31)
"""The SORT paper's values of `min_hits` and of `max_age`."""
_CHANGES_A_TRIAL = 3
_STEP = 0.5


@dataclass(frozen=True)
class Example:
    name: str
    detections: list[FrameSegments]
    truth: TrackTable

    def track(self, settings: TrackerSettings, offline: bool) -> TrackTable:
        tracks = track_segments(self.detections, settings, offline)
        return table_of(tracks, f"the tracks of {self.name}")

    def check_numbering(self, settings: TrackerSettings) -> None:
        """Settings tuned on frames that are out of step would be worthless."""
        if offset := likely_offset(self.truth, self.track(settings, offline=False)):
            raise MotsError(f"{self.name}: the detections' frame numbers are off by {-offset} from the ground truth's")


def measure(examples: list[Example], settings: TrackerSettings, metric: str, offline: bool = False) -> float:
    """The metric over all the examples, as a mean over the classes that have ground truth."""
    tallies = [score_tables(example.truth, example.track(settings, offline), example.name) for example in examples]
    classes = {class_id for by_class in tallies for class_id in by_class}
    scores = [
        combine(by_class.get(class_id, Tally()) for by_class in tallies).metrics()[metric] for class_id in classes
    ]
    if not (defined := [score for score in scores if score is not None]):
        raise MotsError(f"no ground truth to score against in {', '.join(example.name for example in examples)}")
    return sum(defined) / len(defined)


def search_grid(
    start: TrackerSettings, objective: Callable[[TrackerSettings], float]
) -> Iterator[tuple[float, TrackerSettings]]:
    """The best score and settings so far, after each trial."""
    best = objective(start), start
    for min_hits, max_age in itertools.product(GRID, GRID):
        trial = replace(start, min_hits=min_hits, max_age=max_age)
        best = max(best, (objective(trial), trial), key=lambda pair: pair[0])
        yield best


def search_locally(
    start: TrackerSettings, objective: Callable[[TrackerSettings], float], trials: int, seed: int
) -> Iterator[tuple[float, TrackerSettings]]:
    """Change a few of the best settings at random, and keep them if they do better. Yields as `search_grid` does."""
    rng, best = np.random.default_rng(seed), (objective(start), start)
    for _ in range(trials):
        trial = best[1]
        for _ in range(rng.integers(1, _CHANGES_A_TRIAL + 1)):
            section = getattr(trial, trial.tracker, None)
            general, special = _numbers(trial), _numbers(section) if section else []
            if rng.random() * len(general + special) < len(general):
                trial = _nudged(trial, general, rng)
            else:
                changes: dict[str, Any] = {trial.tracker: _nudged(section, special, rng)}
                trial = replace(trial, **changes)
        best = max(best, (objective(trial), trial), key=lambda pair: pair[0])
        yield best


def _numbers(settings: Any) -> list[Any]:
    return [field for field in fields(settings) if field.type in (int, float)]


def _nudged(settings: Any, choices: list[Any], rng: np.random.Generator) -> Any:
    field = choices[rng.integers(len(choices))]
    value, (low, high) = getattr(settings, field.name), field.metadata.get("bounds", (-np.inf, np.inf))
    if field.type is int:
        moved = value + round(rng.normal(0, max(_STEP * value, 1.5)))
    elif field.name.endswith("_score") or not value:
        moved = round(value + rng.normal(0, 0.1), 3)
    else:
        moved = float(f"{value * np.exp(rng.normal(0, _STEP)):.3g}")
    return replace(settings, **{field.name: field.type(np.clip(moved, low, high))})
