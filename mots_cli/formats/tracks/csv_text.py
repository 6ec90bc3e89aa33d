"""CSV whose header names its columns, as mots, supervision's CSVSink and pandas write it."""

import csv
import re
from collections.abc import Iterator
from itertools import chain
from typing import NamedTuple

from mots_cli.core.errors import MotsError, warn
from mots_cli.formats.tracks.named_fields import layout_of, plain_name
from mots_cli.formats.tracks.rows import is_comment, is_number, wrong_columns

_BOX_ROLES = ["frame", "track_id", "left", "top", "width", "height", "score"]
_BOX_TAIL = re.compile(r"(class|classid|(object)?category|(world)?x|x?3d.*)?")
_AFTER_BOX_CLASS = re.compile(r"vis.*|truncat.*|occlu.*|(world)?[yz]|[yz]?3d.*|unused.*|")
_GUARDED_FORMULA = re.compile(r"'\s*[=+@-]")
_DECIMAL_COMMA = re.compile(r"[-+]?\d+,\d+([eE][-+]?\d+)?")


class Header(NamedTuple):
    """A `delimiter` of None is any white space."""

    names: tuple[str, ...]
    delimiter: str | None


def find_header(line: str) -> Header | None:
    """The header that this line is, if it names a box or a mask among its columns."""
    delimiter = max(",;\t", key=line.count)
    for header in (Header((), delimiter), Header((), None)):
        names = tuple(_cells(line, iter(()), header.delimiter))
        layout = layout_of(names)
        # A title may hold a word such as "box" too.
        if len(layout.box_form) == 4 or (layout.has_shape and layout.has_frame):
            return header._replace(names=names)
    return None


def is_usual_order(header: Header) -> bool:
    """Whether a header only repeats the columns of MOTS text or of MOTChallenge boxes, which need none."""
    names = [plain_name(name) for name in header.names]
    layout = layout_of(header.names)
    places = {role: header.names.index(key) for role, key in layout.keys.items()}
    if not layout.has_frame and names[0]:
        places.setdefault("frame", 0)  # Whatever it is called, unless it is the first of the box's columns.
    if "rle" in places:
        tracks = {"frame": 0, "track_id": 1, "mask_height": 3, "mask_width": 4, "rle": 5}
        scored = {"frame": 0, "score": 5, "rle": 9}
        agrees = all(places.get(role, place) == place for role, place in tracks.items())
        return (len(names) == len(tracks) + 1 and agrees and "score" not in places) or scored.items() <= places.items()
    if names[6:7] in (["flag"], ["consider"], ["notignored"], ["active"], ["mark"]):
        places["score"] = 6
    in_order = all(places.get(role) == place for place, role in enumerate(_BOX_ROLES[: len(names)]))
    usual_tail = _BOX_TAIL.fullmatch("".join(names[7:8])) and all(map(_AFTER_BOX_CLASS.fullmatch, names[8:]))
    return in_order and bool(usual_tail)


def is_needed(header: Header, first_row: str) -> bool:
    """For a header in a comment or in the usual order: whether it fits, and the columns' places alone will not do."""
    cells = _cells(first_row, iter(()), header.delimiter)
    if len(cells) != len(header.names) or not layout_of(header.names).has_frame:
        return False
    return not is_usual_order(header) or not is_number(cells[1].replace(",", "."))


def check_box_heading(line: str, column_count: int, source: str) -> None:
    """Boxes under a header with unknown names are read by place. That is refused if a known name is elsewhere."""
    names = _cells(line, iter(()), max(",;\t", key=line.count))
    names = names if len(names) > 1 else line.split()
    if len(names) != column_count:
        return  # A title.
    places = {role: names.index(key) for role, key in layout_of(tuple(names)).keys.items()}
    advice = "name them frame, id, left, top, and either width, height or right, bottom"
    if any(places.get(role, place) != place for place, role in enumerate(_BOX_ROLES[:2])):
        raise MotsError(f"{source}: cannot tell the box among the columns {', '.join(names)[:200]}; {advice}")
    warn(f"{source}: its header is not understood, so it is read as MOTChallenge boxes; for other columns, {advice}")


def split_records(header: Header, lines: Iterator[tuple[int, str]]) -> Iterator[tuple[int, list[str]]]:
    """Each record's line number and cells. Blank lines, comments and repeats of the header are passed over."""
    for number, line in lines:
        if not is_comment(line.lstrip('" ')):
            cells = _cells(line, (text for _, text in lines), header.delimiter)
            if any(cells) and tuple(cells) != header.names:
                yield number, cells


def entry_of(header: Header, cells: list[str]) -> dict[str, str]:
    """A record's cells by name. Cells stay text, and the apostrophe that guards a formula is taken off."""
    if len(cells) < len(header.names) or any(cells[len(header.names) :]):
        raise wrong_columns(cells, f"{len(header.names)} columns, as in the header")
    entry: dict[str, str] = {}
    for name, cell in zip(header.names, cells, strict=False):
        if header.delimiter != "," and _DECIMAL_COMMA.fullmatch(cell):
            cell = cell.replace(",", ".")
        if name:  # pandas gives its row numbers no name.
            entry.setdefault(name, cell[1:] if _GUARDED_FORMULA.match(cell) else cell)
    return entry


def _cells(line: str, following: Iterator[str], delimiter: str | None) -> list[str]:
    """Only quoted lines go to `csv`, whose limit on a cell's length an RLE can pass. They may run on for lines."""
    cells = line.split(delimiter)
    if '"' in line:
        try:
            cells = next(csv.reader(chain([line], following), delimiter=delimiter or " ", skipinitialspace=True))
        except csv.Error:  # The cells split above are then the wrong number, or hold a quote, which is reported.
            return cells
    return [cell.strip() for cell in cells]
