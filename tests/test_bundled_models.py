"""What the model card promises of the bundled weights."""

import pytest

from mots_cli.segmenters.ccpnet.model_file import find_model, read_description
from tests.support import mots

WALKERS = "MOTS20-09.mp4", "mots20/train/MOTS20-09", "pedestrian"
CARS = "kitti-0000.mp4", "kitti-mots/instances_txt/0000.txt", "car"
TRAINING_LENGTHS = {"mots20": [600, 837, 900], "kitti-mots": [447]}
"""The frames of MOTS20 02, 05 and 11, and of KITTI 0001."""
ALLOWED_LOSS = 1.5


@pytest.mark.parametrize(("model", "most_bytes"), [("ccpnet", 10e6), ("ccpnet-large", 30e6)])
def test_a_model_is_small_and_its_run_counted_only_the_training_sequences(model, most_bytes):
    assert find_model(model).stat().st_size < most_bytes
    description = read_description(find_model(model))
    holdout = description["recipe"]["data"]["holdout"]
    for name, lengths in TRAINING_LENGTHS.items():
        frames = sum(length - int(length * holdout) for length in lengths)
        assert {"dataset": name, "sequences": len(lengths), "frames": frames} in description["data"]


@pytest.mark.parametrize(
    ("model", "scene", "smotsa", "hota"),
    [
        ("ccpnet", WALKERS, 49.5, 46.1),
        ("ccpnet", CARS, 68.2, 72.9),
        ("ccpnet-large", WALKERS, 56.9, 50.1),
        ("ccpnet-large", CARS, 69.0, 71.0),
    ],
)
def test_a_model_keeps_its_scores_on_real_video(real_data, real_videos, model, scene, smotsa, hota):
    video, truth, class_name = scene
    found = mots("track", "--model", model, real_videos / video, "--first-frame", int(scene is WALKERS)).stdout
    gates = f"{class_name}:sMOTSA={smotsa - ALLOWED_LOSS},{class_name}:HOTA={hota - ALLOWED_LOSS}"
    mots("evaluate", real_data / truth, "-", "--fail-under", gates, stdin=found)
