"""The class names of segments, and the file that carries them beside formats that hold only numbers."""

from collections.abc import Mapping
from pathlib import Path

from mots_cli.core.errors import MotsError
from mots_cli.core.structures import DEFAULT_CLASSES, IGNORE_CLASS, Segment
from mots_cli.core.text_tables import printable
from mots_cli.system.files import Source, open_text, text_output

IGNORE_NAME = "ignore"
MOTS_CLASSES = {**DEFAULT_CLASSES, IGNORE_CLASS: IGNORE_NAME}
NAMES_SUFFIX = ".classes"


def class_name_of(segment: Segment) -> str:
    """The segment's own class name, or else the name that MOTS files give its class id."""
    return segment.class_name or MOTS_CLASSES.get(segment.class_id) or unnamed_class(segment.class_id)


def unnamed_class(class_id: int) -> str:
    return f"class{class_id}"


def is_unnamed(name: str) -> bool:
    """Whether a name is only one that `unnamed_class` makes."""
    return name.startswith("class") and name.removeprefix("class").lstrip("-").isdecimal()


def names_file(tracks: Source) -> Source:
    """Where the class names of a file of tracks are kept: `tracks.txt.classes` for `tracks.txt`."""
    return tracks.parent / (tracks.name + NAMES_SUFFIX)


def read_names_file(tracks: Source) -> dict[int, str]:
    """The names that were written beside a file of tracks, if any were."""
    path = names_file(tracks)
    if not path.is_file():
        return {}
    with open_text(path) as lines:
        rows = [line.split(maxsplit=1) for line in lines if line.strip()]
    try:
        return {int(class_id): name.strip() for class_id, name in rows}
    except ValueError:
        raise MotsError(f"{path}: each line must be a class id and its name") from None


def write_names_file(tracks: Path, names: Mapping[int, str], usual: Mapping[int, str]) -> None:
    """Write `id name` rows beside `tracks`, unless a reader would assume those very names from `usual`."""
    path = Path(str(names_file(tracks)))
    if are_usual_names(names, usual):
        path.unlink(missing_ok=True)  # It described the file that `tracks` has replaced.
    else:
        write_names(path, names)


def are_usual_names(names: Mapping[int, str], usual: Mapping[int, str]) -> bool:
    return all(name == usual.get(class_id, unnamed_class(class_id)) for class_id, name in names.items())


def write_names(path: Path, names: Mapping[int, str]) -> None:
    with text_output(path) as stream:
        stream.writelines(f"{class_id} {printable(name)}\n" for class_id, name in sorted(names.items()))
