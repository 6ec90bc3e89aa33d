import re

import numpy as np
import pytest

from mots_cli import api
from mots_cli.formats.media.images import read_image
from mots_cli.formats.tracks.mots_text import format_tracks
from tests.support import ROOT, mots


def test_the_documented_examples_run(demo, tmp_path, monkeypatch, capsys):
    pytest.importorskip("torch", reason="needs the train extra")
    monkeypatch.chdir(tmp_path)
    (tmp_path / "demo").symlink_to(demo)
    mots("build-db", "demo", "-o", "instances.db")
    examples = re.findall(r"```python\n(.*?)```", (ROOT / "docs/python-api.md").read_text(), re.DOTALL)
    exec("\n".join(examples), {})
    assert len(examples) >= 5 and capsys.readouterr().out.splitlines()[-1].startswith("23 ")


def test_arrays_in_a_reused_buffer_give_the_commands_tracks(demo):
    def camera():
        buffer = np.zeros((288, 640, 3), np.uint8)
        for path in sorted((demo / "images/street-0").iterdir()):
            buffer[:] = read_image(path)
            yield buffer

    assert "".join(format_tracks(*frame) for frame in api.track(camera())) == mots("track", demo).stdout


def test_arrays_of_another_kind_are_refused():
    with pytest.raises(api.MotsError, match="frame 0 is float64 of shape"):
        list(api.track([np.zeros((9, 9, 3))]))
