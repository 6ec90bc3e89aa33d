import math

import numpy as np
import pytest

from mots_cli import api

both_modes = pytest.mark.parametrize("offline", [False, True])
SCALES = {
    "times 0.8": lambda score: 0.8 * score,
    "halved": lambda score: score / 2,
    "0.25 to 0.9": lambda score: 0.25 + 0.65 * score,
    "percentages": lambda score: 100 * score,
    "logits": lambda score: math.log(score / (1 - score)),
    "unbounded": lambda score: 140 * score + 5,
}


def box(left, score, top=10):
    return api.Segment((left, top, left + 20, top + 50), None, 1, score=score)


def street(rescale=float):
    """Three walkers with good scores, and faint detections of nothing at the height of 200."""
    rng = np.random.default_rng(0)
    return [
        [box(left + 2 * time, rescale(rng.uniform(0.85, 0.99))) for left in (0, 100, 200)]
        + [box(rng.uniform(0, 900), rescale(rng.uniform(0.02, 0.2)), top=200)]
        for time in range(40)
    ]


def ids(frames, **options):
    return [[segment.track_id for segment in found] for found in api.sort_track(frames, **options)]


@both_modes
@pytest.mark.parametrize("scale", SCALES)
def test_any_scale_of_scores_keeps_the_objects_and_drops_the_noise(scale, offline):
    assert ids(street(SCALES[scale]), offline=offline)[1:] == [[1, 2, 3]] * 39


@both_modes
@pytest.mark.parametrize("score", [1.0, 0.5, 50.0])
def test_equal_scores_keep_everything(score, offline):
    assert ids([[box(time, score)] for time in range(20)], offline=offline) == [[1]] * 20


@both_modes
def test_weak_noise_alone_starts_no_track(offline):
    rng = np.random.default_rng(0)
    shadow = [[box(50, rng.uniform(0.05, 0.22))] for _ in range(60)]
    flickers = [[box(rng.uniform(0, 1900), rng.uniform(0.05, 0.35), rng.uniform(0, 1000))] for _ in range(60)]
    assert ids(shadow, offline=offline) == ids(flickers, offline=offline) == [[]] * 60


def test_one_freak_score_does_not_set_the_scale():
    frames = street(SCALES["halved"])
    frames[5][0] = frames[5][0]._replace(score=30.0)
    assert ids(frames)[1:] == [[1, 2, 3]] * 39


@both_modes
def test_min_score_works_in_both_directions(offline):
    frames = [[box(time, 0.95), box(100 + time, 0.8), box(200 + time, 0.15)] for time in range(20)]
    assert ids(frames, offline=offline) == [[1, 2]] * 20
    assert ids(frames, offline=offline, min_score=0.1) == [[1, 2, 3]] * 20
    assert ids(frames, offline=offline, min_score=0.9) == [[1]] * 20


def test_a_faint_object_that_min_score_admits_keeps_its_id_through_a_miss():
    frames = [[box(time, 0.95), *[box(200 + time, 0.15)] * (time != 10)] for time in range(20)]
    assert ids(frames, min_score=0.1)[-1] == [1, 2]


def test_a_middling_object_is_written_once_it_has_lasted():
    frames = [[box(time, 0.95), box(100 + time, 0.97), box(200 + time, 0.65)] for time in range(40)]
    written = ids(frames)
    assert written[0] == [1, 2] and written[-1] == [1, 2, 3]
    assert ids(frames, offline=True) == [[1, 2, 3]] * 40


def test_an_object_stays_written_while_it_is_half_hidden():
    frames = [[box(time, 0.95), box(100 + time, 0.5 if 20 < time < 30 else 0.95)] for time in range(40)]
    for found in frames:
        found.append(box(500, 0.05))
    assert ids(frames) == [[1, 2]] * 40
