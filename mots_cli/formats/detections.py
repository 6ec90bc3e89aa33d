"""Detections to be tracked, read a frame at a time. docs/formats.md lists the kinds."""

import json
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain, groupby, pairwise
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from mots_cli.errors import Faults, MotsError
from mots_cli.formats.box_table import is_box_row, parse_box_row
from mots_cli.formats.coco import COCO_TO_MOTS, parse_segmentation
from mots_cli.formats.files import STANDARD_STREAM, open_text, source_name, visible_entries
from mots_cli.formats.layouts import TEXT_SUFFIXES, sequence_files
from mots_cli.formats.mask_table import name_faulty_rles
from mots_cli.formats.mots_text import class_and_size
from mots_cli.formats.rows import frame_number, real_number, split_rows, whole_number, wrong_columns
from mots_cli.masks import Box, Mask, boxes_of, decode_intervals
from mots_cli.structures import BOX_CLASS, IGNORE_CLASS, FrameSegments, Segment

_TRACK_COLUMNS, _SCORED_COLUMNS = 6, 10
_UNSCORED = -1
_SUFFIXES = {*TEXT_SUFFIXES, ".json", ".jsonl", ".ndjson"}
_ROWS_CHECKED_AT_ONCE = 400


class _Row(NamedTuple):
    """Its mask is not validated yet."""

    frame: int
    line: int
    class_id: int
    score: float
    mask: Mask | None
    box: Box = (0, 0, 0, 0)
    embedding: np.ndarray | None = None


class DetectionReader:
    """Iterates over frames in order. A pipe is read as it comes, unless `wait` allows reading it whole to sort it.

    class_map: the classes to keep, and their new ids. JSON is taken to use COCO's ids unless it is given.
    """

    def __init__(self, path: Path, class_map: Mapping[int, int] | None = None, wait: bool = False) -> None:
        self._path, self._class_map, self._wait = path, class_map, wait
        self._faults = Faults(source_name(path))
        self._first: dict[str, tuple[Any, int]] = {}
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
            rows = self._rows(stream, live)
            frames = groupby(rows if live or in_order else sorted(rows, key=_place), lambda row: row.frame)
            batch: list[_Row] = []
            for _, group in frames:
                batch += group
                if live or len(batch) >= _ROWS_CHECKED_AT_ONCE:
                    yield from self._checked_frames(batch)
                    batch = []
            yield from self._checked_frames(batch)

    def _rows(self, lines: Iterator[str], live: bool) -> Iterator[_Row]:
        head = []
        for text in lines:
            head.append(text)
            if text.strip() and not text.lstrip().startswith("#"):
                break
        opening, lines = "".join(head[-1:]).lstrip()[:1], chain(head, lines)
        if opening in ("[", "{") and not self._class_map:
            self._class_map, self._assumed_coco_classes = COCO_TO_MOTS, True
        if opening == "[":
            yield from sorted(self._parsed(self._json_array(lines), _json_row), key=_place)
            return
        if opening == "{":
            rows = self._parsed(
                ((n, t) for n, t in enumerate(lines, 1) if t.strip()), lambda n, t: _json_row(n, json.loads(t))
            )
        else:
            rows = self._parsed(split_rows(lines), self._text_row)
        latest = 0
        for row in rows:
            if live and row.frame < latest:
                cause = (
                    f"frame {row.frame} comes after frame {latest}; a pipe must be in order, so pass the file itself"
                )
                self._faults.add(row.line, cause)
            if live:
                self._faults.raise_any()
            latest = row.frame
            yield row

    def _json_array(self, lines: Iterable[str]) -> Iterable[tuple[int, Any]]:
        """Entries are numbered in place of lines."""
        try:
            return enumerate(json.loads("".join(lines)), 1)
        except (RecursionError, json.JSONDecodeError) as error:
            raise MotsError(f"{self._faults.source}: not valid JSON: {error}") from None

    def _parsed(self, records: Iterable[tuple[int, Any]], parse: Any) -> Iterator[_Row]:
        for line, record in records:
            try:
                row = parse(line, record)
                self._check_as_first("mask's height and width", row.mask and row.mask[:2], line)
            except KeyError as error:
                self._faults.add(line, f"{error} is missing")
            except (AttributeError, OverflowError, RecursionError, TypeError, ValueError) as error:
                self._faults.add(line, error)
            else:
                if not self._class_map:
                    yield row
                elif row.class_id in self._class_map:
                    yield row._replace(class_id=self._class_map[row.class_id])
                else:
                    self._dropped_classes.add(row.class_id)

    def _text_row(self, line: int, fields: list[str]) -> _Row:
        if is_box_row(fields):
            frame, box, score = parse_box_row(fields, len(fields))
            row = _Row(frame, line, BOX_CLASS, 1.0 if score == _UNSCORED else score, None, box)
        elif len(fields) == _TRACK_COLUMNS:
            whole_number(fields[1], "id")
            class_id, height, width = class_and_size(*fields[2:5])
            row = _Row(frame_number(fields[0]), line, class_id, 1.0, Mask(height, width, fields[5]))
        elif len(fields) >= _SCORED_COLUMNS:
            class_id, height, width = class_and_size(*fields[6:9])
            score, mask = real_number(fields[5], "score"), Mask(height, width, fields[9])
            row = _Row(frame_number(fields[0]), line, class_id, score, mask, embedding=_embedding(fields[10:]))
        else:
            raise wrong_columns(fields, "6 columns (MOTS tracks), 10 or more (scored masks), or MOTChallenge boxes")
        self._check_as_first("number of columns", len(fields), line)
        return row

    def _check_as_first(self, name: str, value: Any, line: int) -> None:
        first, first_line = self._first.setdefault(name, (value, line))
        if value != first:
            raise ValueError(f"the {name} is {value}, but {first} on line {first_line}")

    def _checked_frames(self, rows: list[_Row]) -> Iterator[FrameSegments]:
        masks = [row.mask for row in rows if row.mask]
        counts, pixel_counts = [mask.counts for mask in masks], np.array([mask.height * mask.width for mask in masks])
        try:
            decode_intervals(counts, pixel_counts)
        except ValueError:
            name_faulty_rles([row.line for row in rows], counts, pixel_counts, self._faults)
        self._faults.raise_any()
        self.best_score = max([row.score for row in rows] + [self.best_score or 0.0]) if rows else self.best_score
        boxed = zip(rows, boxes_of(masks) or [row.box for row in rows], strict=True)
        for frame, group in groupby(boxed, lambda pair: pair[0].frame):
            segments = [
                Segment(box, row.mask, row.class_id, score=row.score, embedding=row.embedding)
                for row, box in group
                if row.class_id != IGNORE_CLASS and box[2] > box[0] and box[3] > box[1]
            ]
            yield frame, segments


