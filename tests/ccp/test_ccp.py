import pickle
import sqlite3
from contextlib import closing
from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest

from mots_cli.ccp.blocks import sample_blocks
from mots_cli.ccp.database import InstanceDatabase, build_database
from mots_cli.ccp.paste import copy_paste, paste_blocks
from mots_cli.ccp.settings import CcpSettings
from mots_cli.ccp.templates import View, render_template, sample_positions, sample_template
from mots_cli.core.errors import MotsError
from mots_cli.core.masks import paint
from mots_cli.core.structures import Clip
from mots_cli.formats.datasets.loading import load_datasets
from mots_cli.formats.media.images import write_image
from tests.support import SIZE, block, write_tracks

PLAIN = CcpSettings(replay_probability=0, boundary_shift=False, shear_probability=0, forge_probability=0)
COLOURS = np.array([(0, 0, 0), (250, 0, 0), (0, 250, 0), (0, 0, 250)], np.uint8)


@pytest.fixture(scope="module")
def dataset(tmp_path_factory):
    """A red car moving right, a green pedestrian moving left, and a blue ignore region."""
    root = tmp_path_factory.mktemp("scene")
    frames = [
        [
            block(10 + 3 * t, 4, 30, 20, track=5),
            block(150 - t, 20, 10, 36, track=6, class_id=2),
            block(180, track=10000, class_id=10),
        ]
        for t in range(20)
    ]
    write_tracks(root / "instances_txt/a.txt", frames)
    for t, segments in enumerate(frames):
        write_image(root / f"images/a/{t}.png", COLOURS[paint([s.mask for s in segments], [1, 2, 3], *SIZE)])
    return load_datasets([root])[0]


@pytest.fixture(scope="module")
def database(dataset):
    build_database([dataset], dataset.root / "instances.db")
    return InstanceDatabase(dataset.root / "instances.db")


def many_blocks(database, settings=PLAIN, size=SIZE):
    plans = [sample_blocks(database, 3, size, settings, np.random.default_rng(seed), 8) for seed in range(30)]
    assert sum(map(len, plans)) > 100
    return plans


def empty_clip(value=0):
    return Clip(np.zeros((3, *SIZE, 3), np.uint8), np.full((3, *SIZE), value, np.int16))


def test_one_entry_a_track_and_none_for_ignore_regions(database):
    assert database.summary() == [("car", 1, 20, 20), ("pedestrian", 1, 20, 20)]


def test_positions_are_n_of_2n_plus_1_in_order():
    samples = [sample_positions(50, 3, np.random.default_rng(seed)) for seed in range(200)]
    assert all(a < b < c for a, b, c in samples)
    assert {c - a for a, _, c in samples} == {2, 3, 4, 5, 6}


def test_blocks_keep_their_places_and_go_largest_first(database):
    plans = many_blocks(database)
    assert max(map(len, plans)) <= 15
    for blocks in plans:
        assert [b.class_name for b in blocks] == sorted(b.class_name for b in blocks)
        for b in blocks:
            times = [crop.frame for crop in b.crops]
            assert times == sorted(times)
            assert b.corners.tolist() == [[10 + 3 * t, 4] if b.class_name == "car" else [150 - t, 20] for t in times]


def test_replay_reverses_about_half(database):
    blocks = [b for plan in many_blocks(database, replace(PLAIN, replay_probability=0.5)) for b in plan]
    assert 0.35 < np.mean([b.crops[0].frame > b.crops[-1].frame for b in blocks]) < 0.65


def test_two_blocks_straddle_the_sides_of_a_frame_of_any_width(database):
    for blocks in many_blocks(database, replace(PLAIN, boundary_shift=True), (60, 333)):
        left = [b for b in blocks if (b.corners[:, 0] < 0).all()]
        right = [b for b in blocks if (b.corners[:, 0] + b.crops[0].width > 333).all()]
        assert len(left) + len(right) == min(len(blocks), 2) and len(left) <= 1 >= len(right)


def test_shearing_cuts_the_bottom_off_non_rigid_blocks_only(database):
    for b in many_blocks(database, replace(PLAIN, shear_probability=1))[0]:
        rows = np.flatnonzero(paste_blocks(empty_clip(), [b]).labels[0].any(1))
        assert rows[0] == b.corners[0, 1]
        assert len(rows) == 20 if b.class_name == "car" else 18 <= len(rows) < 36


