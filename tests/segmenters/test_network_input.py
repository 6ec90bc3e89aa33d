import cv2
import numpy as np

from mots_cli.segmenters.ccpnet.segmenter import without_colour_noise


def test_coloured_fringes_go_and_detail_in_brightness_stays():
    brightness = np.random.default_rng(0).integers(60, 200, (32, 48))
    fringes = np.tile([108, 148], (32, 24))
    image = cv2.cvtColor(np.dstack([brightness, fringes, fringes]).astype(np.uint8), cv2.COLOR_YCrCb2RGB)
    assert np.abs(image - brightness[..., None]).max() > 30
    assert np.abs(without_colour_noise(image) - brightness[..., None]).max() <= 2
