from pathlib import Path
from typing import Annotated, Literal

import typer

from mots_cli.cli.options import Quiet, split_list
from mots_cli.cli.terminal import say
from mots_cli.core.errors import counted


def summarize(
    tracks: Annotated[Path, typer.Argument(help="Tracks in any format: a file, a folder, or - for stdin.")],
    output: Annotated[Path | None, typer.Option("--output", "-o", help="The file to write.  [default: stdout]")] = None,
    form: Annotated[
        Literal["table", "csv", "json"] | None,
        typer.Option("--format", help="How to write it.  [default: by the output's suffix, or a table]"),
    ] = None,
    by_class: Annotated[bool, typer.Option("--by-class", help="Write only the counts by class.")] = False,
    classes: Annotated[list[str] | None, typer.Option(metavar="NAME,...", help="Keep only these classes.")] = None,
    fps: Annotated[float | None, typer.Option(help="The frame rate, for tracks that have no times.")] = None,
    frames: Annotated[
        Path | None, typer.Option(help="The video or its frames, for crops and for tracks that have no times.")
    ] = None,
    crops: Annotated[Path | None, typer.Option(help="Save each track's best crop in this folder.")] = None,
    first_frame: Annotated[
        int | None, typer.Option(min=0, max=10**9, help="The tracks' number for the video's first frame.")
    ] = None,
    frame_size: Annotated[
        str | None, typer.Option(metavar="WxH", help="The frames' size, for YOLO's save_txt without --frames.")
    ] = None,
    quiet: Quiet = False,
) -> None:
    """Count tracks, and say how long and far each went.

    Each track gets a row with its class, its first and last time and its duration in seconds, the distance that it
    moved in pixels, and its mean score. The counts by class follow.

    Example: mots track clip.mp4 --format jsonl | mots summarize - --classes person
    """
    from mots_cli.formats.tracks.yolo_text import parse_frame_size
    from mots_cli.jobs.summarize.job import SummaryJob
    from mots_cli.jobs.summarize.report import choose_layout, format_summary
    from mots_cli.jobs.summarize.tallies import summarize_classes
    from mots_cli.system.files import source_name, text_output

    size = parse_frame_size(frame_size) if frame_size else None
    found = SummaryJob(tuple(split_list(classes)), fps, frames, crops, first_frame, size, output).run(tracks)
    with text_output(output) as stream:
        print(format_summary(found, choose_layout(form, output), by_class), file=stream, flush=True)
    counts = ", ".join(f"{summary.tracks:,} {summary.class_name}" for summary in summarize_classes(found))
    say(f"{source_name(tracks)}: {counted(len(found), 'track')}" + (f" ({counts})" if found else ""), quiet)
    if any(track.duration is None for track in found):
        say("The frames have no times; give --fps, or the video with --frames, for durations", quiet)
    if frames:
        say(f"Saved {counted(len(found), 'crop')} in {crops}" if crops else "To save crops, add --crops FOLDER", quiet)
