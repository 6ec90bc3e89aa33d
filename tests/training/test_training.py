import shutil
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import torch

from mots_cli.ccp.templates import sample_template
from mots_cli.core.errors import MotsError
from mots_cli.core.settings import override
from mots_cli.segmenters.ccpnet.model_file import find_model, read_model, read_tensors, write_model
from mots_cli.training import batches
from mots_cli.training import run as run_module
from mots_cli.training.data import load_training_data
from mots_cli.training.recipe import Recipe
from mots_cli.training.run import Run
from mots_cli.training.self_training import find_unlabelled, pseudo_label
from tests.support import ROOT, mots

TINY = {
    "network": {"pretrained": False},
    "data": {"crop": [64, 96], "clips_per_batch": 1, "stills_per_batch": 1},
    "schedule": {"steps": 6, "validate_every": 3},
}


def open_run(dataset, folder, **schedule):
    recipe = override(override(Recipe(), TINY, "tiny"), {"schedule": schedule}, "test")
    return Run(folder, recipe, load_training_data([dataset], [], recipe.data), torch.device("cpu"))


def test_a_stopped_run_resumes_to_exactly_the_same_weights(demo, tmp_path):
    assert [report.step for report in open_run(demo, tmp_path / "whole").train()] == [1, 2, 3, 4, 5, 6]
    next(report for report in open_run(demo, tmp_path / "stopped").train() if report.step == 4)
    assert [report.step for report in open_run(demo, tmp_path / "stopped").train()] == [4, 5, 6]
    whole, resumed = (read_tensors(tmp_path / name / "state.safetensors")[0] for name in ("whole", "stopped"))
    assert all(np.array_equal(whole[name], resumed[name]) for name in whole)
    with pytest.raises(MotsError, match=r"schedule\.seed is 0, not 1"):
        open_run(demo, tmp_path / "stopped", seed=1)


def test_the_best_validated_weights_are_kept(demo, tmp_path, monkeypatch):
    scores = iter([10.0, 30.0, 20.0])
    monkeypatch.setattr(
        "mots_cli.training.run.validate", lambda m, _: replace(m.info, validation={"car": next(scores)})
    )
    monkeypatch.setattr("mots_cli.training.run.with_fast_graph", lambda model, _: model)
    list(open_run(demo, tmp_path, steps=3, validate_every=1).train())
    assert read_model(tmp_path / "model.safetensors").info.step == 2


def test_a_time_budget_ends_the_run_with_a_model(demo, tmp_path):
    assert [report.step for report in open_run(demo, tmp_path, minutes=1e-9).train()] == [1]
    assert read_model(tmp_path / "model.safetensors").info.step == 1


def test_a_diverging_run_stops_with_the_cause(demo, tmp_path):
    with pytest.raises(MotsError, match=r"step \d: the .* is (nan|inf)"):
        list(open_run(demo, tmp_path, learning_rate=1e30, validate_every=99).train())


@pytest.mark.parametrize("workers", [0, 1])
def test_an_unreadable_sample_is_named(demo, tmp_path, workers):
    run = open_run(shutil.copytree(demo, tmp_path / "data"), tmp_path / "run")
    for path in (tmp_path / "data/images/street-0").iterdir():
        path.write_text("damaged")
    with pytest.raises(MotsError, match=r"^\S+\.jpg: not a readable image"):
        list(run.train(workers))


def test_validation_frames_are_neither_trained_on_nor_pasted(demo):
    data = load_training_data([demo], [], Recipe().data)
    assert [frame.number for frame in data.training[0].sequences[0].frames] == list(range(22))
    assert [frame.number for frame in data.validation[0].sequences[0].frames] == [22, 23]
    assert data.held_out == {"street-0": 22}


def test_fine_tuning_learns_a_new_class_that_track_then_finds(demo, tmp_path):
    data = shutil.copytree(demo, tmp_path / "data")
    (data / "classes.txt").write_text("1 wagon\n2 pedestrian\n")
    (tmp_path / "r.toml").write_text("[data]\ncrop = [160, 192]\nclips_per_batch = 1\nstills_per_batch = 3\n")
    mots("train", data, "-o", tmp_path / "run", "--init", "ccpnet", "--recipe", tmp_path / "r.toml", "--steps", 100)
    assert (tmp_path / "run/losses.png").stat().st_size > 10_000
    tracks = mots("track", "--model", tmp_path / "run", data / "images/street-0").stdout
    mots("evaluate", data, "-", "--fail-under", "wagon:Recall=50", stdin=tracks)


def test_fine_tuning_takes_the_frame_size_of_its_model_and_keeps_it_when_that_model_is_replaced(demo, tmp_path):
    model = read_model(ROOT / "tests/released/0.1.0/stored/model.safetensors")
    for steps, short_side in ((1, 96), (2, 128)):
        model.info.recipe["network"]["short_side"] = short_side
        write_model(tmp_path / "base", model)
        mots("train", demo, "--init", tmp_path / "base", "--steps", steps, "-o", tmp_path / "run")
    assert read_model(tmp_path / "run/model.safetensors").info.recipe["network"]["short_side"] == 96


def test_self_training_relabels_each_epoch_and_trains_on_those_frames(demo, tmp_path, monkeypatch):
    labelled, drawn = [], []
    monkeypatch.setattr(run_module, "pseudo_label", lambda *job: labelled.append(pseudo_label(*job)) or labelled[-1])
    monkeypatch.setattr(batches, "sample_template", lambda *job: drawn.append(job[:2]) or sample_template(*job))
    recipe = override(Recipe(), {**TINY, "self_training": {"share": 1.0, "epoch_steps": 2}}, "test")
    data = replace(load_training_data([demo], [], recipe.data), unlabelled=find_unlabelled([demo], ())[:2])
    list(Run(tmp_path, recipe, data, torch.device("cpu"), initial=read_model(find_model("ccpnet"))).train(0))
    assert [dataset for dataset, _ in drawn[::4]] == [data.training[0], *labelled] and len(labelled) == 2
    assert [settings.max_blocks for _, settings in drawn[::4]] == [6, 9, 9]
    assert {segment.class_id for segment in labelled[0].sequences[0].frames[0].segments} == {1, 2, 10}


def test_two_processes_see_different_samples_keep_equal_weights_and_resume(demo, tmp_path):
    launch = [sys.executable, "-m", "torch.distributed.run", "--standalone", "--nproc-per-node", "2", "-m"]
    (tmp_path / "r.toml").write_text("[data]\ncrop = [64, 64]\nstills_per_batch = 0\n")
    options = ["-o", tmp_path / "run", "--no-pretrained", "--recipe", tmp_path / "r.toml", "--device", "cpu"]
    for steps in ("2", "4"):
        command = [*launch, "tests.training.watched_training", "train", demo, *options, "--steps", steps]
        done = subprocess.run(command, capture_output=True, text=True, cwd=ROOT)
        assert done.returncode == 0, done.stderr
        assert done.stderr.count(f"Done after {steps} steps") == 1
    assert done.stderr.count("Resuming") == 1
    first, second = sorted(line.split() for line in done.stdout.splitlines() if line.startswith("3 "))
    assert first[1] != second[1] and first[2] == second[2]
    assert [line[0] for line in sorted(done.stdout.splitlines())] == list("2233")
