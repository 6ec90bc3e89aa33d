import time
from dataclasses import replace
from datetime import timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from mots_cli.cli.options import Datasets, Exclude, Quiet
from mots_cli.cli.terminal import progress, say

if TYPE_CHECKING:
    from mots_cli.training.run import Run

_LOG_EVERY_SECONDS = 30


def train(
    datasets: Datasets,
    output: Annotated[Path, typer.Option("--output", "-o", help="The run's folder. A run found there resumes.")],
    recipe: Annotated[str | None, typer.Option(help="A TOML file, or a bundled one such as paper-kitti.")] = None,
    init: Annotated[str | None, typer.Option(metavar="MODEL", help="Fine-tune this model, such as ccpnet.")] = None,
    db: Annotated[Path | None, typer.Option(help="Paste from this database, rather than from the datasets.")] = None,
    val: Annotated[
        list[Path] | None, typer.Option(metavar="PATH", help="Validate on this dataset, not a held-out share.")
    ] = None,
    unlabelled: Annotated[
        list[Path] | None,
        typer.Option(metavar="PATH", help="Also learn from these images, relabelled after each epoch."),
    ] = None,
    exclude: Exclude = None,
    classes: Annotated[str | None, typer.Option(metavar="NAME,...", help="Learn only these classes.")] = None,
    steps: Annotated[int | None, typer.Option(help="Stop after this many steps.")] = None,
    minutes: Annotated[float | None, typer.Option(help="Fit the schedule into this much time.")] = None,
    encoder: Annotated[str | None, typer.Option(help="A timm model, or facebook/detr-resnet-50.")] = None,
    pretrained: Annotated[bool | None, typer.Option(help="Download the encoder's pretrained weights.")] = None,
    seed: Annotated[int | None, typer.Option(help="The same seed and steps give the same model.")] = None,
    device: Annotated[Literal["auto", "cpu", "cuda"], typer.Option(help="Where to train.")] = "auto",
    workers: Annotated[int | None, typer.Option(min=0, help="Processes that prepare batches.")] = None,
    quiet: Quiet = False,
) -> None:
    """Train CCPNet with Continuous Copy-Paste.

    Options override the recipe. To resume a stopped run, repeat its command.

    Example: mots train demo -o runs/a --init ccpnet --minutes 5
    """
    from mots_cli.core.errors import MotsError
    from mots_cli.core.settings import override
    from mots_cli.segmenters.ccpnet.model_file import STATE_FILE, find_model, read_model, read_tensors
    from mots_cli.training.data import load_training_data
    from mots_cli.training.recipe import load_recipe
    from mots_cli.training.self_training import find_unlabelled

    settings = load_recipe(recipe)
    initial = read_model(find_model(init)) if init else None
    network = {"encoder": encoder, "pretrained": pretrained}
    if initial:
        if encoder or pretrained is not None:
            raise MotsError("--init brings its own encoder; leave out --encoder and --pretrained")
        network = {name: initial.info.recipe["network"][name] for name in ("encoder", "pretrained", "width")}
        if not recipe:
            # A run keeps the size that it began with, even if an upgrade has since replaced the bundled model.
            begun = read_tensors(output / STATE_FILE)[1]["identity"] if (output / STATE_FILE).exists() else {}
            network["short_side"] = begun.get("network.short_side", initial.info.recipe["network"]["short_side"])
    options = {
        "network": network,
        "data": {"exclude": [*settings.data.exclude, *(exclude or ())], "classes": classes and classes.split(",")},
        "schedule": {"steps": steps, "minutes": minutes, "seed": seed},
    }
    settings = override(settings, options, "options")
    data = load_training_data(datasets, val or [], settings.data)
    data = replace(data, unlabelled=find_unlabelled(unlabelled or [], settings.data.exclude))

    from mots_cli.system.devices import choose_device
    from mots_cli.training.run import Run

    run = Run(output, settings, data, choose_device(device), db, initial)
    quiet = quiet or run.rank > 0
    if run.history.step:
        say(f"Resuming {output} after step {run.history.step}", quiet)
    _follow(run, settings.schedule.steps, workers, quiet)
    say(f"Done after {run.history.step} steps. Use it with: mots track --model {output} VIDEO", quiet)


def _follow(run: "Run", steps: int, workers: int | None, quiet: bool) -> None:
    """Live losses on a bar, and their means in a log line twice a minute."""
    last_logged, logged_step = time.monotonic(), run.history.step
    with progress("Training", steps, quiet, run.history.step) as advance:
        for report in run.train(workers):
            left = f"{timedelta(seconds=round(report.seconds_left))} left"
            advance(f"loss {sum(report.losses.values()):.3f}, {left}")
            if report.validation is not None or time.monotonic() - last_logged > _LOG_EVERY_SECONDS:
                count = report.step - logged_step
                means = (f"{name} {sum(values[-count:]) / count:.3f}" for name, values in run.history.losses.items())
                say(f"step {report.step}: {', '.join(means)}; {report.waiting:.0%} waiting for data; {left}", quiet)
                last_logged, logged_step = time.monotonic(), report.step
            if report.validation:
                say("validation: " + ", ".join(f"{name} {v:.1f}" for name, v in report.validation.items()), quiet)
