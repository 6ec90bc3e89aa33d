import json
import zipfile

import pytest

from mots_cli.formats.catalogue import find_tracks
from mots_cli.scoring.tables import read_table
from tests.support import as_text, block, mots, write_tracks

FRAMES = [
    [block(5, track=1001), block(50, track=2001, class_id=2), block(100, track=10000, class_id=10)],
    [],
    [block(9, track=1001), block(150, track=7003, class_id=7)],
]


@pytest.mark.parametrize("options", ["-o a.json", "-o a.jsonl", "-o a --to png", "-o a.zip"])
def test_a_round_trip_loses_nothing(tmp_path, options, monkeypatch):
    monkeypatch.chdir(tmp_path)
    mots("convert", write_tracks(tmp_path / "in.txt", FRAMES), *options.split())
    assert mots("convert", options.split()[1]).stdout == as_text(FRAMES)


def test_json_gives_coco_tools_their_own_numbering():
    entries = json.loads(mots("convert", "-", "--to", "json", stdin=as_text(FRAMES[:1])).stdout)
    assert [(entry["class_id"], entry["category_id"]) for entry in entries] == [(1, 3), (2, 1), (10, 110)]


def test_a_coco_dataset_is_read_by_class_name_and_file_name():
    outline = [[5, 10, 25, 10, 25, 30, 5, 30]]
    document = {
        "categories": [{"id": 1, "name": "Person"}],
        "images": [{"id": 1, "file_name": "clip/0042.jpg", "height": 60, "width": 200}],
        "annotations": [{"image_id": 1, "category_id": 1, "segmentation": outline, "attributes": {"track_id": 4}}],
    }
    for indent in (None, 1):
        converted = mots("convert", "-", stdin=json.dumps(document, indent=indent)).stdout
        assert converted == as_text([[block(5, track=4, class_id=2)]], first=42)


def test_boxes_count_frames_and_pixels_from_one_and_keep_their_classes():
    done = mots("convert", "-", "--to", "boxes", stdin=as_text(FRAMES))
    assert done.stdout.splitlines() == [
        "1,1001,6,11,20,20,1,3,-1,-1",
        "1,2001,51,11,20,20,1,-1,-1,-1",
        "3,1001,10,11,20,20,1,3,-1,-1",
        "3,7003,151,11,20,20,1,7,-1,-1",
    ]
    assert "frame 0 is written as 1" in done.stderr and "left out 1 ignore region" in done.stderr
    done = mots("convert", "-", "--to", "boxes", "--class-map", "2=2", "--frame-offset", 1, stdin=as_text(FRAMES))
    assert done.stdout == "1,2001,51,11,20,20,1,-1,-1,-1\n"


def test_overlaps_are_refused_or_repaired():
    overlapping = as_text([[block(5, 10, track=1), block(15, 11, track=2)]])
    assert "ids 1 and 2 overlap" in mots("convert", "-", stdin=overlapping, expect=2).stderr
    upper, lower = mots("convert", "-", "--repair-overlaps", stdin=overlapping).stdout.splitlines()
    assert lower == overlapping.splitlines()[1] and upper != overlapping.splitlines()[0]


@pytest.mark.parametrize("track_ids", [(1, 2001), (5, 1005), (1, 2**40)])
def test_an_id_that_does_not_fit_a_png_is_never_wrapped(tmp_path, track_ids):
    source = write_tracks(tmp_path / "in.txt", [[block(5, track=track)] for track in track_ids])
    command = "convert", source, "--to", "png", "-o", tmp_path / "out"
    assert "does not fit a label PNG" in mots(*command, expect=2).stderr
    assert list(tmp_path.iterdir()) == [source]
    mots(*command, "--renumber")
    assert read_table(find_tracks(tmp_path / "out")["out"]).track_id.tolist() == [1001, 1002]
    assert "already exists" in mots(*command, "--renumber", expect=2).stderr


def test_a_submission_holds_each_sequence_at_its_top(tmp_path):
    for name in ("0002", "0006"):
        write_tracks(tmp_path / f"results/{name}.txt", FRAMES)
    mots("convert", tmp_path / "results", "-o", tmp_path / "s.zip")
    assert zipfile.ZipFile(tmp_path / "s.zip").namelist() == ["0002.txt", "0006.txt"]


def test_frames_cannot_be_shifted_below_zero():
    assert "frame 0 into -1" in mots("convert", "-", "--frame-offset", -1, stdin=as_text(FRAMES), expect=2).stderr
