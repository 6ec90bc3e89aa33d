"""A sequence stored as a folder of label PNGs."""

from typing import Any

from mots_cli.formats.layouts import number_frames
from mots_cli.formats.mask_table import MaskTable
from mots_cli.formats.mots_text import table_of_segments
from mots_cli.parallel import ordered_map


def read_label_folder(folder: Any) -> MaskTable:
    from mots_cli.formats.images import read_label_png  # OpenCV is slow to import, and text needs none.

    paths = number_frames(folder)
    return table_of_segments(zip(paths, ordered_map(read_label_png, paths.values()), strict=True), str(folder))
