"""Files of boxes, whose columns are known by their places or by a header."""

import shutil

import pytest

from tests.in_process import run
from tests.support import as_text, two_movers
from tests.track_files import box_rows, entries, scored, write, write_cvat_export

ALL_FOUND = dict.fromkeys(("pedestrian", "truck", "car"), (8, 0, 0))
CLASSLESS = "{frame},{id},{left},10,20,30,0.9,-1,-1,-1"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_cvat_export()


@pytest.mark.parametrize("truth", ["cvat", "cvat/gt/gt.txt", "cvat.zip"])
def test_every_class_of_a_cvat_export_is_scored(truth):
    shutil.make_archive("cvat", "zip", "cvat")
    scores, said = scored(f"{truth} -", stdin=box_rows(CLASSLESS, tracks=[1]))
    assert scores == {"pedestrian": (8, 0, 0), "truck": (0, 0, 8), "car": (0, 0, 8)}
    assert "has no classes, so each of its tracks takes that of the true objects it matches" in said


@pytest.mark.parametrize(
    "row",
    [
        CLASSLESS,
        "{frame},{id},{left},10,20,30",
        "{frame} {id} {left} 10 20 30 0.9",
        "{frame},{id},{left},10,20,30,0.9,{id}",
        "{frame},{id},{left},10,20,30,0.9,{name}",
        "{frame},{id},{left},10,20,30,0.9,{id},-1,-1",
        "{frame},{id},{left},10,20,30,1,4.48,5.5,0",
        "{frame},{id},{left},10,20,30,1,0,0,0",
        "{frame},{id},{left},10,20,30,0.9,-1,-1,-1,0.25,0.5",
        "{frame} {id} {name} 0 0 -1.5 {left} 10 {right} 40 1.5 1.6 3.9 1 2 30 -1.5 0.9",
    ],
)
def test_columns_by_place(row):
    assert scored(f"cvat {write('result.txt', box_rows(row))}")[0] == ALL_FOUND


@pytest.mark.parametrize(
    ("header", "row"),
    [
        (
            "x_min,y_min,x_max,y_max,class_id,confidence,tracker_id,class_name,frame_index",
            "{left},10,{right},40,{coco},0.9,{id},{name},{frame}",
        ),
        (",id,frame,label,x,y,w,h", "0,{id},{frame},{name},{left},10,20,30"),
        ("id,frame,l,t,r,b", "{id},{frame},{left},10,{right},40"),
        ("Frame No;Object;X1 (px);Y1 (px);X2 (px);Y2 (px)", "{frame};{id};{left},0;10;{right};40"),
        ("frame\ttrack\tcx\tcy\tw\th", "{frame}\t{id}\t{centre}\t25\t20\t30"),
        ("frame,track_id,xyxy", '{frame},{id},"[{left}, 10, {right}, 40]"'),
        ("frame,track_id,box", "{frame},{id},\"{{'x1': {left}, 'y1': 10, 'x2': {right}, 'y2': 40}}\""),
        ("# frame,id,x1,y1,x2,y2,score", "{frame},{id},{left},10,{right},40,0.9"),
        ("# columns: frame id x y w h", "{frame} {id} {left} 10 20 30"),
        ("Run 7 of 2024\nframe,id,bb_left,bb_top,bb_width,bb_height,conf,x,y,z", CLASSLESS),
    ],
)
def test_a_header_is_obeyed(header, row):
    write("result.csv", f"{header}\n{box_rows(row)}")
    assert scored("cvat result.csv", "HOTA")[0] == dict.fromkeys(ALL_FOUND, (100,))


def test_a_header_that_is_not_understood_is_never_passed_over_unsaid():
    scores, said = scored("cvat -", stdin="n,who,u,v,du,dv\n" + box_rows("{frame},{id},{left},10,20,30"))
    assert scores == ALL_FOUND and "its header is not understood" in said
    swapped = "id,n,u,v,du,dv\n" + box_rows("{id},{frame},{left},10,20,30")
    assert "cannot tell the box among the columns id, n," in run("evaluate cvat -", stdin=swapped, expect=2).stderr
    frameless = "x_min,y_min,x_max,y_max,tracker_id\n1,2,3,4,5\n"
    assert "names no frame column" in run("convert -", stdin=frameless, expect=2).stderr


@pytest.mark.parametrize("header", ["frame id class img_h img_w rle", "# time_frame id class_id img_h img_w rle"])
def test_a_header_over_mots_text_may_use_any_names(header):
    assert run("convert -", stdin=f"{header}\n{as_text(two_movers(2))}").stdout == as_text(two_movers(2))


