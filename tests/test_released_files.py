"""What users stored with a release must open, whole, in every later one."""

import shutil

import numpy as np
import pytest

from mots_cli.ccp.database import InstanceDatabase
from mots_cli.segmenters.ccpnet.model_file import read_description, read_model, read_tensors
from mots_cli.segmenters.ccpnet.runtime import Runtime
from tests.support import ROOT, mots

RELEASED = ROOT / "tests/released"


def test_every_crop_of_a_released_database_decodes():
    database, rng = InstanceDatabase(RELEASED / "0.1.0/stored/instances.db"), np.random.default_rng(0)
    assert database.summary() == [("car", 3, 27, 9), ("pedestrian", 4, 36, 9)]
    tracks = {database.sample_track(rng) for _ in range(100)}
    crops = [crop for track in tracks for crop in database.crops(track, list(range(track.length)))]
    assert sum(np.count_nonzero(crop.decode_mask()) for crop in crops) == 179_499
    assert all(crop.decode_pixels().shape == (crop.height, crop.width, 3) for crop in crops)


@pytest.mark.parametrize(
    ("path", "weight_sum", "map_means"),
    [
        ("0.1.0/stored/model.safetensors", 13221.6496, [0.29588, 0.02092, 2.08111, 0.15951]),
        ("0.2.0/model.safetensors", 15284.1455, [0.91856, 8.93686, 2.52873, 0.44081]),
    ],
)
def test_a_released_model_has_the_weights_and_outputs_that_its_release_gave(path, weight_sum, map_means):
    model = read_model(RELEASED / path)
    assert sum(np.abs(weights, dtype=float).sum() for weights in model.weights.values()) == pytest.approx(weight_sum)
    maps = Runtime(model)(np.random.default_rng(0).integers(256, size=(64, 96, 3), dtype=np.uint8))
    assert [np.abs(values).mean() for values in maps] == pytest.approx(map_means, rel=0.02)


def test_a_released_model_tracks_as_well_as_its_released_report_says(demo, tmp_path):
    mots("track", "--model", RELEASED / "0.2.0", demo / "images/street-0", "-o", tmp_path / "old.txt")
    gate = "--baseline", RELEASED / "0.2.0/report.json", "--tolerance", 1
    mots("evaluate", demo, tmp_path / "old.txt", *gate)
    rows = (tmp_path / "old.txt").read_text().splitlines(keepends=True)
    (tmp_path / "old.txt").write_text("".join(rows[: len(rows) // 2]))
    mots("evaluate", demo, tmp_path / "old.txt", *gate, expect=1)


def test_a_released_run_resumes(tmp_path):
    pytest.importorskip("torch", reason="needs the train extra")
    run = shutil.copytree(RELEASED / "0.1.0/stored", tmp_path / "run")
    before = read_description(run / "state.safetensors")["history"]["losses"]["lovasz"]
    mots("sample", tmp_path / "scene", "--frames", 10)
    mots("train", tmp_path / "scene", "--recipe", RELEASED / "0.1.0/recipe.toml", "--steps", 3, "-o", run)
    after = read_tensors(run / "state.safetensors")[0]["losses/lovasz"].tolist()
    assert len(after) == 3 and after[:2] == before
