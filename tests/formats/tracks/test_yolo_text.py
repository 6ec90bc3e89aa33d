"""What ultralytics writes with save_txt."""

import pytest

from tests.in_process import run
from tests.track_files import entries, write

BOX, POLYGON = "0.5 0.5 0.2 0.4", "0.4 0.3 0.6 0.3 0.6 0.7 0.4 0.7"
POSE = BOX + " 0.45 0.4 0.9" * 17


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("shape", [BOX, POLYGON, POSE], ids=["box", "polygon", "pose"])
@pytest.mark.parametrize(
    ("ending", "score", "track_id"), [("", 1, -1), (" 0.75", 0.75, -1), (" 4", 1, 4), (" 0.75 4", 0.75, 4)]
)
def test_a_row_may_end_in_a_score_and_an_id(shape, ending, score, track_id):
    for frame in (1, 2, 10):
        write(f"run/labels/my_clip_{frame}.txt", f"2 {shape}{ending}\n")
    found, _ = entries("run --frame-size 200x100")
    assert [entry["frame"] for entry in found] == [1, 2, 10]
    for entry in found:
        assert [entry[key] for key in ("class", "bbox", "score", "track_id")] == [
            "car",
            [80, 30, 40, 40],
            score,
            track_id,
        ]
        assert ("segmentation" in entry) == (shape == POLYGON)


def test_videos_are_told_apart_and_a_class_file_names_the_classes(tmp_path):
    for name in ("a_1", "a_2", "b_1", "b_2"):
        write(f"run/labels/{name}.txt", f"0 {BOX} 1\n")
    write("run/classes.txt", "goat\n")
    run("convert run --frame-size 200x100 --to csv -o out")
    assert sorted(path.name for path in (tmp_path / "out").iterdir()) == ["a.csv", "b.csv"]
    assert [(entry["frame"], entry["class"]) for entry in entries("out/b.csv")[0]] == [(1, "goat"), (2, "goat")]


def test_what_is_missing_is_named():
    write("labels/a_1.txt", f"0 {BOX}\n")
    assert "give it with --frame-size" in run("convert labels", expect=2).stderr
    assert "give the folder that holds it" in run("convert labels/a_1.txt", expect=2).stderr
