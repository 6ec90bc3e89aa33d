"""The short cuts for large files give what reading row by row does."""

import numpy as np
import pytest

from mots_cli.core.errors import MotsError
from mots_cli.formats.tracks import plain_text, sources
from mots_cli.formats.tracks.sources import FileSource
from mots_cli.scoring import columns, rle_store
from mots_cli.scoring.tables import read_table
from tests.support import as_text, two_movers
from tests.track_files import box_rows, write

PIECES = [" ", "  ", "\t", "\n", ",", ";", '"', "#", "0", "9", ".0", "-", "x", ""]


def outcome(path):
    try:
        table = read_table(FileSource(path))
        return table.line.tolist(), table.segments_by_frame()
    except MotsError as error:
        return str(error)


def refuse(stream):
    raise plain_text.NotPlainError


def test_blocks_equal_rows_whatever_is_done_to_the_text(tmp_path, monkeypatch):
    monkeypatch.setattr(plain_text, "_BLOCK_CHARACTERS", 100)
    monkeypatch.setattr(rle_store, "_CHARACTERS_IN_MEMORY", 100)
    rng, clean, read = np.random.default_rng(0), as_text(two_movers(3)), 0
    assert len(list(plain_text.read_blocks(write(tmp_path / "a.txt", clean).open()))) > 1
    gaps = [place for place, character in enumerate(clean) if character.isspace()]
    for _ in range(300):
        at = rng.choice(gaps) + rng.integers(2)
        path = write(tmp_path / "a.txt", clean[:at] + rng.choice(PIECES) + clean[at + rng.integers(2) :])
        quick = outcome(path)
        with monkeypatch.context() as patch:
            patch.setattr(columns, "read_blocks", refuse)
            assert quick == outcome(path)
        read += not isinstance(quick, str)
    assert 50 < read < 250


@pytest.mark.parametrize("frames", [range(1, 9), range(8, 0, -1)])
@pytest.mark.parametrize(("header", "row"), [("", "{frame},{id}"), ("id,frame,x,y,w,h\n", "7,{frame}")])
def test_a_large_file_comes_out_in_order(tmp_path, monkeypatch, frames, header, row):
    monkeypatch.setattr(sources, "_BYTES_SORTED_IN_MEMORY", 0)
    path = write(tmp_path / "a.txt", header + box_rows(row + ",{left},10,20,30", frames=frames))
    assert [(frame, len(found)) for frame, found in FileSource(path).detections()] == [(n, 3) for n in range(1, 9)]