def test_blocks_scale_to_another_frame_size_and_stay_inside(database):
    for b in (b for plan in many_blocks(database, size=(120, 150)) for b in plan):
        assert b.scale == 2
        assert (b.corners[:, 0] >= 0).all() and (b.corners[:, 0] + 2 * b.crops[0].width <= 150.001).all()


def test_depth_is_the_same_in_every_frame_and_covers_ignore_regions(database):
    for blocks in many_blocks(database)[:5]:
        labels = paste_blocks(empty_clip(-1), blocks).labels
        alone = [paste_blocks(empty_clip(), [b]).labels > 0 for b in blocks]
        assert np.array_equal(labels == -1, ~np.any(alone, 0))
        for back, front in combinations(range(len(blocks)), 2):
            assert not (labels[alone[front]] == back + 1).any()


@pytest.mark.parametrize("forge_probability", [0, 1])
@pytest.mark.parametrize("view", [None, View(64, 96, 1.5, 20, -3)])
def test_labels_follow_the_pixels_and_ids_never_collide(dataset, database, forge_probability, view):
    settings = CcpSettings(forge_probability=forge_probability)
    for seed in range(10):
        rng = np.random.default_rng(seed)
        template = render_template(sample_template(dataset, settings, rng), view)
        clip = copy_paste(template, database, rng, settings)
        assert template.classes.items() <= clip.classes.items()
        assert set(np.unique(clip.labels[clip.labels != template.labels])).isdisjoint(template.classes)
        expected = np.full(clip.labels.shape, 2)
        for label, name in clip.classes.items():
            expected[clip.labels == label] = ["car", "pedestrian"].index(name)
        assert (clip.images.argmax(3) == expected)[clip.labels != 0].mean() > 0.97


def test_a_forged_template_zooms_one_frame_steadily(dataset):
    for seed in range(20):
        template = sample_template(dataset, CcpSettings(forge_probability=1), np.random.default_rng(seed))
        first, second, third = template.zooms
        assert len({frame.number for frame in template.frames}) == 1 and 0.5 <= first <= 2
        assert third - second == pytest.approx(second - first) and (second > first) == (first < 1)


def test_seeded_and_free_of_side_effects_also_in_a_worker(database):
    clip = empty_clip()
    first, second, in_worker = (
        copy_paste(clip, source, np.random.default_rng(1))
        for source in (database, database, pickle.loads(pickle.dumps(database)))
    )
    assert first.labels.any() and not clip.labels.any() and not clip.images.any()
    assert np.array_equal(first.images, second.images) and np.array_equal(first.images, in_worker.images)


def test_held_out_frames_and_other_classes_are_never_pasted(database):
    limited = InstanceDatabase(database.path, classes=["car"], held_out={"a": 17})
    blocks = [b for plan in many_blocks(limited) for b in plan]
    assert {b.class_name for b in blocks} == {"car"}
    assert max(crop.frame for b in blocks for crop in b.crops) == 16


def test_a_foreign_or_newer_file_is_refused(database, tmp_path):
    (path := tmp_path / "x.db").write_text("not a database, though long enough to be taken for one" * 9)
    with pytest.raises(MotsError, match="not a readable instance database"):
        InstanceDatabase(path)
    path.write_bytes(database.path.read_bytes())
    with closing(sqlite3.connect(path)) as connection:
        connection.execute("PRAGMA user_version = 2")
    with pytest.raises(MotsError, match="format 2 needs a newer mots"):
        InstanceDatabase(path)


def test_a_decoy_has_a_blocks_outline_but_shows_only_background_and_gets_no_id(database):
    images, labels = np.full((3, *SIZE, 3), 100, np.uint8), np.zeros((3, *SIZE), np.int16)
    images[:, :, :60], labels[:, :, :60] = COLOURS[1], 1
    images[:, :, 180:], labels[:, :, 180:] = COLOURS[3], -1
    clip, settings = Clip(images, labels, {1: "car"}), replace(PLAIN, decoy_probability=1)
    decoys = sample_blocks(database, 3, SIZE, settings, np.random.default_rng(0), 20)
    pasted, outlines = (
        paste_blocks(clip, decoys),
        paste_blocks(clip, [replace(b, decoy=None) for b in decoys]).labels > 1,
    )
    changed = (pasted.images != images).any(3)
    assert pasted.classes == {1: "car"} and changed[labels == 1].any() and not changed[~outlines].any()
    assert (pasted.labels == np.where(changed, 0, labels)).all()
    assert pasted.images[changed].min() > 40
