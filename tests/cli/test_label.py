import json
import shutil

import pytest

from mots_cli.core.errors import MotsError
from mots_cli.core.masks import mask_ious
from mots_cli.core.structures import masks_of
from mots_cli.formats.datasets.loading import load_dataset, load_datasets
from mots_cli.formats.media.images import write_image
from mots_cli.formats.media.video import VideoFile
from mots_cli.formats.tracks.sources import FileSource
from mots_cli.jobs.label import boxed_pictures
from mots_cli.jobs.labelled_dataset import Labeller, label_pictures
from mots_cli.scoring.tables import read_table
from mots_cli.system.shards import Shard
from tests.in_process import run
from tests.support import block, mots


@pytest.fixture
def boxes(demo, tmp_path):
    """The first three sample frames, with boxes alone."""
    frames = load_dataset(demo).sequences[0].frames[:3]
    annotations = [
        {"image_id": frame.number, "category_id": class_id, "bbox": [left, top, right - left, bottom - top]}
        for frame in frames
        for (left, top, right, bottom), _, class_id, *_ in frame.segments
    ]
    document = {
        "images": [{"id": f.number, "file_name": str(f.path), "height": 288, "width": 640} for f in frames],
        "categories": [{"id": 1, "name": "car"}, {"id": 2, "name": "person"}],
        "annotations": annotations,
    }
    (tmp_path / "boxes.json").write_text(json.dumps(document))
    return load_dataset(tmp_path / "boxes.json")


def test_a_stopped_job_resumes_and_says_model_labelled(boxes, tmp_path):
    calls = []

    def label(picture):
        calls.append(picture)
        if len(calls) == 3:
            raise KeyboardInterrupt
        return [block(len(calls), size=picture.frame.size)]

    job = boxed_pictures(boxes), Labeller(label, boxes.classes, "a stand-in", "1"), tmp_path / "out", Shard()
    with pytest.raises(KeyboardInterrupt):
        list(label_pictures(*job))
    assert not (tmp_path / "out/instances.json").exists()
    list(label_pictures(*job))
    assert [s.frames[0].segments[0].box[0] for s in load_datasets([tmp_path / "out"])[0].sequences] == [1, 2, 4]
    assert "Model-labelled" in (tmp_path / "out/instances.json").read_text()


def test_shards_make_one_dataset_once_all_are_done(demo, tmp_path):
    command = "label", demo / "images", "--model", "ccpnet", "--every", 6, "-o", tmp_path, "--shard"
    run(*command, "0/2")
    with pytest.raises(MotsError, match=r"instances-1-of-2\.json: this part of the dataset is not finished"):
        load_dataset(tmp_path)
    run(*command, "1/2")
    labelled = {sequence.name: sequence.frames[0].segments for sequence in load_datasets([tmp_path])[0].sequences}
    assert sorted(labelled) == [f"street-0-{number:06}.jpg" for number in (0, 6, 12, 18)]
    found, truth = labelled["street-0-000000.jpg"], load_dataset(demo).sequences[0].frames[0].segments
    assert {segment.class_id for segment in found} == {1, 2, 10}
    assert mask_ious(masks_of([s for s in found if s.class_id != 10]), masks_of(truth)).max(1).mean() > 0.6


def test_equal_pictures_labelled_at_once_each_get_their_masks(demo, tmp_path):
    (tmp_path / "still").mkdir()
    for number in range(8):
        shutil.copy(demo / "images/street-0/000000.jpg", tmp_path / f"still/{number}.jpg")
    run("label", tmp_path / "still", "--model", "ccpnet", "-o", tmp_path / "out")
    labelled = [masks_of(sequence.frames[0].segments) for sequence in load_dataset(tmp_path / "out").sequences]
    assert labelled[0]
    assert labelled == [labelled[0]] * 8


def test_images_that_are_skipped_are_never_opened(demo, tmp_path):
    frames = shutil.copytree(demo / "images/street-0", tmp_path / "frames")
    for number in set(range(24)) - {6, 18}:
        (frames / f"{number:06}.jpg").write_text("damaged")
    done = mots("label", frames, "--model", "ccpnet", "--every", 6, "--shard", "1/2", "-o", tmp_path / "out")
    assert "Wrote 2 " in done.stderr


def test_sam2_outlines_given_boxes(demo, boxes, tmp_path, pretrained_pair):
    run("label", boxes.root, "--every", 3, "-o", tmp_path / "out")
    found, truth = (load_dataset(root).sequences[0].frames[0].segments for root in (tmp_path / "out", demo))
    assert mask_ious(masks_of(truth), masks_of(found)).max(1).mean() > 0.7


def test_a_bundled_model_outlines_given_boxes_and_a_box_with_nothing_in_it_is_ignored(demo, boxes, tmp_path):
    document = json.loads(boxes.root.read_text())
    document["annotations"].append({"image_id": 0, "category_id": 1, "bbox": [300, 0, 40, 10]})
    boxes.root.write_text(json.dumps(document))
    run("label", boxes.root, "--model", "ccpnet", "--every", 3, "-o", tmp_path / "out")
    found, truth = (load_dataset(root).sequences[0].frames[0].segments for root in (tmp_path / "out", demo))
    (ignored,) = [segment for segment in found if segment.class_id == 10]
    objects = [segment for segment in found if segment.class_id != 10]
    ious = mask_ious(masks_of(objects), masks_of(truth))
    assert len(objects) > len(truth) / 2 and ious.max(1).mean() > 0.7
    assert [segment.class_id for segment in objects] == [truth[index].class_id for index in ious.argmax(1)]
    assert ignored.mask.to_array()[:10, 300:340].all()


def test_a_bundled_model_gives_no_box_the_mask_of_another_class(boxes, tmp_path):
    document = json.loads(boxes.root.read_text())
    for category, name in zip(document["categories"], ["person", "car"], strict=True):
        category["name"] = name
    boxes.root.write_text(json.dumps(document))
    assert "with 0 objects" in run("label", boxes.root, "--model", "ccpnet", "-o", tmp_path / "swapped").stderr
    boxes.root.write_text(json.dumps(document).replace('"car"', '"dog"'))
    assert "no class 'dog'" in run("label", boxes.root, "--model", "ccpnet", "-o", tmp_path / "dogs", expect=2).stderr


def test_the_pretrained_pair_finds_real_people(real_data, real_videos, tmp_path, pretrained_pair):
    frame = next(iter(VideoFile(real_videos / "MOTS20-09.mp4")))
    write_image(tmp_path / "1.png", frame.read(*frame.size))
    run("track", "--model", "detr-sam2", tmp_path, "-o", tmp_path / "t.txt")
    found = read_table(FileSource(tmp_path / "t.txt")).segments_by_frame()[1]
    truth = read_table(FileSource(real_data / "mots20/train/MOTS20-09/gt/gt.txt")).segments_by_frame()[1]
    people = masks_of([segment for segment in truth if segment.class_id == 2])
    assert (mask_ious(people, masks_of(found)).max(1) > 0.7).mean() > 0.6


def test_a_model_that_cannot_be_loaded_gets_one_line(demo, monkeypatch):
    pytest.importorskip("transformers", reason="needs the pretrained extra")
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    (line,) = mots("track", demo, "--model", "detr-sam2", "--box-model", "absent/model", expect=2).stderr.splitlines()
    assert "absent/model" in line
