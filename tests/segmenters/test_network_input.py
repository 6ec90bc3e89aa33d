import cv2
import numpy as np
import pytest

from mots_cli.formats.media.frames import array_frames
from mots_cli.segmenters.ccpnet.model_file import ModelInfo
from mots_cli.segmenters.ccpnet.segmenter import network_input, without_colour_noise


def input_size(size, **settings):
    (frame,) = array_frames([np.zeros((*size, 3), np.uint8)])
    return network_input(frame, ModelInfo({}, {"network": settings}, [])).shape[:2]


@pytest.mark.parametrize(
    ("size", "expected"),
    [
        ((1080, 1920), (640, 1152)),
        ((375, 1242), (384, 1248)),
        ((360, 640), (448, 800)),
        ((120, 160), (256, 320)),  # At most twofold.
    ],
)
def test_large_frames_are_shrunk_and_small_ones_enlarged(size, expected):
    assert input_size(size, short_side=640, least_pixels=350_000) == expected


def test_no_frame_is_enlarged_past_the_short_side_or_for_a_model_of_an_earlier_release():
    assert input_size((128, 256), short_side=160, least_pixels=350_000) == (160, 320)
    assert input_size((128, 256), short_side=640) == (128, 256)


def test_coloured_fringes_go_and_detail_in_brightness_stays():
    brightness = np.random.default_rng(0).integers(60, 200, (32, 48))
    fringes = np.tile([108, 148], (32, 24))
    image = cv2.cvtColor(np.dstack([brightness, fringes, fringes]).astype(np.uint8), cv2.COLOR_YCrCb2RGB)
    assert np.abs(image - brightness[..., None]).max() > 30
    assert np.abs(without_colour_noise(image) - brightness[..., None]).max() <= 2
