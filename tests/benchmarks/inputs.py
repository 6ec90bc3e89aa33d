"""The benchmarks' inputs, made from the real data."""

import json
from dataclasses import dataclass
from itertools import cycle, islice
from pathlib import Path

import numpy as np

from mots_cli.formats.media.images import read_image
from tests.benchmarks.measure import MOTS, once
from tests.clips import write_clip
from tests.support import ROOT

SHARED = ROOT.parent / "shared"


@dataclass(frozen=True)
class Inputs:
    data: Path
    peer_python: Path
    scratch: Path
    yolo: Path | None = None

    def peer(self, script, *arguments):
        own = Path(__file__).parent / "peers" / script
        return [self.peer_python, own if own.exists() else SHARED / "peers" / script, *arguments]

    def folder(self, name):
        (folder := self.scratch / name).mkdir(parents=True, exist_ok=True)
        return folder

    def yolo_command(self, *arguments):
        """The `yolo` command, kept off the network and out of the home folder."""
        settings = ["YOLO_OFFLINE=true", "YOLO_AUTOINSTALL=false", f"YOLO_CONFIG_DIR={self.folder('yolo')}"]
        return ["env", *settings, self.peer_python.with_name("yolo"), *arguments, f"project={self.folder('yolo')}"]

    def output(self, name):
        return self.folder("out") / name

    def live_clip(self, count, rate):
        """KITTI frames as a camera encodes them: in order, with no frame that waits for a later one."""
        if not (path := self.folder("live") / f"{count}-{rate}.mp4").exists():
            images = [read_image(frame)[:374] for frame in sorted(self.kitti_frames(count).iterdir())]
            write_clip(path, images, rate=rate)
        return path

    def boxed_stills(self, count):
        """A COCO dataset of the first images that have only boxes."""
        source, folder = self.data / "boxes/coco", self.folder(f"boxes-{count}")
        document = json.loads((source / "instances.json").read_text())
        images = document["images"][:count]
        kept = {image["id"] for image in images}
        annotations = [entry for entry in document["annotations"] if entry["image_id"] in kept]
        (folder / "instances.json").write_text(json.dumps(document | {"images": images, "annotations": annotations}))
        if not (folder / "images").exists():
            (folder / "images").symlink_to(source / "images")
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
