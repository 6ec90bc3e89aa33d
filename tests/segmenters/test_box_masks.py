import numpy as np
import pytest

pytest.importorskip("torch", reason="needs the pretrained extra")

from mots_cli.segmenters.pretrained.box_masks import Region, _region_round
from mots_cli.segmenters.pretrained.detect_refine import without_parts
from tests.support import block


def test_sam_looks_round_the_boxes():
    assert _region_round(np.array([[500.0, 20, 600, 120]]), 1080, 1920) == Region(452, 0, 648, 168)


def test_a_mask_within_a_stronger_one_of_its_class_is_dropped():
    whole, part, neighbour, other_class = block(10, width=40), block(31), block(40), block(10, class_id=2)
    assert without_parts([whole, part, neighbour, other_class]) == [whole, neighbour, other_class]
    assert without_parts([part, whole]) == [part, whole] and without_parts([]) == []
