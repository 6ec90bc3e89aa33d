"""Masks as rows of text: MOTS tracks, and the scored detections of the benchmark and of TrackR-CNN."""

from collections.abc import Iterable
from functools import lru_cache

from mots_cli.core.masks import Mask, check_size
from mots_cli.core.rle import validate
from mots_cli.core.structures import IGNORE_CLASS, IGNORE_ID, NO_TRACK, Segment
from mots_cli.formats.tracks.class_names import IGNORE_NAME
from mots_cli.formats.tracks.records import FileClass, Row, parse_embedding
from mots_cli.formats.tracks.rows import frame_number, is_number, real_number, whole_number

TRACK_COLUMNS, SCORED_COLUMNS = 6, 10
_IGNORE_REGION = FileClass(IGNORE_CLASS, IGNORE_NAME, "MOTS")


def is_track_row(fields: list[str]) -> bool:
    return len(fields) == TRACK_COLUMNS and _is_mask(*fields[3:6])


def is_scored_row(fields: list[str]) -> bool:
    return len(fields) >= SCORED_COLUMNS and _is_mask(*fields[7:10])


def _is_mask(height: str, width: str, rle: str) -> bool:
    """A box has a number where a mask has its RLE. An RLE may be all digits too, but then it covers the frame."""
    if not is_number(rle):
        return True
    try:
        validate([rle], int(height) * int(width))
    except (OverflowError, ValueError):
        return False
    return int(height) > 1 and int(width) > 2  # VisDrone's class, truncation and occlusion, such as 1,1,1, are not.


def parse_track_row(line: int, fields: list[str]) -> Row:
    """From `frame id class height width rle`."""
    frame, track_id = frame_number(fields[0]), whole_number(fields[1], "id")
    file_class, height, width = _class_and_size(fields[2], fields[3], fields[4])
    if track_id == IGNORE_ID and file_class.number == IGNORE_CLASS:
        file_class = _IGNORE_REGION  # Even where a class file gives the number 10 to a real class.
    return Row(line, frame, track_id, file_class, Mask(height, width, fields[5]))


def parse_scored_row(line: int, fields: list[str]) -> Row:
    """From `frame`, four box numbers, `score class height width rle`, and any embedding. The mask gives the box."""
    frame, score = frame_number(fields[0]), real_number(fields[5], "score")
    file_class, height, width = _class_and_size(fields[6], fields[7], fields[8])
    mask, embedding = Mask(height, width, fields[9]), parse_embedding(fields[SCORED_COLUMNS:])
    return Row(line, frame, NO_TRACK, file_class, mask, None, score, embedding)


@lru_cache(maxsize=256)
def _class_and_size(class_id: str, height: str, width: str) -> tuple[FileClass, int, int]:
    """Cached, since these three columns repeat on nearly every row."""
    size = whole_number(height, "height"), whole_number(width, "width")
    check_size(*size)
    return FileClass(whole_number(class_id, "class"), None, "MOTS"), *size


def format_tracks(frame: int, segments: Iterable[Segment]) -> str:
    """A MOTS row for each segment, all of which must have masks."""
    return "".join(
        f"{frame} {segment.track_id} {segment.class_id} {mask.height} {mask.width} {mask.counts}\n"
        for segment in segments
        if (mask := segment.mask)
    )


def format_detections(frame: int, segments: Iterable[Segment]) -> str:
    """TrackR-CNN's kind of row, which keeps scores and embeddings exactly."""
    rows = []
    for segment in segments:
        embedding = () if segment.embedding is None else segment.embedding.tolist()
        fields = frame, *map(int, segment.box), segment.score, segment.class_id, *(segment.mask or ())
        rows.append(" ".join([*map(str, fields), *(f"{value:.9g}" for value in embedding)]) + "\n")
    return "".join(rows)
