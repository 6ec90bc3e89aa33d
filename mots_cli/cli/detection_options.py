"""The options with which `sort-track` and `tune` read detections."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from mots_cli.cli.options import split_list

if TYPE_CHECKING:
    from mots_cli.jobs.detections import DetectionOptions

Frames = Annotated[
    Path | None,
    typer.Option(
        metavar="PATH",
        help="The video or its frames, or a folder with one for each sequence. Objects are then told apart by their "
        "colours too, and the camera's motion is measured.",
    ),
]
FirstFrame = Annotated[
    int | None,
    typer.Option(
        min=0, metavar="N", help="The detections' number for the first picture of --frames.  [default: worked out]"
    ),
]
FrameSize = Annotated[
    str | None, typer.Option(metavar="WxH", help="The frames' size, for YOLO's save_txt without --frames.")
]


def parse(
    class_map: list[str] | None, frames: Path | None, first_frame: int | None, frame_size: str | None
) -> "DetectionOptions":
    from mots_cli.formats.tracks.class_map import parse_class_map
    from mots_cli.formats.tracks.yolo_text import parse_frame_size
    from mots_cli.jobs.detections import DetectionOptions

    size = parse_frame_size(frame_size) if frame_size else None
    return DetectionOptions(parse_class_map(split_list(class_map)), frames, first_frame, size)
