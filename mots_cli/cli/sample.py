from pathlib import Path
from typing import Annotated

import typer

from mots_cli.cli.options import Quiet, Seed
from mots_cli.cli.terminal import say
from mots_cli.core.errors import MotsError


def sample(
    folder: Annotated[Path, typer.Argument(help="Where to write images/ and instances_txt/.")],
    frames: Annotated[int, typer.Option(min=1, max=999_999, help="Frames in each scene.")] = 60,
    scenes: Annotated[int, typer.Option(min=1, help="Different scenes to render.")] = 1,
    seed: Seed = 0,
    quiet: Quiet = False,
) -> None:
    """Render a small labelled street scene to try the commands on.

    Example: mots sample demo
    """
    from mots_cli.drawing.sample import render_scene
    from mots_cli.formats.media.images import write_image
    from mots_cli.formats.tracks.mots_text import format_tracks
    from mots_cli.system.files import text_output

    for scene_seed in range(seed, seed + scenes):
        name = f"street-{scene_seed}"
        images = folder / "images" / name
        if (images / f"{frames:06}.jpg").exists():
            raise MotsError(f"{images}: already holds a longer scene; choose another folder")
        with text_output(folder / "instances_txt" / f"{name}.txt") as labels:
            for frame, (image, segments) in enumerate(render_scene(frames, scene_seed)):
                write_image(images / f"{frame:06}.jpg", image)
                labels.write(format_tracks(frame, segments))
    say(f"Wrote {scenes * frames} labelled frames to {folder}", quiet)
