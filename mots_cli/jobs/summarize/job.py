"""Summarising the tracks of a file, a folder or an iterator. The command and the API both run this."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, NamedTuple

from mots_cli.core.errors import MotsError, warn
from mots_cli.core.structures import FrameSegments
from mots_cli.formats.catalogue import find_tracks
from mots_cli.formats.datasets.classes import canonical_name
from mots_cli.formats.tracks.records import Reading, Size
from mots_cli.formats.tracks.sources import FileSource, TrackSource
from mots_cli.jobs.sequences import check_frame_rate
from mots_cli.jobs.summarize.tallies import Sighting, Tally, TrackSummary, summarize_track, tally_tracks
from mots_cli.system.files import Source, refuse_overwriting

if TYPE_CHECKING:
    from mots_cli.formats.media.frames import FrameSource


class _Tallied(NamedTuple):
    """One sequence's tracks. `source` names them in messages."""

    source: str
    tallies: list[Tally]
    counts_from_one: bool = False


@dataclass(frozen=True)
class SummaryJob:
    """Rows that have times keep them. Others get theirs from `fps`, or else from the `footage`."""

    classes: tuple[str, ...] = ()
    """The names of the classes to keep. With none, all are kept."""
    fps: float | None = None
    footage: Path | None = None
    crops: Path | None = None
    """The folder for each track's best crop."""
    first_frame: int | None = None
    """The tracks' number for the footage's first frame."""
    frame_size: Size | None = None
    """For YOLO's save_txt, where there is no footage to tell it."""
    output: Path | None = None
    """Where the caller will write the summary, so that it is checked against the inputs."""

    def __post_init__(self) -> None:
        check_frame_rate(self.fps)
        if self.crops and not self.footage:
            raise MotsError("--crops needs the video or its frames; give them with --frames")

    def run(self, path: Path) -> list[TrackSummary]:
        """The tracks in a file, a folder, a dataset, a zip, or `-`."""
        sources = find_tracks(path)
        footage = self._footage_of(sources)
        tallied = {name: self._tally(source, footage.get(name)) for name, source in sources.items()}
        return self._summaries(tallied, footage, [path, *(file for found in sources.values() for file in found.files)])

    def run_on(self, frames: Iterable[FrameSegments]) -> list[TrackSummary]:
        """One sequence's tracks, in frame order."""
        name = "tracks"
        footage = self._footage_of([name])
        return self._summaries({name: self._chosen(frames, f"the {name}")}, footage, [])

    def _footage_of(self, names: Collection[str]) -> "dict[str, FrameSource]":
        if self.footage is None:
            return {}
        from mots_cli.jobs.footage import footage_of_sequences  # OpenCV is slow to import.

        return footage_of_sequences(names, self.footage)

    def _tally(self, source: TrackSource, footage: "FrameSource | None") -> _Tallied:
        size = self.frame_size or (next(iter(footage)).size if footage and source.needs_frame_size else None)
        with TemporaryDirectory() as scratch:
            if isinstance(source, FileSource) and source.is_pipe:
                source.save_to(Path(scratch, "piped"))  # A pipe's rows would all be held in memory to be sorted.
            tallied = self._chosen(source.read(Reading(frame_size=size)), source.name)
        return tallied._replace(counts_from_one=source.counts_from_one)

    def _chosen(self, frames: Iterable[FrameSegments], source: str) -> _Tallied:
        """The tracks of the wanted classes."""
        tallies = list(tally_tracks(frames, source).values())
        wanted = {canonical_name(name) for name in self.classes}
        chosen = [tally for tally in tallies if not wanted or canonical_name(tally.class_name) in wanted]
        if tallies and not chosen:
            present = ", ".join(sorted({tally.class_name for tally in tallies}))
            warn(f"{source}: has no track of the classes asked for; its classes are: {present}")
        return _Tallied(source, chosen)

    def _summaries(
        self, tallied: Mapping[str, _Tallied], footage: "Mapping[str, FrameSource]", inputs: list[Source]
    ) -> list[TrackSummary]:
        crops = {name: self._crop_paths(found, name if len(tallied) > 1 else "") for name, found in tallied.items()}
        outputs = [self.output, *(path for paths in crops.values() for path in paths.values())]
        pictures = [file for source in footage.values() for file in source.files()]
        refuse_overwriting(outputs, [*inputs, self.footage, *pictures])
        summaries = []
        for name, found in tallied.items():
            times = self._read_footage(found, footage[name], crops[name]) if footage else {}
            for tally in found.tallies:
                first, last = (self._time(end, times, found.counts_from_one) for end in (tally.first, tally.last))
                summaries.append(summarize_track(tally, first, last, name))
        return summaries

    def _crop_paths(self, found: _Tallied, subfolder: str) -> dict[int, Path]:
        if self.crops is None:
            return {}
        from mots_cli.jobs.summarize.pictures import crop_name

        return {tally.first.segment.track_id: self.crops / subfolder / crop_name(tally) for tally in found.tallies}

    def _read_footage(
        self, found: _Tallied, footage: "FrameSource", crops: Mapping[int, Path]
    ) -> dict[int, float | None]:
        from mots_cli.jobs.footage import numbered_like_tracks
        from mots_cli.jobs.summarize.pictures import read_footage

        frames = numbered_like_tracks(footage, found.counts_from_one, self.first_frame)
        return read_footage(frames, found.tallies, crops, found.source)

    def _time(self, sighting: Sighting, times: Mapping[int, float | None], counts_from_one: bool) -> float | None:
        if sighting.segment.time is not None:
            return sighting.segment.time
        if not self.fps:
            return times.get(sighting.frame)
        first_frame = int(counts_from_one) if self.first_frame is None else self.first_frame
        return round((sighting.frame - first_frame) / self.fps, 6)
