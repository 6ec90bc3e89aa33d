import json

import cv2
import numpy as np
import pytest

from mots_cli.core.errors import MotsError
from mots_cli.core.masks import paint
from mots_cli.formats.datasets.classes import merge_classes
from mots_cli.formats.datasets.loading import load_datasets
from mots_cli.formats.media.images import write_image
from tests.support import SIZE, block, write_tracks

FRAMES = [[block(4 * t, track=1001), block(100, track=2001, class_id=2)] for t in range(3)]


def write_frames(folder, first=0):
    for number in range(first, first + len(FRAMES)):
        write_image(folder / f"{number:06}.png", np.zeros((*SIZE, 3), np.uint8))


def write_label_pngs(folder):
    folder.mkdir(parents=True)
    for number, segments in enumerate(FRAMES):
        labels = paint([s.mask for s in segments], [s.track_id for s in segments], *SIZE)
        cv2.imwrite(str(folder / f"{number:06}.png"), labels.astype(np.uint16))


@pytest.mark.parametrize(
    ("images", "labels"),
    [
        ("training/image_02/a", "instances_txt/a.txt"),
        ("training/image_02/a", "instances/a"),
        ("images/a", "instances_txt/a.txt"),
        ("images", "instances"),
        ("train/a/img1", "train/a/gt/gt.txt"),
        ("img1", "gt/gt.txt"),
    ],
)
def test_every_layout_gives_the_same_sequence(tmp_path, images, labels):
    write_frames(tmp_path / images)
    write_tracks(tmp_path / labels, FRAMES) if labels.endswith(".txt") else write_label_pngs(tmp_path / labels)
    (dataset,) = load_datasets([tmp_path])
    (sequence,) = dataset.sequences
    assert dataset.classes == {1: "car", 2: "pedestrian"}
    assert (sequence.size, [frame.segments for frame in sequence.frames]) == (SIZE, FRAMES)


def test_own_class_names(tmp_path):
    write_frames(tmp_path / "images/a")
    write_tracks(tmp_path / "instances_txt/a.txt", FRAMES)
    (tmp_path / "classes.txt").write_text("1 Cow\n2 sheep dog\n")
    assert load_datasets([tmp_path])[0].classes == {1: "cow", 2: "sheep dog"}
    assert merge_classes([{1: "cow"}, {1: "car", 5: "cow"}]) == {1: "cow", 3: "car"}


def test_labels_out_of_step_with_the_images_are_named(tmp_path):
    write_frames(tmp_path / "images/a", first=1)
    write_tracks(tmp_path / "instances_txt/a.txt", FRAMES)
    with pytest.raises(MotsError, match=r"labels frame 0, but .* has no image"):
        load_datasets([tmp_path])


def write_coco(folder, *annotations):
    write_frames(folder / "images")
    document = {
        "images": [{"id": 9, "file_name": "000000.png", "height": SIZE[0], "width": SIZE[1]}],
        "categories": [{"id": 1, "name": "person"}, {"id": 2, "name": "bicycle"}, {"id": 3, "name": "Car"}],
        "annotations": [{"image_id": 9, **annotation} for annotation in annotations],
    }
    (folder / "instances.json").write_text(json.dumps(document))


def test_coco_and_kins_masks_of_every_kind(tmp_path):
    write_coco(
        tmp_path,
        {"category_id": 1, "segmentation": [[5, 15, 15, 15, 15, 25, 5, 25]]},
        {"category_id": 3, "segmentation": block(0, width=99).mask.to_coco(), "inmodal_seg": block(0).mask.to_coco()},
        {"category_id": 1, "iscrowd": 1, "segmentation": {"size": SIZE, "counts": [11000, 1000]}},
    )
    (dataset,) = load_datasets([tmp_path])
    assert dataset.classes == {1: "car", 2: "pedestrian", 3: "bicycle"}
    areas = {segment.class_id: segment.mask.area for segment in dataset.sequences[0].frames[0].segments}
    assert areas == {2: 100, 1: 300, 10: 1000}


@pytest.mark.parametrize(
    ("annotation", "cause"),
    [
        ({"category_id": 1, "bbox": [0, 0, 5, 5]}, "`mots label` makes masks"),
        ({"category_id": 8, "bbox": [0, 0, 5, 5]}, "annotation 1: no category has the id 8"),
        ({"category_id": 1, "segmentation": {"size": SIZE, "counts": "0P"}}, "annotation 1: the RLE is cut short"),
    ],
)
def test_coco_faults_are_named(tmp_path, annotation, cause):
    write_coco(tmp_path, annotation)
    with pytest.raises(MotsError, match=cause):
        load_datasets([tmp_path])
