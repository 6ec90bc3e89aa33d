"""What is validated on is never trained on or pasted."""

import shutil

import numpy as np
import pytest

from mots_cli.ccp.database import InstanceDatabase, build_database
from mots_cli.core.errors import MotsError, MotsWarning
from mots_cli.formats.datasets.loading import load_datasets
from mots_cli.formats.media.images import write_image
from mots_cli.training.data import load_training_data
from mots_cli.training.recipe import DataSettings
from tests.support import SIZE, block, write_tracks


def write_video(root, name, length, top):
    """One car, which `top` tells from that of any other video."""
    write_tracks(root / f"instances_txt/{name}.txt", [[block(10 + t, top, track=1)] for t in range(length)])
    for t in range(length):
        write_image(root / f"images/{name}/{t}.png", np.full((*SIZE, 3), (t, top, 0), np.uint8))
    return root


def pasteable_frames(roots, data, tmp_path):
    """By the top of each video's car, the frames that a database of everything would give."""
    build_database(load_datasets(roots), tmp_path / "all.db")
    database, rng = InstanceDatabase(tmp_path / "all.db", held_out=data.held_out), np.random.default_rng(0)
    frames = {}
    for track in {database.sample_track(rng) for _ in range(50)}:
        for position in range(track.length):
            for crop in database.crops(track, [position]):
                frames.setdefault(crop.top, []).append(crop.frame)
    return frames


def numbers(datasets):
    return [[frame.number for frame in sequence.frames] for dataset in datasets for sequence in dataset.sequences]


def test_two_datasets_with_a_sequence_of_one_name_each_hold_out_their_own_end(tmp_path):
    roots = [write_video(tmp_path / "short", "a", 10, top=1), write_video(tmp_path / "long", "a", 30, top=2)]
    data = load_training_data(roots, [], DataSettings())
    assert numbers(data.training) == [list(range(9)), list(range(27))]
    assert numbers(data.validation) == [[9], [27, 28, 29]]
    assert pasteable_frames(roots, data, tmp_path) == {1: list(range(9)), 2: list(range(27))}


def test_a_validation_sequence_is_left_out_of_training_under_any_name(tmp_path):
    everything = write_video(write_video(tmp_path / "all", "a", 5, top=1), "b", 4, top=2)
    renamed = write_video(tmp_path / "val", "a", 4, top=2)
    with pytest.warns(MotsWarning, match="4 of its pictures are validated on"):
        data = load_training_data([everything], [renamed], DataSettings())
    assert numbers(data.training) == [list(range(5))]
    assert pasteable_frames([everything], data, tmp_path) == {1: list(range(5))}


def test_validating_on_a_copy_of_the_training_data_is_refused(tmp_path):
    root = write_video(tmp_path / "a", "a", 3, top=1)
    with pytest.raises(MotsError, match="none is left to train on"):
        load_training_data([root], [shutil.copytree(root, tmp_path / "b")], DataSettings())


def test_a_mistyped_exclusion_is_an_error_and_a_class_left_out_is_named(demo):
    with pytest.raises(MotsError, match="cannot exclude stret-0"):
        load_training_data([demo], [], DataSettings(), ["stret-0"])
    with pytest.warns(MotsWarning, match="count as background: pedestrian"):
        assert load_training_data([demo], [], DataSettings(classes=("car",))).classes == {1: "car"}
