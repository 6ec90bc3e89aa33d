import json
import subprocess

import pytest

from tests.support import COMMAND, as_text, mots, two_movers, write_tracks

TRACKS = as_text(two_movers())


def test_a_pipe_and_a_file_give_the_true_tracks(tmp_path):
    assert mots("sort-track", "-", stdin=TRACKS).stdout == TRACKS
    assert mots("sort-track", write_tracks(tmp_path / "a.txt", two_movers()), "--offline").stdout == TRACKS


def test_a_frame_comes_out_while_the_pipe_is_still_open():
    rows = TRACKS.splitlines(keepends=True)
    with subprocess.Popen([*COMMAND, "sort-track", "-"], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        process.stdin.write("".join(rows[:3]).encode())
        process.stdin.flush()
        assert [process.stdout.readline().decode() for _ in range(2)] == rows[:2]


def test_boxes_in_give_boxes_out():
    done = mots("sort-track", "-", stdin="1,-1,5.5,5,20,40,0.9,-1,-1,-1\n2,-1,7,5,20,40,0.95,-1,-1,-1\n")
    assert done.stdout == "1,1,5.5,5,20,40,0.9,-1,-1,-1\n2,1,7,5,20,40,0.95,-1,-1,-1\n"


@pytest.mark.parametrize("options", [[], ["--offline"]])
def test_no_detections_give_no_tracks(options):
    assert mots("sort-track", "-", *options).stdout == ""


def test_a_bad_file_in_a_folder_costs_no_other(tmp_path):
    for name in "abc":
        write_tracks(tmp_path / f"in/{name}.txt", two_movers())
    (tmp_path / "in/b.txt").write_text(TRACKS[:-5])
    assert "b.txt:32: the RLE" in mots("sort-track", tmp_path / "in", "-o", tmp_path / "out", expect=2).stderr
    assert {path.name: path.read_text() for path in tmp_path.glob("out/*")} == {"a.txt": TRACKS, "c.txt": TRACKS}


def test_an_input_is_never_overwritten(tmp_path):
    path = write_tracks(tmp_path / "a.txt", two_movers())
    assert "this is an input" in mots("sort-track", tmp_path, "-o", tmp_path, expect=2).stderr
    assert path.read_text() == TRACKS


def test_tune_improves_held_out_sequences_and_writes_a_config_for_sort_track(tmp_path):
    for name in "abc":
        write_tracks(tmp_path / f"gt/{name}.txt", two_movers())
        write_tracks(tmp_path / f"in/{name}.txt", [[] if t % 5 > 2 else f for t, f in enumerate(two_movers())])
    config = tmp_path / "tuned.toml"
    report = mots("tune", tmp_path / "in", tmp_path / "gt", "-o", config, "--preset", "sort", "--trials", 60).stdout
    *_, name, before, after = report.splitlines()[-1].split()
    assert name == "b" and float(after) > float(before) + 10
    tracks = mots("sort-track", tmp_path / "in/b.txt", "--config", config).stdout
    (scores,) = json.loads(mots("evaluate", tmp_path / "gt/b.txt", "-", "--json", stdin=tracks).stdout)[
        "results"
    ].values()
    assert sum(s["combined"]["HOTA"] for s in scores.values()) / 2 == pytest.approx(float(after), abs=0.01)


@pytest.mark.parametrize(
    ("detections", "truth", "options", "gates"),
    [
        ("results/kitti-trackrcnn", "kitti-mots", [], "car:HOTA=77.5,car:sMOTSA=76.2,pedestrian:HOTA=56.5,sMOTSA=47.7"),
        ("results/kitti-trackrcnn", "kitti-mots", ["--offline"], "car:HOTA=79.5,car:sMOTSA=77,pedestrian:HOTA=57.5"),
        # The best peer, C-BIoU, has 49.4 and 36.0.
        ("results/mots20-trackrcnn", "mots20/train/MOTS20-09", [], "HOTA=49.5,sMOTSA=53.7"),
        ("mot15/train", "mot15", [], "HOTA=36.1"),
    ],
)
def test_real_detections_reach_the_promised_scores(real_data, tmp_path, detections, truth, options, gates):
    mots("sort-track", real_data / detections, "-o", tmp_path, *options)
    mots("evaluate", real_data / truth, tmp_path, "--fail-under", gates)
