"""Rows of fields, as people save them: any line ends, spaces, tabs or commas, comments and a header."""

import math
from collections.abc import Iterable, Iterator, Sequence

from mots_cli.structures import MAX_FRAME

_MAX_WHOLE = 2**63 - 1


def split_rows(lines: Iterable[str]) -> Iterator[tuple[int, list[str]]]:
    """Each data row's line number and fields. No RLE holds a comma, a quote or a space."""
    may_be_header = True
    for number, line in enumerate(lines, 1):
        fields = line.replace(",", " ").replace('"', " ").split()
        if not fields or fields[0][0] == "#":
            continue
        if may_be_header:
            may_be_header = False
            if len(fields) > 1 and not any(field[0].isdigit() for field in fields):
                continue
        yield number, fields


def wrong_columns(fields: Sequence[str], expected: str) -> ValueError:
    hint = "; separate them with spaces, tabs or commas, not semicolons" if ";" in fields[0] else ""
    return ValueError(f"expected {expected}, found {len(fields)} column{'s' * (len(fields) != 1)}{hint}")


def whole_number(text: str, name: str) -> int:
    """An integer, also when written as `2001.0` or `2.001e+03`."""
    try:
        value = int(text)
    except ValueError:
        real = real_number(text, name)
        if not real.is_integer() or abs(real) > 2**53:
            raise ValueError(f"{name} must be a whole number, not {text[:30]!r}") from None
        value = int(real)
    if abs(value) > _MAX_WHOLE:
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


def frame_number(text: str) -> int:
    frame = whole_number(text, "frame")
    if not 0 <= frame <= MAX_FRAME:
        raise ValueError(f"frame {frame} must be between 0 and {MAX_FRAME}")
    return frame
