import csv
import json
import shutil
from xml.etree import ElementTree

import pytest

from tests.in_process import run
from tests.support import as_text, block, mots, two_movers, write_tracks

KEYS = (
    "sMOTSA MOTSA MOTSP MOTSAL MODSA MODSP HOTA DetA AssA DetRe DetPr AssRe AssPr LocA IDF1 IDP IDR Recall Precision "
    "TP FP FN IDS Frag MT PT ML"
)


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """Two sequences of truth, a perfect result, and one whose car is missing from each second half."""
    monkeypatch.chdir(tmp_path)
    for name in ("a", "b"):
        write_tracks(tmp_path / f"gt/{name}.txt", two_movers())
        write_tracks(tmp_path / f"good/{name}.txt", two_movers())
        write_tracks(tmp_path / f"poor/{name}.txt", [frame[t >= 8 :] for t, frame in enumerate(two_movers())])
    return tmp_path


def scores(*arguments, **options):
    return json.loads(run("evaluate", *arguments, "--json", **options).stdout)


def test_json_shape_and_ranking(folder):
    report = scores("gt", "poor", "good")
    assert (report["format"], list(report["results"])) == (1, ["good", "poor"])
    car = report["results"]["poor"]["car"]
    assert list(car["combined"]) == KEYS.split() and list(car["sequences"]) == ["a", "b"]
    assert (car["combined"]["HOTA"], car["combined"]["FN"], car["sequences"]["a"]["FN"]) == (50, 16, 8)


def test_files_zips_and_pipes_agree(folder):
    shutil.make_archive("poor", "zip", folder, "poor")
    assert scores("gt", "poor.zip") == json.loads(mots("evaluate", "gt", "poor", "--json").stdout)
    piped = json.loads(mots("evaluate", "gt/a.txt", "-", "--json", stdin=(folder / "poor/a.txt").read_text()).stdout)
    assert piped["results"]["stdin"] == scores("gt", "poor", "--sequence", "a")["results"]["poor"]


def test_modsp_counts_unmatched_frames_of_the_stated_length_as_one(folder):
    write_tracks(folder / "root/S/gt/gt.txt", [[block(0, track=1)]], first=1)
    (folder / "root/S/seqinfo.ini").write_text("[Sequence]\nseqLength=10\n")
    result = as_text([[block(0, width=12, track=1)]], first=1)
    assert scores("root", "-", stdin=result)["results"]["stdin"]["car"]["combined"]["MODSP"] == pytest.approx(96)
    assert "S runs from 1 to 10" in run("evaluate", "root", "-", stdin="11" + result[1:], expect=2).stderr


@pytest.mark.parametrize(
    ("options", "code", "message"),
    [
        ("--fail-under HOTA=50", 0, ""),
        ("--fail-under HOTA=60", 1, "failed: poor: wanted car HOTA >= 60, but it is 50\n"),
        ("--fail-under pedestrian:hota=60.5", 0, ""),
        ("--fail-under cow:HOTA=0", 1, "undefined"),
        ("--fail-under HOTTA=1", 2, "unknown metric 'HOTTA'"),
        ("--fail-under HOTA=nan", 2, "cannot read the gate"),
        ("--fail-over FN=15", 1, "wanted car FN <= 15, but it is 16"),
        ("--baseline old.json", 1, "wanted car HOTA >= 100"),
        ("--baseline old.json --tolerance 50", 0, ""),
        ("--baseline old.json --sequence a", 2, "scored on other sequences"),
        ("--baseline old.json -o old.json", 2, "is an input"),
    ],
)
def test_gates(folder, options, code, message):
    if "old.json" in options:
        run("evaluate", "gt", "good", "-o", "old.json")
    assert message in run("evaluate", "gt", "poor", *options.split(), expect=code).stderr


def test_reports_for_machines(folder):
    (folder / "poor").rename(name := "=a<b|c")
    outputs = "-o r.csv -o r.md -o r.xml --plot r.png --fail-under HOTA=60"
    run("evaluate", "gt", name, *outputs.split(), expect=1)
    rows = list(csv.DictReader((folder / "r.csv").read_text().splitlines()))
    assert (len(rows), rows[2]["result"], rows[2]["sequence"], rows[2]["FN"]) == (6, f"'{name}", "combined", "16")
    assert "| car | combined | 50.0 |" in (folder / "r.md").read_text()
    suite = ElementTree.parse("r.xml").find("testsuite")
    assert (suite.get("name"), suite.get("failures"), len(suite.findall("*/failure"))) == (name, "1", 1)
    assert (folder / "r.png").read_bytes().startswith(b"\x89PNG")


