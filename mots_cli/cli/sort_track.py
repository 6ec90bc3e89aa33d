from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from mots_cli.cli import detection_options, options
from mots_cli.cli.terminal import progress, say
from mots_cli.core.errors import MotsError, counted

if TYPE_CHECKING:
    from mots_cli.jobs.sort_track import DetectionJob, Summary, Task


def sort_track(
    source: Annotated[Path, typer.Argument(help="A file of detections, a folder of them, or - for stdin.")],
    output: options.TracksOutput = None,
    form: options.TracksFormat = None,
    frames: detection_options.Frames = None,
    offline: options.Offline = False,
    min_score: options.MinScore = None,
    preset: options.Preset = None,
    config: options.Config = None,
    min_hits: Annotated[int | None, typer.Option(help="Matches that a new track needs before it is written.")] = None,
    max_age: Annotated[int | None, typer.Option(help="Frames that a track survives without a match.")] = None,
    merge: Annotated[
        Literal["score", "y", "height", "random"] | None,
        typer.Option(
            help="Which mask keeps a pixel that several claim: the best-scored, the lowest in the frame (y), "
            "the tallest, or any."
        ),
    ] = None,
    match: Annotated[
        Literal["iou", "iou-conf"] | None,
        typer.Option(help="SORT: match by box overlap (iou), or by overlap times the detection's score."),
    ] = None,
    iou_threshold: Annotated[float | None, typer.Option(help="SORT: the least overlap of a match.")] = None,
    kalman: Annotated[
        Literal["velocity", "acceleration"] | None, typer.Option(help="SORT: what objects are taken to keep steady.")
    ] = None,
    class_map: options.ClassMap = None,
    first_frame: detection_options.FirstFrame = None,
    frame_size: detection_options.FrameSize = None,
    seed: options.Seed = 0,
    quiet: options.Quiet = False,
) -> None:
    """Link any detector's masks or boxes into tracks.

    Give the video with --frames if you have it: ids then last much longer. Options override the config file, which
    overrides the preset.

    Example: mots sort-track detections.txt --frames clip.mp4 -o tracks.txt
    """
    from mots_cli.core.settings import override
    from mots_cli.jobs.sort_track import DetectionJob
    from mots_cli.tracking.settings import load_settings

    for_sort = {"match": match, "iou_threshold": iou_threshold, "kalman": kalman}
    changes = {"min_score": min_score, "min_hits": min_hits, "max_age": max_age, "merge": merge, "sort": for_sort}
    settings = override(load_settings(preset, config), changes, "options")
    if settings.tracker != "sort" and any(value is not None for value in for_sort.values()):
        raise MotsError("--match, --iou-threshold and --kalman belong to SORT; add --preset sort")
    job = DetectionJob(settings, detection_options.parse(class_map, frames, first_frame, frame_size), offline, seed)
    tasks = job.plan(source, output, form, config)
    if len(tasks) > 1:
        _run_side_by_side(job, tasks, quiet)
        return
    with progress(tasks[0].name, None, quiet) as advance:
        summary = job.run(tasks[0], advance)
    _report(summary, quiet)


def _run_side_by_side(job: "DetectionJob", tasks: "list[Task]", quiet: bool) -> None:
    from mots_cli.jobs.sequences import attempt, raise_failures
    from mots_cli.system.parallel import process_map

    outcomes = process_map(attempt, [partial(job.run, task) for task in tasks])
    # The first outcome is taken before the bar starts its thread, since forking beside a thread is unsafe.
    finished = [next(outcomes)]
    with progress("Sequences", len(tasks), quiet, done=1) as advance:
        for outcome in outcomes:
            finished.append(outcome)
            advance()
    for summary in sorted(outcome for outcome in finished if not isinstance(outcome, MotsError)):
        _report(summary, quiet)
    raise_failures(finished)


def _report(summary: "Summary", quiet: bool) -> None:
    say(f"{summary.name}: {counted(summary.frames, 'frame')}, {counted(summary.tracks, 'track')}", quiet)
