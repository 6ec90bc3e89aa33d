import pickle
import sqlite3
from contextlib import closing
from dataclasses import replace
from itertools import combinations
from pathlib import PurePosixPath, PureWindowsPath

import numpy as np
import pytest

from mots_cli.ccp.blocks import sample_blocks
from mots_cli.ccp.database import InstanceDatabase, build_database, outline_of, read_only_uri
from mots_cli.ccp.groups import place_in_groups, sample_figures
from mots_cli.ccp.paste import copy_paste, first_free_label, paste_blocks
from mots_cli.ccp.settings import CcpSettings
from mots_cli.ccp.templates import View, render_template, sample_positions, sample_template
from mots_cli.core.errors import MotsError
from mots_cli.core.masks import Mask, paint
from mots_cli.core.structures import Clip
from mots_cli.formats.datasets.loading import load_datasets
from mots_cli.formats.media.images import write_image
from tests.support import SIZE, block, write_tracks

PLAIN = CcpSettings(
    "paper", replay_probability=0, boundary_shift=False, shear_probability=0, forge_probability=0, decoy_probability=0
)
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
    plans = [sample_blocks(database, empty_clip(size=size), settings, np.random.default_rng(s), 8) for s in range(30)]
    assert sum(map(len, plans)) > 100
    return plans


def empty_clip(value=0, size=SIZE):
    return Clip(np.zeros((3, *size, 3), np.uint8), np.full((3, *size), value, np.int16))


def paste_in_order(clip, blocks):
    return paste_blocks(clip, dict(enumerate(blocks, first_free_label(clip))))


def test_one_entry_a_track_and_none_for_ignore_regions(database):
    assert database.summary() == [("car", 1, 20, 20), ("pedestrian", 1, 20, 20)]


def test_positions_are_n_of_2n_plus_1_in_order():
    samples = [sample_positions(50, 3, np.random.default_rng(seed)) for seed in range(200)]
    assert all(a < b < c for a, b, c in samples)
    assert {c - a for a, _, c in samples} == {2, 3, 4, 5, 6}


def test_blocks_keep_their_places_and_go_largest_first(database):
    plans = many_blocks(database)
    assert {len(blocks) for blocks in plans} == {8}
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
        rows = np.flatnonzero(paste_in_order(empty_clip(), [b]).labels[0].any(1))
        assert rows[0] == b.corners[0, 1]
        assert len(rows) == 20 if b.class_name == "car" else 18 <= len(rows) < 36


def test_blocks_scale_to_another_frame_size_and_stay_inside(database):
    for b in (b for plan in many_blocks(database, size=(120, 150)) for b in plan):
        assert b.scale == 2
        assert (b.corners[:, 0] >= 0).all() and (b.corners[:, 0] + 2 * b.crops[0].width <= 150.001).all()


def test_depth_is_the_same_in_every_frame_and_covers_ignore_regions(database):
    for blocks in many_blocks(database)[:5]:
        labels = paste_in_order(empty_clip(-1), blocks).labels
        alone = [paste_in_order(empty_clip(), [b]).labels > 0 for b in blocks]
        assert np.array_equal(labels == -1, ~np.any(alone, 0))
        for back, front in combinations(range(len(blocks)), 2):
            assert not (labels[alone[front]] == back + 1).any()


@pytest.mark.parametrize("forge_probability", [0, 1])
@pytest.mark.parametrize("view", [None, View(64, 96, 1.5, 20, -3), View(64, 96, 1.5, 20, -3, degrees=50)])
@pytest.mark.parametrize("placement", ["paper", "groups"])
def test_labels_follow_the_pixels_and_ids_never_collide(dataset, database, forge_probability, view, placement):
    settings = CcpSettings(placement, forge_probability=forge_probability, decoy_probability=0)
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
        assert len({frame.number for frame in template.frames}) == 1 and 0.7 <= first <= 1.4
        assert third - second == pytest.approx(second - first) and (second > first) == (first < 1)


def test_seeded_and_free_of_side_effects_also_in_a_worker(database):
    clip = empty_clip()
    first, second, in_worker = (
        copy_paste(clip, source, np.random.default_rng(1), PLAIN)
        for source in (database, database, pickle.loads(pickle.dumps(database)))
    )
    assert first.labels.any() and not clip.labels.any() and not clip.images.any()
    assert np.array_equal(first.images, second.images) and np.array_equal(first.images, in_worker.images)


