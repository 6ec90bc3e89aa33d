import time
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from mots_cli.cli import options
from mots_cli.cli.terminal import progress, say
from mots_cli.core.errors import MotsError
from mots_cli.jobs.sequences import for_each_sequence, output_paths

if TYPE_CHECKING:
    from mots_cli.core.structures import Segment


def track(
    source: Annotated[Path, typer.Argument(help="A video, a folder of frames, or a folder of either.")],
    model: options.Model = "ccpnet",
    output: options.TracksOutput = None,
    video_out: Annotated[
        str | None, typer.Option(metavar="PATH", help="Also draw the tracks to an .mp4, or a folder of them.")
    ] = None,
    tracker: Annotated[
        Literal["motion", "embedding", "sort"] | None,
        typer.Option(help="Motion with embeddings (the default), CCPNet's Eq. 9, or SORT."),
    ] = None,
    config: options.Config = None,
    offline: options.Offline = False,
    min_score: options.MinScore = None,
    detections: Annotated[
        bool, typer.Option("--detections", help="Write scored detections for sort-track, not tracks.")
    ] = False,
    first_frame: options.FirstFrame = None,
    classes: options.ModelClasses = None,
    box_model: options.BoxModel = None,
    mask_model: options.MaskModel = None,
    device: options.Device = "cpu",
    threads: Annotated[int | None, typer.Option(min=1, max=256, help="Frames at once.  [default: all cores]")] = None,
    shard: options.ShardOption = None,
    quiet: options.Quiet = False,
) -> None:
    """Find and follow every car and person, and write MOTS text.

    With several sequences, a rerun skips those already finished with the same model and settings.

    Example: mots track --model ccpnet clip.mp4 -o tracks.txt --video-out preview.mp4
    """
    from mots_cli.cli.memory import reuse_freed_frames
    from mots_cli.core.settings import override
    from mots_cli.formats.media.frames import find_frame_sources
    from mots_cli.jobs.track import VideoJob
    from mots_cli.segmenters.choice import ModelChoice
    from mots_cli.system.files import refuse_overwriting
    from mots_cli.system.receipts import Receipt
    from mots_cli.system.shards import find_shard
    from mots_cli.tracking.settings import load_settings

    if detections and (video_out or offline or tracker or config):
        raise MotsError("--detections writes no tracks, so leave out --video-out, --offline, --tracker and --config")
    if video_out == "-":
        raise MotsError("--video-out needs a file or folder")
    settings = override(load_settings(tracker, config), {"min_score": min_score}, "options")
    choice = ModelChoice(model, device, threads or 0, box_model, mask_model, tuple(options.split_list(classes)))
    sources, part = find_frame_sources(source), find_shard(shard)
    texts = output_paths(output, source, sources, ".txt")
    if video_out:
        reuse_freed_frames()
    videos = output_paths(video_out, source, sources, ".mp4") if video_out else {}
    inputs = (path for frames in sources.values() for path in frames.files())
    refuse_overwriting([*texts.values(), *videos.values()], [*inputs, choice.file(), config])
    job = VideoJob(choice.load(), settings, offline, first_frame, choice.threads)
    if classes:
        say("classes: " + ",".join(f"{number}={name}" for number, name in job.segmenter.classes.items()), quiet)

    def run(name: str) -> None:
        if detections:
            written = job.write_detections(sources[name], texts[name], min_score or 0.0)
        else:
            written = job.write_tracks(sources[name], texts[name], videos.get(name))
        _follow(name, written, sources[name].frame_count(), quiet)

    def run_unless_finished(name: str) -> None:
        outputs = [path for path in (texts[name], videos.get(name)) if path]
        receipt = Receipt(repr((job.describe(), detections, min_score, device)), sources[name].files(), outputs)
        if receipt.holds():
            say(f"{name}: already finished", quiet)
        else:
            run(name)
            receipt.write()

    for_each_sequence(list(part.of(sources)), run_unless_finished if len(sources) > 1 else run)


def _follow(name: str, written: Iterable[list["Segment"]], frame_count: int | None, quiet: bool) -> None:
    started, frames, ids = time.monotonic(), 0, set()
    with progress(name, frame_count, quiet) as advance:
        for segments in written:
            frames += 1
            ids |= {segment.track_id for segment in segments if segment.track_id > 0}
            advance()
    found = f", {len(ids)} tracks" if ids else ""
    say(f"{name}: {frames} frames{found}, {frames / (time.monotonic() - started):.1f} frames/s", quiet)
