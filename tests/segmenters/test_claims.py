import numpy as np

from mots_cli.core.structures import Segment
from mots_cli.segmenters.claims import Claim, assign_pixels


def test_the_strongest_claim_wins_and_an_uncertain_box_is_ignored():
    boxed = [Segment((left, 10, left + 20, 30), None, 1) for left in (10, 20, 100)]
    claims = [
        Claim((left, 10), np.full((20, 20), strength), left < 99) for left, strength in ((10, 2), (20, 5), (100, 5))
    ]
    found = assign_pixels(boxed, claims, 60, 200)
    assert [(s.class_id, s.box) for s in found] == [
        (10, (100, 10, 120, 30)),
        (1, (10, 10, 20, 30)),
        (1, (20, 10, 40, 30)),
    ]


def test_the_box_of_an_ignore_region_needs_no_claim():
    boxed = [Segment((0, 0, 30, 30), None, 10), Segment((20, 0, 40, 30), None, 2)]
    found = assign_pixels(boxed, [Claim((20, 0), np.ones((30, 20)), True)], 60, 200)
    assert [(s.class_id, s.box) for s in found] == [(10, (0, 0, 20, 30)), (2, (20, 0, 40, 30))]
