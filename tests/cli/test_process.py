"""What every command owes to the shell and the machine that run it."""

import json
import os
import re
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import pytest
from typer.main import get_command

from mots_cli.cli.main import app
from tests.support import COMMAND, ROOT, mots

COMMANDS = get_command(app).commands


def python(program, *arguments, **options):
    return subprocess.run(
        [sys.executable, "-c", program, *arguments], capture_output=True, text=True, cwd=ROOT, **options
    )


def test_every_command_takes_quiet():
    lacking = [name for name, command in COMMANDS.items() if not any("--quiet" in p.opts for p in command.params)]
    assert not lacking


def test_help_shows_each_summary_whole():
    shown = " ".join(mots("--help").stdout.split())
    summaries = {name: " ".join(command.help.split("\n\n")[0].split()) for name, command in COMMANDS.items()}
    assert [name for name, summary in summaries.items() if f"{name} {summary}" not in shown] == []


@pytest.mark.parametrize(
    "arguments",
    ["track {0} --end 1 --fps 2", "sort-track {1}", "convert {1}", "summarize {1}", "evaluate {1} {1}", "--help"],
)
def test_a_closed_pipe_ends_quietly_and_not_as_a_failed_gate(demo, arguments):
    reader, writer = os.pipe()
    os.close(reader)
    words = arguments.format(demo, demo / "instances_txt/street-0.txt").split()
    done = subprocess.run([*COMMAND, *words], stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (done.returncode, done.stderr) == (141, b"")


def test_a_fault_in_mots_is_not_taken_for_a_failed_gate():
    program = "from mots_cli.cli import main, summarize; summarize.split_list = None; main.main()"
    done = python(program, "summarize", "-", input="")
    assert done.returncode == 70 and done.stderr.startswith("error: TypeError") and "Traceback" not in done.stderr


def is_running(pid):
    with suppress(FileNotFoundError):
        return Path(f"/proc/{pid}/stat").read_text().split()[2] != "Z"
    return False


@pytest.mark.skipif(sys.platform != "linux", reason="looks in /proc")
def test_workers_die_with_a_parent_that_is_killed():
    program = """
import os, time
from mots_cli.system import parallel
def work(_):
    os.write(1, b"%d\\n" % os.getpid())
    time.sleep(120)
parallel.usable_cores = lambda: 2
list(parallel.process_map(work, [1, 2]))
"""
    with subprocess.Popen([sys.executable, "-c", program], stdout=subprocess.PIPE, cwd=ROOT) as parent:
        workers = [int(parent.stdout.readline()) for _ in range(2)]
        parent.send_signal(signal.SIGKILL)
    deadline = time.monotonic() + 30
    while any(map(is_running, workers)) and time.monotonic() < deadline:
        time.sleep(0.05)
    assert parent.pid not in workers and not any(map(is_running, workers))


def test_the_api_leaves_no_trace_in_the_process_or_the_home_folder(demo, tmp_path):
    """ONNX Runtime's telemetry would store a device id in the home folder."""
    program = """
import gc, json, logging, os, signal, sys, warnings
import av, cv2, pycocotools.mask  # What their own imports change is not ours.
def state():
    handlers = [signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM, signal.SIGPIPE)]
    logs = logging.root.level, logging.root.handlers[:], av.logging.get_level()
    return dict(os.environ), gc.get_threshold(), warnings.filters[:], handlers, logs, cv2.getNumThreads()
before, calls = state(), []
sys.addaudithook(lambda event, _: event.startswith("socket.") and calls.append(event))
from mots_cli import api
summary = api.summarize(api.track(sys.argv[1], fps=2, end=2, video_out=sys.argv[2]))
print(json.dumps([len(summary["tracks"]) > 0, calls, [repr(now) for was, now in zip(before, state()) if was != now]]))
"""
    (home := tmp_path / "home").mkdir()
    environment = {name: value for name, value in os.environ.items() if not re.match("ORT_|XDG_|CI$", name)}
    done = python(program, demo, tmp_path / "a.mp4", env=environment | {"HOME": str(home)})
    assert json.loads(done.stdout) == [True, [], []] and not done.stderr
    assert not list(home.iterdir())
