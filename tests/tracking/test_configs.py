import tomllib
from dataclasses import asdict
from pathlib import Path

import pytest

from mots_cli import api
from mots_cli.tracking.settings import load_settings
from tests.support import block

CONFIGS = Path(__file__).parent / "configs"


@pytest.mark.parametrize("tracker", ["motion", "sort"])
def test_every_value_of_a_released_config_is_read(tracker):
    path = CONFIGS / f"0.2.0-{tracker}.toml"
    written, loaded = tomllib.loads(path.read_text()), asdict(load_settings(None, path))
    assert written.pop("format") == 1
    assert written.pop(tracker).items() <= loaded[tracker].items()
    assert written.items() <= loaded.items()


def test_a_released_configs_fixed_scores_keep_their_meaning():
    """It starts a track at 0.73, confirms it at a mean of 0.82, shows it down to 0.6, and drops what is under 0.336."""
    scores = [0.7, 0.75, 0.75, 1.0, 0.7, 0.3, 0.9, 0.4, 0.4, 0.4]
    tracks = api.sort_track([[block(5, score=score)] for score in scores], config=CONFIGS / "0.2.0-motion.toml")
    assert [len(found) for found in tracks] == [0, 0, 0, 1, 1, 0, 1, 1, 0, 0]


def test_a_config_from_a_later_release_is_refused(tmp_path):
    (tmp_path / "later.toml").write_text("format = 3\n")
    with pytest.raises(api.MotsError, match="needs a newer mots"):
        api.Tracker(config=tmp_path / "later.toml")