def test_held_out_frames_and_other_classes_are_never_pasted(dataset, database):
    held_out = {outline_of(segment, SIZE) for frame in dataset.sequences[0].frames[17:] for segment in frame.segments}
    limited = InstanceDatabase(database.path, classes=["car"], held_out=held_out)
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
    decoys = sample_blocks(database, clip, settings, np.random.default_rng(0), 20)
    pasted, outlines = (
        paste_in_order(clip, decoys),
        paste_in_order(clip, [replace(b, decoy=None) for b in decoys]).labels > 1,
    )
    changed = (pasted.images != images).any(3)
    assert pasted.classes == {1: "car"} and changed[labels == 1].any() and not changed[~outlines].any()
    assert (pasted.labels == np.where(changed, 0, labels)).all()
    assert pasted.images[changed].min() > 40


def clip_with_walker():
    """Object 1 is 36 pixels tall, stands on row 50, and moves 5 pixels a frame."""
    clip = Clip(np.zeros((3, *SIZE, 3), np.uint8), np.zeros((3, *SIZE), np.int16), {1: "pedestrian"})
    for t in range(3):
        clip.labels[t, 14:50, 90 + 5 * t : 102 + 5 * t] = 1
    return clip


def test_a_figure_overlaps_its_neighbour_is_sized_to_it_and_is_in_front_only_if_it_stands_lower(database):
    clip, in_front = clip_with_walker(), []
    for seed in range(40):
        rng = np.random.default_rng(seed)
        blocks = place_in_groups(clip, sample_figures(database, ["pedestrian"], 3, PLAIN, rng), 2, PLAIN, rng)
        (left, top), height = blocks[2].corners[0], blocks[2].height
        assert 0.7 * 36 <= height <= 1.15 * 36 and 90 - 10 * blocks[2].scale < left < 102
        assert np.diff(blocks[2].corners[:, 0]) == pytest.approx([5, 5])
        covers = (paste_blocks(clip, blocks).labels[clip.labels == 1] == 2).any()
        assert not covers or top + height >= 50
        in_front.append(covers)
    assert 0.15 < np.mean(in_front) < 0.85


def test_scraps_and_figures_cut_by_the_frame_are_not_pasted_in_groups(tmp_path):
    pixels = block(100, 10, 10, 40).mask.to_array().copy()
    pixels[25:30] = False
    in_two = block(0)._replace(mask=Mask.from_array(pixels), track_id=4, class_id=2)
    whole, cut, squat = (
        block(left, 10, width, 40, track, class_id=2)
        for track, (left, width) in enumerate([(20, 10), (0, 10), (40, 40)])
    )
    write_tracks(tmp_path / "instances_txt/a.txt", [[whole, cut, squat, in_two]])
    write_image(tmp_path / "images/a/0.png", np.zeros((*SIZE, 3), np.uint8))
    build_database(load_datasets([tmp_path]), tmp_path / "a.db")
    figures = sample_figures(
        InstanceDatabase(tmp_path / "a.db"), ["pedestrian"] * 40, 1, PLAIN, np.random.default_rng(0)
    )
    assert {figure.crops[0].left for figure in figures} == {20}


def test_views_far_apart_come_from_anywhere_in_a_track(database):
    for far_apart, widest in ((False, 4), (True, 19)):
        figures = sample_figures(database, ["pedestrian"] * 600, 2, PLAIN, np.random.default_rng(0), far_apart)
        assert max(abs(figure.crops[0].frame - figure.crops[1].frame) for figure in figures) == widest


@pytest.mark.parametrize(
    ("path", "start"),
    [
        (PurePosixPath("/data/a b?.db"), "file:///data/a%20b%3F.db?"),
        (PureWindowsPath("C:/data/a.db"), "file:///C:/data/a.db?"),
        (PureWindowsPath("//server/share/a.db"), "file:////server/share/a.db?"),
    ],
)
def test_a_database_uri_has_no_host(path, start):
    assert read_only_uri(path).startswith(start)
