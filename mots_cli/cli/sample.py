from pathlib import Path
from typing import Annotated

import typer

from mots_cli.cli.options import Quiet, Seed
from mots_cli.cli.terminal import progress, say
from mots_cli.core.errors import counted


def sample(
    folder: Annotated[Path, typer.Argument(help="Where to write images/ and instances_txt/.")],
    frames: Annotated[int, typer.Option(min=1, max=999_999, help="The number of frames in each scene.")] = 60,
    scenes: Annotated[int, typer.Option(min=1, help="The number of different scenes.")] = 1,
    seed: Seed = 0,
    quiet: Quiet = False,
) -> None:
    """Draw a small labelled street scene to try commands on.

    Cars and people pass each other in a cartoon street. The frames go in images/ and their exact masks and ids in
    instances_txt/, so the folder can be tracked, scored against and trained on.

    Example: mots sample demo
    """
    from mots_cli.jobs.sample import write_sample

    with progress("Drawing", scenes * frames, quiet) as advance:
        write_sample(folder, frames, scenes, seed, advance)
    say(f"Wrote {counted(scenes * frames, 'labelled frame')} to {folder}", quiet)
