from pathlib import Path
from typing import Annotated

import typer

from mots_cli.cli.options import FirstFrame, Quiet
from mots_cli.cli.terminal import progress
from mots_cli.core.errors import MotsError
from mots_cli.jobs.sequences import for_each_sequence, output_paths


def render(
    source: Annotated[Path, typer.Argument(help="A video, a folder of frames, or a folder of either.")],
    tracks: Annotated[Path, typer.Argument(help="Their tracks: a file, a folder, or - for stdin.")],
    output: Annotated[
        str, typer.Option("--output", "-o", metavar="PATH", help="An .mp4, a .gif, a .png or .jpg sheet, or a folder.")
    ],
    gt: Annotated[Path | None, typer.Option(help="Mark misses, false positives and switches against this.")] = None,
    trail: Annotated[int, typer.Option(min=0, max=1000, help="Frames of each track's past to draw.")] = 10,
    first_frame: FirstFrame = None,
    quiet: Quiet = False,
) -> None:
    """Draw tracks over their frames, as a video, a GIF or a contact sheet.

    With --gt, misses are boxed in white, false positives in red and switches in yellow.

    Example: mots render demo/images demo/tracks --gt demo -o review.mp4
    """
    from mots_cli.drawing.film import film_tracks
    from mots_cli.drawing.review import find_marks, pair_with_frames
    from mots_cli.formats.catalogue import tracks_for
    from mots_cli.formats.media.frames import find_frame_sources, numbered_from
    from mots_cli.scoring.tables import read_table
    from mots_cli.system.files import refuse_overwriting

    if output == "-":
        raise MotsError("-o needs a file or folder")
    sources = find_frame_sources(source)
    results = tracks_for(sources, tracks, allow_fewer=True)
    truths = tracks_for(results, gt) if gt else {}
    outputs = output_paths(output, source, results, ".mp4")
    footage = (path for frames in sources.values() for path in frames.files())
    refuse_overwriting(
        outputs.values(), [*footage, *(f for s in (*results.values(), *truths.values()) for f in s.files)]
    )

    def run(name: str) -> None:
        table, frames, path = read_table(results[name]), sources[name], outputs[name]
        marks = find_marks(read_table(truths[name]), table, name) if gt else {}
        assert path
        with progress(name, frames.frame_count(), quiet) as advance:
            for _ in film_tracks(
                path, frames, pair_with_frames(numbered_from(first_frame, frames), table), marks, trail
            ):
                advance()

    for_each_sequence(results, run)
