import numpy as np
import pytest
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from mots_cli.core.masks import Mask
from mots_cli.core.structures import IGNORE_CLASS, Segment
from mots_cli.scoring.mask_ap import mask_ap, mean_ap

SIZE = 40, 60
CLASSES = 1, 2, 3


def rectangle(corner, extent, class_id, score=1.0):
    pixels = np.zeros(SIZE, bool)
    pixels[corner[0] : corner[0] + extent[0], corner[1] : corner[1] + extent[1]] = True
    return Segment.from_mask(Mask.from_array(pixels), int(class_id), score=score)


def random_image(rng):
    truth, found = [], []
    for _ in range(rng.integers(6)):
        corner, extent, class_id = rng.integers(2, 14, 2), rng.integers(8, 20, 2), rng.choice([1, 2, IGNORE_CLASS])
        truth.append(rectangle(corner, extent, class_id))
        for _ in range(rng.integers(3)):
            guess = class_id if class_id != IGNORE_CLASS and rng.random() < 0.8 else rng.choice(CLASSES)
            found.append(rectangle(corner + rng.integers(-2, 3, 2), extent, guess, round(rng.random(), 1)))
    return truth, found


def as_coco(images):
    annotations = []
    for image_id, segments in enumerate(images):
        for segment in segments:
            crowd, (left, top, right, bottom) = segment.class_id == IGNORE_CLASS, segment.box
            shape = {"segmentation": segment.mask.to_coco(), "bbox": [left, top, right - left, bottom - top]}
            for category in CLASSES if crowd else [segment.class_id]:
                place = {"id": len(annotations) + 1, "image_id": image_id, "category_id": category}
                annotations.append({**place, **shape, "iscrowd": crowd, "area": 1, "score": segment.score})
    dataset = COCO()
    dataset.dataset = {
        "images": [{"id": image_id, "height": SIZE[0], "width": SIZE[1]} for image_id in range(len(images))],
        "categories": [{"id": category} for category in CLASSES],
        "annotations": annotations,
    }
    dataset.createIndex()
    return dataset


@pytest.mark.parametrize("kind", ["segm", "bbox"])
@pytest.mark.parametrize("seed", range(4))
def test_equals_pycocotools(seed, kind):
    rng = np.random.default_rng(seed)
    images = [random_image(rng) for _ in range(20)]
    images[0][1].extend(rectangle(rng.integers(2, 14, 2), (12, 12), 1, rng.random()) for _ in range(110))
    reference = COCOeval(*map(as_coco, zip(*images, strict=True)), kind)
    reference.evaluate()
    reference.accumulate()
    reference.summarize()
    if kind == "bbox":
        images = [([segment._replace(mask=None) for segment in truth], found) for truth, found in images]
    assert reference.stats[0] > 0.01
    assert mean_ap(mask_ap(images))[:3] == pytest.approx(100 * reference.stats[:3])


def test_a_class_never_found_scores_zero_and_one_never_true_has_no_score():
    by_class = mask_ap([([rectangle((0, 0), (9, 9), 1)], [rectangle((0, 0), (9, 9), 2)])])
    assert by_class == {1: (0, 0, 0, 1)}
    assert mean_ap({}) is None
