"""Wall time and peak memory of whole processes."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

MOTS = Path(sys.executable).with_name("mots")
# A child's peak memory starts at its parent's, so a bare Python starts each command.
LAUNCHER = """
import os, sys, time
started = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawnp(sys.argv[1], sys.argv[1:], os.environ), 0)
print(f"\\n{time.perf_counter() - started} {usage.ru_maxrss}")
sys.exit(status != 0)
"""


class Measure(NamedTuple):
    seconds: float
    megabytes: float = 0
    output: str = ""
    log: str = ""


def once(command):
    with tempfile.TemporaryFile("w+") as errors:
        done = subprocess.run(
            [sys.executable, "-Sc", LAUNCHER, *map(str, command)], stdout=subprocess.PIPE, stderr=errors
        )
        errors.seek(0)
        log = errors.read()
    assert done.returncode == 0, log
    output, figures = os.fsdecode(done.stdout).rstrip().rsplit("\n", 1)
    seconds, kilobytes = figures.split()
    return Measure(float(seconds), int(kilobytes) / 1024, output, log)


def in_turns(*commands, runs=5):
    """Each command's median run. They take turns, so that a slow spell falls on all alike."""
    rounds = [[once(command) for command in commands] for _ in range(runs)]
    return [sorted(measures)[runs // 2] for measures in zip(*rounds, strict=True)]


def call(function, runs=5):
    times = []
    for _ in range(runs):
        started = time.perf_counter()
        function()
        times.append(time.perf_counter() - started)
    return Measure(statistics.median(times))


def row(job, ours, beside="", theirs=None, frames=None):
    """With `frames`, both are shown as rates."""

    def shown(seconds):
        return (
            f"{frames / seconds:.{0 if frames > 20 * seconds else 1}f} frames/s"
            if frames
            else f"{seconds:.2f} s"
            if seconds > 0.1
            else f"{1000 * seconds:.1f} ms"
        )

    compared = [shown(theirs.seconds), f"{theirs.seconds / ours.seconds:.1f}"] if theirs else ["", ""]
    return [job, shown(ours.seconds), f"{ours.megabytes:.0f}" if ours.megabytes else "", beside, *compared]
