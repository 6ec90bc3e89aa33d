from dataclasses import replace

import numpy as np
import pytest

from mots_cli.ccp.templates import Template, render_template
from mots_cli.core.settings import override
from mots_cli.formats.datasets.loading import LabelledFrame
from mots_cli.formats.media.images import write_image
from mots_cli.training.recipe import Recipe
from mots_cli.training.views import sample_view
from tests.support import SIZE, block


@pytest.fixture
def template(tmp_path):
    """A white car, off the centre of a black frame."""
    car = block(40, 8, 50, 30, track=1)
    write_image(tmp_path / "0.png", 255 * car.mask.to_array()[..., None].repeat(3, 2).astype(np.uint8))
    return Template(SIZE, {1: "car"}, [LabelledFrame(0, tmp_path / "0.png", [car])], [1.0])


def tilted_views(template, placement):
    recipe, rng = override(Recipe(), {"ccp": {"placement": placement}}, "test"), np.random.default_rng(0)
    views = [sample_view(template, (64, 96), recipe, False, rng) for _ in range(100)]
    return [view for view in views if view.degrees]


def test_a_tilted_crop_keeps_its_labels_on_their_pixels(template):
    views = tilted_views(template, "groups")
    assert views and all(abs(view.degrees) <= 15 for view in views)
    clips = [render_template(template, view) for view in views]
    is_car = np.array([clip.labels == 1 for clip in clips])
    is_white = np.array([clip.images[..., 0] > 127 for clip in clips])
    assert (is_car & is_white).sum() / (is_car | is_white).sum() > 0.99


def test_the_papers_placement_gets_no_tilted_crop(template):
    assert not tilted_views(template, "paper")


def test_background_is_enlarged_too(template):
    empty = replace(template, frames=[replace(template.frames[0], segments=[])])
    rng, recipe = np.random.default_rng(0), override(Recipe(), {"network": {"least_pixels": 0}}, "test")
    scales = np.array([sample_view(empty, (32, 32), recipe, False, rng).scale for _ in range(400)])
    assert (scales > max(recipe.data.scale)).mean() == pytest.approx(recipe.data.close_up_share, abs=0.05)
