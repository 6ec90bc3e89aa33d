"""Writing tracks a frame at a time, as MOTS text, MOTChallenge boxes, JSON, JSON Lines or CSV."""

import csv
import json
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, ClassVar, TextIO

from mots_cli.core.errors import MotsError, counted, warn
from mots_cli.core.structures import BOX_CLASS, IGNORE_CLASS, Segment
from mots_cli.core.text_tables import spreadsheet_text
from mots_cli.formats.datasets.classes import canonical_name
from mots_cli.formats.tracks.class_names import MOTS_CLASSES, class_name_of, unnamed_class, write_names_file
from mots_cli.formats.tracks.mots_text import format_tracks
from mots_cli.system.files import STANDARD_STREAM, text_output

CSV_COLUMNS = (
    *("frame", "time", "track_id", "class", "score", "left", "top", "width", "height", "area"),
    *("class_id", "mask_height", "mask_width", "rle"),
)
_COCO_CATEGORIES = {"pedestrian": 1, "car": 3}
_OTHER_CATEGORIES_FROM = 100
_NO_CLASS, _CHALLENGE_CAR = -1, 3
_as_json = json.JSONEncoder(default=lambda value: value.tolist() if hasattr(value, "tolist") else str(value)).encode


class _Writer:
    """Writes one format to an open stream."""

    suffix: ClassVar[str] = ".txt"

    def __init__(self, stream: TextIO, counts_from_zero: bool | None) -> None:
        self._stream = stream
        self._counts_from_zero = counts_from_zero

    def write(self, frame: int, segments: list[Segment]) -> None:
        raise NotImplementedError

    def finish(self) -> None:
        """Called after the last frame."""

    def write_names(self, path: Path) -> None:
        """Called once the file is whole, for formats that hold no class names."""


class _MotsWriter(_Writer):
    def __init__(self, stream: TextIO, counts_from_zero: bool | None) -> None:
        super().__init__(stream, counts_from_zero)
        self._names: dict[int, str] = {}

    def write(self, frame: int, segments: list[Segment]) -> None:
        for segment in segments:
            if not segment.mask:
                raise MotsError("MOTS text needs masks, but the input holds boxes; choose boxes, csv, json or jsonl")
            self._names[segment.class_id] = class_name_of(segment)
        self._stream.write(format_tracks(frame, segments))

    def write_names(self, path: Path) -> None:
        write_names_file(path, self._names, MOTS_CLASSES)


class _BoxWriter(_Writer):
    """MOTChallenge counts frames and pixels from 1. A box that came as a box keeps the corners that it came with."""

    def __init__(self, stream: TextIO, counts_from_zero: bool | None) -> None:
        super().__init__(stream, counts_from_zero)
        self._class_numbers: dict[str, int] = {}
        self._left_out = Counter[str]()

    def write(self, frame: int, segments: list[Segment]) -> None:
        if self._counts_from_zero is None:
            self._counts_from_zero = frame == 0
        number = frame + 1 if self._counts_from_zero else frame
        for segment in segments:
            left, top, right, bottom = segment.box
            if segment.class_id == IGNORE_CLASS:
                self._left_out["ignore region"] += 1
            elif segment.mask and right == left:
                self._left_out["empty mask"] += 1
            else:
                origin = 1 if segment.mask else 0
                box = f"{left + origin:.10g},{top + origin:.10g},{right - left:.10g},{bottom - top:.10g}"
                class_number = self._class_number(segment)
                self._stream.write(f"{number},{segment.track_id},{box},{segment.score:.6g},{class_number},-1,-1\n")

    def _class_number(self, segment: Segment) -> int:
        """MOTS numbers would turn cars into MOTChallenge's pedestrians, so these two get the benchmark's own."""
        name = class_name_of(segment)
        if name not in self._class_numbers:
            number = segment.class_id
            if canonical_name(name) == MOTS_CLASSES.get(number):
                number = _NO_CLASS if number == BOX_CLASS else _CHALLENGE_CAR
            elif number == IGNORE_CLASS + _OTHER_CATEGORIES_FROM and name != unnamed_class(number):
                number = IGNORE_CLASS  # It was moved from here as it was read, but among boxes 10 is a class like any.
            wanted = number
            while number in self._class_numbers.values():
                number += _OTHER_CATEGORIES_FROM
            if number != wanted:
                warn(f"{name} is written as class {number}, since another class has the number {wanted}")
            self._class_numbers[name] = number
        return self._class_numbers[name]

    def finish(self) -> None:
        if self._counts_from_zero:
            warn("MOTChallenge boxes count frames from 1, so frame 0 is written as 1, and so on")
        for kind, count in self._left_out.items():
            warn(f"left out {counted(count, kind)}, which MOTChallenge boxes cannot hold")

    def write_names(self, path: Path) -> None:
        names = {number: name for name, number in self._class_numbers.items()}
        write_names_file(path, names, {_NO_CLASS: "pedestrian", 1: "pedestrian", _CHALLENGE_CAR: "car"})


