from dataclasses import dataclass

import pytest

from mots_cli.core.errors import MotsError
from mots_cli.core.settings import bounded, override
from mots_cli.tracking.settings import PRESETS, format_settings, load_settings
from mots_cli.training.recipe import Recipe, load_recipe


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ({"schedule": {"stepz": 1}}, "unknown setting 'stepz'"),
        ({"schedule": {"steps": 1.5}}, "steps must be a whole number"),
        ({"schedule": {"steps": True}}, "steps must be a whole number"),
        ({"schedule": {"minutes": float("nan")}}, "minutes must be"),
        ({"ccp": {"shear_probability": 2}}, "must be from 0 to 1"),
        ({"data": {"crop": [320]}}, "a list of 2"),
        ({"data": {"crop": [100, 100]}}, "multiples of 32"),
        ({"data": 3}, "data must be a table"),
        ({"schedule": {"optimizer": "sgd"}}, "one of muon, adamw"),
    ],
)
def test_bad_settings_are_named(table, message):
    with pytest.raises(MotsError, match=message):
        override(Recipe(), table, "recipe.toml")


def test_bundled_recipes_hold_their_defining_values():
    assert load_recipe("paper-kitti").ccp.max_blocks == 15
    assert load_recipe("paper-mots20").ccp.max_blocks == 25
    assert set(load_recipe("ccpnet").data.exclude) == {"MOTS20-09", "0000"}


@pytest.mark.parametrize("preset", PRESETS)
def test_a_written_config_reads_back(tmp_path, preset):
    (tmp_path / "tracker.toml").write_text(format_settings(PRESETS[preset]))
    assert load_settings(None, tmp_path / "tracker.toml") == PRESETS[preset]


def test_a_setting_that_may_be_unset_is_checked_when_set():
    @dataclass(frozen=True)
    class Limits:
        least: float | None = bounded(None, 0, 1)

    assert override(Limits(), {"least": 1}, "file") == Limits(1.0)
    with pytest.raises(MotsError, match="least must be from 0 to 1, not 2"):
        override(Limits(), {"least": 2}, "file")
