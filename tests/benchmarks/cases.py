"""Each group yields rows of the table."""

import re
import shutil
import subprocess
import sys
import time

import numpy as np

from mots_cli import api
from mots_cli.ccp.blocks import sample_blocks
from mots_cli.ccp.paste import paste_blocks
from mots_cli.formats.media.images import read_image
from mots_cli.formats.tracks.sources import FileSource
from tests.benchmarks.inputs import SHARED
from tests.benchmarks.measure import MOTS, Measure, call, in_turns, once, row

VIDEO_1080P, VIDEO_FRAMES = SHARED / "data/video/MOTS20-09.mp4", 525
# Otherwise page faults would slow the baseline by half.
KEEPING_MEMORY = ["env", "MALLOC_MMAP_THRESHOLD_=33000000", "MALLOC_TRIM_THRESHOLD_=200000000"]


def track(inputs):
    out = inputs.folder("out") / "tracks.txt"
    for count in (150, 1500):
        command = [MOTS, "track", inputs.kitti_frames(count), "-o", out]
        ours, yolo = in_turns(command, inputs.peer("yolo_frame_rate.py"), runs=3 if count > 1000 else 1)
        theirs = Measure(count / float(yolo.output.split()[-1]))
        yield row(f"`track`, {count:,} KITTI frames", ours, "YOLO26n-seg, forward pass only", theirs, count)
    images = [read_image(path) for path in sorted(inputs.kitti_frames(150).iterdir())] * 3
    yield row("`api.track`, 450 KITTI arrays", call(lambda: list(api.track(images)), 1), frames=len(images))
    yield row("`track`, 1080p video", once([MOTS, "track", VIDEO_1080P, "-o", out]), frames=VIDEO_FRAMES)
    drawn = once([MOTS, "track", VIDEO_1080P, "-o", out, "--video-out", out.with_suffix(".mp4")])
    yield row("`track --video-out`, 1080p video", drawn, frames=VIDEO_FRAMES)
    rendered = once([MOTS, "render", VIDEO_1080P, out, "-o", out.with_suffix(".mp4")])
    yield row("`render`, 1080p video", rendered, frames=VIDEO_FRAMES)
    yield row("`track`, first row of output", Measure(float(np.median([_first_row_seconds() for _ in range(3)]))))


def larger_models(inputs):
    out = inputs.folder("out") / "tracks.txt"
    command = [MOTS, "track", "--model", "ccpnet-large", "-o", out]
    ours, mask_rcnn = in_turns([*command, inputs.kitti_frames(300)], inputs.peer("mask_rcnn_frame_rate.py"), runs=1)
    theirs = Measure(300 / float(mask_rcnn.output))
    yield row("`track --model ccpnet-large`, 300 KITTI frames", ours, "Mask R-CNN R50, forward pass only", theirs, 300)
    yield row("`track --model ccpnet-large`, 1080p video", once([*command, VIDEO_1080P]), frames=VIDEO_FRAMES)
    pair = once([MOTS, "track", "--model", "detr-sam2", "-o", out, inputs.kitti_frames(10)])
    yield row("`track --model detr-sam2`, 10 KITTI frames", pair, frames=10)