class _RowWriter(_Writer):
    """The default: MOTS text for masks, and MOTChallenge rows for boxes, with their frame numbers as they are."""

    _chosen: _Writer | None = None

    def write(self, frame: int, segments: list[Segment]) -> None:
        if segments:
            self._chosen = self._chosen or (_MotsWriter if segments[0].mask else _BoxWriter)(self._stream, False)
            self._chosen.write(frame, segments)

    def finish(self) -> None:
        if self._chosen:
            self._chosen.finish()

    def write_names(self, path: Path) -> None:
        (self._chosen or _MotsWriter(self._stream, False)).write_names(path)


class _JsonLinesWriter(_Writer):
    suffix = ".jsonl"

    def write(self, frame: int, segments: list[Segment]) -> None:
        self._stream.writelines(f"{_as_json(json_entry(frame, segment))}\n" for segment in segments)


class _JsonWriter(_Writer):
    suffix = ".json"
    _is_open = False

    def write(self, frame: int, segments: list[Segment]) -> None:
        for segment in segments:
            self._stream.write(",\n" if self._is_open else "[\n")
            self._stream.write(_as_json(json_entry(frame, segment)))
            self._is_open = True

    def finish(self) -> None:
        self._stream.write("\n]\n" if self._is_open else "[]\n")


class _CsvWriter(_Writer):
    """The first row's extra fields become columns, since the header cannot wait for the last row."""

    suffix = ".csv"

    def __init__(self, stream: TextIO, counts_from_zero: bool | None) -> None:
        super().__init__(stream, counts_from_zero)
        self._rows = csv.writer(stream, lineterminator="\n")
        self._extra_columns: list[str] | None = None
        self._left_out = Counter[str]()

    def write(self, frame: int, segments: list[Segment]) -> None:
        for segment in segments:
            extra = segment.extra or {}
            columns = self._start(extra)
            self._left_out.update(name for name in extra if name not in columns)
            if segment.embedding is not None:
                self._left_out["embedding"] += 1
            mask = segment.mask
            left, top, width, height = _corner_and_size(segment)
            area = mask.area if mask else _plain(width * height)
            described = frame, _time(segment), segment.track_id, class_name_of(segment), _plain(segment.score)
            row = *described, left, top, width, height, area, segment.class_id, *(mask or (None, None, None))
            self._rows.writerow(map(_as_cell, (*row, *map(extra.get, columns))))

    def _start(self, extra: Mapping[str, Any]) -> list[str]:
        """Write the header, if it is not out yet. Returns the extra columns."""
        if self._extra_columns is None:
            self._extra_columns = [name for name in extra if name not in CSV_COLUMNS]
            self._rows.writerow(map(_as_cell, (*CSV_COLUMNS, *self._extra_columns)))
        return self._extra_columns

    def finish(self) -> None:
        self._start({})
        for name, count in self._left_out.items():
            warn(f"the CSV has no column for the {name!r} of {counted(count, 'row')}; JSON keeps every field")


