import time
from datetime import timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from mots_cli.cli.options import Datasets, Exclude, Quiet, split_list
from mots_cli.cli.terminal import progress, say

if TYPE_CHECKING:
    from mots_cli.training.run import Run

_LOG_EVERY_SECONDS = 30


def train(
    datasets: Datasets,
    output: Annotated[Path, typer.Option("--output", "-o", help="The run's folder. A run found there resumes.")],
    recipe: Annotated[
        str | None, typer.Option(help="Training settings: a TOML file, or a bundled one such as paper-kitti.")
    ] = None,
    init: Annotated[str | None, typer.Option(metavar="MODEL", help="Fine-tune this model, such as ccpnet.")] = None,
    db: Annotated[Path | None, typer.Option(help="Paste from this database, rather than from the datasets.")] = None,
    val: Annotated[
        list[str] | None, typer.Option(metavar="PATH,...", help="Validate on these datasets, not a held-out share.")
    ] = None,
    unlabelled: Annotated[
        list[str] | None,
        typer.Option(metavar="PATH,...", help="Also learn from these images, which the model labels for itself."),
    ] = None,
    exclude: Exclude = None,
    classes: Annotated[list[str] | None, typer.Option(metavar="NAME,...", help="Learn only these classes.")] = None,
    steps: Annotated[int | None, typer.Option(help="Stop after this many steps.  [default: 10000]")] = None,
    minutes: Annotated[float | None, typer.Option(help="Fit the training into this much time.")] = None,
    encoder: Annotated[
        str | None, typer.Option(help="The network to build on: a timm model, or facebook/detr-resnet-50.")
    ] = None,
    pretrained: Annotated[bool | None, typer.Option(help="Download the encoder's pretrained weights.")] = None,
    seed: Annotated[int | None, typer.Option(help="The same seed and steps give the same model.")] = None,
    device: Annotated[Literal["auto", "cpu", "cuda"], typer.Option(help="Where to train.")] = "auto",
    workers: Annotated[int | None, typer.Option(min=0, help="Processes that prepare batches.")] = None,
    quiet: Quiet = False,
) -> None:
    """Train a model on your labelled frames, or fine-tune one.

    The model is a CCPNet. It learns with Continuous Copy-Paste, which pastes labelled objects into other pictures. Part
    of the data is held out, and the model that does best on it is kept, so a fine-tune never ends worse there than it
    began. Options override the recipe. To resume a stopped run, repeat its command.

    Example: mots train demo -o runs/a --init ccpnet --minutes 5
    """
    from mots_cli.cli.memory import reuse_freed_tensors
    from mots_cli.jobs.train import TrainingRequest, open_run

    reuse_freed_tensors()
    options: dict[str, dict[str, object]] = {
        "network": {"encoder": encoder, "pretrained": pretrained},
        "data": {"classes": split_list(classes) or None},
        "schedule": {"steps": steps, "minutes": minutes, "seed": seed},
    }
    request = TrainingRequest(
        datasets, output, recipe, init, db, _paths(val), _paths(unlabelled), split_list(exclude), options, device
    )
    run = open_run(request)
    quiet = quiet or not run.is_leader
    if run.history.step:
        say(f"Resuming {output} after step {run.history.step}", quiet)
    _follow(run, workers, quiet)
    if run.is_leader:
        _conclude(run, output, quiet)


def _paths(options: list[str] | None) -> list[Path]:
    """Commas separate paths, except in one that exists as it was typed."""
    paths = []
    for option in options or ():
        paths += [option] if Path(option).exists() else split_list([option])
    return [Path(path) for path in paths]


def _follow(run: "Run", workers: int | None, quiet: bool) -> None:
    """Live losses on a bar, and their means in a log line twice a minute."""
    last_logged, logged_step = time.monotonic(), run.history.step
    with progress("Training", run.recipe.schedule.steps, quiet, run.history.step) as advance:
        for report in run.train(workers):
            left = f"{timedelta(seconds=round(report.seconds_left))} left"
            advance(f"loss {sum(report.losses.values()):.3f}, {left}")
            if report.validation is not None or time.monotonic() - last_logged > _LOG_EVERY_SECONDS:
                count = report.step - logged_step
                means = (f"{name} {sum(run.history.losses[name][-count:]) / count:.3f}" for name in report.losses)
                say(f"step {report.step}: {', '.join(means)}; {report.waiting:.0%} waiting for data; {left}", quiet)
                last_logged, logged_step = time.monotonic(), report.step
            if report.validation:
                say("validation: " + ", ".join(f"{name} {v:.1f}" for name, v in report.validation.items()), quiet)


def _conclude(run: "Run", output: Path, quiet: bool) -> None:
    from mots_cli.core.errors import warn

    before, after, kept_step = run.summary()
    for name, score in after.items():
        change = f"{before[name]:.1f} before, {score:.1f} after" if name in before else f"{score:.1f}"
        say(f"{name}: {change}", quiet)
    if not kept_step:
        warn(f"training did not beat the initial model, so {output} holds that one; try more steps or more data")
    elif after and max(after.values()) <= 0:
        warn("the model finds nothing yet; train for longer, or start from a bundled one with --init ccpnet")
    say(f"Done after {run.history.step} steps. Use it with: mots track --model {output} VIDEO", quiet)
