"""Class names and their ids."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Mapping
from itertools import count

from mots_cli.core.errors import Faults, MotsError, warn
from mots_cli.core.structures import DEFAULT_CLASSES, IGNORE_CLASS
from mots_cli.formats.datasets.layouts import CLASS_FILE, LABEL_LIST, dataset_root
from mots_cli.formats.tracks.rows import split_rows, whole_number
from mots_cli.system.files import Source, open_text

_IGNORE_NAME = re.compile(r"ignored?([ _-]?(region|area)s?)?|do(n'?t| not)[ _-]?care|void")
_TERMINAL_CODES = re.compile(r"\x1b\[[0-9;]*m|[\x00-\x1f]")
_NUMBERED_ROW = re.compile(r'"?[0-9.]+"?[\s,;]+[^\s,;]')


def canonical_name(name: str) -> str:
    """Datasets match classes by name, whatever the case. COCO's person is the MOTS pedestrian."""
    lowered = " ".join(unicodedata.normalize("NFC", _TERMINAL_CODES.sub(" ", name)).lower().split())
    return "pedestrian" if lowered == "person" else lowered


def means_ignore(name: str) -> bool:
    """Whether a class of this name, such as `ignored` or `DontCare`, marks ignore regions."""
    return bool(_IGNORE_NAME.fullmatch(canonical_name(name)))


def read_class_file(root: Source) -> dict[int, str]:
    """The classes in a root's `classes.txt`, if it has one: `id name` rows, or one name a line from 1."""
    path = root / CLASS_FILE
    if not path.is_file():
        return {}
    lines = read_lines(path)
    if any(_NUMBERED_ROW.match(line) for line in lines):
        return _checked_classes(path, ((line, row[0], " ".join(row[1:])) for line, row in split_rows(lines)))
    return read_label_list(path)


def read_label_list(path: Source) -> dict[int, str]:
    """The classes of a file with one name a line, numbered from 1, such as CVAT's `labels.txt`."""
    named = [(line, name) for line, name in enumerate(read_lines(path), 1) if name and not name.startswith("#")]
    if not named:
        raise MotsError(f"{path}: is empty; write a class name on each line, or remove the file")
    return _checked_classes(path, ((line, str(number), name) for number, (line, name) in enumerate(named, 1)))


def classes_beside(labels: Source) -> dict[int, str]:
    """The classes that a dataset declares for one of its text files of labels. A real class may have the id 10."""
    folder = labels.parent
    if folder.name == "gt" and (folder / LABEL_LIST).is_file():
        return read_label_list(folder / LABEL_LIST)
    return next(filter(None, map(read_class_file, class_folders(labels))), {})


def class_folders(labels: Source) -> list[Source]:
    """Where the `classes.txt` of a text file of labels may be, nearest first."""
    folders = [folder := labels.parent]
    if folder.name == "instances_txt":
        folders += folder.parent, dataset_root(folder.parent)
    elif folder.name == "gt":
        sequence = folder.parent
        folders += sequence, sequence.parent, dataset_root(sequence.parent)
    return folders


def read_lines(path: Source) -> list[str]:
    with open_text(path) as lines:
        return [line.strip() for line in lines]


def _checked_classes(path: Source, rows: Iterable[tuple[int, str, str]]) -> dict[int, str]:
    classes: dict[int, str] = {}
    faults = Faults(str(path))
    for line, class_id, name in rows:
        try:
            add_class(classes, class_id, name)
        except ValueError as error:
            faults.add(line, error)
    faults.raise_any()
    if means_ignore(classes.get(IGNORE_CLASS, "")):
        del classes[IGNORE_CLASS]
    return classes


def add_class(classes: dict[int, str], class_id: str, name: str) -> None:
    """Raises ValueError if the id is no number, or if the id or the name is taken."""
    number, name = whole_number(class_id, "the class id"), canonical_name(name)
    if not name:
        raise ValueError("expected a class id and its name")
    if number in classes or name in classes.values():
        raise ValueError(f"class {number} ({name}) repeats an id or a name")
    classes[number] = name


def without_class_ten(declared: Mapping[int, str]) -> tuple[dict[int, str], int | None]:
    """Move a real class off 10, the id of ignore regions. Returns the classes, and its new id if there was one."""
    classes = dict(declared)
    if IGNORE_CLASS not in classes:
        return classes, None
    new_id = max(classes) + 1
    classes[new_id] = classes.pop(IGNORE_CLASS)
    warn(f"class {IGNORE_CLASS} ({classes[new_id]}) is read as class {new_id}, since 10 marks ignore regions")
    return classes, new_id


def name_classes(class_ids: Iterable[int], declared: Mapping[int, str]) -> dict[int, str]:
    """The declared classes, and a name for each other id in use."""
    fallback = {} if declared else DEFAULT_CLASSES
    unnamed = set(class_ids) - {IGNORE_CLASS, *declared}
    return dict(sorted({**declared, **{number: fallback.get(number, f"class{number}") for number in unnamed}}.items()))


def merge_classes(tables: Iterable[Mapping[int, str]]) -> dict[int, str]:
    """One id a name. A name keeps its first id unless an earlier name has it, and then takes one that none has."""
    first_ids: dict[str, int] = {}
    for table in tables:
        for class_id, name in table.items():
            first_ids.setdefault(name, class_id)
    taken = {IGNORE_CLASS, *DEFAULT_CLASSES, *first_ids.values()}
    free_ids = (number for number in count(1) if number not in taken)
    merged: dict[int, str] = {}
    for name, class_id in first_ids.items():
        merged[next(free_ids) if class_id in merged or class_id == IGNORE_CLASS else class_id] = name
    return dict(sorted(merged.items()))


def mots_classes(tables: Iterable[Mapping[int, str]]) -> dict[int, str]:
    """The classes of other tools' category tables. Cars and people get their MOTS ids, and the rest keep their own."""
    kept = [{key: name for key, name in table.items() if not means_ignore(name)} for table in tables]
    for line in dict.fromkeys(line for table in kept for line in _merges(table)):
        warn(line)
    named = [{key: canonical_name(name) for key, name in table.items()} for table in kept]
    names = {name for table in named for name in table.values()}
    return merge_classes([{class_id: name for class_id, name in DEFAULT_CLASSES.items() if name in names}, *named])


def _merges(categories: Mapping[int, str]) -> list[str]:
    """A line for each class that several categories name."""
    spellings: dict[str, list[str]] = defaultdict(list)
    for key, name in categories.items():
        spellings[canonical_name(name)].append(f"{key} ({name})")
    return [
        f"merged the {len(merged)} classes {' and '.join(merged)} into one, named {name}"
        for name, merged in spellings.items()
        if len(merged) > 1
    ]


def ids_by_name(categories: Mapping[int, str], classes: Mapping[int, str]) -> dict[int, int]:
    """For each category, the id of the class that has its name."""
    ids = {name: class_id for class_id, name in classes.items()}
    return {key: IGNORE_CLASS if means_ignore(name) else ids[canonical_name(name)] for key, name in categories.items()}


def mots_class_ids(categories: Mapping[int, str]) -> tuple[dict[int, int], dict[int, str]]:
    """Renumber named categories so that cars and people get their MOTS ids. Returns old to new, and new to name."""
    classes = mots_classes([categories])
    return ids_by_name(categories, classes), classes
