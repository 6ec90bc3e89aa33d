"""The files in which benchmarks list their sequences and each one's length."""

import re
from pathlib import Path
from typing import Any

from mots_cli.core.errors import Faults, MotsError
from mots_cli.formats.tracks.rows import frame_number, split_rows, wrong_columns
from mots_cli.system.files import open_text, visible_entries


def find_seqmaps(root: Any) -> list[Path]:
    return [entry for entry in visible_entries(root) if "seqmap" in entry.name.lower() and entry.is_file()]


def read_seqmap(path: Path) -> dict[str, int | None]:
    """Each sequence with its last column, if it has one: the last frame in one dialect, the count in the other."""
    faults = Faults(str(path))
    ends: dict[str, int | None] = {}
    with open_text(path) as lines:
        for line, fields in split_rows(lines):
            try:
                if len(fields) not in (1, 4):
                    raise wrong_columns(fields, "a name, or 4 columns (name empty first last)")
                if ends or fields != ["name"]:
                    ends[fields[0]] = frame_number(fields[3]) if len(fields) == 4 else None
            except ValueError as error:
                faults.add(line, error)
    faults.raise_any()
    if not ends:
        raise MotsError(f"{path}: lists no sequences")
    return ends


def read_sequence_info(folder: Any, key: str) -> float | None:
    """A number from a MOTChallenge sequence's `seqinfo.ini`, if there is one."""
    if not (folder / "seqinfo.ini").is_file():
        return None
    with open_text(folder / "seqinfo.ini") as stream:
        found = re.search(rf"^\s*{key}\s*[=:]\s*(\d+\.?\d*)\s*$", stream.read(), re.MULTILINE | re.IGNORECASE)
    return float(found[1]) if found else None
