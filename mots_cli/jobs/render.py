"""Drawing stored tracks over their footage."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from mots_cli.core.errors import MotsError
from mots_cli.core.structures import FrameSegments
from mots_cli.drawing.film import check_film_name, film_tracks
from mots_cli.drawing.review import find_marks
from mots_cli.formats.catalogue import tracks_for
from mots_cli.formats.media.frames import Frame, FrameSource
from mots_cli.formats.tracks.records import Reading
from mots_cli.formats.tracks.sources import TrackSource
from mots_cli.jobs.footage import FootageOptions, check_mask_size, find_footage, lacks_frame, numbered_like_tracks
from mots_cli.jobs.sequences import for_each_sequence, output_paths
from mots_cli.scoring.tables import read_table
from mots_cli.system.files import refuse_overwriting

Follow = Callable[[str, int | None, Iterator[FrameSegments]], None]
"""Takes a sequence's name, about how many frames it has, and the frames as they are drawn. It must take them all."""
_COUNTED_FROM_ONE = ("MOTChallenge", "VisDrone", "YOLO")


@dataclass(frozen=True)
class RenderJob:
    """With a `truth`, errors are marked. `trail` is the number of frames of each track's past to draw."""

    footage: Path
    tracks: Path
    output: str
    truth: Path | None = None
    trail: int = 10
    first_frame: int | None = None
    fps: float | None = None

    def run(self, follow: Follow) -> None:
        if self.output == "-":
            raise MotsError("-o needs a file or folder")
        footage = find_footage(self.footage, FootageOptions(self.fps), self.output)
        results = tracks_for(footage, self.tracks, allow_fewer=True)
        truths = tracks_for(results, self.truth) if self.truth else {}
        outputs = {
            name: path for name, path in output_paths(self.output, self.footage, results, ".mp4").items() if path
        }
        for path in outputs.values():
            check_film_name(path)
        pictures = (file for source in footage.values() for file in source.files())
        rows = (file for source in (*results.values(), *truths.values()) for file in source.files)
        refuse_overwriting(outputs.values(), [self.footage, self.tracks, self.truth, *pictures, *rows])

        def render(name: str) -> None:
            drawn = self._drawn(name, footage[name], results[name], truths.get(name), outputs[name])
            follow(name, footage[name].frame_count(), drawn)

        for_each_sequence(results, render)

    def _drawn(
        self, name: str, footage: FrameSource, tracks: TrackSource, truth: TrackSource | None, output: Path
    ) -> Iterator[FrameSegments]:
        needs_size = tracks.needs_frame_size or (truth and truth.needs_frame_size)
        reading = Reading(frame_size=next(iter(footage)).size if needs_size else None)
        table = read_table(tracks, reading=reading)
        marks = find_marks(read_table(truth, reading=reading), table, name) if truth else {}
        counts_from_one = table.numbering in _COUNTED_FROM_ONE and 0 not in table.frame
        frames = numbered_like_tracks(footage, counts_from_one, self.first_frame)
        return film_tracks(output, footage, _paired(frames, table.frames(), table.source), marks, self.trail)


def _paired(
    frames: Iterable[Frame], tracks: Iterator[FrameSegments], source: str
) -> Iterator[tuple[Frame, FrameSegments]]:
    """Every frame with its tracks. Raises if the tracks cannot belong to these frames."""
    waiting = next(tracks, None)
    for frame in frames:
        if waiting and waiting[0] < frame.number:
            break
        if waiting and waiting[0] == frame.number:
            check_mask_size(waiting[1], frame, source)
            yield frame, waiting
            waiting = next(tracks, None)
        else:
            yield frame, (frame.number, [])
    if waiting:
        raise lacks_frame(waiting[0], source)
