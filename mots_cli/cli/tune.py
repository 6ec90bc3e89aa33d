from pathlib import Path
from typing import Annotated, Literal

import typer

from mots_cli.cli.options import ClassMap, Config, Offline, Preset, Quiet, Seed, split_list
from mots_cli.cli.terminal import print_table, progress, warn
from mots_cli.core.errors import MotsError


def tune(
    detections: Annotated[Path, typer.Argument(help="A file of detections, or a folder with one for each sequence.")],
    truth: Annotated[Path, typer.Argument(metavar="GT", help="Their ground truth, as `mots evaluate` takes it.")],
    output: Annotated[Path, typer.Option("--output", "-o", help="The TOML config to write.")],
    preset: Preset = None,
    config: Config = None,
    offline: Offline = False,
    metric: Annotated[Literal["HOTA", "sMOTSA", "MOTSA", "IDF1"], typer.Option(help="What to maximise.")] = "HOTA",
    trials: Annotated[int, typer.Option(min=1, help="Settings to try.")] = 100,
    grid: Annotated[bool, typer.Option("--grid", help="Try min_hits and max_age from 0 to 30 instead.")] = False,
    hold_out: Annotated[
        list[str] | None, typer.Option(metavar="NAME,...", help="Sequences only reported on.  [default: every third]")
    ] = None,
    class_map: ClassMap = None,
    seed: Seed = 0,
    quiet: Quiet = False,
) -> None:
    """Search tracker settings against ground truth, and write a config.

    Example: mots tune detections/ gt/ -o tracker.toml && mots sort-track new.txt --config tracker.toml
    """
    from functools import partial

    from mots_cli.formats.catalogue import find_detections, tracks_for
    from mots_cli.formats.tracks.class_map import parse_class_map
    from mots_cli.jobs import tune as tuning
    from mots_cli.scoring.tables import read_table
    from mots_cli.system.files import refuse_overwriting, text_output
    from mots_cli.tracking.settings import format_settings, load_settings

    start, files = load_settings(preset, config), find_detections(detections)
    labels, held_out = tracks_for(files, truth), split_list(hold_out) or list(files)[1::3]
    if unknown := set(held_out) - files.keys():
        raise MotsError(f"{detections} has no sequence {min(unknown)}")
    if files.keys() <= set(held_out):
        raise MotsError("every sequence is held out, so none is left to tune on")
    refuse_overwriting([output], [*(f for s in (*files.values(), *labels.values()) for f in s.files), config])
    groups: dict[str, list[tuning.Example]] = {"tuned on": [], "held out": []}
    for name, path in files.items():
        reader = path.detections(parse_class_map(split_list(class_map)), wait=True)
        example = tuning.Example(name, list(reader), read_table(labels[name]))
        example.check_numbering(start)
        groups["held out" if name in held_out else "tuned on"].append(example)
    if not held_out:
        warn("with one sequence nothing is held out, so the gain shown is optimistic")
    measure = partial(tuning.measure, metric=metric, offline=offline)
    before = {group: measure(examples, start) for group, examples in groups.items() if examples}
    objective = partial(measure, groups["tuned on"])
    search = tuning.search_grid(start, objective) if grid else tuning.search_locally(start, objective, trials, seed)
    with progress("Searching", len(tuning.GRID) ** 2 if grid else trials, quiet) as advance:
        for score, best in search:  # noqa: B007
            advance(f"{metric} {score:.2f}")
    with text_output(output) as stream:
        stream.write(format_settings(best))
    rows = [
        [group, " ".join(e.name for e in groups[group]), f"{score:.2f}", f"{measure(groups[group], best):.2f}"]
        for group, score in before.items()
    ]
    if not quiet:
        print_table(["", "sequences", f"{metric} before", "after"], rows)
