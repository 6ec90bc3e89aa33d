import numpy as np
import pytest

from mots_cli.core.errors import MotsError, MotsWarning
from mots_cli.core.structures import IGNORE_CLASS, IGNORE_ID
from mots_cli.formats.datasets.exports import find_labels
from mots_cli.formats.datasets.loading import load_dataset
from tests.formats.datasets.builders import save
from tests.support import SIZE, block

pytestmark = pytest.mark.filterwarnings("ignore::mots_cli.core.errors.MotsWarning")
IGNORED = IGNORE_CLASS, IGNORE_ID


@pytest.mark.parametrize(
    ("values", "options", "owners"),
    [
        ([1001, 2001, 10000], {"dtype": np.uint16}, [(1, 1001), (2, 2001), IGNORED]),
        ([3, 255, 700], {"dtype": np.uint16}, [(1, 3), (1, 255), (1, 700)]),
        ([1, 10, 255], {"palette": True}, [(1, 1), (1, 10), IGNORED]),
        ([1, 2], {}, [(1, 1), (1, 2)]),
        ([(1, 1, 1), (2, 2, 2)], {}, [(1, 1), (1, 2)]),
        ([255], {}, [(1, 255)]),
        ([(1, 0, 0, 2), (3, 12, 1, 4), (3, 2, 0, 9)], {}, [(2, 2), (1, 260), IGNORED]),
    ],
    ids=["mots", "16-bit ids", "palette", "8-bit", "grey as colour", "black and white", "bdd100k"],
)
def test_each_encoding(tmp_path, values, options, owners):
    save(tmp_path / "pond/00004.png", [np.multiply(values[0], 0)], **options)
    save(tmp_path / "pond/00005.png", values, **options)
    frames = dict(find_labels(tmp_path)["pond"].read())
    assert frames[4] == []
    expected = {owner: block(30 * index).mask for index, owner in enumerate(owners)}
    assert {(segment.class_id, segment.track_id): segment.mask for segment in frames[5]} == expected


@pytest.mark.parametrize(
    ("image", "png"),
    [
        ("default/images/frame_00000{}.jpg", "default/instances/frame_00000{}.png"),
        ("JPEGImages/480p/a/0000{}.jpg", "Annotations/480p/a/0000{}.png"),
        ("train/JPEGImages/a/0000{}.jpg", "train/Annotations/a/0000{}.png"),
        ("images/seg_track_20/train/a/a-{}.jpg", "labels/seg_track_20/bitmasks/train/a/a-{}.png"),
        ("images/shot{}.jpg", "masks/shot{}_mask.png"),
        ("images/rgb_{}.jpg", "instances/ids_{}.png"),
    ],
)
def test_each_png_finds_its_image(tmp_path, image, png):
    for number in (1, 2, 3):
        save(tmp_path / image.format(number))
    for number in (1, 3):
        save(tmp_path / png.format(number), [number])
    with pytest.warns(MotsWarning, match="left out 1 image with no label PNG"):
        (sequence,) = load_dataset(tmp_path).sequences
    found = [(frame.number, frame.path, frame.segments[0].track_id) for frame in sequence.frames]
    assert found == [(number, tmp_path / image.format(number), number) for number in (1, 3)]


def test_a_png_never_takes_the_image_of_another_name(tmp_path):
    for name in ("ant", "cow"):
        save(tmp_path / f"images/{name}.jpg")
    for name in ("ant", "bee"):
        save(tmp_path / f"masks/{name}.png", [1])
    with pytest.raises(MotsError, match=r"cannot find 1 image that it labels, such as bee\.png"):
        load_dataset(tmp_path)


def test_pictures_of_several_sizes_are_stills(tmp_path):
    for number, size in enumerate([SIZE, (40, 50)]):
        save(tmp_path / f"images/{number}.jpg", size=size)
        save(tmp_path / f"masks/{number}.png", [1], size=size)
    (tmp_path / "classes.txt").write_text("Goat\n")
    dataset = load_dataset(tmp_path)
    assert (dataset.classes, [still.size for still in dataset.sequences]) == ({1: "goat"}, [SIZE, (40, 50)])


