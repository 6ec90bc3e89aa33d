"""Small builders shared by the tests."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np

from mots_cli.core.masks import Mask
from mots_cli.core.structures import Segment
from mots_cli.formats.tracks.mots_text import format_tracks

ROOT = Path(__file__).resolve().parent.parent
SIZE = (60, 200)
COMMAND = [sys.executable, "-m", "mots_cli"]


def mots(*arguments, stdin=None, expect=0):
    """Run the real command, and check its exit code."""
    command, environment = [*COMMAND, *map(str, arguments)], {**os.environ, "MOTS_TRACEBACK": "1"}
    done = subprocess.run(command, input=stdin or "", capture_output=True, text=True, env=environment)
    assert done.returncode == expect, done.stderr
    assert "Traceback" not in done.stderr
    return done


def block(left, top=10, width=20, height=20, track=-1, class_id=1, score=1.0, embedding=None, size=SIZE):
    pixels = np.zeros(size, bool)
    pixels[top : top + height, max(left, 0) : left + width] = True
    vector = None if embedding is None else np.array(embedding, np.float32)
    return Segment.from_mask(Mask.from_array(pixels), class_id, track, score, vector)


def as_text(frames, first=0):
    return "".join(format_tracks(number, segments) for number, segments in enumerate(frames, first))


def write_tracks(path, frames, first=0):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(as_text(frames, first))
    return path


def two_movers(count=16):
    """A car going right and a pedestrian going left."""
    return [[block(5 + 4 * t, 2, track=1), block(170 - 4 * t, 30, 10, 25, track=2, class_id=2)] for t in range(count)]
