import numpy as np
import pytest

from mots_cli.core.masks import split_labels
from mots_cli.segmenters.ccpnet.clustering import ClusterSettings, Maps, find_instances


def maps_of(cells, channels, log_sigma):
    """A perfect network's outputs for these labelled cells. An instance's embedding is its label."""
    logits, offset = np.zeros((3, *cells.shape), np.float32), np.zeros((2, *cells.shape), np.float32)
    logits[0] = 5 * (cells == 0)
    for label, channel in enumerate(channels, 1):
        rows, columns = np.nonzero(cells == label)
        logits[channel, rows, columns] = 5
        offset[:, rows, columns] = 4 * np.array([columns.mean() - columns, rows.mean() - rows])
    return Maps(logits, offset, np.full_like(offset, log_sigma), cells[None, ::2, ::2].astype(np.float32))


@pytest.mark.parametrize("scale", [4, 9])
def test_touching_instances_are_recovered_at_any_frame_size(scale):
    cells = np.zeros((24, 32), int)
    cells[2:12, 2:10], cells[2:12, 10:20], cells[12:24, 22:32], cells[20, 2] = 1, 2, 3, 4
    found = find_instances(
        maps_of(cells, [1, 1, 2, 2], 1.5), (24 * scale, 32 * scale), ClusterSettings(min_area=64), False
    )
    assert sorted((instance.embedding[0], instance.channel) for instance in found) == [(1, 0), (2, 0), (3, 1)]
    assert np.sum([instance.mask.to_array() for instance in found], 0).max() == 1
    truth = split_labels(cells.repeat(scale, 0).repeat(scale, 1))
    for instance in found:
        ours, theirs = instance.mask.to_array(), truth[int(instance.embedding[0])].to_array()
        assert (ours & theirs).sum() / (ours | theirs).sum() > 0.93


@pytest.mark.parametrize("seed", range(5))
def test_two_people_stay_apart_though_the_surest_pixel_votes_between_them(seed):
    cells = np.zeros((24, 16), int)
    cells[2:22, 4:8], cells[2:22, 8:12] = 1, 2
    maps = maps_of(cells, [2, 2], np.log(9))
    maps.offset[:] += np.random.default_rng(seed).normal(0, 1.5, maps.offset.shape)
    maps.class_logits[2, 11, 8], maps.offset[:, 11, 8] = 9, (-2, 0)
    found = find_instances(maps, (96, 64), ClusterSettings())
    assert sorted(instance.mask.box[0] for instance in found) == [16, 32]


@pytest.mark.parametrize(("peak", "width"), [(0.99, 34), (0.48, 40)])
def test_a_doubtful_fringe_belongs_to_a_faint_object_but_not_to_a_clear_one(peak, width):
    cells = np.zeros((24, 16), int)
    cells[2:22, 3:13] = 1
    maps, probability = maps_of(cells, [1], 2), np.where(cells, 0.44, 0.26)
    probability[2:22, 4:12] = peak
    maps.class_logits[:] = np.log([1 - probability, probability, 0 * probability + 1e-9])
    (instance,) = find_instances(maps, (96, 64), ClusterSettings(class_threshold=0.35))
    assert instance.mask.box[2] - instance.mask.box[0] == pytest.approx(width, abs=1)
