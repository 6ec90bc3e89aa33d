"""A summary as a table, CSV or JSON."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from mots_cli.core.text_tables import csv_table, text_table
from mots_cli.jobs.summarize.tallies import ClassSummary, TrackSummary, summarize_classes

FORMAT_VERSION = 1
_DECIMALS = {"distance": 0}
_USUAL_DECIMALS = 2

Summaries = Sequence[TrackSummary] | Sequence[ClassSummary]


def as_document(tracks: Sequence[TrackSummary]) -> dict[str, Any]:
    """What `--format json` writes."""
    classes = {entry.pop("class"): entry for entry in _entries(summarize_classes(tracks))}
    return {"format": FORMAT_VERSION, "classes": classes, "tracks": _entries(tracks)}


def choose_layout(form: str | None, output: Path | None) -> str:
    """The format asked for, else the one that the output's suffix names."""
    return form or {".csv": "csv", ".json": "json"}.get(output.suffix.lower() if output else "", "table")


def format_summary(tracks: Sequence[TrackSummary], form: str, by_class: bool) -> str:
    """With `by_class`, the tracks' own rows are left out."""
    if form == "json":
        document = as_document(tracks)
        return json.dumps({key: value for key, value in document.items() if not by_class or key != "tracks"}, indent=1)
    classes = summarize_classes(tracks)
    class_header, track_header = _header(ClassSummary._fields), _header(TrackSummary._fields)
    if form == "csv":
        header, rows = (class_header, classes) if by_class else (track_header, tracks)
        return csv_table(header, [["" if value is None else str(value) for value in row] for row in rows])
    if by_class:
        return _table(class_header, classes)
    if len({track.sequence for track in tracks}) < 2:
        track_header.remove("sequence")
    return f"{_table(track_header, tracks)}\n\n{_table(class_header, classes)}"


def _header(fields: Sequence[str]) -> list[str]:
    return ["class" if name == "class_name" else name for name in fields]


def _entries(rows: Summaries) -> list[dict[str, Any]]:
    return [dict(zip(_header(row._fields), row, strict=True)) for row in rows]


def _table(columns: Sequence[str], rows: Summaries) -> str:
    return text_table(columns, [[_cell(entry[name], name) for name in columns] for entry in _entries(rows)])


def _cell(value: object, column: str) -> str:
    if isinstance(value, float):
        return f"{value:.{_DECIMALS.get(column, _USUAL_DECIMALS)}f}"
    return "-" if value is None else str(value)
