"""Tables of text cells, for a terminal, Markdown or a spreadsheet. Users' names stay text in each."""

import re
from collections.abc import Sequence

Rows = Sequence[Sequence[str]]
_NUMBER = re.compile(r"-|-?\d+(\.\d+)?(e-?\d+)?")


def text_table(header: Sequence[str], rows: Rows) -> str:
    """Columns of names are aligned left and columns of numbers right."""
    columns = []
    for column in zip(header, *rows, strict=True):
        cells = [printable(cell) for cell in column]
        numeric = all(_NUMBER.fullmatch(cell) for cell in cells[1:])
        width = max(map(len, cells))
        columns.append([cell.rjust(width) if numeric else cell.ljust(width) for cell in cells])
    return "\n".join("  ".join(row).rstrip() for row in zip(*columns, strict=True))


def markdown_table(header: Sequence[str], rows: Rows) -> str:
    escaped = [[re.sub(r"([\\`*_\[\]<>|&~$@#])", r"\\\1", printable(cell)) for cell in row] for row in (header, *rows)]
    escaped.insert(1, ["---"] * len(header))
    return "\n".join(f"| {' | '.join(row)} |" for row in escaped)


def csv_table(header: Sequence[str], rows: Rows) -> str:
    import csv
    import io

    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows([spreadsheet_text(cell) for cell in row] for row in (header, *rows))
    return text.getvalue().removesuffix("\n")


def printable(text: str) -> str:
    return text if text.isprintable() else "".join(char if char.isprintable() else "?" for char in text)


def spreadsheet_text(cell: str) -> str:
    """A CSV cell that no spreadsheet runs as a formula: such text gets a leading apostrophe."""
    cell = printable(cell)
    return f"'{cell}" if cell.lstrip().startswith(tuple("=+-@")) and not _NUMBER.fullmatch(cell) else cell
