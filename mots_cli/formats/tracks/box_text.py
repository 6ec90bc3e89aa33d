"""MOTChallenge box files and their kin: `frame, id, left, top, width, height`, then a score, a class and more."""

from functools import lru_cache

from mots_cli.core.masks import Box
from mots_cli.formats.tracks.class_names import IGNORE_NAME
from mots_cli.formats.tracks.records import FileClass, Numbering, Row, parse_embedding
from mots_cli.formats.tracks.rows import EMPTY_CELL, frame_number, is_number, real_number, whole_number

_MIN_COLUMNS, _FULL_COLUMNS = 6, 10
_KITTI_COLUMNS = 17
_SCORE, _CLASS = 6, 7
_UNSCORED = -1
_MAX_COORDINATE = 1e9
_VISDRONE_REGION, _VISDRONE_OTHERS = 0, 11
_NO_CLASS = FileClass(None, None, "MOTChallenge")


def is_box_row(fields: list[str]) -> bool:
    """Ask this once rows with masks have been ruled out."""
    return len(fields) >= _FULL_COLUMNS or (len(fields) >= _MIN_COLUMNS and is_number(fields[5]))


class BoxRowParser:
    """Parses the rows of one file, whose first row shows what the columns after the score hold.

    MOT16 on, and CVAT: a class and a visibility. VisDrone: a class, a truncation and an occlusion, each a small
    whole number. MOT15: a position in the world, or -1. Anything after the tenth column is an embedding.
    """

    def __init__(self, first: list[str]) -> None:
        tail = [float(field) if is_number(field) else 0.0 for field in first[_CLASS:_FULL_COLUMNS]]
        is_full = len(first) >= _FULL_COLUMNS
        is_position = is_full and not (tail[0].is_integer() and -1 <= tail[1] <= 2 and tail[2].is_integer())
        is_visdrone = is_full and not is_position and {tail[1], tail[2]} <= {0, 1, 2}
        self._has_class = len(first) > _CLASS and not is_position
        self._numbering: Numbering = "VisDrone" if is_visdrone else "MOTChallenge"
        # Some detectors write the embedding straight after the score.
        self._embedding_start = _CLASS if is_position and len(first) > _FULL_COLUMNS else _FULL_COLUMNS
        self._has_scores = False

    def __call__(self, line: int, fields: list[str]) -> Row:
        frame, track_id = frame_number(fields[0]), whole_number(fields[1], "id")
        left, top = real_number(fields[2], "x"), real_number(fields[3], "y")
        box = box_of_size(left, top, real_number(fields[4], "width"), real_number(fields[5], "height"))
        score = real_number(fields[_SCORE], "confidence") if len(fields) > _SCORE else _UNSCORED
        # -1 means "no score", unless other rows show that it is one value among many.
        self._has_scores = self._has_scores or score != _UNSCORED
        file_class = _file_class(fields[_CLASS], self._numbering, score == 0) if self._has_class else _NO_CLASS
        embedding = parse_embedding(fields[self._embedding_start :])
        return Row(line, frame, track_id, file_class, None, box, score if self._has_scores else 1.0, embedding)


def is_kitti_row(fields: list[str]) -> bool:
    return len(fields) in (_KITTI_COLUMNS, _KITTI_COLUMNS + 1) and not is_number(fields[2]) and is_number(fields[9])


def parse_kitti_row(line: int, fields: list[str]) -> Row:
    """KITTI tracking: `frame id type`, three values, the box's four edges, seven values in 3D, and perhaps a score."""
    frame, track_id = frame_number(fields[0]), whole_number(fields[1], "id")
    left, top, right, bottom = map(real_number, fields[6:10], ("left", "top", "right", "bottom"))
    score = real_number(fields[_KITTI_COLUMNS], "score") if len(fields) > _KITTI_COLUMNS else 1.0
    file_class = FileClass(None, fields[2].lower(), "KITTI")
    return Row(line, frame, track_id, file_class, None, box_of_size(left, top, right - left, bottom - top), score)


def box_of_size(left: float, top: float, width: float, height: float) -> Box:
    """The edges of a box that is given by its corner and size."""
    if max(abs(left), abs(top), abs(width), abs(height)) > _MAX_COORDINATE:
        raise ValueError("the box lies far outside any frame")
    return left, top, left + width, top + height


@lru_cache(maxsize=256)
def _file_class(text: str, numbering: Numbering, is_flagged: bool) -> FileClass:
    if text == EMPTY_CELL:
        return _NO_CLASS
    if not is_number(text):
        return FileClass(None, text, numbering)
    number = real_number(text, "class")
    if number < 0 or not number.is_integer():  # Not a class, but a position in the world or a visibility.
        return _NO_CLASS
    is_region = number == _VISDRONE_OTHERS or (number == _VISDRONE_REGION and is_flagged)
    name = IGNORE_NAME if is_region and numbering == "VisDrone" else None
    return FileClass(whole_number(text, "class"), name, numbering)
