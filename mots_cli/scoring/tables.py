"""A sequence's tracks in columns, which is how scoring reads them."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, fields, replace
from itertools import groupby
from operator import itemgetter
from typing import Any, Self

import numpy as np

from mots_cli.core.boxes import box_ious
from mots_cli.core.errors import Faults, MotsError, counted, warn
from mots_cli.core.masks import Box, Mask, boxes_of, mask_ious
from mots_cli.core.structures import IGNORE_CLASS, NO_TRACK, FrameSegments, Segment
from mots_cli.formats.tracks.checks import check_rles
from mots_cli.formats.tracks.class_map import Label
from mots_cli.formats.tracks.class_names import class_name_of
from mots_cli.formats.tracks.records import ClassMap, Numbering, Reading, Row, Size
from mots_cli.formats.tracks.sources import TrackSource
from mots_cli.scoring.columns import Columns, read_columns
from mots_cli.scoring.rle_store import RleStore

_ROWS_DECODED_AT_ONCE = 400


@dataclass(eq=False)
class TrackTable:
    """One entry an object, in frame order, with each id once in a frame.

    unit: what `line` counts in the source, for messages.
    labels: each class id's name, and how far that name can be trusted.
    declared: the names that a class file or the user gives, by class number.
    numbering: the convention that the source's format follows, or None if it has no rows.
    """

    source: str
    unit: str
    labels: dict[int, Label]
    declared: Mapping[int, str]
    numbering: Numbering | None
    line: np.ndarray
    frame: np.ndarray
    track_id: np.ndarray
    class_id: np.ndarray

    def place(self, row: int) -> str:
        """Where a row is in the source, such as `gt.txt:3`."""
        return Faults(self.source, self.unit).place(self.line[row])

    def select(self, rows: np.ndarray) -> Self:
        """The table of the rows that an array of indices or of booleans picks."""
        columns = {entry.name: getattr(self, entry.name) for entry in fields(self)}
        return replace(self, **{name: value[rows] for name, value in columns.items() if isinstance(value, np.ndarray)})

    def segments_by_frame(self) -> dict[int, list[Segment]]:
        return dict(self.frames())

    def frames(self) -> Iterator[FrameSegments]:
        """Each frame that has rows, in order."""
        for frame, rows in groupby(self._segments(), itemgetter(0)):
            yield frame, [segment for _, segment in rows]

    def _segments(self) -> Iterator[tuple[int, Segment]]:
        columns = self.frame.tolist(), self.class_id.tolist(), self.track_id.tolist(), self.shapes()
        for frame, class_id, track_id, (box, mask) in zip(*columns, strict=True):
            label = self.labels.get(class_id)
            name = label.name if label and label.basis == "name" else None
            yield frame, Segment(box, mask, class_id, track_id, class_name=name)

    def distinct_frames(self) -> np.ndarray:
        """Not np.unique, which is slow to import what it needs."""
        return self.frame[np.flatnonzero(np.diff(self.frame, prepend=self.frame[:1] - 1))]

    def rows_of(self, frames: np.ndarray) -> list[slice]:
        """The rows of each of these frames."""
        return list(map(slice, self.frame.searchsorted(frames).tolist(), self.frame.searchsorted(frames + 1).tolist()))

    def keeping_runs(self) -> Self:
        """The table as ground truth for several results: it keeps what it decodes, if that takes little memory."""
        return self

    def shapes(self) -> Iterator[tuple[Box, Mask | None]]:
        """Each row's box and mask."""
        raise NotImplementedError

    def ious(self, rows: slice, other: Any, other_rows: slice) -> np.ndarray:
        """Between some rows here and some of another table of the same kind."""
        raise NotImplementedError


@dataclass(eq=False)
class BoxTable(TrackTable):
    """boxes: rows of left, top, right and bottom. is_flagged: ground truth that is marked as not to be scored."""

    boxes: np.ndarray
    is_flagged: np.ndarray

    def shapes(self) -> Iterator[tuple[Box, None]]:
        return ((tuple(box), None) for box in self.boxes.tolist())

    def ious(self, rows: slice, other: "BoxTable", other_rows: slice) -> np.ndarray:
        return box_ious(self.boxes[rows], other.boxes[other_rows])


