import pytest

from mots_cli import api
from tests.support import two_movers, write_tracks


def test_evaluate_takes_what_its_messages_recommend_and_passes_warnings_on(tmp_path):
    for name in "ab":
        write_tracks(tmp_path / f"gt/{name}.txt", two_movers())
    write_tracks(tmp_path / "out/a.txt", [[car, person._replace(class_id=0)] for car, person in two_movers()], first=1)
    paths = tmp_path / "gt", tmp_path / "out"
    with pytest.raises(api.MotsError, match="has no sequence b"):
        api.evaluate(*paths)
    with pytest.warns(api.MotsWarning, match=r"left out class 1 \(16 rows\)"):
        scores = api.evaluate(*paths, sequences=["a"], frame_offset=-1, class_map={0: 2}, classes={1: "cow", 2: "hen"})
    assert {name: found["combined"]["HOTA"] for name, found in scores.items()} == {"cow": 0, "hen": 100}


def test_convert_shifts_and_renames(tmp_path):
    source = write_tracks(tmp_path / "a.txt", two_movers(1))
    api.convert(source, tmp_path / "a.csv", frame_offset=5, class_map={"car": "van", 2: 2})
    assert [row.split(",")[:4] for row in (tmp_path / "a.csv").read_text().splitlines()[1:]] == [
        ["5", "", "1", "van"],
        ["5", "", "2", "pedestrian"],
    ]
