"""Tracking all the sequences of a source: where each one's files go, and which are finished already."""

from collections.abc import Callable, Iterator, Mapping
from pathlib import Path

from mots_cli.core.errors import MotsError
from mots_cli.core.structures import FrameSegments
from mots_cli.formats.media.frames import FrameSource
from mots_cli.formats.tracks.writing import choose_format, suffix_of
from mots_cli.jobs.sequences import for_each_sequence, output_paths
from mots_cli.jobs.track.sequence import Outputs, TrackJob
from mots_cli.system.files import STANDARD_STREAM, refuse_overwriting
from mots_cli.system.receipts import Receipt
from mots_cli.system.shards import Shard


def plan_outputs(
    root: Path, sources: Mapping[str, FrameSource], output: str | None, video_out: str | None, form: str | None
) -> dict[str, Outputs]:
    """Each sequence's files, for the options as the user gave them. With no `output`, rows go to standard output."""
    if video_out == "-":
        raise MotsError("--video-out needs a file or folder")
    form = choose_format(form, None if output and Path(output).is_dir() else output)
    rows = output_paths(output, root, sources, suffix_of(form))
    videos = output_paths(video_out, root, sources, ".mp4") if video_out else {}
    return {name: Outputs(rows[name] or STANDARD_STREAM, videos.get(name), form) for name in sources}


def check_outputs(
    job: TrackJob, sources: Mapping[str, FrameSource], outputs: Mapping[str, Outputs], other_inputs: list[Path | None]
) -> None:
    """Raise if an output cannot be made, or would replace footage, the model, or a file of `other_inputs`."""
    for name, source in sources.items():
        job.check(source, outputs[name])
    footage = (path for source in sources.values() for path in source.files())
    files = (path for planned in outputs.values() for path in (planned.rows, planned.video))
    refuse_overwriting(files, [*footage, *job.model.files(), *other_inputs])


def track_sequences(
    job: TrackJob,
    sources: Mapping[str, FrameSource],
    outputs: Mapping[str, Outputs],
    shard: Shard,
    follow: Callable[[str, Iterator[FrameSegments] | None], None],
) -> None:
    """`follow` gets each sequence's name and frames, and must take them all. It gets None for one finished earlier."""

    def run(name: str) -> None:
        follow(name, job.run(sources[name], outputs[name]))

    def run_unless_finished(name: str) -> None:
        source, planned = sources[name], outputs[name]
        files = [path for path in (planned.rows, planned.video) if path]
        receipt = Receipt(repr((job.describe(), source, planned.form)), source.files(), files)
        if receipt.holds():
            follow(name, None)
        else:
            run(name)
            receipt.write()

    for_each_sequence(list(shard.of(sources)), run_unless_finished if len(sources) > 1 else run)