def test_events(folder):
    report = scores("gt/a.txt", "poor/a.txt", "--events")
    assert [(e["frame"], e["kind"], e["true_id"]) for e in report["events"]] == [(t, "miss", 1) for t in range(8, 16)]
    assert report["points_lost"]["a"]["car"] == {"misses": 50, "false_positives": 0, "switches": 0, "masks": 0}


def test_an_empty_result_is_all_misses_with_a_warning(folder):
    done = run("evaluate", "gt/a.txt", "-", "--json")
    assert done.stderr == "warning: <stdin> is empty, so all its objects are misses\n"
    assert json.loads(done.stdout)["results"]["stdin"]["car"]["combined"]["FN"] == 16


def test_a_class_without_ground_truth_is_undefined_and_own_names_work(folder):
    write_tracks(folder / "people.txt", [frame[1:] for frame in two_movers()])
    report = scores("people.txt", "good/a.txt", "--classes", "1=cow,2=sheep", "--fail-under", "HOTA=99")["results"]["a"]
    assert (report["cow"]["combined"]["sMOTSA"], report["cow"]["combined"]["FP"]) == (None, 16)
    assert report["sheep"]["combined"]["sMOTSA"] == 100


@pytest.mark.parametrize(
    ("result", "message", "remedy"),
    [
        (as_text(two_movers(), first=1), "correct that with --frame-offset -1", ["--frame-offset", -1]),
        (as_text(two_movers()).replace(" 2 60 ", " 0 60 "), "try --class-map 1=1,0=2", ["--class-map", "0=2,1=1"]),
        (as_text([[block(0, track=1, size=(200, 60))]]), "are 200 60, but 60 200 in the ground truth gt/a.txt", None),
        ("1,1,0,0,5,5,1,-1,-1,-1", "holds boxes, but the ground truth gt/a.txt holds masks", None),
    ],
)
def test_a_mismatch_is_never_a_silently_low_score(folder, result, message, remedy):
    assert message in run("evaluate", "gt/a.txt", "-", stdin=result, expect=2).stderr
    if remedy:
        run("evaluate", "gt/a.txt", "-", *remedy, "--fail-under", "HOTA=100", stdin=result)


def test_the_right_file_is_blamed_and_a_missing_sequence_is_named(folder):
    write_tracks(folder / "gt/b.txt", [[block(0, track=1), block(5, track=2)]])
    assert run("evaluate", "gt", "good", expect=2).stderr.startswith("error: gt/b.txt:2: the mask overlaps")
    (folder / "good/b.txt").unlink()
    assert "good has no sequence b" in run("evaluate", "gt", "good", expect=2).stderr
    (folder / "chosen").write_text("name\na\n")
    run("evaluate", "gt", "good", "--seqmap", "chosen")


def test_trackrcnn_on_kitti_gives_the_published_row(real_data, trackeval):
    kitti, result = real_data / "kitti-mots", real_data / "results/kitti-trackrcnn"
    report = scores(kitti / "instances_txt", result, "--cross-check")["results"]["kitti-trackrcnn"]
    expected = {
        "car": [76.173, 72.263, 78.813, 7277, 133, 752, 94],
        "pedestrian": [46.801, 42.106, 53.885, 2525, 267, 822, 78],
    }
    for name, values in expected.items():
        assert [
            round(report[name]["combined"][key], 3) for key in ("sMOTSA", "HOTA", "IDF1", "TP", "FP", "FN", "IDS")
        ] == values
    dialects = [scores(kitti, result, "--seqmap", kitti / name) for name in ("val.seqmap", "evaluate_mots.seqmap.val")]
    assert dialects[0] == dialects[1] == scores(kitti, result)


def test_trackrcnn_on_mots20_and_its_shifted_copy(real_data, trackeval):
    truth, result = real_data / "mots20/train/MOTS20-09", real_data / "results/mots20-trackrcnn/MOTS20-09.txt"
    combined = scores(truth, result, "--cross-check")["results"]["MOTS20-09"]["pedestrian"]["combined"]
    assert [round(combined[key], 3) for key in ("sMOTSA", "HOTA", "IDS")] == [53.153, 39.780, 68]
    rows = [row.split(" ", 1) for row in result.read_text().splitlines(keepends=True)]
    shifted = "".join(f"{int(frame) - 1} {rest}" for frame, rest in rows)
    assert "--frame-offset 1" in run("evaluate", truth, "-", stdin=shifted, expect=2).stderr
