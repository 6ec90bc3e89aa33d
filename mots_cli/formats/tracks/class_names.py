"""The class names of segments, and the file that carries them beside formats that hold only numbers."""

from collections.abc import Mapping
from pathlib import Path

from mots_cli.core.structures import DEFAULT_CLASSES, IGNORE_CLASS, Segment
from mots_cli.core.text_tables import printable
from mots_cli.system.files import text_output

IGNORE_NAME = "ignore"
MOTS_CLASSES = {**DEFAULT_CLASSES, IGNORE_CLASS: IGNORE_NAME}
NAMES_SUFFIX = ".classes"


def class_name_of(segment: Segment) -> str:
    """The segment's own class name, or else the name that MOTS files give its class id."""
    return segment.class_name or MOTS_CLASSES.get(segment.class_id) or unnamed_class(segment.class_id)


def unnamed_class(class_id: int) -> str:
    return f"class{class_id}"


def names_file(tracks: Path) -> Path:
    """Where the class names of a file of tracks are kept: `tracks.txt.classes` for `tracks.txt`."""
    return tracks.with_name(tracks.name + NAMES_SUFFIX)


def write_names_file(tracks: Path, names: Mapping[int, str], usual: Mapping[int, str]) -> None:
    """Write `id name` rows beside `tracks`, unless a reader would assume those very names from `usual`."""
    if all(name == usual.get(class_id, unnamed_class(class_id)) for class_id, name in names.items()):
        names_file(tracks).unlink(missing_ok=True)  # It described the file that `tracks` has replaced.
        return
    with text_output(names_file(tracks)) as stream:
        stream.writelines(f"{class_id} {printable(name)}\n" for class_id, name in sorted(names.items()))
