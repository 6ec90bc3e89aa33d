from pathlib import Path
from typing import Annotated, Literal

import typer

from mots_cli.cli import detection_options, options
from mots_cli.cli.terminal import print_table, progress


def tune(
    detections: Annotated[Path, typer.Argument(help="A file of detections, or a folder with one for each sequence.")],
    truth: Annotated[Path, typer.Argument(metavar="GT", help="Their ground truth, as `mots evaluate` takes it.")],
    output: Annotated[Path, typer.Option("--output", "-o", help="The TOML config to write.")],
    frames: detection_options.Frames = None,
    preset: options.Preset = None,
    config: options.Config = None,
    offline: options.Offline = False,
    metric: Annotated[
        Literal["HOTA", "sMOTSA", "MOTSA", "IDF1"],
        typer.Option(help="The score to raise. `mots evaluate --help` explains each."),
    ] = "HOTA",
    trials: Annotated[int, typer.Option(min=1, help="How many sets of settings to try.")] = 100,
    grid: Annotated[bool, typer.Option("--grid", help="Try min_hits and max_age from 0 to 30 instead.")] = False,
    hold_out: Annotated[
        list[str] | None, typer.Option(metavar="NAME,...", help="Sequences only reported on.  [default: every third]")
    ] = None,
    class_map: options.ClassMap = None,
    first_frame: detection_options.FirstFrame = None,
    frame_size: detection_options.FrameSize = None,
    seed: options.Seed = 0,
    quiet: options.Quiet = False,
) -> None:
    """Search tracker settings against ground truth, and write a config.

    Example: mots tune detections/ gt/ -o tracker.toml && mots sort-track new.txt --config tracker.toml
    """
    import optuna

    from mots_cli.jobs.tune import TuningJob

    optuna.logging.set_verbosity(optuna.logging.WARNING)
    reading = detection_options.parse(class_map, frames, first_frame, frame_size)
    job = TuningJob(reading, preset, config, offline, metric, trials, grid, options.split_list(hold_out), seed)
    with progress("Searching", job.trial_count, quiet) as advance:
        gains = job.run(detections, truth, output, lambda best: advance(f"{metric} {best:.2f}"))
    if not quiet:
        rows = [[gain.group, " ".join(gain.sequences), f"{gain.before:.2f}", f"{gain.after:.2f}"] for gain in gains]
        print_table(["", "sequences", f"{metric} before", "after"], rows)
