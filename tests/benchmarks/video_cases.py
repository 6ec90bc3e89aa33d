"""The benchmarks that run a model. Each group yields rows of the table."""

import json
import shutil
import statistics
import subprocess
import threading
import time
from collections import deque

from mots_cli import api
from mots_cli.formats.media.images import read_image
from tests.benchmarks.inputs import SHARED
from tests.benchmarks.measure import MOTS, Measure, call, in_turns, once, row
from tests.servers import in_pieces, paced, publishing, reply, rtsp_server, serving

VIDEO_1080P, FRAMES_1080P = SHARED / "data/video/MOTS20-09.mp4", 525
VIDEO_KITTI, FRAMES_KITTI = SHARED / "data/video/kitti-0001.mp4", 447
LIVE_RATE, FRAMES_TO_SETTLE = 25, 60


def _beside_yolo(inputs, jobs, runs):
    """`jobs` holds each row's title, frame count and arguments. The peer's figure is taken between their runs."""
    commands = [[MOTS, "track", *arguments, "-o", inputs.output("tracks.txt")] for _, _, *arguments in jobs]
    *measures, peer = in_turns(*commands, inputs.peer("yolo_frame_rate.py"), runs=runs)
    for (title, frames, *_), ours in zip(jobs, measures, strict=True):
        yield row(
            title, ours, "YOLO26n-seg, forward pass only", Measure(frames / float(peer.output.split()[-1])), frames
        )


def track(inputs):
    yield from _beside_yolo(inputs, [("`track`, 150 KITTI frames", 150, inputs.kitti_frames(150))], runs=3)
    jobs = [
        ("`track`, 1,500 KITTI frames", 1500, inputs.kitti_frames(1500)),
        ("`track`, 1080p frames", FRAMES_1080P, inputs.data / "mots20/train/MOTS20-09"),
        ("`track`, 1080p video", FRAMES_1080P, VIDEO_1080P),
    ]
    yield from _beside_yolo(inputs, jobs, runs=1)
    yield row("`track`, first row of output", _first_row("ccpnet"))
    images = [read_image(path) for path in sorted(inputs.kitti_frames(150).iterdir())] * 2
    yield row("`api.track`, 300 KITTI arrays", call(lambda: list(api.track(images)), 1), frames=len(images))


def large_model(inputs):
    title = "`track --model ccpnet-large`"
    job = f"{title}, 300 KITTI frames", 300, inputs.kitti_frames(300), "--model", "ccpnet-large"
    yield from _beside_yolo(inputs, [job], runs=1)
    yield row(f"{title}, first row of output", _first_row("ccpnet-large"))


def slow_models(inputs):
    command = [MOTS, "track", "-o", inputs.output("tracks.txt"), "--model"]
    ours, mask_rcnn = in_turns(
        [*command, "ccpnet-large", inputs.kitti_frames(150)], inputs.peer("mask_rcnn_frame_rate.py"), runs=1
    )
    theirs = Measure(150 / float(mask_rcnn.output))
    yield row("`track --model ccpnet-large`, 150 KITTI frames", ours, "Mask R-CNN R50, forward pass only", theirs, 150)
    large = once([*command, "ccpnet-large", VIDEO_1080P, "--end", 5])
    yield row("`track --model ccpnet-large`, 5 s of 1080p video", large, frames=150)
    pair = once([*command, "detr-sam2", inputs.kitti_frames(10)])
    yield row("`track --model detr-sam2`, 10 KITTI frames", pair, frames=10)


def _first_row(model):
    def seconds():
        started = time.perf_counter()
        with subprocess.Popen([MOTS, "track", VIDEO_KITTI, "--model", model], stdout=subprocess.PIPE) as process:
            assert process.stdout.readline()
            process.terminate()
            return time.perf_counter() - started

    return Measure(statistics.median(seconds() for _ in range(3)))


