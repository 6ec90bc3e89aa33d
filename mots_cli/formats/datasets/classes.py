"""Class names and their ids."""

from collections.abc import Iterable, Mapping
from itertools import count
from pathlib import Path

from mots_cli.core.errors import Faults
from mots_cli.core.structures import DEFAULT_CLASSES, IGNORE_CLASS
from mots_cli.formats.datasets.layouts import CLASS_FILE
from mots_cli.formats.tracks.rows import split_rows, whole_number
from mots_cli.system.files import open_text


def canonical_name(name: str) -> str:
    """Datasets match classes by name, whatever the case. COCO's person is the MOTS pedestrian."""
    lowered = name.strip().lower()
    return "pedestrian" if lowered == "person" else lowered


def read_class_file(root: Path) -> dict[int, str]:
    """The `id name` rows of the `classes.txt` in a dataset's root, if there is one."""
    path = root / CLASS_FILE
    classes: dict[int, str] = {}
    if path.is_file():
        faults = Faults(str(path))
        with open_text(path) as lines:
            for line, fields in split_rows(lines):
                try:
                    add_class(classes, fields[0], " ".join(fields[1:]))
                except ValueError as error:
                    faults.add(line, error)
        faults.raise_any()
    return {class_id: name for class_id, name in classes.items() if class_id != IGNORE_CLASS}


def add_class(classes: dict[int, str], class_id: str, name: str) -> None:
    number, name = whole_number(class_id, "the class id"), canonical_name(name)
    if not name:
        raise ValueError("expected a class id and its name")
    if number in classes or name in classes.values():
        raise ValueError(f"class {number} ({name}) repeats an id or a name")
    classes[number] = name


def name_classes(class_ids: Iterable[int], declared: Mapping[int, str]) -> dict[int, str]:
    """The declared classes, and a name for each other id in use."""
    fallback = {} if declared else DEFAULT_CLASSES
    unnamed = set(class_ids) - {IGNORE_CLASS, *declared}
    return dict(sorted({**declared, **{number: fallback.get(number, f"class{number}") for number in unnamed}}.items()))


def merge_classes(tables: Iterable[Mapping[int, str]]) -> dict[int, str]:
    """One id a name. A name keeps its first id unless another name has it."""
    merged: dict[int, str] = {}
    for table in tables:
        for class_id, name in table.items():
            if name not in merged.values():
                taken = {IGNORE_CLASS, *merged}
                free_ids = (number for number in count(len(DEFAULT_CLASSES) + 1) if number not in taken)
                merged[next(free_ids) if class_id in taken else class_id] = name
    return dict(sorted(merged.items()))


def mots_class_ids(categories: Mapping[int, str]) -> tuple[dict[int, int], dict[int, str]]:
    """Renumber named categories so that cars and people get their MOTS ids. Returns old to new, and new to name."""
    names = {category: canonical_name(name) for category, name in categories.items()}
    standard = {class_id: name for class_id, name in DEFAULT_CLASSES.items() if name in names.values()}
    classes = merge_classes([standard, names])
    ids = {name: class_id for class_id, name in classes.items()}
    return {category: ids[name] for category, name in names.items()}, classes
