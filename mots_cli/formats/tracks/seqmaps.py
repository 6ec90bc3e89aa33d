"""The files in which benchmarks list their sequences and each one's length."""

import re

from mots_cli.core.errors import Faults, MotsError
from mots_cli.formats.tracks.rows import frame_number, is_comment, real_number
from mots_cli.system.files import Source, open_text, visible_entries

_SEPARATORS = ' \t\n,;"'
_GAP = f"[{_SEPARATORS}]+"
_FOUR_COLUMNS = re.compile(rf"(?P<name>.+?){_GAP}\w+{_GAP}[\d.]+{_GAP}(?P<last>[-\d.]+)")
_SOME_COLUMNS = re.compile(rf"{_GAP}empty\b")


def find_seqmaps(root: Source) -> list[Source]:
    return [entry for entry in visible_entries(root) if "seqmap" in entry.name.lower() and entry.is_file()]


def read_seqmap(path: Source) -> dict[str, int | None]:
    """Each sequence with its last column, if it has one: the last frame in one dialect, the count in the other.

    A row is a name, or `name empty first last`. A name may hold spaces.
    """
    faults = Faults(str(path))
    ends: dict[str, int | None] = {}
    with open_text(path) as lines:
        for line, text in enumerate(lines, 1):
            row = text.strip(_SEPARATORS)
            if not row or is_comment(row) or (not ends and row.lower() == "name"):
                continue
            columns = _FOUR_COLUMNS.fullmatch(row)
            try:
                if columns:
                    ends[columns["name"]] = frame_number(columns["last"])
                elif _SOME_COLUMNS.search(row):
                    raise ValueError("expected a name, or 4 columns (name empty first last)")
                else:
                    ends[row] = None
            except ValueError as error:
                faults.add(line, error)
    faults.raise_any()
    if not ends:
        raise MotsError(f"{path}: lists no sequences")
    return ends


def read_sequence_info(folder: Source, key: str) -> float | None:
    """A number from a MOTChallenge sequence's `seqinfo.ini`, if there is one."""
    path = folder / "seqinfo.ini"
    if not path.is_file():
        return None
    import configparser

    info = configparser.ConfigParser(interpolation=None, strict=False, inline_comment_prefixes=("#", ";"))
    try:
        with open_text(path) as lines:
            # A section of our own comes first, for files that were typed without theirs.
            info.read_file(["[DEFAULT]", *(line.strip() for line in lines)], str(path))
        values = [section[key] for section in info.values() if section.get(key)]
        return real_number(values[0].strip('"'), key) if values else None
    except (configparser.Error, ValueError) as error:
        raise MotsError(f"{path}: {' '.join(str(error).split())}") from None
