import cv2
import numpy as np
import pytest

from mots_cli.core.errors import MotsError, MotsWarning
from mots_cli.core.masks import paint
from mots_cli.formats.datasets.classes import merge_classes
from mots_cli.formats.datasets.loading import load_dataset, load_datasets
from mots_cli.formats.media.images import write_image
from tests.support import SIZE, block, write_tracks

FRAMES = [[block(4 * t, track=1001), block(100, track=2001, class_id=2)] for t in range(3)]


def write_frames(folder, first=0, prefix=""):
    for number in range(first, first + len(FRAMES)):
        write_image(folder / f"{prefix}{number:06}.png", np.zeros((*SIZE, 3), np.uint8))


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
    unnamed = [[segment._replace(class_name=None) for segment in frame.segments] for frame in sequence.frames]
    assert (sequence.size, unnamed) == (SIZE, FRAMES)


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


def write_dataset(root, name="a", frames=FRAMES):
    write_frames(root / "images" / name)
    write_tracks(root / f"instances_txt/{name}.txt", frames)
    return root


@pytest.mark.parametrize(("tenth", "names"), [("zebra", ["zebra", None]), ("Ignore region", [None, None])])
def test_a_class_numbered_10_is_kept_unless_it_is_named_as_ignored(tmp_path, recwarn, tenth, names):
    write_dataset(
        tmp_path, frames=[[block(0, track=1), block(50, track=7, class_id=10), block(99, 10, 20, 20, 10000, 10)]]
    )
    (tmp_path / "classes.txt").write_text(f"1 cow\n10 {tenth}\n11 yak\n")
    dataset = load_dataset(tmp_path)
    assert [dataset.classes.get(s.class_id) for s in dataset.sequences[0].frames[0].segments] == ["cow", *names]
    assert len(recwarn) == (tenth == "zebra")


@pytest.mark.parametrize(("first", "prefix"), [(0, ""), (1, ""), (0, "frame_"), (30, "frame_")])
def test_cvat_mot_boxes_lie_on_their_images(tmp_path, recwarn, first, prefix):
    write_frames(tmp_path / "img1", first, prefix)
    (tmp_path / "gt").mkdir()
    (tmp_path / "gt/gt.txt").write_text("1,1,5,5,9,9,1,2,1.0\n3,2,5,5,9,9,1,1,1.0\n")
    (tmp_path / "gt/labels.txt").write_text("worker\nfork lift")
    dataset = load_dataset(tmp_path)
    names = [[dataset.classes[s.class_id] for s in frame.segments] for frame in dataset.sequences[0].frames]
    assert names == [["fork lift"], [], ["worker"]]
    with pytest.raises(MotsError, match=r"2 boxes without a mask.*`mots label` makes masks"):
        load_datasets([tmp_path])


def test_a_validation_split_is_kept_apart(tmp_path):
    for split in ("train", "val", "test"):
        write_dataset(tmp_path / split, f"{split}-clip")
    dataset = load_dataset(tmp_path)
    assert [[s.name for s in part] for part in (dataset.sequences, dataset.validation)] == [
        ["train-clip"],
        ["val-clip"],
    ]


def test_sequences_without_images_are_counted(tmp_path):
    write_tracks(write_dataset(tmp_path) / "instances_txt/b.txt", FRAMES)
    with pytest.warns(MotsWarning, match=r"left out 1 sequence whose images are absent \(b\)"):
        assert [sequence.name for sequence in load_dataset(tmp_path).sequences] == ["a"]


def test_an_excluded_name_must_be_in_one_of_the_datasets(tmp_path):
    roots = [write_dataset(write_dataset(tmp_path / "one"), "b"), write_dataset(tmp_path / "two", "c")]
    datasets = load_datasets(roots, ["b"], exclude_if_present=["z"])
    assert [sequence.name for dataset in datasets for sequence in dataset.sequences] == ["a", "c"]
    with pytest.raises(MotsError, match=r"cannot exclude B: .* there are a, b, c"):
        load_datasets(roots, ["a", "B"])


@pytest.mark.parametrize("frames", [[], [[block(0, track=10000, class_id=10)]]])
def test_a_dataset_with_no_objects_is_refused(tmp_path, frames):
    with pytest.raises(MotsError, match="no labelled objects in its 3 images"):
        load_datasets([write_dataset(tmp_path, frames=frames)])
