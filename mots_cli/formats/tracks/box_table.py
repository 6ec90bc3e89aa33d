"""MOTChallenge box files: `frame, id, x, y, width, height, confidence, ...`."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from mots_cli.core.errors import Faults
from mots_cli.core.masks import Box
from mots_cli.core.structures import BOX_CLASS, FrameSegments, Segment, box_array
from mots_cli.formats.tracks.mask_table import check_unique_ids
from mots_cli.formats.tracks.rows import frame_number, real_number, whole_number, wrong_columns

_MIN_COLUMNS, _MAX_COLUMNS = 7, 10
_COLUMNS_WITH_CATEGORY = 9
PEDESTRIAN_CATEGORY = 1


@dataclass(frozen=True)
class BoxTable:
    """One entry a box, in frame order. Only ground truth from MOT16 on has categories other than pedestrian."""

    source: str
    frame: np.ndarray
    track_id: np.ndarray
    boxes: np.ndarray
    confidence: np.ndarray
    category: np.ndarray

    def segments_by_frame(self) -> dict[int, list[Segment]]:
        frames: dict[int, list[Segment]] = {}
        for frame, track_id, box in zip(self.frame.tolist(), self.track_id.tolist(), self.boxes.tolist(), strict=True):
            frames.setdefault(frame, []).append(Segment(tuple(box), None, BOX_CLASS, track_id))
        return frames


def is_box_row(fields: list[str]) -> bool:
    """Rows with masks have an RLE in the sixth column, or in the tenth."""
    if not _MIN_COLUMNS <= len(fields) <= _MAX_COLUMNS:
        return False
    try:
        float(fields[9 if len(fields) == _MAX_COLUMNS else 5])
    except ValueError:
        return False
    return True


def is_box_ground_truth(fields: list[str]) -> bool:
    return len(fields) == _COLUMNS_WITH_CATEGORY and is_box_row(fields) and fields[7][0] in "123456789"


def parse_box_row(fields: list[str], column_count: int) -> tuple[int, Box, float]:
    """The frame, box and confidence of a row that must be as long as its file's first."""
    if len(fields) != column_count:
        raise wrong_columns(fields, f"{column_count} columns (frame, id, x, y, width, height, confidence, ...)")
    names = "x", "y", "width", "height", "confidence"
    left, top, width, height, confidence = map(real_number, fields[2:7], names)
    if max(abs(left), abs(top), abs(width), abs(height)) > 1e9:
        raise ValueError("the box lies far outside any frame")
    return frame_number(fields[0]), (left, top, left + width, top + height), confidence


def parse_box_rows(rows: Iterable[tuple[int, list[str]]], source: str, column_count: int) -> BoxTable:
    faults = Faults(source)
    whole, real = [], []
    for line, fields in rows:
        try:
            frame, box, confidence = parse_box_row(fields, column_count)
            category = real_number(fields[7], "class") if column_count == _COLUMNS_WITH_CATEGORY else -1
            whole.append((line, frame, whole_number(fields[1], "id")))
            real.append((*box, confidence, category if category > 0 else PEDESTRIAN_CATEGORY))
        except ValueError as error:
            faults.add(line, error)
    integers, reals = np.array(whole, np.int64).reshape(-1, 3), np.array(real).reshape(-1, 6)
    order = np.argsort(integers[:, 1], kind="stable")
    (lines, frames, track_ids), reals = integers[order].T, reals[order]
    check_unique_ids(lines, frames, track_ids, faults)
    faults.raise_any()
    return BoxTable(source, frames, track_ids, reals[:, :4], reals[:, 4], reals[:, 5])


def table_of_boxes(frames: Iterable[FrameSegments], source: str) -> BoxTable:
    """Tracked segments in frame order, as a table."""
    rows = [(frame, segment) for frame, segments in frames for segment in segments]
    frame, track_id = np.array([(frame, segment.track_id) for frame, segment in rows], np.int64).reshape(-1, 2).T
    ones = np.ones(len(rows))
    return BoxTable(source, frame, track_id, box_array([segment for _, segment in rows]), ones, ones)
