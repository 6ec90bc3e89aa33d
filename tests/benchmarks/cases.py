"""The benchmarks of scoring, linking, formats and training. Each group yields rows of the table."""

import re
import shutil
import sys
from functools import partial

import numpy as np

from mots_cli import api
from mots_cli.ccp.blocks import sample_blocks
from mots_cli.ccp.paste import paste_blocks
from mots_cli.formats.tracks.sources import FileSource
from tests.benchmarks.measure import MOTS, Measure, call, in_turns, once, row

# Otherwise page faults would slow the baseline by half.
KEEPING_MEMORY = ["env", "MALLOC_MMAP_THRESHOLD_=33000000", "MALLOC_TRIM_THRESHOLD_=200000000"]


def evaluate(inputs):
    kitti = inputs.data / "kitti-mots/instances_txt", inputs.data / "results/kitti-trackrcnn"
    peers = inputs.peer("trackeval_scores.py", *kitti), inputs.peer("motrics_scores.py", *kitti)
    ours, trackeval, motrics = in_turns([MOTS, "evaluate", *kitti], *peers)
    yield row("`evaluate`, KITTI validation set", ours, "TrackEval", trackeval)
    yield row("`evaluate`, KITTI validation set", ours, "motrics", motrics)
    yield row("`api.evaluate`, KITTI validation set", call(lambda: api.evaluate(*kitti)))
    truth, results = inputs.mots20(1)
    ours, motrics = in_turns(
        [MOTS, "evaluate", truth, results[0]], inputs.peer("motrics_scores.py", truth, results[0]), runs=9
    )
    yield row("`evaluate`, 4 MOTS20 sequences", ours, "motrics", motrics)
    for times in (3, 30):
        pair = [inputs.repeated(folder / "MOTS20-09.txt", folder.name, times) for folder in (truth, results[0])]
        yield row(f"`evaluate`, MOTS20-09 {times} times over", *in_turns([MOTS, "evaluate", *pair], runs=3))


def many_results(inputs):
    truth, results = inputs.mots20(20)
    ours, motrics = in_turns(
        [MOTS, "evaluate", truth, *results], inputs.peer("motrics_many.py", truth, *results), runs=3
    )
    yield row("`evaluate`, 20 results of 4 MOTS20 sequences", ours, "motrics, truth read once", motrics)


def sort_track(inputs):
    kitti, out = inputs.data / "results/kitti-trackrcnn", inputs.folder("out/sorted")
    command, peer = [MOTS, "sort-track", kitti, "-o", out], inputs.peer("trackers_tracks.py", "SORT", 10, kitti, out)
    ours, offline, theirs = in_turns(command, [*command, "--offline"], peer, runs=3)
    yield row("`sort-track`, KITTI validation set", ours, "trackers' SORT", theirs)
    yield row("`sort-track --offline`, the same", offline)
    _, (four,) = inputs.mots20(1)
    for title, folder in (("4 MOTS20 sequences", four), ("MOTS20-09", inputs.data / "results/mots20-trackrcnn")):
        peer = inputs.peer("trackers_tracks.py", "SORT", 30, folder, out)
        ours, theirs = in_turns([MOTS, "sort-track", folder, "-o", out], peer, runs=3)
        yield row(f"`sort-track`, {title}", ours, "trackers' SORT", theirs)
    pictured = once([MOTS, "sort-track", folder, "--frames", inputs.data / "mots20/train/MOTS20-09", "-o", out])
    yield row("`sort-track --frames`, MOTS20-09", pictured)
    for objects in (20, 200):
        path = inputs.crowd(objects)
        frames = [segments for _, segments in FileSource(path).detections()]
        ours = call(lambda frames=frames: list(api.sort_track(frames)), 3)
        theirs = Measure(float(once(inputs.peer("trackers_updates.py", path)).output))
        yield row(f"`api.sort_track`, {objects} boxes a frame", ours, "trackers' SORT `update`", theirs, len(frames))
    for times in (3, 30):
        path = inputs.repeated(inputs.data / "results/mots20-trackrcnn/MOTS20-09.txt", "detections", times)
        yield row(f"`sort-track`, MOTS20-09 {times} times over", once([MOTS, "sort-track", path, "-o", out]))


def formats(inputs):
    results = inputs.data / "results/mots20-trackrcnn/MOTS20-09.txt"
    for times, forms in ((1, ("mots", "jsonl", "json", "csv", "boxes")), (30, ("jsonl", "csv"))):
        detections = inputs.repeated(results, "detections", times)
        title = "MOTS20-09" if times == 1 else f"MOTS20-09 {times} times over"
        for form in forms:
            tracks = inputs.output(f"linked-{form}")
            written = once([MOTS, "sort-track", detections, "--format", form, "-o", tracks])
            yield row(f"`sort-track --format {form}`, {title}", written)
            yield row("`summarize` of that", once([MOTS, "summarize", tracks]))
        yield row(f"`api.summarize`, {title}", call(partial(api.summarize, detections), 1))
    video = inputs.data / "kitti-mots/training/image_02/0000"
    for form in ("coco", "cvat-mots", "yolo"):
        shutil.rmtree(dataset := inputs.output(form), ignore_errors=True)
        labels = inputs.data / "kitti-mots/instances_txt/0000.txt"
        converted = once([MOTS, "convert", labels, "--to", form, "--frames", video, "-o", dataset])
        yield row(f"`convert --to {form}`, 154 KITTI frames", converted)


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


def train(inputs):
    kitti, database = inputs.data / "kitti-mots", inputs.output("instances.db")
    for root, excluded in ((kitti, "0000"), (inputs.data / "mots20", "MOTS20-09")):
        shutil.rmtree(run := inputs.scratch / "run", ignore_errors=True)
        once([MOTS, "build-db", root, "--exclude", excluded, "-o", database])
        options = ["--exclude", excluded, "--db", database, "--init", "ccpnet", "--steps", 50]
        trained = once([MOTS, "train", root, *options, "-o", run])
        waiting = re.findall(r"\d+% waiting for data", trained.log)[-1]
        yield row(f"`train`, 50 steps and validation on {root.name} ({waiting})", trained)


def _paste_15(instances):
    rng, clip = (
        np.random.default_rng(0),
        api.Clip(np.zeros((3, 375, 1242, 3), np.uint8), np.zeros((3, 375, 1242), np.int16)),
    )

    def paste():
        paste_blocks(clip, dict(enumerate(sample_blocks(instances, clip, api.CcpSettings(), rng, 15), 1)))

    return call(paste, 200)


def others(inputs):
    ours, python = in_turns([MOTS, "--help"], [sys.executable, "-c", "import typer"], runs=9)
    yield row("`--help`", ours, "importing typer", python)
    out, results = inputs.folder("out"), inputs.data / "results/kitti-trackrcnn"
    for job, arguments in {
        "`sample`": ["sample", out / "demo"],
        "`convert`, KITTI validation set to JSON": ["convert", results, "--to", "json", "-o", out / "json"],
        "`export`": ["export", "-o", out / "model.onnx"],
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
