"""Writing rendered street scenes as a labelled dataset."""

from collections.abc import Callable
from pathlib import Path

from mots_cli.core.errors import MotsError
from mots_cli.drawing.sample import render_scene
from mots_cli.formats.media.images import write_image
from mots_cli.formats.tracks.mots_text import format_tracks
from mots_cli.system.files import text_output


def write_sample(
    folder: Path, frame_count: int, scene_count: int, seed: int, on_frame: Callable[[], None] = lambda: None
) -> None:
    """Write `images/street-<seed>/` and `instances_txt/street-<seed>.txt` for each scene, with seeds from `seed` on."""
    for scene_seed in range(seed, seed + scene_count):
        name = f"street-{scene_seed}"
        images = folder / "images" / name
        if (images / f"{frame_count:06}.jpg").exists():
            raise MotsError(f"{images}: already holds a longer scene; choose another folder")
        with text_output(folder / "instances_txt" / f"{name}.txt") as labels:
            for frame, (image, segments) in enumerate(render_scene(frame_count, scene_seed)):
                write_image(images / f"{frame:06}.jpg", image)
                labels.write(format_tracks(frame, segments))
                on_frame()
