"""A result that matches little is told why, and the remedy works."""

import re

import pytest

from mots_cli.core.masks import Mask
from tests.in_process import run
from tests.support import as_text, two_movers
from tests.track_files import box_rows, scored, write, write_cvat_export

PEOPLE = [frame[1:] for frame in two_movers()]
ROW = "{frame},{id},{left},10,20,30,1,1,1"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write("gt.txt", as_text(two_movers(), first=250))


@pytest.mark.parametrize("first", [0, 1, 245, 1000])
def test_both_ranges_and_the_offset_are_named(first):
    write("result.txt", as_text(two_movers(), first))
    said = scored("gt.txt result.txt")[1]
    assert f"from {first} to {first + 15}, and the ground truth's from 250 to 265" in said
    remedy = re.search(r"--frame-offset \S+", said)[0]
    assert scored(f"gt.txt result.txt {remedy}", "HOTA") == ({"car": (100,), "pedestrian": (100,)}, "")


def test_a_clip_cut_from_a_longer_video_keeps_its_frame_numbers():
    write("dock/gt/gt.txt", box_rows(ROW, frames=range(250, 258)))
    write("dock/seqinfo.ini", '[Sequence]\nseqLength="8"\n')
    assert scored("dock dock/gt/gt.txt", "HOTA") == ({"pedestrian": (100,)}, "")


def test_people_under_the_number_of_cars():
    write("result.txt", as_text([[person._replace(class_id=1)] for (person,) in PEOPLE], first=250))
    assert scored("gt.txt result.txt")[1].endswith("try --class-map 1=2\n")
    assert scored("gt.txt result.txt --class-map 1=2")[0]["pedestrian"] == (16, 0, 0)


def test_boxes_in_cocos_numbering():
    write_cvat_export()
    write("result.txt", box_rows("{frame},{id},{left},10,20,30,0.9,{coco},-1"))
    assert "try --class-map 0=1,7=2,2=3" in run("evaluate cvat result.txt", expect=2).stderr
    run("evaluate cvat result.txt --class-map 0=1,7=2,2=3 --fail-under HOTA=100")


def test_masks_written_row_by_row():
    def by_rows(segment):
        return segment._replace(mask=segment.mask._replace(counts=Mask.from_array(segment.mask.to_array().T).counts))

    result = as_text([map(by_rows, frame) for frame in two_movers()], first=250)
    assert "its masks seem transposed" in scored("gt.txt -", stdin=result)[1]


def test_doubled_backslashes():
    write("result.txt", "0 1 1 4 11 \\\\1\n")
    assert "backslashes are doubled" in run("evaluate result.txt result.txt", expect=2).stderr


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("{frame},{id},{left},10,{right},40", "right and bottom edges in place of a width and a height"),
        ("{frame},{id},{centre},25,20,30", "centres in place of their left and top edges"),
        ("{frame},{id},0.{left},0.1,0.1,0.3", "shares of the frame"),
        ("{frame},{id},{left},500,20,30", "matches no true object"),
    ],
)
def test_boxes_in_another_convention(row, cause):
    assert cause in scored(f"{write('boxes.txt', box_rows(ROW))} -", stdin=box_rows(row))[1]


def test_a_side_that_skips_frames_is_named():
    write("all.txt", box_rows(ROW))
    write("half.txt", box_rows(ROW, frames=range(1, 9, 2)))
    assert "half.txt: has one frame in 2, so the true objects" in scored("all.txt half.txt")[1]
    assert "all.txt: the ground truth has one frame in 2" in scored("half.txt all.txt")[1]


def test_a_class_that_the_ground_truth_lacks_is_counted():
    write_cvat_export()
    result = "frame,id,label,x,y,w,h\n" + box_rows("{frame},{id},{name},{left},10,20,30") + "1,9,kite,0,0,5,5\n"
    assert "no such class: kite (1 row)" in scored("cvat -", stdin=result)[1]


def test_the_cross_check_reads_a_pipe_and_says_when_it_cannot_use_the_files(trackeval):
    text = as_text(two_movers(), first=250)
    assert run("evaluate gt.txt - --cross-check", stdin=text).stderr == "TrackEval agrees on every metric\n"
    said = run("evaluate gt.txt - --cross-check", stdin=text.replace(" ", "\t")).stderr
    assert "TrackEval was not given your own files" in said and "agrees" not in said


def test_a_match_by_chance_does_not_hide_that_nothing_else_fits():
    result = box_rows("{frame},{id},{left},500,20,30") + "1,9,62,10,20,30\n"
    assert "matches only 1 true object" in scored(f"{write('boxes.txt', box_rows(ROW))} -", stdin=result)[1]
