import time
from pathlib import Path
from typing import Annotated, Literal

import typer

from mots_cli.cli.options import Config, MinScore, Offline, Quiet, TracksOutput
from mots_cli.cli.sequences import for_each_sequence, output_paths
from mots_cli.cli.terminal import progress, say
from mots_cli.errors import MotsError


def track(
    source: Annotated[Path, typer.Argument(help="A video, a folder of frames, or a folder of either.")],
    model: Annotated[str, typer.Option(help="ccpnet (bundled), a run folder or a model file.")] = "ccpnet",
    output: TracksOutput = None,
    video_out: Annotated[
        str | None, typer.Option(metavar="PATH", help="Also draw the tracks to an .mp4, or a folder of them.")
    ] = None,
    tracker: Annotated[
        Literal["motion", "embedding", "sort"] | None,
        typer.Option(help="Motion with embeddings (the default), CCPNet's Eq. 9, or SORT."),
    ] = None,
    config: Config = None,
    offline: Offline = False,
    min_score: MinScore = None,
    detections: Annotated[
        bool, typer.Option("--detections", help="Write scored detections for sort-track, not tracks.")
    ] = False,
    first_frame: Annotated[int | None, typer.Option(min=0, max=10**9, help="The first frame's number.")] = None,
    threads: Annotated[int | None, typer.Option(min=1, max=256, help="Frames at once.  [default: all cores]")] = None,
    quiet: Quiet = False,
) -> None:
    """Find and follow every car and person, and write MOTS text.

    Example: mots track --model ccpnet clip.mp4 -o tracks.txt --video-out preview.mp4
    """
    from mots_cli.formats.files import refuse_overwriting
    from mots_cli.formats.frames import find_frame_sources
    from mots_cli.formats.model_file import find_model, read_model
    from mots_cli.segmenters.ccpnet import CcpnetSegmenter
    from mots_cli.settings import override
    from mots_cli.tracking.settings import load_settings
    from mots_cli.video_job import VideoJob

    if detections and (video_out or offline or tracker or config):
        raise MotsError("--detections writes no tracks, so leave out --video-out, --offline, --tracker and --config")
    if video_out == "-":
        raise MotsError("--video-out needs a file or folder")
    settings = override(load_settings(tracker, config), {"min_score": min_score}, "options")
    sources, model_path = find_frame_sources(source), find_model(model)
    texts = output_paths(output, source, sources, ".txt")
    videos = output_paths(video_out, source, sources, ".mp4") if video_out else {}
    inputs = (path for frames in sources.values() for path in frames.files())
    refuse_overwriting([*texts.values(), *videos.values()], [*inputs, model_path, config])
    job = VideoJob(CcpnetSegmenter(read_model(model_path)), settings, offline, first_frame, threads or 0)

    def run(name: str) -> None:
        started, frames, ids = time.monotonic(), 0, set()
        if detections:
            written = job.write_detections(sources[name], texts[name], min_score or 0.0)
        else:
            written = job.write_tracks(sources[name], texts[name], videos.get(name))
        with progress(name, sources[name].frame_count(), quiet) as advance:
            for segments in written:
                frames += 1
                ids.update(segment.track_id for segment in segments)
                advance()
        found = "" if detections else f", {len(ids)} tracks"
        say(f"{name}: {frames} frames{found}, {frames / (time.monotonic() - started):.1f} frames/s", quiet)

    for_each_sequence(sources, run)
