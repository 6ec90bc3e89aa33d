import json
import zipfile

import pytest

from mots_cli.formats.catalogue import find_tracks
from mots_cli.scoring.tables import read_table
from tests.in_process import run
from tests.support import as_text, block, two_movers, write_tracks
from tests.track_files import coco_video, entries, scored, write, write_cvat_export

FRAMES = [
    [block(5, track=1001), block(50, track=2001, class_id=2), block(100, track=10000, class_id=10)],
    [],
    [block(9, track=1001), block(150, track=7003, class_id=7)],
]


@pytest.mark.parametrize("options", ["-o a.json", "-o a.jsonl", "-o a --to png", "-o a.zip"])
def test_a_round_trip_loses_nothing(tmp_path, options, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run("convert", write_tracks(tmp_path / "in.txt", FRAMES), *options.split())
    assert run("convert", options.split()[1]).stdout == as_text(FRAMES)


def test_json_gives_coco_tools_their_own_numbering():
    written = json.loads(run("convert", "-", "--to", "json", stdin=as_text(FRAMES[:1])).stdout)
    assert [(entry["class_id"], entry["category_id"]) for entry in written] == [(1, 3), (2, 1), (10, 110)]


def test_a_coco_dataset_is_read_by_class_name_and_file_name():
    outline = [[5, 10, 25, 10, 25, 30, 5, 30]]
    document = {
        "categories": [{"id": 1, "name": "Person"}],
        "images": [{"id": 1, "file_name": "clip/0042.jpg", "height": 60, "width": 200}],
        "annotations": [{"image_id": 1, "category_id": 1, "segmentation": outline, "attributes": {"track_id": 4}}],
    }
    for indent in (None, 1):
        converted = run("convert", "-", stdin=json.dumps(document, indent=indent)).stdout
        assert converted == as_text([[block(5, track=4, class_id=2)]], first=42)


def test_boxes_count_frames_and_pixels_from_one_and_keep_their_classes():
    done = run("convert", "-", "--to", "boxes", stdin=as_text(FRAMES))
    assert done.stdout.splitlines() == [
        "1,1001,6,11,20,20,1,3,-1,-1",
        "1,2001,51,11,20,20,1,-1,-1,-1",
        "3,1001,10,11,20,20,1,3,-1,-1",
        "3,7003,151,11,20,20,1,7,-1,-1",
    ]
    assert "frame 0 is written as 1" in done.stderr and "left out 1 ignore region" in done.stderr
    done = run("convert", "-", "--to", "boxes", "--class-map", "2=2", "--frame-offset", 1, stdin=as_text(FRAMES))
    assert done.stdout == "1,2001,51,11,20,20,1,-1,-1,-1\n"


def test_overlaps_are_refused_or_repaired():
    overlapping = as_text([[block(5, 10, track=1), block(15, 11, track=2)]])
    assert "ids 1 and 2 overlap" in run("convert", "-", stdin=overlapping, expect=2).stderr
    upper, lower = run("convert", "-", "--repair-overlaps", stdin=overlapping).stdout.splitlines()
    assert lower == overlapping.splitlines()[1] and upper != overlapping.splitlines()[0]


@pytest.mark.parametrize("track_ids", [(1, 2001), (5, 1005), (1, 2**40)])
def test_an_id_that_does_not_fit_a_png_is_never_wrapped(tmp_path, track_ids):
    source = write_tracks(tmp_path / "in.txt", [[block(5, track=track)] for track in track_ids])
    command = "convert", source, "--to", "png", "-o", tmp_path / "out"
    assert "does not fit a label PNG" in run(*command, expect=2).stderr
    assert list(tmp_path.iterdir()) == [source]
    run(*command, "--renumber")
    assert read_table(find_tracks(tmp_path / "out")["out"]).track_id.tolist() == [1001, 1002]
    assert "already exists" in run(*command, "--renumber", expect=2).stderr


def test_a_submission_holds_each_sequence_at_its_top(tmp_path):
    for name in ("0002", "0006"):
        write_tracks(tmp_path / f"results/{name}.txt", FRAMES)
    run("convert", tmp_path / "results", "-o", tmp_path / "s.zip")
    assert zipfile.ZipFile(tmp_path / "s.zip").namelist() == ["0002.txt", "0006.txt"]


def test_frames_cannot_be_shifted_below_zero():
    assert "frame 0 into -1" in run("convert", "-", "--frame-offset", -1, stdin=as_text(FRAMES), expect=2).stderr


def test_a_datasets_boxes_count_from_one_too(tmp_path):
    images = [{"id": 7, "file_name": "frame_000000.png", "height": 48, "width": 80}]
    box = {"image_id": 7, "category_id": 1, "segmentation": [], "bbox": [4, 6, 16, 14], "attributes": {"track_id": 3}}
    document = {"categories": [{"id": 1, "name": "car"}], "images": images, "annotations": [box]}
    assert run("convert", write(tmp_path / "a.json", document), "--to", "boxes").stdout == "1,3,5,7,16,14,1,3,-1,-1\n"


@pytest.mark.parametrize("class_map", ["1=5", "person=5", "Pedestrian=5"])
def test_a_class_map_takes_the_files_own_numbers_or_names(tmp_path, class_map):
    said = run("convert", write(tmp_path / "a.json", coco_video()), "--class-map", class_map, "-o", tmp_path / "out")
    people = [[frame[1]._replace(class_id=5)] for frame in two_movers(8)]
    assert (tmp_path / "out/a.txt").read_text() == as_text(people)
    assert "left out class 2 car (8 rows)" in said.stderr


@pytest.mark.parametrize("options", ["-o a.txt", "-o a.csv", "-o a.jsonl", "-o a.zip", "--to png -o a"])
def test_class_names_travel_to_evaluate(tmp_path, monkeypatch, options):
    monkeypatch.chdir(tmp_path)
    write("gt.txt", as_text(two_movers(4)))
    run(f"convert gt.txt --class-map 1=cow,2=sheep {options}")
    output = options.split()[-1]
    assert scored(f"{output} {output}", "TP")[0] == {"cow": (4,), "sheep": (4,)}


def test_a_real_class_numbered_ten_is_no_ignore_region(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write("farm/instances_txt/a.txt", as_text([[block(5, track=1, class_id=10)]]))
    write("farm/classes.txt", "1 cow\n10 goose\n")
    assert scored("farm -", "TP", stdin=as_text([[block(5, track=7, class_id=10)]]))[0] == {"goose": (1,)}
    assert [entry["class"] for entry in entries("farm")[0]] == ["goose"]


@pytest.mark.parametrize(
    "line",
    [
        "evaluate farm out -o farm/classes.txt",
        "evaluate farm/instances_txt out -o farm/classes.txt",
        "evaluate farm/instances_txt/a.txt out/a.txt -o farm/classes.txt",
        "evaluate farm/instances_txt/a.txt out/a.txt -o farm/instances_txt/b.txt",
        "evaluate farm out --sequence a -o out/b.txt",
        "evaluate cvat/gt/gt.txt cvat/gt/gt.txt -o cvat/gt/labels.txt",
        "convert farm -o farm/instances_txt",
        "convert farm/instances_txt/a.txt -o farm/classes.txt",
        "convert out -o out",
    ],
)
def test_no_file_of_an_input_is_replaced(tmp_path, monkeypatch, line):
    monkeypatch.chdir(tmp_path)
    for name in ("farm/instances_txt/a", "farm/instances_txt/b", "out/a", "out/b"):
        write(f"{name}.txt", as_text(two_movers(2)))
    write("farm/classes.txt", "1 cow\n2 sheep\n")
    write_cvat_export()
    before = {path: path.read_bytes() for path in tmp_path.rglob("*.txt")}
    assert "this is an input" in run(line, expect=2).stderr
    assert {path: path.read_bytes() for path in tmp_path.rglob("*.txt")} == before


def test_a_suffix_that_names_no_format_is_pointed_out(tmp_path):
    assert ".xlsx names no format" in run("convert", "-", "-o", tmp_path / "a.xlsx", stdin=as_text(FRAMES)).stderr
