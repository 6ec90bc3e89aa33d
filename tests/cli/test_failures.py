"""A write that fails or is stopped loses nothing, and leaves nothing that looks finished."""

import os
import resource
import signal
import subprocess
import time

import pytest

from tests.support import COMMAND, as_text, mots, two_movers

WRITERS = [
    "sort-track {labels} -o {out}.txt",
    "convert {labels} -o {out}.zip",
    "evaluate {labels} {labels} -o {out}.json",
    "render {demo} {labels} -o {out}.mp4",
    "build-db {demo} -o {out}.db",
    "track {demo} -o {out}.txt",
]


def arguments_for(writer, demo, folder):
    fields = {"demo": demo, "labels": demo / "instances_txt/street-0.txt", "out": folder / "out"}
    return [word.format(**fields) for word in writer.split()]


@pytest.mark.parametrize("writer", WRITERS)
def test_a_full_disk_keeps_the_old_file(demo, tmp_path, writer):
    arguments = arguments_for(writer, demo, tmp_path)
    (old := tmp_path / arguments[-1]).write_text("old")
    done = subprocess.run(
        [*COMMAND, *arguments],
        capture_output=True,
        text=True,
        env={**os.environ, "PYTHONDONTWRITEBYTECODE": "1"},
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000)),
    )
    assert done.returncode == 2 and done.stderr.startswith(f"error: {old}: "), done.stderr
    assert list(tmp_path.iterdir()) == [old] and old.read_text() == "old"


@pytest.mark.parametrize("writer", WRITERS)
def test_a_folder_that_cannot_be_written_gets_one_line(demo, tmp_path, writer):
    (tmp_path / "file").touch()
    (line,) = mots(*arguments_for(writer, demo, tmp_path / "file"), expect=2).stderr.splitlines()
    assert str(tmp_path / "file") in line


@pytest.mark.parametrize(("stop", "code"), [(signal.SIGINT, 130), (signal.SIGTERM, 143), (signal.SIGKILL, -9)])
def test_a_kill_in_mid_write_keeps_the_old_file(tmp_path, stop, code):
    (old := tmp_path / "out.txt").write_text("old")
    with subprocess.Popen(
        [*COMMAND, "sort-track", "-", "-o", old],
        stdin=subprocess.PIPE,
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        process.stdin.write(as_text(two_movers()).encode())
        process.stdin.flush()
        while process.poll() is None and not any(path.stat().st_size for path in tmp_path.glob(".partial*")):
            time.sleep(0.02)
        process.send_signal(stop)
        assert (process.wait(), process.stderr.read().strip()) == (code, b"")
    assert old.read_text() == "old"
    assert list(tmp_path.glob("[!.]*" if stop == signal.SIGKILL else "*")) == [old]
