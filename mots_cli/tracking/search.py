"""Searching for the settings that score best."""

import itertools
from collections.abc import Callable, Iterator
from dataclasses import Field, fields, replace
from typing import Any

import optuna
from optuna.distributions import BaseDistribution, FloatDistribution, IntDistribution

from mots_cli.core.settings import override
from mots_cli.tracking.observations import Observation
from mots_cli.tracking.settings import TrackerSettings, sections_of

Objective = Callable[[TrackerSettings], float]
Progress = Iterator[tuple[float, TrackerSettings]]
"""The best score and settings so far, after each trial."""

_GRID = range(31)
"""The SORT paper's values of `min_hits` and of `max_age`."""
GRID_TRIALS = len(_GRID) ** 2
_REACH = 2.0
"""A setting is searched from this many times less to this many times more than it was."""
_COUNT_REACH = 8
_RANDOM_TRIALS = 5
_SEARCHED = {
    *("min_score", "min_hits", "max_age", "iou_threshold"),
    *("start_share", "confirm_share", "show_share", "start_score", "confirm_score", "show_score"),
    *("gate", "lost_cost", "iou_weight", "centre_noise", "drift_noise", "acceleration_noise"),
}
_SEARCHED_WITH_LOOKS = {"colour_weight", "embedding_weight", "memory", "recovery_gate", "jump_evidence"}
"""A hundred trials cannot settle all forty settings, so only those that matter most are searched."""


def search_grid(start: TrackerSettings, objective: Objective) -> Progress:
    """Try every pair of `min_hits` and `max_age`."""
    best = objective(start), start
    for min_hits, max_age in itertools.product(_GRID, _GRID):
        trial = replace(start, min_hits=min_hits, max_age=max_age)
        best = max(best, (objective(trial), trial), key=lambda pair: pair[0])
        yield best


def search_settings(
    start: TrackerSettings, objective: Objective, observations: list[Observation], trials: int, seed: int
) -> Progress:
    """Optuna's tree-structured Parzen estimator, around `start`. `observations` are those that the objective tracks."""
    starts, space = _search_space(start, observations)
    sampler = optuna.samplers.TPESampler(n_startup_trials=_RANDOM_TRIALS, seed=seed % 2**32)
    study = optuna.create_study(direction="maximize", sampler=sampler)
    best = objective(start), start
    study.add_trial(optuna.trial.create_trial(params=starts, distributions=space, value=best[0]))
    for _ in range(trials):
        trial = study.ask(space)
        settings = _changed(start, trial.params)
        score = objective(settings)
        study.tell(trial, score)
        best = max(best, (score, settings), key=lambda pair: pair[0])
        yield best


def _search_space(
    start: TrackerSettings, observations: list[Observation]
) -> tuple[dict[str, float], dict[str, BaseDistribution]]:
    """Each searched setting's first value and its range, by `name` or `section.name`. Unset ones stay unset."""
    scores = [segment.score for observation in observations for segment in observation.segments]
    has_looks = any(o.colours is not None or o.segments[0].embedding is not None for o in observations if o.segments)
    searched = _SEARCHED | _SEARCHED_WITH_LOOKS if has_looks else _SEARCHED
    tables = {"": start} | {f"{section}.": getattr(start, section) for section in sections_of(start)}
    starts, space = {}, {}
    for prefix, table in tables.items():
        for field in fields(table):
            value = getattr(table, field.name)
            if field.name in searched and value is not None:
                starts[prefix + field.name], space[prefix + field.name] = value, _range(field, value, scores)
    return starts, space


def _range(field: Field, value: float, scores: list[float]) -> BaseDistribution:
    if field.name.endswith("_score"):
        return FloatDistribution(min([value, *scores]), max([value, *scores]))
    lowest, highest = field.metadata.get("bounds", (-float("inf"), float("inf")))
    if field.type is int:
        return IntDistribution(int(value // _REACH), min(int(value * _REACH) + _COUNT_REACH, highest))
    low, high = sorted((value / _REACH, value * _REACH))
    return FloatDistribution(max(low, lowest), min(high, highest), log=low > 0)


def _changed(start: TrackerSettings, values: dict[str, float]) -> TrackerSettings:
    table: dict[str, Any] = {}
    for path, value in values.items():
        section, _, name = path.rpartition(".")
        rounded = value if isinstance(value, int) else float(f"{value:.4g}")
        (table.setdefault(section, {}) if section else table)[name] = rounded
    return override(start, table, "the search")