@dataclass(eq=False)
class MaskTable(TrackTable):
    """RLEs are validated as they are decoded, a few frames at a time. `rle_index` is each row's place in `rles`."""

    size: Size | None
    rles: RleStore
    rle_index: np.ndarray
    kept_runs: dict[range, Any] | None = field(default=None, init=False)

    def keeping_runs(self) -> Self:
        table = replace(self)
        table.kept_runs = {} if self.rles.is_in_memory else None
        return table

    def ious(self, rows: slice, other: "MaskTable", other_rows: slice) -> np.ndarray:
        return mask_ious(self.masks(rows), other.masks(other_rows))

    def masks(self, rows: slice) -> list[Mask]:
        """These rows' masks, validated."""
        height, width = self.size or (0, 0)
        masks = [Mask(height, width, counts) for counts in self.rles.take(self.rle_index[rows].tolist())]
        if not self.rles.is_validated:
            faults = Faults(self.source, self.unit)
            check_rles(list(zip(self.line[rows].tolist(), masks, strict=True)), faults)
            faults.raise_any()
        return masks

    def as_boxes(self, origin: int = 0) -> BoxTable:
        """The boxes around the masks, with `origin` as the number of the first pixel."""
        boxes = np.array([box for box, _ in self.shapes()], float).reshape(-1, 4) + origin
        shared = {entry.name: getattr(self, entry.name) for entry in fields(TrackTable)}
        return BoxTable(**shared, boxes=boxes, is_flagged=np.zeros(len(boxes), bool))

    def shapes(self) -> Iterator[tuple[Box, Mask]]:
        for start in range(0, len(self.frame), _ROWS_DECODED_AT_ONCE):
            masks = self.masks(slice(start, start + _ROWS_DECODED_AT_ONCE))
            yield from zip(boxes_of(masks), masks, strict=True)


def read_table(source: TrackSource, class_map: ClassMap | None = None, reading: Reading | None = None) -> TrackTable:
    """Read tracks or ground truth of any format. Raises MotsError with the first several faulty lines."""
    reading = replace(reading or Reading(), class_map=class_map, separate_outlines=True)
    columns, labeller = read_columns(source, reading)
    table = _table(columns, reading.class_names or source.classes)
    labeller.report(source.name, guesses=False)
    return table


def table_of(frames: Iterable[FrameSegments], source: str) -> TrackTable:
    """Segments in memory as a table, of masks if they have them."""

    def rows() -> Iterator[tuple[Row, Label]]:
        for frame, segments in frames:
            for segment in segments:
                row = Row(frame, frame, segment.track_id, mask=segment.mask, box=segment.box)
                name = class_name_of(segment)
                yield row, Label(segment.class_id, name, "name" if segment.class_name else "number", segment.class_id)

    columns = Columns(Faults(source, "frame"))
    columns.add_rows(rows())
    return _table(columns, {})


def _table(columns: Columns, declared: Mapping[int, str]) -> TrackTable:
    faults = columns.faults
    line, frame, track_id, class_id, has_mask = np.frombuffer(columns.numbers, np.int64).reshape(-1, 5).T
    described = faults.source, faults.unit, columns.labels, declared, columns.numbering
    rle_index = has_mask.cumsum() - 1
    table: TrackTable = MaskTable(*described, line, frame, track_id, class_id, columns.size, columns.rles, rle_index)
    if columns.boxes:
        table = _with_boxes(table, has_mask.astype(bool), np.array(columns.boxes).reshape(-1, 5))
    table = _tracked_rows(table.select(np.argsort(frame, kind="stable")))
    _check_unique_ids(table, faults)
    faults.raise_any()
    return table


def _with_boxes(table: TrackTable, has_mask: np.ndarray, boxes_and_scores: np.ndarray) -> BoxTable:
    """Where some rows have only a box, every row is taken by its box."""
    assert isinstance(table, MaskTable)
    boxes, is_flagged = np.empty((len(has_mask), 4)), np.zeros(len(has_mask), bool)
    boxes[has_mask] = table.select(has_mask).as_boxes().boxes
    boxes[~has_mask], is_flagged[~has_mask] = boxes_and_scores[:, :4], boxes_and_scores[:, 4] == 0
    if has_mask.any():
        warn(f"{table.source}: has {counted(len(boxes_and_scores), 'box')} without a mask, so masks count as boxes too")
    shared = {entry.name: getattr(table, entry.name) for entry in fields(TrackTable)}
    return BoxTable(**shared, boxes=boxes, is_flagged=is_flagged)


def _tracked_rows(table: TrackTable) -> TrackTable:
    """Without the rows that a tracker gave no id."""
    is_object = table.class_id != IGNORE_CLASS
    untracked = is_object & (table.track_id == NO_TRACK)
    if not untracked.any():
        return table
    if untracked.sum() == is_object.sum():
        raise MotsError(f"{table.source}: holds detections, which have no ids; `mots sort-track` makes them tracks")
    warn(f"{table.source}: left out {counted(int(untracked.sum()), 'row')} without a track id")
    return table.select(~untracked)


def _check_unique_ids(table: TrackTable, faults: Faults) -> None:
    objects = np.flatnonzero(table.class_id != IGNORE_CLASS)
    rows = objects[np.lexsort((table.track_id[objects], table.frame[objects]))]
    repeats = (np.diff(table.frame[rows]) == 0) & (np.diff(table.track_id[rows]) == 0)
    for first, second in zip(rows[:-1][repeats], rows[1:][repeats], strict=True):
        cause = f"id {table.track_id[first]} is in frame {table.frame[first]} twice"
        remedy = "; `mots convert --renumber` parts its classes" if len({*table.class_id[[first, second]]}) > 1 else ""
        faults.add(table.line[second], f"{cause}; see also {table.unit} {table.line[first]}{remedy}")
