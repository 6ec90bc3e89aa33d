"""Plots: a run's losses, and HOTA against its IoU threshold."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
from matplotlib.figure import Figure

from mots_cli.core.errors import MotsError
from mots_cli.scoring.evaluation import Evaluation
from mots_cli.scoring.hota import THRESHOLDS
from mots_cli.system.files import whole_file

_POINTS_A_CURVE = 200
_PLOT_SUFFIXES = (".png", ".svg", ".pdf", ".jpg")
_PLAIN_TEXT: dict[Any, bool] = {"text.parse_math": False}
"""Class and result names are users' text, where a dollar sign is no formula."""


@matplotlib.rc_context(_PLAIN_TEXT)
def plot_losses(
    path: Path, losses: Mapping[str, Sequence[float]], validations: Sequence[tuple[int, Mapping[str, float]]]
) -> None:
    """Each step's losses, smoothed, beside the validation scores."""
    figure = Figure(figsize=(11, 4), layout="constrained")
    loss_axes, score_axes = figure.subplots(1, 2)
    for name, values in losses.items():
        groups = np.array_split(np.arange(len(values)), min(len(values), _POINTS_A_CURVE))
        series = np.asarray(values)
        loss_axes.plot([group[-1] + 1 for group in groups], [series[group].mean() for group in groups], label=name)
    loss_axes.set(xlabel="step", ylabel="weighted loss", yscale="log")
    loss_axes.yaxis.set_major_formatter("{x:g}")
    loss_axes.yaxis.set_minor_formatter("")
    loss_axes.legend(ncols=2)
    for name in sorted({name for _, scores in validations for name in scores}):
        points = [(step, scores[name]) for step, scores in validations if name in scores]
        score_axes.plot(*zip(*points, strict=True), marker="o", label=name)
        score_axes.legend()
    score_axes.set(xlabel="step", ylabel="validation score")
    _save(figure, path)


@matplotlib.rc_context(_PLAIN_TEXT)
def plot_hota(path: Path, evaluation: Evaluation) -> None:
    """A panel a class: the parts of HOTA for one result, or HOTA alone for several."""
    first = next(iter(evaluation.results.values()))
    classes = [name for name, scores in first.items() if scores.combined.true_count]
    figure = Figure(figsize=(5 * max(len(classes), 1), 4.5), layout="constrained")
    alone = len(evaluation.results) == 1
    for index, class_name in enumerate(classes, 1):
        axes, labels = figure.add_subplot(1, len(classes), index), []
        for result, scores in evaluation.results.items():
            curves = scores[class_name].combined.hota_curves()
            for metric in ("HOTA", "DetA", "AssA", "LocA") if alone else ("HOTA",):
                axes.plot(THRESHOLDS, 100 * curves[metric])
                labels.append(f"{metric if alone else result} ({100 * curves[metric].mean():.1f})")
        axes.set(title=class_name, xlabel="IoU threshold", ylabel="score" if alone else "HOTA", ylim=(0, 102))
        axes.legend(axes.lines, labels, loc="lower left")
    _save(figure, path)


def _save(figure: Figure, path: Path) -> None:
    if path.suffix.lower() not in _PLOT_SUFFIXES:
        raise MotsError(f"{path}: unknown plot type {path.suffix!r}; use one of {' '.join(_PLOT_SUFFIXES)}")
    with whole_file(path) as scratch:
        figure.savefig(scratch, format=path.suffix[1:].lower(), dpi=110)
