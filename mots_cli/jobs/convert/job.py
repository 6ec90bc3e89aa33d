"""Reading tracks in any format, and writing them in another."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from mots_cli.core.errors import Faults, MotsError
from mots_cli.core.structures import FrameSegments
from mots_cli.formats.catalogue import TARGETS, Sequences, find_tracks
from mots_cli.formats.datasets.layouts import find_sequences, has_text_layout
from mots_cli.formats.tracks.checks import valid_tracks
from mots_cli.formats.tracks.records import Reading, Size
from mots_cli.formats.tracks.sources import TrackSource
from mots_cli.formats.tracks.writing import choose_format, suffix_of, track_writer
from mots_cli.jobs.convert.changes import Changes, read_changed, with_corners_from_one
from mots_cli.jobs.sequences import for_each_sequence, output_paths
from mots_cli.system.files import Source, refuse_overwriting

if TYPE_CHECKING:
    from mots_cli.formats.media.frames import Frame, FrameSource


@dataclass(frozen=True)
class ConversionJob:
    """output: a file, a folder, or None for standard output.

    form: one of `TARGETS`, or None to go by the output's suffix.
    footage: the video or frames, for a dataset's images or for the size that YOLO's save_txt lacks.
    """

    source: Path
    output: str | None
    form: str | None = None
    changes: Changes = field(default_factory=Changes)
    footage: Path | None = None
    frame_size: Size | None = None

    def run(self) -> None:
        """With a file or folder for each sequence, one bad sequence does not cost the others."""
        form = self._chosen_form()
        container = TARGETS[form or "mots"].container
        sources = find_tracks(self.source)
        footage = self._footage_of(sources, container == "dataset")
        inputs: list[Source | None] = [self.source, self.footage]
        inputs += [file for source in sources.values() for file in source.files]
        inputs += [file for pictures in footage.values() for file in pictures.files()]
        frames = {name: self._frames(source, form, footage.get(name)) for name, source in sources.items()}
        if container in ("archive", "dataset"):
            if self.output in (None, "-"):
                raise MotsError(f"--to {form} needs a name for what it writes; give one with -o")
            refuse_overwriting([path := Path(str(self.output))], inputs)
            self._write_together(str(form), path, sources, frames, footage)
            return
        outputs = output_paths(self.output, self.source, sources, "" if container == "folder" else suffix_of(form))
        refuse_overwriting(outputs.values(), inputs)
        from_zero = self._counts_from_zero(sources) if form == "boxes" else None
        for_each_sequence(sources, lambda name: _write_one(form, outputs[name], frames[name], from_zero))

    def _chosen_form(self) -> str | None:
        """None is MOTS text for masks, and MOTChallenge rows for boxes."""
        if self.form is None:
            return "zip" if Path(self.output or "").suffix.lower() == ".zip" else choose_format(None, self.output)
        if self.form not in TARGETS:
            raise MotsError(f"unknown format {self.form!r}; choose from {', '.join(TARGETS)}")
        return self.form

    def _footage_of(self, sources: Sequences, needs_pictures: bool) -> "dict[str, FrameSource]":
        if self.footage is None:
            return _own_footage(self.source) if needs_pictures else {}
        from mots_cli.jobs.footage import footage_of_sequences

        return footage_of_sequences(sources, self.footage)

    def _frames(self, source: TrackSource, form: str | None, footage: "FrameSource | None") -> Iterator[FrameSegments]:
        frame_size = self.frame_size or (next(iter(footage)).size if footage and source.needs_frame_size else None)
        frames = read_changed(source, self.changes, frame_size)
        target = TARGETS[form or "mots"]
        if target.container == "dataset" and footage and self.changes.frame_offset is None:
            frames = _numbered_as(footage, source, frames)
        if form == "boxes" and (source.labels or source.needs_frame_size):
            frames = with_corners_from_one(frames)
        yield from valid_tracks(frames, source.name) if target.needs_valid_tracks else frames

    def _counts_from_zero(self, sources: Sequences) -> bool | None:
        """Sequences are numbered alike, though only some have an object in frame 0. None goes by the first frame."""
        if self.changes.frame_offset is not None:
            return False
        if len(sources) == 1:
            return None
        return any(_has_frame_zero(source, self.frame_size) for source in sources.values())

    def _write_together(
        self,
        form: str,
        path: Path,
        sources: Sequences,
        frames: dict[str, Iterator[FrameSegments]],
        footage: "dict[str, FrameSource]",
    ) -> None:
        if form == "zip":
            from mots_cli.formats.tracks.bundles import write_zip

            write_zip(frames, path)
            return
        from mots_cli.formats.datasets.writing import TrackedSequence, write_dataset

        sequences = {}
        for name, source in sources.items():
            origin = None if self.changes.frame_offset else source.labels
            sequences[name] = TrackedSequence(frames[name], footage.get(name) or _own_pictures(source), origin)
        write_dataset(form, path, sequences)


def _write_one(form: str | None, path: Path | None, frames: Iterator[FrameSegments], from_zero: bool | None) -> None:
    if form == "png":
        from mots_cli.formats.tracks.bundles import write_pngs

        write_pngs(frames, path)
        return
    with track_writer(path, form, flush=False, counts_from_zero=from_zero) as write:
        for frame, segments in frames:
            write(frame, segments)


def _has_frame_zero(source: TrackSource, frame_size: Size | None) -> bool:
    if source.labels:
        return 0 in source.labels.images
    try:
        return any(row.frame == 0 for row in source.rows(Reading(frame_size=frame_size), Faults(source.name)))
    except MotsError:
        return False  # Reported when the sequence is converted.


def _numbered_as(
    footage: "FrameSource", source: TrackSource, frames: Iterator[FrameSegments]
) -> Iterator[FrameSegments]:
    """Frame 1 of a format that counts from 1 is frame 0 of a video."""
    is_from_zero = footage.first_number() == 0
    for frame, segments in frames:
        yield frame - 1 if is_from_zero and source.counts_from_one else frame, segments


def _own_footage(root: Path) -> "dict[str, FrameSource]":
    """The frames of a dataset whose labels are text, for each sequence that came with them."""
    from mots_cli.jobs.footage import footage_of_sequences

    footage: dict[str, FrameSource] = {}
    for name, files in find_sequences(root).items() if root.is_dir() and has_text_layout(root) else ():
        if isinstance(files.frames, Path):
            footage |= footage_of_sequences([name], files.frames)
    return footage


def _own_pictures(source: TrackSource) -> "list[Frame] | None":
    """An export's images, if it came with them."""
    from mots_cli.formats.media.frames import image_frame

    images = source.labels.images if source.labels else {}
    pictures = [image_frame(n, image.path, image.size) for n, image in images.items() if image.path and image.size]
    return pictures if pictures and len(pictures) == len(images) else None
