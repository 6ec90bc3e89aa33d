"""Writing each frame's rows on its way to the next stage."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from mots_cli.core.structures import FrameSegments, Segment
from mots_cli.formats.tracks.class_names import MOTS_CLASSES, class_name_of, write_names_file
from mots_cli.formats.tracks.mots_text import format_detections
from mots_cli.formats.tracks.writing import track_writer
from mots_cli.system.files import STANDARD_STREAM, text_output


def write_tracks(
    frames: Iterable[FrameSegments], path: Path, form: str | None, counts_from_zero: bool
) -> Iterator[FrameSegments]:
    """Passes each frame on once it is written. Embeddings have done their work by now, and are left out."""
    with track_writer(path, form, counts_from_zero=counts_from_zero) as write:
        for number, segments in frames:
            write(number, _without_embeddings(segments))
            yield number, segments


def write_detections(
    frames: Iterable[FrameSegments], path: Path, form: str | None, counts_from_zero: bool
) -> Iterator[FrameSegments]:
    """The same for detections, which keep their embeddings in each format that has room for them."""
    if form is None:
        yield from _write_detection_rows(frames, path)
        return
    with track_writer(path, form, counts_from_zero=counts_from_zero) as write:
        for number, segments in frames:
            write(number, segments if form in ("json", "jsonl") else _without_embeddings(segments))
            yield number, segments


def _write_detection_rows(frames: Iterable[FrameSegments], path: Path) -> Iterator[FrameSegments]:
    names: dict[int, str] = {}
    with text_output(path) as stream:
        for number, segments in frames:
            print(format_detections(number, segments), end="", file=stream, flush=True)
            names |= {segment.class_id: class_name_of(segment) for segment in segments}
            yield number, segments
    if path != STANDARD_STREAM and path.is_file():
        write_names_file(path, names, MOTS_CLASSES)


def _without_embeddings(segments: list[Segment]) -> list[Segment]:
    return [segment._replace(embedding=None) for segment in segments]
