"""Other tools' datasets as ground truth, and their results."""

import json

import pytest

from tests.in_process import run
from tests.support import SIZE, as_text, block, two_movers
from tests.track_files import coco_video, scored, write

PERFECT = {"car": (16, 0, 0), "pedestrian": (16, 0, 0)}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write("videos.json", coco_video())
    for name in "ab":
        write(f"text/{name}.txt", as_text(two_movers(8)))


def coco_results():
    return [{**entry, "score": 0.9} for entry in coco_video()["annotations"]]


@pytest.mark.parametrize("files", ["videos.json text", "text videos.json", "videos.json found.json", "videos.json -"])
def test_coco_video_on_either_side(files):
    write("found.json", coco_results())
    assert scored(files, stdin=json.dumps(coco_results())) == (PERFECT, "")


def test_one_video_of_several_can_be_chosen_and_a_strange_image_is_named():
    write("found.json", coco_results())
    assert scored("videos.json found.json --sequence b", "TP")[0] == {"car": (8,), "pedestrian": (8,)}
    write("found.json", [*coco_results(), {**coco_results()[0], "image_id": 999}])
    assert "entry 33: image_id 999 is not in" in run("evaluate videos.json found.json", expect=2).stderr


def test_youtube_vis_results_go_by_video_id_and_by_place():
    size = {"height": SIZE[0], "width": SIZE[1]}
    videos = [{"id": v, **size, "file_names": [f"clip{v}x/{5 * t:05}.jpg" for t in range(8)]} for v in (1, 2)]
    tracks = [
        {"video_id": video, "category_id": 2 - k, "segmentations": [frame[k].mask.to_coco() for frame in two_movers(8)]}
        for video in (1, 2)
        for k in (0, 1)
    ]
    write("truth.json", {"categories": coco_video()["categories"], "videos": videos, "annotations": tracks})
    tracks[0]["segmentations"][3] = None
    assert scored(f"truth.json {write('found.json', tracks)}")[0] == {**PERFECT, "car": (15, 0, 1)}


def test_frames_that_a_dataset_does_not_label_are_left_out_and_counted():
    document = coco_video()
    document["images"] = [image for image in document["images"] if image["id"] in (101, 104)]
    document["annotations"] = [entry for entry in document["annotations"] if entry["image_id"] in (101, 104)]
    scores, said = scored(f"{write('key-frames.json', document)} text/a.txt")
    assert scores == {"car": (2, 0, 0), "pedestrian": (2, 0, 0)} and "left out 12 rows in 6 frames" in said


def test_a_shift_by_one_against_a_dataset_is_still_named():
    shifted = as_text(two_movers(8), first=1)
    assert "--frame-offset -1" in run("evaluate videos.json - --sequence a", stdin=shifted, expect=2).stderr


def test_yolo_tracks_take_the_frame_size_from_the_ground_truth():
    write("truth.txt", as_text([[block(20, 15, 40, 30, track=1)]] * 3, first=1))
    for frame in (1, 2, 3):
        write(f"run/labels/clip_{frame}.txt", "2 0.1 0.25 0.3 0.25 0.3 0.75 0.1 0.75 0.9 5\n")
    assert scored("truth.txt run", "HOTA")[0] == {"car": (100,)}


def test_label_pngs_go_by_the_names_in_cvats_list():
    run("convert text/a.txt --to png -o export/default/instances")
    write("export/default/instances/labels.txt", "goat\nheron\n")
    assert scored("export text/a.txt", "HOTA TP")[0] == {"goat": (100, 8), "heron": (100, 8)}


def test_stills_are_scored_by_mask_ap():
    document = coco_video()
    images = [{"id": image["id"], "file_name": f"photo-{image['id']}.jpg"} for image in document["images"]]
    objects = [{key: value for key, value in e.items() if key != "instance_id"} for e in document["annotations"]]
    write("stills.json", {"categories": document["categories"], "images": images, "annotations": objects})
    write("found.json", [{**entry, "score": 0.9} for entry in objects if entry["category_id"] == 2])
    assert scored("stills.json found.json", "AP objects")[0] == {
        "car": (100, 16),
        "pedestrian": (0, 16),
        "mean": (50, 32),
    }
    run("evaluate stills.json found.json --fail-under car:AP=99")
    run("evaluate stills.json found.json --fail-under AP=1", expect=1)
    assert "scored by AP" in run("evaluate stills.json found.json --fail-under HOTA=1", expect=2).stderr
    assert "none.json is empty" in run(f"evaluate stills.json {write('none.json', [])}").stderr
