from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from mots_cli.cli.options import ClassMap, TracksOutput, parse_class_map
from mots_cli.cli.sequences import for_each_sequence, output_paths
from mots_cli.cli.terminal import warn
from mots_cli.core.errors import MotsError

if TYPE_CHECKING:
    from mots_cli.core.structures import FrameSegments

_FORMAT_OF_SUFFIX = {".json": "json", ".jsonl": "jsonl", ".ndjson": "jsonl", ".zip": "zip"}


def convert(
    source: Annotated[Path, typer.Argument(help="Tracks: a file, a folder, a dataset root, a zip, or - for stdin.")],
    output: TracksOutput = None,
    to: Annotated[
        Literal["mots", "png", "json", "jsonl", "boxes", "zip"] | None,
        typer.Option(help="The format to write.  [default: by the output's suffix, else mots]"),
    ] = None,
    repair_overlaps: Annotated[
        bool, typer.Option("--repair-overlaps", help="Give a shared pixel to the best-scored mask, else the lowest.")
    ] = False,
    frame_offset: Annotated[int, typer.Option(help="Add this to every frame number.")] = 0,
    class_map: ClassMap = None,
    renumber: Annotated[bool, typer.Option("--renumber", help="Number the tracks from 1.")] = False,
) -> None:
    """Convert tracks between MOTS text, PNGs, JSON, boxes and zips.

    Example: mots convert results/ --repair-overlaps -o submission.zip
    """
    from mots_cli.jobs.convert.sources import Changes, as_valid_tracks, find_track_sources, read_changed
    from mots_cli.jobs.convert.targets import TARGETS, write_zip
    from mots_cli.system.files import refuse_overwriting

    form = to or _FORMAT_OF_SUFFIX.get(Path(output or "").suffix.lower(), "mots")
    sources = find_track_sources(source)
    changes = Changes(parse_class_map(class_map), frame_offset, repair_overlaps, renumber)
    warnings: list[str] = []

    def frames(name: str) -> Iterator["FrameSegments"]:
        changed = read_changed(sources[name], changes, warnings)
        return as_valid_tracks(changed, sources[name]) if form == "zip" or TARGETS[form].needs_valid_tracks else changed

    if form == "zip":
        if output in (None, "-"):
            raise MotsError("a zip needs a file name; give one with -o")
        refuse_overwriting([archive := Path(str(output))], [source, *sources.values()])
        write_zip({name: frames(name) for name in sources}, archive)
    else:
        outputs = output_paths(output, source, sources, TARGETS[form].suffix)
        refuse_overwriting(outputs.values(), [source, *sources.values()])
        for_each_sequence(sources, lambda name: TARGETS[form].write(frames(name), outputs[name]))
    warn(*warnings)
