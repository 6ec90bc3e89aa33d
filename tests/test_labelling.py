import json

import numpy as np
import pytest

from mots_cli.errors import MotsError
from mots_cli.formats.datasets import load_dataset, load_datasets
from mots_cli.formats.images import read_image
from mots_cli.labelling import label_boxes
from mots_cli.masks import mask_ious
from mots_cli.segmenters.box_masks import BoxMasker, assign_pixels
from mots_cli.structures import Segment, masks_of
from tests.support import block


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


def test_the_strongest_claim_wins_and_an_uncertain_box_is_ignored():
    boxed = [Segment((left, 10, left + 20, 30), None, 1) for left in (10, 20, 100)]
    logits = np.array(
        [np.where(block(left).mask.to_array(), strength, -9.0) for left, strength in ((10, 2), (20, 5), (100, 5))]
    )
    found = assign_pixels(boxed, logits, np.array([0.9, 0.9, 0.2]), 60, 200)
    assert [(s.class_id, s.box) for s in found] == [
        (10, (98, 8, 122, 32)),
        (1, (10, 10, 20, 30)),
        (1, (20, 10, 40, 30)),
    ]


def test_a_stopped_job_resumes_and_says_model_labelled(boxes, tmp_path):
    calls = []

    def masker(image, boxed):
        calls.append(image)
        if len(calls) == 3:
            raise KeyboardInterrupt
        return [block(len(calls), size=image.shape[:2])]

    with pytest.raises(KeyboardInterrupt):
        label_boxes(boxes, tmp_path / "out", masker, "stand-in")
    assert not (tmp_path / "out/instances.json").exists()
    label_boxes(boxes, tmp_path / "out", masker, "stand-in")
    assert [s.frames[0].segments[0].box[0] for s in load_datasets([tmp_path / "out"])[0].sequences] == [1, 2, 4]
    assert "Model-labelled" in (tmp_path / "out/instances.json").read_text()


def test_sam2_outlines_the_sample(demo, boxes):
    pytest.importorskip("transformers", reason="needs the pretrained extra")
    try:
        masker = BoxMasker("facebook/sam2.1-hiera-tiny")
    except MotsError as error:
        pytest.skip(f"the model cannot be downloaded: {error}")
    frame = boxes.sequences[0].frames[0]
    found = masker(read_image(frame.path), frame.segments)
    truth = load_dataset(demo).sequences[0].frames[0].segments
    assert mask_ious(masks_of(truth), masks_of(found)).max(1).mean() > 0.7