def _first_row_seconds():
    started = time.perf_counter()
    with subprocess.Popen([MOTS, "track", VIDEO_1080P], stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        process.terminate()
        return time.perf_counter() - started


def long_video(inputs):
    for count in (1000, 10_000):
        command = [MOTS, "track", inputs.kitti_frames(count), "-o", inputs.folder("out") / "tracks.txt"]
        yield row(f"`track`, {count:,} KITTI frames", once(command), frames=count)


def evaluate(inputs):
    kitti = inputs.data / "kitti-mots/instances_txt", inputs.data / "results/kitti-trackrcnn"
    peers = inputs.peer("trackeval_scores.py", *kitti), inputs.peer("motrics_scores.py", *kitti)
    ours, trackeval, motrics = in_turns([MOTS, "evaluate", *kitti], *peers, runs=9)
    yield row("`evaluate`, KITTI validation set", ours, "TrackEval", trackeval)
    yield row("`evaluate`, KITTI validation set", ours, "motrics", motrics)
    yield row("`api.evaluate`, KITTI validation set", call(lambda: api.evaluate(*kitti)))
    truth, results = inputs.mots20(20)
    ours, motrics = in_turns(
        [MOTS, "evaluate", truth, results[0]], inputs.peer("motrics_scores.py", truth, results[0]), runs=9
    )
    yield row("`evaluate`, 4 MOTS20 sequences", ours, "motrics", motrics)
    ours, motrics = in_turns(
        [MOTS, "evaluate", truth, *results], inputs.peer("motrics_many.py", truth, *results), runs=3
    )
    yield row("`evaluate`, 20 results of those", ours, "motrics, truth read once", motrics)
    for times in (3, 30):
        pair = [inputs.repeated(folder / "MOTS20-09.txt", folder.name, times) for folder in (truth, results[0])]
        yield row(f"`evaluate`, MOTS20-09 {times} times over", *in_turns([MOTS, "evaluate", *pair], runs=3))


def sort_track(inputs):
    kitti, out = inputs.data / "results/kitti-trackrcnn", inputs.folder("out/sorted")
    command, peer = [MOTS, "sort-track", kitti, "-o", out], inputs.peer("trackers_tracks.py", "SORT", 10, kitti, out)
    ours, offline, theirs = in_turns(command, [*command, "--offline"], peer)
    yield row("`sort-track`, KITTI validation set", ours, "trackers' SORT", theirs)
    yield row("`sort-track --offline`, the same", offline)
    for objects in (20, 200):
        path = inputs.crowd(objects)
        frames = [segments for _, segments in FileSource(path).detections()]
        ours = call(lambda frames=frames: list(api.sort_track(frames)), 3)
        theirs = Measure(float(once(inputs.peer("trackers_updates.py", path)).output))
        yield row(f"`api.sort_track`, {objects} boxes a frame", ours, "trackers' SORT `update`", theirs, len(frames))
    for times in (3, 30):
        path = inputs.repeated(inputs.data / "results/mots20-trackrcnn/MOTS20-09.txt", "detections", times)
        yield row(f"`sort-track`, MOTS20-09 {times} times over", once([MOTS, "sort-track", path, "-o", out]))


def training_data(inputs):
    database = inputs.folder("out") / "instances.db"
    for root in (inputs.data / "mots20", kitti := inputs.data / "kitti-mots"):
        ours, decoding = in_turns(
            [MOTS, "build-db", root, "-o", database], [*KEEPING_MEMORY, *inputs.peer("decode_frames.py", root)], runs=3
        )
        yield row(f"`build-db`, {root.name}", ours, "decoding its frames on both cores", decoding)
    larger = database.with_name("larger.db")
    yield row("`build-db`, kitti-mots 10 times over", once([MOTS, "build-db", *[kitti] * 10, "-o", larger]))
    for path, note in ((database, ""), (larger, ", 10 times the database")):
        yield row(f"CCP, 15 blocks on 3 KITTI frames{note}", _paste_15(api.InstanceDatabase(path)))
        preview = [MOTS, "augment-preview", kitti, "--db", path, "-o", path.with_suffix(".png")]
        yield row(f"`augment-preview`, 50 KITTI clips{note}", once(preview))
    for root, excluded in ((kitti, "0000"), (inputs.data / "mots20", "MOTS20-09")):
        shutil.rmtree(run := inputs.scratch / "run", ignore_errors=True)
        options = ["--exclude", excluded, "--db", database, "--init", "ccpnet", "--steps", 50]
        trained = once([MOTS, "train", root, *options, "-o", run])
        waiting = re.findall(r"\d+% waiting for data", trained.log)[-1]
        yield row(f"`train`, 50 steps and validation on {root.name} ({waiting})", trained)


def _paste_15(instances):
    rng, clip = (
        np.random.default_rng(0),
        api.Clip(np.zeros((3, 375, 1242, 3), np.uint8), np.zeros((3, 375, 1242), np.int16)),
    )
    return call(lambda: paste_blocks(clip, sample_blocks(instances, 3, (375, 1242), api.CcpSettings(), rng, 15)), 200)


def others(inputs):
    ours, python = in_turns([MOTS, "--help"], [sys.executable, "-c", "import typer"], runs=9)
    yield row("`--help`", ours, "importing typer", python)
    out, results = inputs.folder("out"), inputs.data / "results/kitti-trackrcnn"
    shutil.rmtree(out / "labelled", ignore_errors=True)
    for job, arguments in {
        "`sample`": ["sample", out / "demo"],
        "`convert`, KITTI validation set to JSON": ["convert", results, "--to", "json", "-o", out / "json"],
        "`export`": ["export", "-o", out / "model.onnx"],
        "`label --model ccpnet`, 150 KITTI frames": [
            "label",
            inputs.kitti_frames(150),
            "--model",
            "ccpnet",
            "-o",
            out / "labelled",
        ],
        "`tune`, 10 trials on the KITTI validation set": [
            "tune",
            results,
            inputs.data / "kitti-mots",
            "--trials",
            10,
            "-o",
            out / "a.toml",
        ],
    }.items():
        yield row(job, once([MOTS, *arguments]))


GROUPS = {
    group.__name__: group for group in (track, larger_models, long_video, evaluate, sort_track, training_data, others)
}
