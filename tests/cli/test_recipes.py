"""The commands of docs/recipes.md, run by a shell as they are written."""

import csv
import json
import os
import re
import shlex
import shutil
import subprocess

import av
import pytest

from mots_cli.formats.media.images import read_image
from tests.clips import write_clip
from tests.servers import reply, serving
from tests.support import COMMAND, ROOT
from tests.yolo_graphs import dog_finder

RECIPES = {
    section.partition("\n")[0]: re.findall(r"```sh\n(.*?)```", section, re.DOTALL)
    for section in (ROOT / "docs/recipes.md").read_text().split("\n## ")[1:]
}
# The one liberty taken: training stops after two steps.
MOTS = f'mots() {{ if [ "$1" = train ]; then set -- "$@" --steps 2; fi; {shlex.join(COMMAND)} "$@"; }}'
needs_jq = pytest.mark.skipif(not shutil.which("jq"), reason="needs jq")


@pytest.fixture
def shell(demo, tmp_path):
    """Runs a script beside clip.mp4, which shows four people and three cars for 2.2 seconds."""
    images = [read_image(path) for path in sorted((demo / "images/street-0").iterdir())[:12]]
    write_clip(tmp_path / "clip.mp4", images, rate=5, crf="12")

    def run(script, **variables):
        command = ["bash", "-euo", "pipefail", "-c", f"{MOTS}\n{script}"]
        done = subprocess.run(command, cwd=tmp_path, env=os.environ | variables, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout

    return run


def rows_of(path):
    return list(csv.DictReader(path.read_text().splitlines()))


def test_count_people(shell, tmp_path):
    counting, cropping = RECIPES["Count people"]
    assert shell(counting).splitlines()[1].split()[:2] == ["pedestrian", "4"]
    shell(cropping)
    crops = {f"pedestrian-{row['track_id']}.jpg" for row in rows_of(tmp_path / "visits.csv")}
    assert {path.name for path in (tmp_path / "people").iterdir()} == crops and len(crops) == 4


@needs_jq
def test_follow_a_camera(shell, tmp_path):
    (following,), video = RECIPES["Follow a camera"], (tmp_path / "clip.mp4").read_bytes()
    with serving(lambda request: reply(request, 200, {"Content-Length": len(video)}, [video])) as url:
        lines = shell(following, CAMERA=url).splitlines()
    assert sorted(re.fullmatch(r"[\d.]+ s: (\w+) \d+", line)[1] for line in lines) == ["car"] * 3 + ["pedestrian"] * 4
    with av.open(tmp_path / "camera.mp4") as overlay:
        assert overlay.streams.video[0].frames == 12


@needs_jq
def test_track_dogs(shell, tmp_path):
    dog_finder(tmp_path / "yolo11n-seg.onnx")
    (tracking,) = RECIPES["Track dogs with your own YOLO"]
    assert json.loads(shell(tracking)) == {"track_id": 1, "class": "Dog", "duration": 2.2}


def test_correct_and_fine_tune(shell, tmp_path):
    pytest.importorskip("torch", reason="needs the train extra")
    packing, training = RECIPES["Correct tracks in CVAT, and fine-tune on them"]
    shell(packing)
    shutil.unpack_archive(tmp_path / "draft.zip", tmp_path / "corrected")
    shell(training)
    assert {row["class"] for row in rows_of(tmp_path / "better.csv")} == {"car", "pedestrian"}


@pytest.mark.usefixtures("shell")
def test_the_python_example_of_the_video_page(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (example,) = re.findall(r"```python\n(.*?)```", (ROOT / "docs/video.md").read_text(), re.DOTALL)
    exec(example, {})
    durations = [float(line.split()[1]) for line in capsys.readouterr().out.splitlines()]
    assert len(durations) == 4 and max(durations) == 2.2
