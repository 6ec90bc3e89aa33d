"""Gathering a source's rows into compact columns, so that no object is kept for each."""

from array import array
from collections.abc import Iterable
from contextlib import suppress

import numpy as np

from mots_cli.core.errors import Faults
from mots_cli.formats.tracks.class_map import Label, Labeller
from mots_cli.formats.tracks.plain_text import Block, NotPlainError, read_blocks
from mots_cli.formats.tracks.records import Numbering, Reading, Row, Size
from mots_cli.formats.tracks.sources import FileSource, TrackSource
from mots_cli.scoring.rle_store import RleStore
from mots_cli.system.files import open_text


class Columns:
    """Rows in their source's order.

    numbers: five for each row: its line, frame, track id, class id, and 1 if it has a mask.
    boxes: five for each row without a mask: its edges and its score.
    rles: one for each row with a mask. All have this `size`.
    """

    def __init__(self, faults: Faults) -> None:
        self.faults = faults
        self.numbers, self.boxes, self.rles = array("q"), array("d"), RleStore()
        self.labels: dict[int, Label] = {}
        self.numbering: Numbering | None = None
        self.size: Size | None = None
        self._first_masked_line = 0

    def add_rows(self, rows: Iterable[tuple[Row, Label | None]]) -> None:
        """Rows without a label are of classes that were left out."""
        for row, label in rows:
            if label is None or not self._admit(row, label):
                continue
            if row.mask:
                self.rles.extend([row.mask.counts])
            elif row.box:
                self.boxes.extend((*row.box, row.score))
            self.numbers.extend((row.line, row.frame, row.track_id, label.class_id, row.mask is not None))

    def add_block(self, block: Block, labeller: Labeller) -> None:
        """Raises NotPlainError unless all of its rows can be kept."""
        ids = []
        for row, row_count in zip(block.tracks, np.bincount(block.track).tolist(), strict=True):
            label = labeller.label(row.file_class, row_count)
            if label is None or (row.mask and self.size not in (None, row.mask[:2])):
                raise NotPlainError
            self._admit(row, label)
            ids.append((row.track_id, label.class_id, True))
        lines = len(self.rles.lengths) + 1 + np.arange(len(block.frames), dtype=np.int64)
        self.numbers.frombytes(np.column_stack([lines, block.frames, np.array(ids)[block.track]]).tobytes())
        self.rles.extend(block.counts)

    def _admit(self, row: Row, label: Label) -> bool:
        """Note the row's class. A mask of another size than the first is a fault."""
        self.numbering = self.numbering or row.file_class.numbering
        self.labels.setdefault(label.class_id, label)
        if not row.mask or row.mask[:2] == self.size:
            return True
        if self.size is None:
            self.size, self._first_masked_line = row.mask[:2], row.line
            return True
        sizes = f"{row.mask.height} {row.mask.width}, but {self.size[0]} {self.size[1]}"
        self.faults.add(row.line, f"height and width are {sizes} {self.faults.reference(self._first_masked_line)}")
        return False


def read_columns(source: TrackSource, reading: Reading) -> tuple[Columns, Labeller]:
    """A source's rows, and the labeller that has seen them all."""
    if isinstance(source, FileSource) and not source.is_pipe:
        columns, labeller = Columns(Faults(source.name)), source.labeller(reading)
        with suppress(NotPlainError), open_text(source.path) as stream:
            for block in read_blocks(stream):
                columns.add_block(block, labeller)
            return columns, labeller
    columns, labeller = Columns(Faults(source.name)), source.labeller(reading)
    columns.add_rows((row, labeller.label(row.file_class)) for row in source.rows(reading, columns.faults))
    return columns, labeller
