"""What the model card promises of the bundled weights."""

import pytest

from mots_cli.segmenters.ccpnet.model_file import find_model, read_description
from tests.support import mots

WALKERS = "MOTS20-09.mp4", "mots20/train/MOTS20-09/gt/gt.txt", "pedestrian", 1, 30
CARS = "kitti-0000.mp4", "kitti-mots/instances_txt/0000.txt", "car", 0, 10
"""A video, its ground truth and class, its first frame's number, and its frame rate."""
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
    ("model", "scene", "seconds", "smotsa", "hota"),
    [
        ("ccpnet", WALKERS, (0, 18), 48.8, 55.9),
        ("ccpnet", CARS, (0, 16), 64.9, 71.9),
        # The whole videos would take minutes. Nearly all of the cars come in the last seconds.
        ("ccpnet-large", WALKERS, (3, 5), 75.0, 79.1),
        ("ccpnet-large", CARS, (10, 16), 71.1, 74.8),
    ],
)
def test_a_model_keeps_its_scores_on_real_video(real_data, real_videos, tmp_path, model, scene, seconds, smotsa, hota):
    (video, truth, class_name, first, rate), (start, end) = scene, seconds
    rows = (real_data / truth).read_text().splitlines(keepends=True)
    frames = range(first + start * rate, first + end * rate)
    (tmp_path / "gt.txt").write_text("".join(row for row in rows if int(row.split()[0]) in frames))
    options = "--model", model, "--first-frame", first, "--start", start, "--end", end
    found = mots("track", real_videos / video, *options).stdout
    gates = f"{class_name}:sMOTSA={smotsa - ALLOWED_LOSS},{class_name}:HOTA={hota - ALLOWED_LOSS}"
    mots("evaluate", tmp_path / "gt.txt", "-", "--fail-under", gates, stdin=found)
