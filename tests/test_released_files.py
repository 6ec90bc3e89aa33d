"""What users stored with a release must open, whole, in every later one."""

import shutil

import numpy as np
import pytest

from mots_cli.ccp.database import InstanceDatabase
from mots_cli.segmenters.ccpnet.export import network_from
from mots_cli.segmenters.ccpnet.model_file import read_model, read_tensors
from tests.support import ROOT, mots

RELEASE = ROOT / "tests/released/0.1.0"


def test_every_crop_of_a_released_database_decodes():
    database, rng = InstanceDatabase(RELEASE / "stored/instances.db"), np.random.default_rng(0)
    assert database.summary() == [("car", 3, 27, 9), ("pedestrian", 4, 36, 9)]
    tracks = {database.sample_track(rng) for _ in range(100)}
    masks = [crop.decode()[1] for track in tracks for crop in database.crops(track, list(range(track.length)))]
    assert sum(map(np.count_nonzero, masks)) == 179_499


def test_a_released_model_keeps_its_weights_and_tracks(demo):
    model = read_model(RELEASE / "stored/model.safetensors")
    weights = network_from(model, model.info.classes).state_dict().values()
    assert sum(tensor.double().abs().sum().item() for tensor in weights) == pytest.approx(13221.6496)
    assert len(model.fast_graph) == 262_726
    assert "24 frames" in mots("track", "--model", RELEASE / "stored", demo / "images/street-0").stderr


def test_a_released_run_resumes(tmp_path):
    run = shutil.copytree(RELEASE / "stored", tmp_path / "run")
    before = read_tensors(run / "state.safetensors")[1]["history"]["losses"]["lovasz"]
    mots("sample", tmp_path / "scene", "--frames", 10)
    mots("train", tmp_path / "scene", "--recipe", RELEASE / "recipe.toml", "--steps", 3, "-o", run)
    after = read_tensors(run / "state.safetensors")[1]["history"]["losses"]["lovasz"]
    assert len(after) == 3 and after[:2] == before
