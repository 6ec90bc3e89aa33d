"""Detections to be tracked, or tracks to be converted, read a frame at a time."""

import json
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from itertools import chain, groupby, pairwise
from pathlib import Path
from typing import Any

import numpy as np

from mots_cli.core.errors import Faults, MotsError
from mots_cli.core.masks import boxes_of
from mots_cli.core.rle import decode_intervals
from mots_cli.core.structures import IGNORE_CLASS, NO_TRACK, FrameSegments, Segment
from mots_cli.formats.datasets.coco import COCO_TO_MOTS
from mots_cli.formats.datasets.layouts import TEXT_SUFFIXES, sequence_files
from mots_cli.formats.tracks.detection_rows import Row, dataset_entries, json_row, text_row
from mots_cli.formats.tracks.mask_table import name_faulty_rles
from mots_cli.formats.tracks.rows import split_rows
from mots_cli.system.files import STANDARD_STREAM, is_folder, open_text, source_name, visible_entries

DETECTION_SUFFIXES = {*TEXT_SUFFIXES, ".json", ".jsonl", ".ndjson"}
_ROWS_CHECKED_AT_ONCE = 400
_SHAPE_NAMES = "number of columns", "mask's height and width", "embedding's length"
_BAD_VALUE = AttributeError, OverflowError, RecursionError, TypeError, ValueError


class DetectionReader:
    """Iterates over frames in order. A pipe is read as it comes, unless `wait` allows reading it whole to sort it.

    class_map: the classes to keep, and their new ids. JSON results are taken to use COCO's ids unless it is given.
    as_tracks: keep the ids, ignore regions and empty masks, which a tracker has no use for.
    """

    def __init__(
        self, path: Path, class_map: Mapping[int, int] | None = None, wait: bool = False, as_tracks: bool = False
    ) -> None:
        self._path, self._wait, self._as_tracks = path, wait, as_tracks
        self._class_map = {IGNORE_CLASS: IGNORE_CLASS, **class_map} if class_map else None
        self._faults = Faults(source_name(path))
        self._first_shape: tuple[Any, ...] = ()
        self._first_line = 0
        self._dropped_classes: set[int] = set()
        self._assumed_coco_classes = False
        self.is_live = False
        self.best_score: float | None = None

    def warnings(self) -> list[str]:
        """What became of the classes, once everything has been read."""
        messages = []
        if self._assumed_coco_classes:
            messages.append("categories were read as COCO's (1 person, 3 car); for MOTS ids use --class-map 1=1,2=2")
        if self._dropped_classes:
            dropped = ", ".join(map(str, sorted(self._dropped_classes)))
            messages.append(f"left out class {dropped}; --class-map chooses the classes to keep")
        return [f"{self._faults.source}: {message}" for message in messages]

    def __iter__(self) -> Iterator[FrameSegments]:
        with open_text(self._path) as stream:
            self.is_live = live = not (stream.seekable() or self._wait)
            in_order = stream.seekable() and _frames_ascend(stream)
            if stream.seekable():
                stream.seek(0)
            rows = self._checked_for_order(self._rows(stream)) if live else self._rows(stream)
            batch: list[Row] = []
            for _, group in groupby(rows if live or in_order else sorted(rows, key=_place), lambda row: row.frame):
                batch += group
                if live or len(batch) >= _ROWS_CHECKED_AT_ONCE:
                    yield from self._checked_frames(batch)
                    batch = []
            yield from self._checked_frames(batch)

    def _rows(self, lines: Iterator[str]) -> Iterable[Row]:
        head = []
        for text in lines:
            head.append(text)
            if text.strip() and not text.lstrip().startswith("#"):
                break
        first, lines = "".join(head[-1:]).strip(), chain(head, lines)
        if not first.startswith(("[", "{")):
            return self._parsed(split_rows(lines), text_row)
        if _is_json_entry(first):
            numbered = ((line, text) for line, text in enumerate(lines, 1) if text.strip())
            return self._parsed(numbered, lambda line, text: json_row(line, json.loads(text)))
        return sorted(self._parsed(enumerate(self._json_entries("".join(lines)), 1), json_row), key=_place)

    def _json_entries(self, text: str) -> list[Any]:
        try:
            document = json.loads(text)
            return document if isinstance(document, list) else list(dataset_entries(document))
        except KeyError as error:
            raise MotsError(f"{self._faults.source}: not COCO JSON: {error} is missing or unknown") from None
        except _BAD_VALUE as error:
            raise MotsError(f"{self._faults.source}: not valid JSON: {error}") from None

    def _checked_for_order(self, rows: Iterable[Row]) -> Iterator[Row]:
        latest = 0
        for row in rows:
            if row.frame < latest:
                cause = f"frame {row.frame} comes after frame {latest}; a pipe must be in order; pass the file itself"
                self._faults.add(row.line, cause)
            self._faults.raise_any()
            latest = row.frame
            yield row

    def _parsed(self, records: Iterable[tuple[int, Any]], parse: Callable[[int, Any], Row]) -> Iterator[Row]:
        for line, record in records:
            try:
                row = parse(line, record)
                columns = len(record) if isinstance(record, list) else 0
                shape = columns, row.mask and row.mask[:2], 0 if row.embedding is None else len(row.embedding)
                if shape != self._first_shape:
                    self._check_as_first(shape, line)
            except KeyError as error:
                self._faults.add(line, f"{error} is missing")
            except _BAD_VALUE as error:
                self._faults.add(line, error)
            else:
                self._assumed_coco_classes |= row.is_category and not self._class_map
                class_map = self._class_map or (COCO_TO_MOTS if row.is_category else None)
                if not class_map:
                    yield row
                elif row.class_id in class_map:
                    yield row._replace(class_id=class_map[row.class_id])
                else:
                    self._dropped_classes.add(row.class_id)

    def _check_as_first(self, shape: tuple[Any, ...], line: int) -> None:
        if not self._first_shape:
            self._first_shape, self._first_line = shape, line
        for name, value, first in zip(_SHAPE_NAMES, shape, self._first_shape, strict=True):
            if value != first:
                raise ValueError(f"the {name} is {value}, but {first} on line {self._first_line}")

    def _checked_frames(self, rows: list[Row]) -> Iterator[FrameSegments]:
        masks = [row.mask for row in rows if row.mask]
        counts, pixel_counts = [mask.counts for mask in masks], np.array([mask.height * mask.width for mask in masks])
        try:
            decode_intervals(counts, pixel_counts)
        except ValueError:
            name_faulty_rles([row.line for row in rows], counts, pixel_counts, self._faults)
        self._faults.raise_any()
        self.best_score = max([row.score for row in rows] + [self.best_score or 0.0]) if rows else self.best_score
        boxed, as_tracks = zip(rows, boxes_of(masks) or [row.box for row in rows], strict=True), self._as_tracks
        for frame, group in groupby(boxed, lambda pair: pair[0].frame):
            segments = [
                Segment(box, row.mask, row.class_id, row.track_id if as_tracks else NO_TRACK, row.score, row.embedding)
                for row, box in group
                if as_tracks or (row.class_id != IGNORE_CLASS and box[2] > box[0] and box[3] > box[1])
            ]
            yield frame, segments


