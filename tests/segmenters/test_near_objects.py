import numpy as np
import pytest

from mots_cli.formats.media.frames import array_frames
from mots_cli.segmenters.ccpnet.clustering import STRIDE, ClusterSettings, Maps, find_instances
from mots_cli.segmenters.ccpnet.model_file import ModelFile, ModelInfo
from mots_cli.segmenters.ccpnet.near_objects import blend, halved, needs_second_look
from mots_cli.segmenters.ccpnet.segmenter import CcpnetSegmenter

SIZE, SETTINGS = (640, 512), ClusterSettings()
NEAR, UPPER_HALF, LOWER_HALF = (64, 64, 256, 576), (64, 64, 256, 320), (64, 320, 256, 576)
FAR, NEXT_TO_FAR, BOTH_FAR = (400, 96, 416, 144), (416, 96, 432, 144), (400, 96, 432, 144)


def maps_of(sigma_of_box, shrink=1, logit=4.0):
    """What the 8-bit graph gives for these objects in a frame shrunk by this factor: zeros in the background."""
    places = np.indices(np.array(SIZE) // (STRIDE * shrink), np.float32)[::-1] * STRIDE
    logits = np.stack([np.zeros_like(places[0]), np.full_like(places[0], -4)])
    offset, log_sigma, embedding = np.zeros((3, *places.shape), np.float32)
    for box, sigma in sigma_of_box.items():
        left, top, right, bottom = np.array(box) // (STRIDE * shrink)
        window = np.s_[..., top:bottom, left:right]
        logits[1][window], log_sigma[window], embedding[0][window] = logit, np.log(sigma / shrink), 1
        offset[window] = places[window].mean((1, 2), keepdims=True) - places[window]
    return Maps(logits, offset, log_sigma, embedding[:, ::2, ::2])


def found(fine, coarse):
    return find_instances(blend(fine, coarse, SETTINGS.class_threshold), SIZE, SETTINGS)


def boxes(instances):
    return np.array(sorted(instance.mask.box for instance in instances))


def test_the_pieces_of_a_near_object_are_joined_and_far_objects_stay_apart():
    fine = maps_of({UPPER_HALF: 40, LOWER_HALF: 40, FAR: 4, NEXT_TO_FAR: 4})
    assert len(find_instances(fine, SIZE, SETTINGS)) == 4
    blended = found(fine, maps_of({NEAR: 80, BOTH_FAR: 8}, shrink=2))
    assert boxes(blended) == pytest.approx(np.array([NEAR, FAR, NEXT_TO_FAR]), abs=2)


def test_a_large_shape_that_the_second_look_denies_is_dropped_but_a_small_one_stays():
    blended = found(maps_of({NEAR: 60, FAR: 4}, logit=1), maps_of({}, shrink=2))
    assert boxes(blended) == pytest.approx(np.array([FAR]), abs=2)


def test_a_near_object_that_only_the_second_look_sees_gets_its_embedding():
    (instance,) = found(maps_of({}), maps_of({NEAR: 80}, shrink=2, logit=8))
    assert instance.mask.box == pytest.approx(NEAR, abs=6)
    assert instance.embedding.tolist() == [1, 0]


@pytest.mark.parametrize(("sigma", "logit", "is_needed"), [(60, 0.3, True), (60, 4, False), (20, 0.3, False)])
def test_only_an_unsure_large_object_costs_a_second_look(sigma, logit, is_needed):
    assert needs_second_look(maps_of({NEAR: sigma}, logit=logit), SETTINGS.class_threshold) == is_needed


@pytest.mark.parametrize(("stored", "count"), [({"second_look": True}, 1), ({"second_look": False}, 2), ({}, 2)])
def test_a_model_looks_twice_only_if_its_file_says_so(stored, count):
    def network(image):
        is_whole_size = image.shape[:2] == SIZE
        return maps_of({UPPER_HALF: 50, LOWER_HALF: 50}, logit=0.3) if is_whole_size else maps_of({NEAR: 80}, shrink=2)

    info = ModelInfo({1: "car"}, {"network": {"short_side": 512, **stored}, "clustering": {}}, [])
    segmenter = CcpnetSegmenter(ModelFile(info, {}, b""), network=network)
    ((_, segments),) = segmenter.segment(array_frames([np.zeros((*SIZE, 3), np.uint8)]))
    assert len(segments) == count


def test_a_frame_with_no_object_needs_no_second_look():
    assert not needs_second_look(maps_of({}), SETTINGS.class_threshold)


def test_a_halved_frame_has_sides_that_the_network_takes():
    assert halved(np.zeros((32, 1120, 3), np.uint8)).shape == (32, 576, 3)
