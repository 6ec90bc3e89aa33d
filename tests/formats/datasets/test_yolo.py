import pytest
from PIL import Image

from mots_cli.core.errors import MotsError, MotsWarning
from mots_cli.formats.datasets.exports import find_labels
from mots_cli.formats.datasets.loading import load_dataset
from tests.support import SIZE, block

pytestmark = pytest.mark.filterwarnings("ignore::mots_cli.core.errors.MotsWarning")
POLYGON, BOX = "0.25 0.25 0.75 0.25 0.75 0.75 0.25 0.75", "0.5 0.5 0.5 0.5"
SEGMENT = block(50, 15, 100, 30)
NAMES = "names: [goat, heron]\n"


def write_files(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        if text is None:
            Image.new("RGB", SIZE[::-1]).save(root / name)
        else:
            (root / name).write_text(text)
    return root


@pytest.mark.parametrize(
    ("image", "labels", "others"),
    [
        ("images/{}/{}.jpg", "labels/{}/{}.txt", {"data.yaml": "names:\n  0: goat\n  1: heron\n"}),
        ("{}/images/{}.jpg", "{}/labels/{}.txt", {"data.yaml": f"train: ../train/images\nnc: 2\n{NAMES}"}),
        ("obj_{}_data/{}.jpg", "obj_{}_data/{}.txt", {"obj.names": "goat\nheron\n", "train.txt": "data/a.jpg"}),
        ("images/{1}.jpg", "labels/{1}.txt", {"farm.yml": f"{NAMES}val: v.txt\ntest: t.txt"}),
        ("{}/{}.jpg", "{}/{}.txt", {"data.yaml": NAMES}),
    ],
    ids=["ultralytics", "roboflow", "cvat", "listed", "side by side"],
)
def test_layouts_and_splits(tmp_path, image, labels, others):
    for split, stem in (("train", "ant"), ("val", "bee"), ("test", "cow")):
        write_files(tmp_path, {image.format(split, stem): None, labels.format(split, stem): f"1 {POLYGON}\n"})
    lists = {"v.txt": "/home/me/farm/images/bee.jpg\n", "t.txt": "./images/cow.jpg\n"}
    dataset = load_dataset(write_files(tmp_path, others | lists))
    assert dataset.classes == {0: "goat", 1: "heron"}
    assert [[still.name for still in part] for part in (dataset.sequences, dataset.validation)] == [
        ["ant.jpg"],
        ["bee.jpg"],
    ]
    assert [(s.class_id, s.mask) for s in dataset.sequences[0].frames[0].segments] == [(1, SEGMENT.mask)]


@pytest.mark.parametrize(
    ("row", "config", "has_mask", "score", "track_id"),
    [
        (f"0 {BOX}", "", False, 1, -1),
        (f"0 {BOX} 0.4", "", False, 0.4, -1),
        (f"0 {BOX} 1", "", False, 1, 1),
        (f"0 {BOX} 0.4 7", "", False, 0.4, 7),
        (f"0 {POLYGON} 0", "", True, 1, 0),
        (f"0 {BOX} 0.1 0.1 2 0.2 0.2 2", "kpt_shape: [2, 3]", False, 1, -1),
    ],
)
def test_kinds_of_row(tmp_path, row, config, has_mask, score, track_id):
    write_files(tmp_path, {"images/f_30.png": None, "labels/f_30.txt": row, "data.yaml": NAMES + config})
    ((number, (segment,)),) = find_labels(tmp_path)[tmp_path.name].read()
    assert (number, segment.box, bool(segment.mask)) == (30, SEGMENT.box, has_mask)
    assert (segment.score, segment.track_id) == (score, track_id)


def test_images_and_labels_without_each_other_are_counted(tmp_path):
    files = {"images/a.png": None, "images/b.png": None, "labels/b.txt": f"10 {POLYGON}", "labels/c.txt": ""}
    write_files(tmp_path, files | {"classes.txt": "\n".join("abcdefghijk")})
    with pytest.warns(MotsWarning) as caught:
        dataset = load_dataset(tmp_path)
    assert [[dataset.classes[s.class_id] for s in still.frames[0].segments] for still in dataset.sequences] == [
        [],
        ["k"],
    ]
    assert [str(warning.message).partition(": ")[2] for warning in caught] == [
        "left out 1 label file with no image (c.txt)",
        "read 1 image with no label file as empty (a.png)",
    ]


@pytest.mark.parametrize(
    ("row", "cause"),
    [(f"2 {BOX}", "class 2 is not among"), ("0 50.0 20.0 10.0 10.0", "seem to be pixels"), ("0 0.5 0.5", "expected a")],
)
def test_a_faulty_row_is_named(tmp_path, row, cause):
    write_files(tmp_path, {"images/a.png": None, "labels/a.txt": f"0 {BOX}\n{row}\n", "data.yaml": NAMES})
    with pytest.raises(MotsError, match=rf"a\.txt:2: .*{cause}"):
        find_labels(tmp_path)


def test_labels_without_images_need_a_size_and_a_saved_run_is_no_dataset(tmp_path):
    assert find_labels(write_files(tmp_path, {"labels/a_1.txt": f"0 {BOX}", "a_1.png": None})) == {}
    (labels,) = find_labels(write_files(tmp_path, {"data.yaml": NAMES})).values()
    with pytest.raises(MotsError, match="no frame size"):
        list(labels.read())
    assert dict(labels.read(frame_size=SIZE))[1][0].box == SEGMENT.box


@pytest.mark.parametrize("given", ["archive", "archive/farm/valid", "archive/farm/data.yaml", "elsewhere.yaml"])
def test_names_are_found_however_the_dataset_is_given(tmp_path, given):
    files = {"valid/images/license_1.png": None, "valid/labels/license_1.txt": f"1 {BOX}", "data.yaml": NAMES}
    write_files(tmp_path / "archive/farm", files)
    write_files(tmp_path, {"elsewhere.yaml": f"path: archive/farm\n{NAMES}"})
    (still,) = load_dataset(tmp_path / given).sequences
    assert [segment.class_name for segment in still.frames[0].segments] == ["heron"]


def test_label_studios_notes_are_no_coco_document(tmp_path):
    notes = '{"categories": [{"id": 0, "name": "goat"}], "info": {"contributor": "Label Studio"}}'
    files = {"images/a.png": None, "labels/a.txt": f"0 {POLYGON}", "classes.txt": "goat", "notes.json": notes}
    assert load_dataset(write_files(tmp_path, files)).classes == {0: "goat"}


def test_a_folder_of_images_with_no_labels_is_counted(tmp_path):
    files = {"images/train/a.png": None, "labels/train/a.txt": f"0 {POLYGON}", "images/val/b.png": None}
    with pytest.warns(MotsWarning, match=r"left out 1 image whose folder has no labels \(.*val\)"):
        assert load_dataset(write_files(tmp_path, files | {"data.yaml": NAMES})).frame_count == 1
