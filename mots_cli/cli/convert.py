from pathlib import Path
from typing import Annotated, Literal

import typer

from mots_cli.cli.options import ClassMap, Quiet, TracksOutput, split_list

Form = Literal["mots", "boxes", "json", "jsonl", "csv", "png", "zip", "coco", "cvat-mots", "yolo"]


def convert(
    source: Annotated[Path, typer.Argument(help="Tracks: a file, a folder, a dataset's root, a zip, or - for stdin.")],
    output: TracksOutput = None,
    to: Annotated[
        Form | None,
        typer.Option(
            "--to",
            "--format",
            metavar="FORMAT",
            help="The format to write.  [default: by the output's suffix, else mots]",
        ),
    ] = None,
    frames: Annotated[
        Path | None, typer.Option(help="The video or its frames, which become a dataset's images.")
    ] = None,
    frame_size: Annotated[
        str | None, typer.Option(metavar="WxH", help="The frames' size, for YOLO's save_txt without --frames.")
    ] = None,
    repair_overlaps: Annotated[
        bool, typer.Option("--repair-overlaps", help="Give a shared pixel to the best-scored mask, else the lowest.")
    ] = False,
    frame_offset: Annotated[int | None, typer.Option(metavar="N", help="Add this to every frame number.")] = None,
    class_map: ClassMap = None,
    renumber: Annotated[bool, typer.Option("--renumber", help="Number the tracks from 1.")] = False,
    quiet: Quiet = False,
) -> None:
    """Convert tracks from one format to another.

    The input's format is recognised by itself. The formats to write are mots (MOTS text), boxes (MOTChallenge), json,
    jsonl, csv, png (label images) and zip (a benchmark submission), and the datasets coco, cvat-mots and yolo, which
    take tracks into a labelling tool or another trainer.

    Example: mots convert results/ --repair-overlaps -o submission.zip
    """
    from mots_cli.formats.tracks.class_map import parse_class_map
    from mots_cli.formats.tracks.yolo_text import parse_frame_size
    from mots_cli.jobs.convert.changes import Changes
    from mots_cli.jobs.convert.job import ConversionJob

    changes = Changes(parse_class_map(split_list(class_map)), frame_offset, repair_overlaps, renumber)
    ConversionJob(source, output, to, changes, frames, parse_frame_size(frame_size) if frame_size else None).run()