WRITERS: dict[str | None, type[_Writer]] = {
    None: _RowWriter,
    "mots": _MotsWriter,
    "boxes": _BoxWriter,
    "jsonl": _JsonLinesWriter,
    "json": _JsonWriter,
    "csv": _CsvWriter,
}
_FORMAT_OF_SUFFIX = {".json": "json", ".jsonl": "jsonl", ".ndjson": "jsonl", ".csv": "csv"}
_FOREIGN_SUFFIXES = {".avi", ".gz", ".mp4", ".npy", ".parquet", ".pkl", ".png", ".tsv", ".xlsx", ".xml", ".zip"}


def choose_format(form: str | None, output: str | Path | None) -> str | None:
    """The format asked for, else the one that the output's suffix names. None is MOTS text, or boxes for boxes."""
    if form not in WRITERS:
        raise MotsError(f"unknown format {form!r}; choose from {', '.join(name for name in WRITERS if name)}")
    return form or _FORMAT_OF_SUFFIX.get(Path(output or "").suffix.lower())


def suffix_of(form: str | None) -> str:
    """The suffix of each sequence's file, where the output is a folder."""
    return WRITERS[form].suffix


@contextmanager
def track_writer(
    path: Path | None, form: str | None = None, *, flush: bool = True, counts_from_zero: bool | None = None
) -> Iterator[Callable[[int, list[Segment]], None]]:
    """Yields a function that takes a frame's number and tracks. The file appears when the block ends without error.

    path: None is standard output.
    form: one of `WRITERS`, or None to go by the suffix of `path`.
    flush: pass each frame on at once, for a reader at the other end of a pipe.
    counts_from_zero: whether `boxes` must add 1 to each frame number. None adds it if the first frame is 0.
    """
    if form is None and path and path.suffix.lower() in _FOREIGN_SUFFIXES:
        warn(f"{path}: is written as rows of text, since {path.suffix} names no format of tracks; --format chooses one")
    with text_output(path) as stream:
        writer = WRITERS[choose_format(form, path)](stream, counts_from_zero)

        def write(frame: int, segments: list[Segment]) -> None:
            writer.write(frame, segments)
            if flush:
                stream.flush()

        yield write
        writer.finish()
    if path and path != STANDARD_STREAM and path.is_file():
        writer.write_names(path)


def json_entry(frame: int, segment: Segment) -> dict[str, Any]:
    """`class_id` is ours. `category_id` is COCO's where it has the class, so its tools never take cars for people."""
    name, extra = class_name_of(segment), segment.extra or {}
    entry = {
        "frame": frame,
        "time": _time(segment),
        "track_id": segment.track_id,
        "class": name,
        "score": segment.score,
        "bbox": _corner_and_size(segment),
        "image_id": extra.get("image_id", frame),
        "class_id": segment.class_id,
        "category_id": _COCO_CATEGORIES.get(canonical_name(name), _OTHER_CATEGORIES_FROM + segment.class_id),
    }
    if segment.mask:
        entry["segmentation"] = segment.mask.to_coco()
    if segment.embedding is not None:
        entry["embedding"] = segment.embedding
    for key, value in extra.items():
        entry.setdefault(key, value)
    return entry


def _corner_and_size(segment: Segment) -> list[float]:
    left, top, right, bottom = segment.box
    return [_plain(value) for value in (left, top, right - left, bottom - top)]


def _time(segment: Segment) -> float | None:
    return None if segment.time is None else round(float(segment.time), 6)


def _plain(value: float) -> float:
    """Without the noise that subtraction leaves in the last digits, and without `.0`."""
    rounded = float(f"{value:.10g}") if value % 1 else value
    return rounded if rounded % 1 else int(rounded)


def _as_cell(value: object) -> object:
    if isinstance(value, dict | list | tuple):
        return _as_json(value)
    return spreadsheet_text(value) if isinstance(value, str) else value