def own_yolo(inputs):
    """The peer saves nothing, which favours it."""
    if not inputs.yolo:
        raise SystemExit("the group own_yolo needs --yolo MODEL.onnx")
    for title, video, frames in (("KITTI", VIDEO_KITTI, FRAMES_KITTI), ("1080p", VIDEO_1080P, FRAMES_1080P)):
        ours, theirs = in_turns(
            [MOTS, "track", video, "--model", inputs.yolo, "-o", inputs.output("tracks.csv")],
            inputs.yolo_command("segment", "track", f"model={inputs.yolo}", f"source={video}", "save=False"),
            runs=1,
        )
        yield row(
            f"`track --model {inputs.yolo.name}`, {title} video", ours, "`yolo track`, same model", theirs, frames
        )


def sources(inputs):
    recording = inputs.live_clip(150, LIVE_RATE)
    pieces, out = in_pieces(recording), inputs.output("tracks.jsonl")
    (stream := inputs.output("recording.ts")).write_bytes(b"".join(pieces))
    piped = once(["sh", "-c", 'cat "$1" | "$0" track - -o "$2"', MOTS, stream, out])
    yield row("`track -`, a recording of 150 KITTI frames", piped, frames=150)
    with serving(lambda request: reply(request, 200, {"Content-Length": stream.stat().st_size}, pieces)) as url:
        yield row("`track URL`, the same over HTTP", once([MOTS, "track", url, "-o", out]), frames=150)
        yield row("`api.track`, the same URL", call(lambda: deque(api.track(url), 0), 1), frames=150)
    span = once([MOTS, "track", VIDEO_1080P, "--start", 14, "--end", 16, "--every", 2, "-o", out])
    yield row("`track --start 14 --end 16 --every 2`, 1080p video", span)
    delays = _live_delays(pieces)
    yield row(f"`track -`, live at {LIVE_RATE} frames/s: median delay of a row", Measure(statistics.median(delays)))
    yield row("The same: longest delay", Measure(max(delays)))
    if shutil.which("mediamtx"):
        with rtsp_server(inputs.folder("rtsp")) as url, publishing(recording, url):
            followed = once([MOTS, "track", url, "--end", 6, "-o", out])
        tracked = followed.log.splitlines()[-1].split()[1]
        yield row(f"`track rtsp://`, 6 s live: {tracked} of {6 * LIVE_RATE} frames tracked", followed)


def _live_delays(pieces):
    """For each frame with a row, the seconds from its last byte to its first row, once the command has started up."""
    sent, delays = [], {}

    def send():
        with process.stdin:
            for piece in paced(pieces, LIVE_RATE):
                sent.append(time.perf_counter())
                process.stdin.write(piece)
                process.stdin.flush()

    command = [MOTS, "track", "-", "--format", "jsonl", "--quiet"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        threading.Thread(target=send).start()
        for line in process.stdout:
            frame = json.loads(line)["frame"]
            delays.setdefault(frame, time.perf_counter() - sent[frame])
    return [delay for frame, delay in delays.items() if frame >= FRAMES_TO_SETTLE]


def overlays(inputs):
    out, video = inputs.output("tracks.csv"), inputs.output("tracks.mp4")
    drawn = once([MOTS, "track", VIDEO_1080P, "-o", out, "--video-out", video])
    yield row("`track --video-out`, 1080p video", drawn, frames=FRAMES_1080P)
    yield row("`render`, 1080p video", once([MOTS, "render", VIDEO_1080P, out, "-o", video]), frames=FRAMES_1080P)
    cropped = once([MOTS, "summarize", out, "--frames", VIDEO_1080P, "--crops", inputs.folder("out/crops")])
    yield row("`summarize --crops`, 1080p video", cropped)


def long_video(inputs):
    for count in (1000, 10_000):
        command = [MOTS, "track", inputs.kitti_frames(count), "-o", inputs.output("tracks.txt")]
        yield row(f"`track`, {count:,} KITTI frames", once(command), frames=count)


def label(inputs):
    for title, count, *arguments in (
        ("`label --model ccpnet`, 150 KITTI frames", 150, inputs.kitti_frames(150), "--model", "ccpnet"),
        ("`label`, the boxes of 20 COCO images", 20, inputs.boxed_stills(20)),
    ):
        shutil.rmtree(labelled := inputs.output("labelled"), ignore_errors=True)
        yield row(title, once([MOTS, "label", *arguments, "-o", labelled]), frames=count)