def test_ids_that_are_text_are_numbered_and_counted():
    write("a.csv", "frame,track_id,x,y,w,h\n" + box_rows("{frame},{name}-7,{left},10,20,30", frames=[1, 2]))
    found, said = entries("a.csv")
    assert [entry["track_id"] for entry in found] == [1, 2, 3, 1, 2, 3] and "numbered 3 tracks from 1" in said


def test_classes_mapped_to_one_name_share_one_number():
    write("a.csv", "frame,id,class_id,label,x,y,w,h\n" + box_rows("{frame},{id},{coco},{name},{left},10,20,30"))
    found, _ = entries("a.csv --class-map truck=car,car=car")
    assert len(found) == 16 and {(entry["class"], entry["class_id"]) for entry in found} == {("car", 1)}


def test_a_class_is_one_class_however_it_is_capitalised():
    write("a.csv", "frame,id,label,x,y,w,h\n1,1,Car,0,0,5,5\n2,1,CAR,0,0,5,5\n")
    assert [(e["class"], e["class_id"], e["category_id"]) for e in entries("a.csv")[0]] == [("Car", 1, 3)] * 2


@pytest.mark.parametrize("tail", ["0,0", "1,1", "2,2", "1,0"])
def test_visdrone_keeps_its_classes_and_ignored_regions(tail):
    rows = ["{frame},1,{left},10,20,30,1,1," + tail, "{frame},2,130,10,20,30,1,4,0,1", "{frame},0,170,0,70,60,0,0,0,0"]
    write("visdrone/annotations/a.txt", box_rows("\n".join(rows), tracks=[1]))
    rows = ["{frame},1,{left},10,20,30,.9,1,-1,-1", "{frame},3,180,10,20,30,.9,4,-1,-1"]
    scores, said = scored("visdrone -", stdin=box_rows("\n".join(rows), tracks=[1]))
    assert scores == {"pedestrian": (8, 0, 0), "car": (0, 0, 8)} and "result objects in ignore regions: 8" in said


def test_mot17_cut_to_eight_columns_keeps_its_distractors():
    static_person = box_rows("{frame},{id},{left},10,20,30,0,7", tracks=[2])
    write("gt.txt", box_rows("{frame},{id},{left},10,20,30,1,1", tracks=[1]) + static_person)
    scores, said = scored("gt.txt - --fail-under MOTA=0", stdin=box_rows(CLASSLESS))
    assert scores == {"pedestrian": (8, 8, 0)} and "result boxes on distractors: 8" in said


def test_a_zero_in_a_result_is_a_score_unless_the_row_is_copied_from_the_truth():
    people = box_rows("{frame},{id},{left},10,20,30,1,1,1", tracks=[1])
    write("gt.txt", people + box_rows("{frame},{id},{left},10,20,30,0,3,1", tracks=[2]))
    unsure = box_rows("{frame},{id},{left},10,20,30,0,1,-1,-1", tracks=[1])
    assert scored("gt.txt -", stdin=unsure)[0] == scored("gt.txt gt.txt")[0] == {"pedestrian": (8, 0, 0)}


def test_ground_truth_of_one_other_class():
    write("gt.txt", box_rows("{frame},{id},{left},10,20,30,1,3,1.0"))
    assert scored("gt.txt - --classes 3=van", "HOTA TP", stdin=box_rows(CLASSLESS))[0] == {"van": (100, 24)}


def test_kittis_dont_care_is_an_ignore_region():
    row = "{frame} {id} Car 0 0 -1.5 {left} 10 {right} 40 1.5 1.6 3.9 1 2 30 -1.5"
    region = row.replace("{id} Car", "-1 DontCare")
    write("gt.txt", box_rows(row, tracks=[1]) + box_rows(region, tracks=[2]))
    scores, said = scored("gt.txt -", stdin=box_rows(row))
    assert scores == {"car": (8, 8, 0)} and "KITTI's benchmark excuses" in said


def test_classes_survive_tracking_and_scoring():
    write("found.csv", "frame,label,x,y,w,h\n" + box_rows("{frame},{name},{left},10,20,30"))
    for output in ("tracks.txt", "tracks.csv", "tracks.jsonl"):
        run(f"sort-track found.csv -o {output}")
        scores, said = scored(f"cvat {output}")
        assert (scores, said) == (ALL_FOUND, "")


@pytest.mark.parametrize("form", ["boxes", "csv"])
def test_ten_is_a_class_like_any_among_boxes(form):
    write("gt.txt", box_rows("{frame},{id},{left},10,20,30,1,10,1", [1]) + box_rows("{frame},{id},9,9,9,9,1,4,1", [2]))
    converted = run(f"convert gt.txt --to {form}")
    assert scored("gt.txt -", stdin=converted.stdout)[0] == {"class4": (8, 0, 0), "class10": (8, 0, 0)}
