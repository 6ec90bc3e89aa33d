"""Scoring tracks against ground truth."""

from pathlib import Path
from typing import Any

from mots_cli.api.paths import AnyPath
from mots_cli.scoring import evaluation
from mots_cli.scoring.inputs import find_inputs
from mots_cli.scoring.reports import scores_by_class


def evaluate(truth: AnyPath, result: AnyPath, *, frame_offset: int | None = None) -> dict[str, Any]:
    """By class name, the `combined` metrics and those of the `sequences`, as in `mots evaluate --json`."""
    scored = evaluation.evaluate(find_inputs(Path(truth), [Path(result)]), evaluation.Options(frame_offset))
    (classes,) = scored.results.values()
    return scores_by_class(classes)