def find_detection_files(path: Path) -> dict[str, Path]:
    """By sequence name: one file, a folder of files, or MOTChallenge's `<sequence>/det/det.txt`."""
    if path != STANDARD_STREAM and not path.exists():
        raise MotsError(f"{path}: no such file or folder")
    if not is_folder(path):
        return {"stdin" if path == STANDARD_STREAM else path.stem: path}
    nested = {folder.resolve().name: folder / "det" / "det.txt" for folder in (path, *visible_entries(path))}
    files = {name: file for name, file in nested.items() if file.is_file()} or sequence_files(path, DETECTION_SUFFIXES)
    if not files:
        raise MotsError(f"{path}: holds no detection files ({' '.join(sorted(DETECTION_SUFFIXES))})")
    return files


def format_detections(frame: int, segments: Iterable[Segment]) -> str:
    """TrackR-CNN's kind of row, which keeps scores and embeddings exactly."""
    rows = []
    for segment in segments:
        embedding = () if segment.embedding is None else segment.embedding.tolist()
        fields = frame, *map(int, segment.box), segment.score, segment.class_id, *(segment.mask or ())
        rows.append(" ".join([*map(str, fields), *(f"{value:.9g}" for value in embedding)]) + "\n")
    return "".join(rows)


def _place(row: Row) -> tuple[int, int]:
    return row.frame, row.line


def _frames_ascend(lines: Iterable[str]) -> bool:
    """A quick look at the first column, so that an ordered file need not be held in memory."""
    try:
        return all(a <= b for a, b in pairwise(float(fields[0]) for _, fields in split_rows(t[:80] for t in lines)))
    except ValueError:
        return False


def _is_json_entry(line: str) -> bool:
    """Whether a file's first line is one of JSON Lines, rather than the start or the whole of a document."""
    with suppress(*_BAD_VALUE):
        return line.startswith("{") and "annotations" not in json.loads(line)
    return False
