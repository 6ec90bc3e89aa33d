import json

import numpy as np
import pytest

from mots_cli.core.errors import MotsError
from mots_cli.formats.datasets.coco import coco_fields
from mots_cli.formats.tracks.mots_text import format_detections
from mots_cli.formats.tracks.seqmaps import read_seqmap
from mots_cli.formats.tracks.sources import FileSource
from mots_cli.scoring.evaluation import score_tables
from mots_cli.scoring.tables import read_table
from mots_cli.tracking.pipeline import track_segments
from mots_cli.tracking.settings import TrackerSettings, format_settings, load_settings
from tests.support import as_text, block, two_movers

BOXES = "1,1,5,5,20,40,0.9,-1,-1,-1\n2,1,7,5,20,40,0.9,-1,-1,-1\n"
ENTRY = {"image_id": 1, **coco_fields(block(5))}
PIECES = [
    *["0", "9", "-", ".", ",", ";", ":", "o", '"', "[", "]", "{", "}", "e9", "nan", "null", "99999999999999999999"],
    " ",
    "\n",
    "\0",
    "é",
    "",
]


def score(path):
    table = read_table(FileSource(path))
    score_tables(table, table)


def track(path):
    for _, segments in track_segments(FileSource(path).detections(), TrackerSettings()):
        assert all(s.mask.to_array().sum() == s.mask.area for s in segments if s.mask)


@pytest.mark.filterwarnings("ignore::mots_cli.core.errors.MotsWarning")
@pytest.mark.parametrize(
    ("read", "clean"),
    [
        (score, as_text(two_movers(2))),
        (score, BOXES),
        (track, as_text(two_movers(2))),
        (track, BOXES),
        (track, "".join(format_detections(t, [block(5 + t, embedding=[1, t])]) for t in range(3))),
        (track, json.dumps([ENTRY])),
        (track, json.dumps(ENTRY) + "\n" + json.dumps(ENTRY)),
        (read_seqmap, "0002 empty 000000 000233\n0006 empty 000000 000270\n"),
        (lambda path: load_settings(None, path), format_settings(TrackerSettings())),
    ],
    ids=lambda value: getattr(value, "__name__", ""),
)
def test_a_damaged_file_is_read_or_refused_but_never_crashes(tmp_path, read, clean):
    rng, refused = np.random.default_rng(0), 0
    for _ in range(400):
        text = clean
        for at in rng.integers(len(clean), size=rng.integers(1, 3)):
            text = text[:at] + PIECES[rng.integers(len(PIECES))] + text[at + rng.integers(3) :]
        (tmp_path / "a.txt").write_text(text, encoding="utf-8")
        try:
            read(tmp_path / "a.txt")
        except MotsError as error:
            refused += str(error).startswith(str(tmp_path))
    assert 100 < refused < 400
