"""MOTS text: one `frame id class height width rle` row a mask."""

from collections.abc import Iterable
from functools import lru_cache

import numpy as np

from mots_cli.core.errors import Faults
from mots_cli.core.masks import check_size
from mots_cli.core.structures import FrameSegments, Segment
from mots_cli.formats.tracks.mask_table import MaskTable, build_mask_table
from mots_cli.formats.tracks.rows import frame_number, whole_number, wrong_columns

_MASK_COLUMNS = "6 columns (frame id class height width rle)"


def parse_mots_rows(rows: Iterable[tuple[int, list[str]]], source: str) -> MaskTable:
    faults = Faults(source)
    numbers: list[int] = []
    counts = []
    for line, fields in rows:
        try:
            if len(fields) != 6:
                raise wrong_columns(fields, _MASK_COLUMNS)
            numbers += line, frame_number(fields[0]), whole_number(fields[1], "id"), *class_and_size(*fields[2:5])
            counts.append(fields[5])
        except ValueError as error:
            faults.add(line, error)
    return build_mask_table(np.array(numbers, np.int64).reshape(-1, 6), counts, faults)


@lru_cache(maxsize=256)
def class_and_size(class_id: str, height: str, width: str) -> tuple[int, int, int]:
    """Cached, since these three columns repeat on nearly every row."""
    size = whole_number(height, "height"), whole_number(width, "width")
    check_size(*size)
    return whole_number(class_id, "class"), *size


def table_of_segments(frames: Iterable[FrameSegments], source: str) -> MaskTable:
    """Segments in memory as a table. Frame numbers stand in for line numbers."""
    numbers, counts = [], []
    for frame, segments in frames:
        for segment in segments:
            if mask := segment.mask:
                numbers.append((frame, frame, segment.track_id, segment.class_id, mask.height, mask.width))
                counts.append(mask.counts)
    return build_mask_table(np.array(numbers, np.int64).reshape(-1, 6), counts, Faults(source))


def format_tracks(frame: int, segments: Iterable[Segment]) -> str:
    """MOTS rows, or MOTChallenge rows for segments that have only a box."""
    rows = []
    for segment in segments:
        if mask := segment.mask:
            rows.append(f"{frame} {segment.track_id} {segment.class_id} {mask.height} {mask.width} {mask.counts}\n")
        else:
            left, top, right, bottom = segment.box
            box = f"{left:.10g},{top:.10g},{right - left:.10g},{bottom - top:.10g}"
            rows.append(f"{frame},{segment.track_id},{box},{segment.score:.6g},-1,-1,-1\n")
    return "".join(rows)
