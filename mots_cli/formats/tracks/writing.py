"""Writing tracks a frame at a time."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from mots_cli.core.structures import Segment
from mots_cli.formats.tracks.mots_text import format_tracks
from mots_cli.system.files import text_output


@contextmanager
def track_writer(path: Path | None, flush: bool = True) -> Iterator[Callable[[int, list[Segment]], None]]:
    """Yields a function that takes a frame's number and tracks. A path of None is standard output."""
    with text_output(path) as stream:
        yield lambda frame, segments: print(format_tracks(frame, segments), end="", file=stream, flush=flush)
