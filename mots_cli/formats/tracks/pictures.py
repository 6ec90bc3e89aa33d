"""Rows that name their picture, where others give a frame number."""

from pathlib import PurePosixPath

from mots_cli.core.errors import counted, warn
from mots_cli.formats.datasets.frame_names import numbers_in_names, places_in_order
from mots_cli.formats.tracks.records import Row


def picture_key(name: str) -> str:
    """A picture's file name without its folder or suffix, which is what every tool's name for it shares."""
    path = PurePosixPath(name.replace("\\", "/"))
    return path.stem if path.suffix[1:2].isalpha() else path.name


def number_pictures(rows: list[Row], source: str) -> list[Row]:
    """Rows that name their pictures, with the frame numbers that those pictures would get in a folder."""
    names = sorted({picture_key(str(row.image)) for row in rows})
    if not (numbers := numbers_in_names(names)):
        numbers = places_in_order(names)
        warn(f"{source}: its {counted(len(names), 'picture')} have no frame numbers, so they count from 0 by name")
    frames = dict(zip(names, numbers, strict=True))
    return [row._replace(frame=frames[picture_key(str(row.image))]) for row in rows]