def test_cvat_labels_name_the_classes_even_the_tenth(tmp_path):
    save(tmp_path / "default/instances/frame_000030.png", [2000, 10000, 11003, 12000], np.uint16)
    names = ["traffic light", "Heron", *"cdefghi", "zebra", "yak", "ignored"]
    (tmp_path / "default/instances/labels.txt").write_text("\r\n".join(names), encoding="utf-8-sig")
    ((number, segments),) = find_labels(tmp_path)[tmp_path.name].read()
    assert (number, [segment.class_name for segment in segments]) == (30, ["heron", "zebra", "yak", None])
    assert [segment.class_id == IGNORE_CLASS for segment in segments] == [False, False, False, True]


def test_davis_lists_its_validation_split(tmp_path):
    (tmp_path / "ImageSets/2017").mkdir(parents=True)
    for name, split in (("bear", "train"), ("train", "val")):
        save(tmp_path / f"JPEGImages/480p/{name}/0.jpg")
        save(tmp_path / f"Annotations/480p/{name}/0.png", [1], palette=True)
        (tmp_path / f"ImageSets/2017/{split}.txt").write_text(f"{name}\n")
    dataset = load_dataset(tmp_path)
    assert [sequence.name for sequence in (*dataset.sequences, *dataset.validation)] == ["bear", "train"]
    assert len(dataset.validation) == 1


@pytest.mark.parametrize("colour", [(200, 30, 30), (200, 30, 30, 255)])
def test_colour_pictures_are_not_labels(tmp_path, colour):
    save(tmp_path / "0.png", [colour])
    with pytest.raises(MotsError, match=r"0\.png: not a label image"):
        find_labels(tmp_path)


def test_a_frame_for_which_cvat_wrote_no_png_is_empty(tmp_path):
    for number in range(4):
        save(tmp_path / f"default/images/frame_00000{number}.png")
    save(tmp_path / "default/instances/frame_000001.png", [1000], np.uint16)
    (tmp_path / "default/instances/labels.txt").write_text("goat")
    with pytest.warns(MotsWarning, match="read 3 frames with no label PNG as empty"):
        (sequence,) = load_dataset(tmp_path).sequences
    assert [len(frame.segments) for frame in sequence.frames] == [0, 1, 0, 0]


def test_without_images_the_frames_between_cvats_pngs_are_empty(tmp_path):
    for number in (10, 15, 25):
        save(tmp_path / f"instances/frame_0000{number}.png", [1000], np.uint16)
    (tmp_path / "instances/labels.txt").write_text("goat")
    frames = find_labels(tmp_path)[tmp_path.name].read()
    assert {number: len(segments) for number, segments in frames} == {10: 1, 15: 1, 20: 0, 25: 1}


def test_the_tasks_of_a_cvat_project_are_never_interleaved(tmp_path):
    for ending in ("0", "1", "0_1", "1_1"):
        save(tmp_path / f"default/instances/frame_00000{ending}.png", [1000], np.uint16)
    with pytest.raises(MotsError, match="several CVAT tasks"):
        find_labels(tmp_path)


def test_void_pixels_are_counted(tmp_path):
    save(tmp_path / "0.png", [1, 255])
    with pytest.warns(MotsWarning, match="read the value 255 in 1 label image as ignore regions"):
        list(find_labels(tmp_path)[tmp_path.name].read())


def test_an_empty_list_of_labels_does_not_make_cars(tmp_path):
    save(tmp_path / "instances/0.png", [1000], np.uint16)
    (tmp_path / "instances/labels.txt").write_text("\n")
    with pytest.raises(MotsError, match=r"labels\.txt: is empty"):
        find_labels(tmp_path)
