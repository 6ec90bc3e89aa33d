"""The benchmarks' inputs, made from the real data."""

from dataclasses import dataclass
from itertools import cycle, islice
from pathlib import Path

import numpy as np

from tests.benchmarks.measure import MOTS, once
from tests.support import ROOT

SHARED = ROOT.parent / "shared"


@dataclass(frozen=True)
class Inputs:
    data: Path
    peer_python: Path
    scratch: Path

    def peer(self, script, *arguments):
        own = Path(__file__).parent / "peers" / script
        return [self.peer_python, own if own.exists() else SHARED / "peers" / script, *arguments]

    def folder(self, name):
        (folder := self.scratch / name).mkdir(parents=True, exist_ok=True)
        return folder

    def kitti_frames(self, count):
        """Both KITTI sequences, over and over."""
        folder = self.folder(f"frames-{count}")
        frames = sorted(self.data.glob("kitti-mots/training/image_02/*/*"))
        for number, frame in enumerate(islice(cycle(frames), count)):
            if not (link := folder / f"{number:06}{frame.suffix}").exists():
                link.symlink_to(frame)
        return folder

    def mots20(self, result_count):
        """The four sequences' ground truth, and results made by tracking its masks with different settings."""
        truth = self.folder("mots20-truth")
        for path in self.data.glob("mots20/train/*/gt/gt.txt"):
            (truth / f"{path.parent.parent.name}.txt").write_bytes(path.read_bytes())
        results = [self.scratch / f"mots20-result-{age}" for age in range(result_count)]
        for age, result in enumerate(results):
            if not result.exists():
                once([MOTS, "sort-track", truth, "-o", result, "--preset", "sort", "--max-age", age])
        return truth, results

    def repeated(self, path, name, times):
        """A MOTS text file played several times, with new ids each time."""
        rows = [row.split(" ", 2) for row in path.read_text().splitlines(keepends=True)]
        length = int(rows[-1][0]) + 1
        with (repeated := self.folder(f"{name}-{times}") / "long.txt").open("w") as stream:
            for turn in range(times):
                stream.writelines(f"{int(f) + turn * length} {int(i) + turn * 10**5} {rest}" for f, i, rest in rows)
        return repeated

    def crowd(self, objects, frames=300):
        """Scored boxes of people walking about a 1080p frame, as MOTChallenge rows."""
        rng = np.random.default_rng(0)
        heights = rng.uniform(50, 130, (objects, 1))
        starts, speeds = rng.uniform(0, [1920, 1000], (objects, 2)), rng.normal(0, [1.5, 0.5], (objects, 2))
        with (path := self.folder("crowd") / f"{objects}.txt").open("w") as stream:
            for frame in range(1, frames + 1):
                boxes = np.hstack([starts + frame * speeds, heights * [0.4, 1]]) + rng.normal(0, 1, (objects, 4))
                stream.writelines(f"{frame},-1,{x:.1f},{y:.1f},{w:.1f},{h:.1f},0.9,-1,-1,-1\n" for x, y, w, h in boxes)
        return path
