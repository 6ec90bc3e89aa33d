from functools import partial
from pathlib import Path
from typing import Annotated, Literal

import typer

from mots_cli.cli.options import ClassMap, Config, MinScore, Offline, Preset, Quiet, Seed, TracksOutput, split_list
from mots_cli.cli.sequences import attempt, output_paths, raise_failures
from mots_cli.cli.terminal import progress, warn
from mots_cli.core.errors import MotsError


def sort_track(
    source: Annotated[Path, typer.Argument(help="A file of detections, a folder of them, or - for stdin.")],
    output: TracksOutput = None,
    preset: Preset = None,
    config: Config = None,
    offline: Offline = False,
    min_score: MinScore = None,
    min_hits: Annotated[int | None, typer.Option(help="Matches that a new track needs before it is written.")] = None,
    max_age: Annotated[int | None, typer.Option(help="Frames that a track survives without a match.")] = None,
    merge: Annotated[
        Literal["score", "y", "height", "random"] | None, typer.Option(help="Which mask keeps a shared pixel.")
    ] = None,
    match: Annotated[Literal["iou", "iou-conf"] | None, typer.Option(help="SORT: the score to match on.")] = None,
    iou_threshold: Annotated[float | None, typer.Option(help="SORT: the least score of a match.")] = None,
    kalman: Annotated[Literal["velocity", "acceleration"] | None, typer.Option(help="SORT: the motion model.")] = None,
    class_map: ClassMap = None,
    seed: Seed = 0,
    quiet: Quiet = False,
) -> None:
    """Link any segmenter's masks, or boxes, into tracks.

    Options override the config file, which overrides the preset.

    Example: cat detections.txt | mots sort-track - | mots evaluate gt.txt -
    """
    from mots_cli.core.settings import override
    from mots_cli.formats.catalogue import find_detections
    from mots_cli.formats.tracks.class_map import parse_class_map
    from mots_cli.jobs.sort_track import DetectionJob
    from mots_cli.system.files import refuse_overwriting
    from mots_cli.system.parallel import process_map
    from mots_cli.tracking.settings import load_settings

    for_sort = {"match": match, "iou_threshold": iou_threshold, "kalman": kalman}
    options = {"min_score": min_score, "min_hits": min_hits, "max_age": max_age, "merge": merge, "sort": for_sort}
    settings = override(load_settings(preset, config), options, "options")
    if settings.tracker != "sort" and any(value is not None for value in for_sort.values()):
        raise MotsError("--match, --iou-threshold and --kalman belong to SORT; add --preset sort")
    files, job = find_detections(source), DetectionJob(settings, offline, parse_class_map(split_list(class_map)), seed)
    outputs = output_paths(output, source, files, ".txt")
    refuse_overwriting(outputs.values(), [source, *(file for found in files.values() for file in found.files), config])
    if len(files) == 1:
        with progress(name := next(iter(files)), None, quiet) as advance:
            warnings = job.run(files[name], outputs[name], advance)
        warn(*warnings)
        return
    longest_first = sorted(files, key=lambda name: -len(files[name].files))
    outcomes = process_map(attempt, [partial(job.run, files[name], outputs[name]) for name in longest_first])
    # The first outcome is taken before the bar starts its thread, since forking beside a thread is unsafe.
    finished = [next(outcomes)]
    with progress("Sequences", len(files), quiet, done=1) as advance:
        for outcome in outcomes:
            finished.append(outcome)
            advance()
    warn(*(message for outcome in finished if isinstance(outcome, list) for message in outcome))
    raise_failures(finished)
