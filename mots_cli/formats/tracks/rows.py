"""Rows of fields, as people save them: any line ends, spaces, tabs, commas or semicolons, comments and a header."""

import math
import re
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import takewhile

from mots_cli.core.structures import MAX_FRAME

_MAX_WHOLE = 2**63 - 1
EMPTY_CELL = "(empty)"
"""Stands in for an empty cell between two filled ones, so that the columns after it do not shift."""
_GAP_BETWEEN_COMMAS = re.compile(r"(?<=[^,\s]), *(?=,[, ]*[^,\s])")
_NOT_DATA = re.compile(r"#(?!N/A|[A-Z/0]+[!?])|sep=")
"""A comment, but not a spreadsheet's error such as #REF!, or a spreadsheet's note of its separator."""
_NUMBER = re.compile(r"[-+]?[\d.]+([eE][-+]\d+)?")


def split_rows(lines: Iterable[str]) -> Iterator[tuple[int, list[str]]]:
    """Each data row's line number and fields. No RLE holds a comma, a quote or a space."""
    headings: list[tuple[int, list[str]]] | None = []
    for number, line in enumerate(lines, 1):
        has_gaps = "," in line and ",," in line.replace(" ", "")
        filled = _GAP_BETWEEN_COMMAS.sub(f",{EMPTY_CELL}", line) if has_gaps else line
        fields = filled.replace(",", " ").replace('"', " ").split()
        if fields and (";" in fields[0] or fields[1:2] == [";"]):
            fields = _split_at_semicolons(line)
        if not fields or (fields[0][0] in "#s" and is_comment(fields[0])):
            continue
        if headings is not None and len(fields) > 1 and not any(field[0].isdigit() for field in fields):
            headings.append((number, fields))
            continue
        headings = None
        yield number, fields
    # Words with no rows below them are a header only if they name columns. Otherwise they may be a crash message.
    if headings and not any(field.lower().startswith(("frame", "id")) for field in headings[-1][1]):
        yield headings[0]


def _split_at_semicolons(line: str) -> list[str]:
    """Such files write decimal commas. An RLE may itself hold semicolons, and always follows five or nine numbers."""
    pieces = [piece.strip().strip('"') for piece in line.replace(",", ".").split(";")]
    numbers = len(list(takewhile(_NUMBER.fullmatch, pieces)))
    if numbers < 5 or not any(pieces[numbers:]):
        return [piece or EMPTY_CELL for piece in ";".join(pieces).strip(";").split(";")] if any(pieces) else []
    start = 9 if numbers >= 9 else 5
    rle = list(takewhile(lambda piece: "." not in piece and "-" not in piece, pieces[start:]))
    return [piece for piece in (*pieces[:start], ";".join(rle), *pieces[start + len(rle) :]) if piece]


def is_comment(text: str) -> bool:
    return bool(_NOT_DATA.match(text))


def is_number(text: str) -> bool:
    try:
        float(text)
    except ValueError:
        return False
    return True


def wrong_columns(fields: Sequence[str], expected: str) -> ValueError:
    return ValueError(f"expected {expected}, found {len(fields)} column{'s' * (len(fields) != 1)}")


def whole_number(text: str, name: str) -> int:
    """An integer, also when written as `2001.0` or `2.001e+03`."""
    try:
        value = int(text)
    except ValueError:
        real = real_number(text, name)
        if not real.is_integer() or abs(real) > 2**53:
            raise ValueError(f"{name} must be a whole number, not {text[:30]!r}") from None
        value = int(real)
    if not -_MAX_WHOLE <= value <= _MAX_WHOLE:
        raise ValueError(f"{name} {text[:30]} does not fit in 64 bits")
    return value


def real_number(text: str, name: str) -> float:
    try:
        value = float(text)
    except ValueError:
        value = math.nan
    if not math.isfinite(value):
        raise ValueError(f"{name} must be a number, not {text[:30]!r}")
    return value


@lru_cache(maxsize=64)
def frame_number(text: str) -> int:
    frame = whole_number(text, "frame")
    if not 0 <= frame <= MAX_FRAME:
        raise ValueError(f"frame {frame} must be between 0 and {MAX_FRAME}")
    return frame