def find_detection_files(path: Path) -> dict[str, Path]:
    """By sequence name: one file, a folder of files, or MOTChallenge's `<sequence>/det/det.txt`."""
    if path != STANDARD_STREAM and not path.exists():
        raise MotsError(f"{path}: no such file or folder")
    if path == STANDARD_STREAM or not path.is_dir():
        return {"stdin" if path == STANDARD_STREAM else path.stem: path}
    nested = {folder.resolve().name: folder / "det" / "det.txt" for folder in (path, *visible_entries(path))}
    files = {name: file for name, file in nested.items() if file.is_file()} or sequence_files(path, _SUFFIXES)
    if not files:
        raise MotsError(f"{path}: holds no detection files ({' '.join(sorted(_SUFFIXES))})")
    return files


def format_detections(frame: int, segments: Iterable[Segment]) -> str:
    """TrackR-CNN's kind of row, which keeps scores and embeddings exactly."""
    rows = []
    for segment in segments:
        embedding = () if segment.embedding is None else segment.embedding.tolist()
        fields = frame, *map(int, segment.box), segment.score, segment.class_id, *(segment.mask or ())
        rows.append(" ".join([*map(str, fields), *(f"{value:.9g}" for value in embedding)]) + "\n")
    return "".join(rows)


def _place(row: _Row) -> tuple[int, int]:
    return row.frame, row.line


def _frames_ascend(lines: Iterable[str]) -> bool:
    """A quick look at the first column, so that an ordered file need not be held in memory."""
    try:
        return all(a <= b for a, b in pairwise(float(fields[0]) for _, fields in split_rows(t[:80] for t in lines)))
    except ValueError:
        return False


def _embedding(values: list[Any]) -> np.ndarray | None:
    if not values:
        return None
    embedding = np.array(values, float)
    if not (np.abs(embedding) < 1e15).all():
        raise ValueError("the embedding holds a value that is not a finite number")
    return embedding.astype(np.float32)


def _json_row(line: int, entry: dict[str, Any]) -> _Row:
    frame = frame_number(str(entry["frame"] if "frame" in entry else entry["image_id"]))
    class_id = whole_number(str(entry["category_id"]), "category_id")
    score = real_number(str(entry.get("score", 1)), "score")
    return _Row(frame, line, class_id, score, parse_segmentation(entry["segmentation"], None))
