import json
import warnings

import numpy as np
import pytest

from mots_cli.core.errors import MotsError
from mots_cli.formats.tracks.mots_text import format_detections
from mots_cli.formats.tracks.sources import FileSource
from tests.support import block

PERSON = block(30, 5, 10, 40, class_id=2, score=0.75)._replace(class_name="pedestrian")
RLE = f"60 200 {PERSON.mask.counts}"
COCO = {"image_id": 7, "category_id": 1, "score": 0.75, "segmentation": PERSON.mask.to_coco()}


def read(tmp_path, text, **options):
    (tmp_path / "d.txt").write_text(text)
    with warnings.catch_warnings(record=True, action="always") as caught:
        frames = list(FileSource(tmp_path / "d.txt").detections(**options))
    return frames, [str(warning.message) for warning in caught]


@pytest.mark.parametrize(
    "text",
    [f"7 30 5 10 40 0.75 2 {RLE}", f"7 30 5 40 45 0.75 2 {RLE}", json.dumps([COCO], indent=1), json.dumps(COCO)],
)
def test_each_kind_of_mask_gives_the_same_segment(tmp_path, text):
    assert read(tmp_path, text)[0] == [(7, [PERSON])]


@pytest.mark.parametrize(
    "text", ["7,-1,30,5,10,40,0.75,-1,-1,-1", "7,-1,30,5,10,40,0.75,,,", "sep=;\n7;-1;30;5;10;40;0,75"]
)
def test_boxes_have_no_mask(tmp_path, text):
    assert read(tmp_path, text)[0] == [(7, [PERSON._replace(mask=None)])]


def test_written_detections_keep_scores_and_embeddings_exactly(tmp_path):
    embedding = np.random.default_rng(0).normal(size=32).astype(np.float32)
    ((frame, (found,)),), _ = read(tmp_path, format_detections(3, [PERSON._replace(embedding=embedding)]))
    assert (frame, found._replace(embedding=None)) == (3, PERSON)
    assert np.array_equal(found.embedding, embedding)


def test_coco_people_never_become_cars_silently(tmp_path):
    text = json.dumps([COCO, {**COCO, "category_id": 2}, {**COCO, "category_id": 3}])
    ((_, segments),), warnings = read(tmp_path, text)
    assert [segment.class_id for segment in segments] == [2, 1]
    assert "read as COCO's" in warnings[0] and "left out class 2" in warnings[1]
    ((_, segments),), _ = read(tmp_path, text, class_map={1: 1, 2: 2})
    assert [segment.class_id for segment in segments] == [1, 2]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (f"7 0 0 0 0 nan 2 {RLE}", ":1: score must be a number"),
        (f"7 0 0 0 0 1 2 {RLE} 1 2\n8 0 0 0 0 1 2 {RLE} 1", ":2: expected 12 columns .* on line 1, found 11"),
        ("7,,30,5,10,40,0.75,-1,-1,-1", ":1: id must be a number, not '.empty.'"),
        ("7;1;;5;10;40;0,75;-1;-1;-1", ":1: x must be a number, not '.empty.'"),
        ("7,-1,30,5,10,N/A,0.75,-1,-1,-1", ":1: height must be a number, not 'N/A'"),
        (json.dumps([COCO])[:-9], "not valid JSON"),
        (json.dumps({"image_id": 1, "category_id": 1}), ":1: 'segmentation' is missing"),
        (json.dumps({**COCO, "segmentation": [[0, 0, 5, 5, 0, 5]]}), "a polygon gives no frame size"),
    ],
)
def test_faults_are_named(tmp_path, text, cause):
    with pytest.raises(MotsError, match=cause):
        read(tmp_path, text)
