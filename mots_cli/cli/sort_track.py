from pathlib import Path
from typing import Annotated, Literal

import typer

from mots_cli.cli.options import ClassMap, Config, MinScore, Offline, Preset, Quiet, Seed, TracksOutput, parse_class_map
from mots_cli.cli.sequences import for_each_sequence, output_paths
from mots_cli.cli.terminal import progress, warn
from mots_cli.errors import MotsError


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
    from mots_cli.formats.detections import DetectionReader, find_detection_files
    from mots_cli.formats.files import refuse_overwriting, source_name, text_output
    from mots_cli.formats.mots_text import format_tracks
    from mots_cli.settings import override
    from mots_cli.tracking.pipeline import track_segments
    from mots_cli.tracking.settings import load_settings

    for_sort = {"match": match, "iou_threshold": iou_threshold, "kalman": kalman}
    options = {"min_score": min_score, "min_hits": min_hits, "max_age": max_age, "merge": merge, "sort": for_sort}
    settings = override(load_settings(preset, config), options, "options")
    if settings.tracker != "sort" and any(value is not None for value in for_sort.values()):
        raise MotsError("--match, --iou-threshold and --kalman belong to SORT; add --preset sort")
    files, classes = find_detection_files(source), parse_class_map(class_map)
    outputs = output_paths(output, source, files, ".txt")
    refuse_overwriting(outputs.values(), [*files.values(), config])

    def run(name: str) -> None:
        reader, written = DetectionReader(files[name], classes, wait=offline), 0
        with text_output(outputs[name]) as stream, progress(name, None, quiet) as advance:
            for frame, segments in track_segments(reader, settings, offline, seed=seed):
                print(format_tracks(frame, segments), end="", file=stream, flush=reader.is_live)
                written += len(segments)
                advance()
        for message in reader.warnings():
            warn(message)
        if not written and reader.best_score is not None:
            warn(f"{source_name(files[name])}: no tracks were written; its best score is {reader.best_score:g}")

    for_each_sequence(files, run)
