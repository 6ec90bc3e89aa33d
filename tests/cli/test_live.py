"""`mots track` at the end of a pipe or a connection."""

import json
import signal
import subprocess
import threading
import time
from itertools import chain

import av
import numpy as np
import pytest

from mots_cli import api
from tests.clips import write_clip
from tests.servers import in_pieces, in_turn, serving
from tests.support import COMMAND, mots
from tests.yolo_graphs import dog_finder


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return dog_finder(tmp_path_factory.mktemp("model") / "dog.onnx")


@pytest.fixture(scope="module")
def pieces(tmp_path_factory):
    noise = np.random.default_rng(0).integers(0, 100, (60, 48, 64, 3), np.uint8)
    return in_pieces(write_clip(tmp_path_factory.mktemp("clip") / "v.mp4", list(noise)))


def start(source, model, *options):
    return subprocess.Popen(
        [*COMMAND, "track", source, "--model", model, "--no-live", *options],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        bufsize=0,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )


def read_up_to(process, frame):
    while json.loads(process.stdout.readline())["frame"] < frame:
        pass


def frames_in(video):
    with av.open(video) as container:
        return len(list(container.decode()))


def test_rows_wait_for_no_later_frame_than_the_container_needs(model, pieces, tmp_path):
    """A transport stream's frame is known to be whole only two frames on. The test would hang if rows waited longer."""
    with start("-", model, "--format", "jsonl", "--video-out", tmp_path / "v.mp4") as process:
        process.stdin.writelines(pieces[:40])
        for frame in range(40, 60):
            process.stdin.write(pieces[frame])
            read_up_to(process, frame - 2)
        _, log = process.communicate()
    assert process.returncode == 0 and log.startswith(b"stdin: 60 frames, 1 track, ")
    assert frames_in(tmp_path / "v.mp4") == 60


@pytest.mark.parametrize(("stop", "code"), [(signal.SIGINT, 130), (signal.SIGTERM, 143)])
def test_a_signal_keeps_the_tracks_and_a_playable_overlay_and_no_password(model, pieces, tmp_path, stop, code):
    is_over = threading.Event()
    with serving(in_turn(chain(pieces, iter(lambda: not is_over.wait(), False)))) as url:
        with start(url, model, "-o", f"{tmp_path}/", "--format", "json", "--video-out", f"{tmp_path}/") as process:
            while process.poll() is None and not any(b'"frame": 50' in p.read_bytes() for p in tmp_path.glob(".*json")):
                time.sleep(0.02)
            process.send_signal(stop)
            _, log = process.communicate()
        is_over.set()
    last = json.loads((tmp_path / "gate.json").read_text())[-1]["frame"]
    assert process.returncode == code and log.startswith(b"gate: %d frames, 1 track" % (last + 1)), log
    assert last >= 50 and frames_in(tmp_path / "gate.mp4") == last + 1
    assert sorted(path.name for path in tmp_path.iterdir()) == ["gate.json", "gate.mp4"]
    assert not any(b"s3cret" in data for data in (log, *(path.read_bytes() for path in tmp_path.iterdir())))


def test_a_closed_pipe_keeps_the_overlay(model, pieces, tmp_path):
    with start("-", model, "--format", "jsonl", "--video-out", tmp_path / "v.mp4") as process:
        process.stdin.writelines(pieces[:40])
        read_up_to(process, 37)
        process.stdout.close()
        process.stdin.writelines(pieces[40:43])
        assert (process.wait(), process.stderr.read()) == (141, b"")
    assert frames_in(tmp_path / "v.mp4") == 38


def test_leaving_the_apis_loop_keeps_a_streams_files(model, pieces, tmp_path):
    with serving(in_turn(pieces)) as url:
        frames = api.track(url, model, output=tmp_path / "t.json", video_out=tmp_path / "v.mp4")
        next(number for number, _ in frames if number == 10)
        frames.close()
    assert json.loads((tmp_path / "t.json").read_text())[-1]["frame"] + 1 == frames_in(tmp_path / "v.mp4") > 10


def test_what_is_no_video_replaces_no_file_and_a_usage_error_shows_no_password(tmp_path):
    (old := tmp_path / "t.txt").write_text("old")
    assert "<stdin>: cannot be read as video" in mots("track", "-", "-o", old, stdin="0 1 2\n" * 999, expect=2).stderr
    assert old.read_text() == "old"
    log = mots("track", old, "rtsp://me:s3cret@127.0.0.1/gate", expect=2).stderr
    assert "rtsp://127.0.0.1/gate" in log and "s3cret" not in log
