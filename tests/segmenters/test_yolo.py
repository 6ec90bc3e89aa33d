import json
import subprocess
import sys

import numpy as np
import pytest
from onnx import TensorProto

from mots_cli import api
from mots_cli.formats.media.frames import array_frames
from mots_cli.formats.media.images import write_image
from mots_cli.segmenters.choice import ModelChoice
from mots_cli.segmenters.classes import number_classes
from tests.support import COMMAND, mots
from tests.yolo_graphs import BLUE, GREEN, RED, candidates, dog_finder, final_objects, write_graph

WHOLE_INPUT = (0, 0, 64, 64)


def scene(size=(128, 256)):
    """A red and a green rectangle, whose edges lie on the prototypes' grid."""
    image = np.zeros((*size, 3), np.uint8)
    image[32:96, 32:80, 0] = image[48:112, 96:128, 1] = 255
    return image


def found(path, image, **options):
    ((_, segments),) = api.track([image], path, detections=True, **options)
    return segments


def iou(segment, pixels):
    mask = segment.mask.to_array()
    return (mask & pixels).sum() / (mask | pixels).sum()


@pytest.mark.parametrize("size", [(128, 256), (256, 128), (256, 256)])
@pytest.mark.parametrize(
    ("layout", "options"),
    [
        (candidates, {}),
        (candidates, {"shape": (2, 3, 64, 64)}),
        (candidates, {"shape": ("batch", 3, "height", "width")}),
        (candidates, {"kind": TensorProto.FLOAT16}),
        (final_objects, {"end2end": True}),
        (final_objects, {"args": {"nms": True}}),
    ],
    ids=["v8", "fixed batch", "dynamic", "half", "26", "with nms"],
)
def test_masks_land_on_their_objects_at_the_frames_size(tmp_path, size, layout, options):
    objects = [(WHOLE_INPUT, 0.9, 3, RED), (WHOLE_INPUT, 0.6, 0, GREEN), (WHOLE_INPUT, 0.5, 2, BLUE)]
    dog, person = found(write_graph(tmp_path / "m.onnx", layout(objects), **options), image := scene(size))
    assert [(s.class_id, s.class_name, round(s.score, 2)) for s in (dog, person)] == [
        (4, "Dog", 0.9),
        (2, "person", 0.6),
    ]
    assert (dog.box, person.box) == ((32, 32, 80, 96), (96, 48, 128, 112))
    assert iou(dog, image[..., 0] > 0) > 0.93 and iou(person, image[..., 1] > 0) > 0.93


def test_a_mask_is_cut_to_its_box(tmp_path):
    """The frame is scaled by a quarter, and begins 16 pixels down the input."""
    (dog,) = found(write_graph(tmp_path / "m.onnx", candidates([((10, 28, 15, 36), 0.9, 3, RED)])), scene())
    assert dog.box == (40, 48, 60, 80) and dog.mask.area == 20 * 32


def test_duplicates_are_suppressed_within_a_class_only(tmp_path):
    objects = [(WHOLE_INPUT, 0.8, 3, RED), ((1, 1, 64, 64), 0.9, 3, RED), (WHOLE_INPUT, 0.7, 2, RED)]
    segments = found(write_graph(tmp_path / "m.onnx", candidates(objects)), scene())
    assert [(s.class_name, s.score) for s in segments] == [("Dog", 0.9), ("car", 0.7)]


def test_classes_and_the_least_score_choose_what_is_found(tmp_path):
    objects = [(WHOLE_INPUT, 0.9, 3, RED), (WHOLE_INPUT, 0.05, 0, GREEN)]
    path = write_graph(tmp_path / "m.onnx", candidates(objects))
    assert [s.class_name for s in found(path, scene())] == ["Dog"]
    assert [s.class_name for s in found(path, scene(), min_score=0.02, classes="Pedestrian, car")] == ["person"]
    with pytest.raises(api.MotsError, match="has no class 'cat'; it has: car, person, bicycle, Dog"):
        found(path, scene(), classes=["cat"])


def test_labels_are_disjoint_and_doubtful_ones_are_ignored(tmp_path):
    objects = [(WHOLE_INPUT, 0.9, 3, RED), (WHOLE_INPUT, 0.8, 2, RED), (WHOLE_INPUT, 0.4, 0, GREEN)]
    model = ModelChoice(str(write_graph(tmp_path / "m.onnx", candidates(objects)))).load()
    assert [segment.class_id for segment in model.label(next(array_frames([scene()])))] == [4, 10]


def test_no_class_is_given_the_id_of_cars_people_or_ignore_regions():
    ids, classes = number_classes({label: f"kind {label}" for label in range(12)})
    assert list(ids.values()) == list(classes) == [3, 4, 5, 6, 7, 8, 9, 11, 12, 13, 14, 15]


@pytest.mark.parametrize(
    ("metadata", "cause"),
    [
        ({"task": "detect"}, "a detect model has no masks"),
        ({"names": None}, "does not name its classes"),
        ({"names": "__import__('os')"}, "cannot read the 'names'"),
        ({"names": {0: "a"}}, r"shape \(11, 50\) do not fit 1 classes"),
        ({"mots": "{}"}, "`mots export` wrote this"),
    ],
)
def test_other_models_are_refused_with_the_cause(tmp_path, metadata, cause):
    with pytest.raises(api.MotsError, match=cause):
        found(write_graph(tmp_path / "m.onnx", candidates([]), **metadata), scene())


@pytest.mark.parametrize(("name", "cause"), [("m.onnx", "not an ONNX model"), ("m.pt", "yolo export format=onnx")])
def test_other_files_are_refused_with_the_cause(tmp_path, name, cause):
    (tmp_path / name).write_text("weights")
    with pytest.raises(api.MotsError, match=cause):
        found(tmp_path / name, scene())


def test_the_command_runs_one_without_torch(tmp_path):
    for number in range(5):
        write_image(tmp_path / f"clip/{number}.png", scene())
    arguments = ["track", tmp_path / "clip", "--model", dog_finder(tmp_path / "m.onnx"), "--format", "json"]
    done = subprocess.run(
        [sys.executable, "-X", "importtime", *COMMAND[1:], *arguments], capture_output=True, text=True
    )
    assert {(entry["class"], entry["track_id"]) for entry in json.loads(done.stdout)} == {("Dog", 1)}
    assert "| torch" not in done.stderr and "clip: 5 frames, 1 track, " in done.stderr


def test_label_runs_one_too_and_names_its_classes(tmp_path):
    write_image(tmp_path / "clip/0.png", scene())
    done = mots("label", tmp_path / "clip", "--model", dog_finder(tmp_path / "m.onnx"), "-o", tmp_path / "labelled")
    assert "1 model-labelled image with 1 object" in done.stderr
    (entry,) = json.loads(mots("convert", tmp_path / "labelled", "--to", "json").stdout)
    assert entry["class"].lower() == "dog"
