"""Options that several commands share."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Literal

import typer

from mots_cli.core.errors import MotsError

Datasets = Annotated[list[Path], typer.Argument(help="Datasets: the root of each export, or its COCO JSON file.")]
TracksOutput = Annotated[
    str | None,
    typer.Option("--output", "-o", metavar="PATH", help="A file, or a folder for <sequence>.txt.  [default: stdout]"),
]
TracksFormat = Annotated[
    Literal["mots", "jsonl", "json", "csv", "boxes"] | None,
    typer.Option(
        "--format",
        help="MOTS text, JSON Lines, JSON, CSV or MOTChallenge boxes.  [default: by the output's suffix, or MOTS text]",
    ),
]
Config = Annotated[Path | None, typer.Option(help="Tracker settings in TOML, as `mots tune` writes them.")]
Offline = Annotated[bool, typer.Option("--offline", help="Use hindsight: better tracks, written only at the end.")]
MinScore = Annotated[
    float | None,
    typer.Option(
        help="The least score of a tracked object. Lower it to find more, raise it for fewer false ones.  "
        "[default: chosen from the scores]"
    ),
]
ClassMap = Annotated[
    list[str] | None,
    typer.Option(metavar="OLD=NEW,...", help="Keep only these classes, each under a new number or name, as in 0=2."),
]
Preset = Annotated[
    str | None,
    typer.Option(
        metavar="NAME",
        help="motion (the default), or a row of the SORT paper: sort, sort-unfiltered, sort-tuned, "
        "sort-acceleration, sort-iou-conf.",
    ),
]
Model = Annotated[
    str,
    typer.Option(
        "--model",
        metavar="NAME",
        help="ccpnet, ccpnet-large, detr-sam2, a folder that `mots train` wrote, an ultralytics segment model's .onnx, "
        "or a Hugging Face instance-segmentation model's name or folder.",
    ),
]
BoxModel = Annotated[str | None, typer.Option(metavar="NAME", help="detr-sam2: another detector's hub name or folder.")]
MaskModel = Annotated[str | None, typer.Option(metavar="NAME", help="detr-sam2: another SAM 2's hub name or folder.")]
ModelClasses = Annotated[
    list[str] | None,
    typer.Option(
        metavar="NAME,...",
        help="Keep only these classes.  [default: all that the model knows; car,person for detr-sam2]",
    ),
]
Device = Annotated[Literal["cpu", "cuda"], typer.Option(help="Where the model runs.")]
ShardOption = Annotated[
    str | None, typer.Option(metavar="I/N", help="Do only part I of N, from 0.  [default: torchrun's rank, or all]")
]
Start = Annotated[str | None, typer.Option(metavar="TIME", help="Begin here, in seconds or as 1:30.")]
End = Annotated[str | None, typer.Option(metavar="TIME", help="Stop before this time.")]
Every = Annotated[int, typer.Option(min=1, max=10**9, help="Take every Nth frame. Frames keep their numbers.")]
Fps = Annotated[float | None, typer.Option(help="The frame rate of a folder of frames, which gives them times.")]
FirstFrame = Annotated[int | None, typer.Option(min=0, max=10**9, help="The first frame's number.")]
Quiet = Annotated[bool, typer.Option("--quiet", "-q", help="Show no progress or summary.")]
Seed = Annotated[int, typer.Option(min=0, help="The same seed gives the same output.")]
Exclude = Annotated[
    list[str] | None, typer.Option(metavar="NAME,...", help="Leave out these sequences, or stills by file name.")
]


def split_list(options: Sequence[str] | None) -> list[str]:
    """The items of an option that may be repeated, or given once with commas."""
    return [item.strip() for option in options or () for item in option.split(",") if item.strip()]


def seconds(option: str | None, default: float) -> float:
    """A time written as 90, 1.5, 1:30 or 0:01:30."""
    if option is None:
        return default
    if not (found := re.fullmatch(r"(?:(?:(\d{1,6}):)?(\d{1,6}):)?(\d{1,12}\.?\d*|\.\d+)s?", option.strip())):
        raise MotsError(f"cannot read the time {option!r}; write seconds like 90 or 1.5, or minutes like 1:30")
    hours, minutes, rest = (float(part or 0) for part in found.groups())
    return 3600 * hours + 60 * minutes + rest
