"""Reading the entries of a COCO document, so that a fault names its entry and field."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from mots_cli.core.errors import MotsError
from mots_cli.formats.tracks.rows import whole_number

Entry = dict[str, Any]


@contextmanager
def blaming(source: object, kind: str = "", index: int = 0, entry: Any = None) -> Iterator[None]:
    """Turn a ValueError into a message that names the document and its entry, counted from 1."""
    try:
        yield
    except ValueError as error:
        own_id = entry.get("id") if isinstance(entry, dict) else None
        place = f"{kind} {index}{'' if own_id in (None, index) else f' (id {shown(own_id)})'}: " if kind else ""
        raise MotsError(f"{source}: {place}{error}") from None


def shown(value: Any) -> str:
    return json.dumps(value)[:60]


def required(entry: Entry, key: str) -> Any:
    if entry.get(key) is None:
        raise ValueError(f"{key} is {'null' if key in entry else 'missing'}")
    return entry[key]


def list_in(entry: Entry, key: str) -> list[Any]:
    if not isinstance(value := required(entry, key), list):
        raise ValueError(f"{key} must be a list, not {shown(value)}")
    return value


def entries_in(document: Entry, key: str, source: object) -> list[Entry]:
    """One of the document's lists of objects."""
    with blaming(f"{source}: not a COCO dataset"):
        entries = list_in(document, key)
        for index, entry in enumerate(entries, 1):
            if not isinstance(entry, dict):
                raise ValueError(f"entry {index} of {key} must be an object, not {shown(entry)}")
    return entries


def integer_in(entry: Entry, key: str) -> int:
    return whole_number(str(required(entry, key)), key)


def id_in(entry: Entry, key: str) -> int | str:
    """An id, which some tools write as text. 7, 7.0 and "7" are the same."""
    text = str(required(entry, key))
    try:
        return whole_number(text, key)
    except ValueError:
        return text


def flag_in(entry: Entry, key: str) -> bool:
    value = entry.get(key)
    text = str(value).strip().lower()
    if text not in ("0", "0.0", "false", "none", "", "1", "1.0", "true"):
        raise ValueError(f"{key} must be 0 or 1, not {shown(value)}")
    return text in ("1", "1.0", "true")


def read_categories(document: Entry, source: object) -> tuple[dict[int, str], list[str]]:
    """A document's category names by id, and apart from them Roboflow's placeholder, which is no class.

    Roboflow lists the name of the whole project as a category, with the real ones below it.
    """
    entries = entries_in(document, "categories", source)
    names: dict[int, str] = {}
    for index, entry in enumerate(entries, 1):
        with blaming(source, "category", index, entry):
            category, name = integer_in(entry, "id"), str(required(entry, "name"))
            if not name.strip():
                raise ValueError("name is empty")
            if names.setdefault(category, name) != name:
                raise ValueError(f"{names[category]} and {name} share this id")
    if 0 in names and _is_placeholder(names[0], entries, document):
        return names, [names.pop(0)]
    return names, []


def _is_placeholder(name: str, categories: list[Entry], document: Entry) -> bool:
    parents = [category.get("supercategory") for category in categories if integer_in(category, "id") != 0]
    annotations = document.get("annotations")
    used = isinstance(annotations, list) and any(
        isinstance(annotation, dict) and annotation.get("category_id") in (0, "0") for annotation in annotations
    )
    return name in parents and not used
