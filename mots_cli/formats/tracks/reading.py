"""A sequence's tracks or ground truth, in whichever form they are stored."""

from collections.abc import Iterator
from itertools import chain
from typing import Any

from mots_cli.core.structures import FrameSegments
from mots_cli.formats.datasets.layouts import number_frames
from mots_cli.formats.tracks.box_table import BoxTable, is_box_row, parse_box_rows
from mots_cli.formats.tracks.mask_table import MaskTable
from mots_cli.formats.tracks.mots_text import parse_mots_rows, table_of_segments
from mots_cli.formats.tracks.rows import split_rows
from mots_cli.system.files import is_folder, open_text, source_name
from mots_cli.system.parallel import ordered_map

TrackTable = MaskTable | BoxTable


def read_tracks(path: Any) -> TrackTable:
    """Read MOTS text, MOTChallenge boxes or a folder of label PNGs."""
    if is_folder(path):
        return table_of_segments(read_label_folder(path), str(path))
    with open_text(path) as lines:
        rows = split_rows(lines)
        first = next(rows, None)
        if first and is_box_row(first[1]):
            return parse_box_rows(chain([first], rows), source_name(path), len(first[1]))
        return parse_mots_rows(chain([first] if first else [], rows), source_name(path))


def read_label_folder(folder: Any) -> Iterator[FrameSegments]:
    from mots_cli.formats.media.images import read_label_png  # OpenCV is slow to import, and text needs none.

    paths = number_frames(folder)
    return zip(paths, ordered_map(read_label_png, paths.values()), strict=True)
