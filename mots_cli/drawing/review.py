"""Stored tracks laid over their frames, with their errors against a ground truth."""

from collections.abc import Iterable, Iterator

from mots_cli.core.errors import MotsError
from mots_cli.core.structures import FrameSegments
from mots_cli.drawing.overlay import Mark
from mots_cli.formats.media.frames import Frame
from mots_cli.scoring.alignment import likely_offset
from mots_cli.scoring.clear import list_events, match_clear
from mots_cli.scoring.protocol import compare
from mots_cli.scoring.tables import TrackTable

_FRAMES_A_SWITCH_SHOWS = 8


def pair_with_frames(frames: Iterable[Frame], tracks: TrackTable) -> Iterator[tuple[Frame, FrameSegments]]:
    """Raises if the tracks cannot belong to these frames."""
    waiting = tracks.segments_by_frame()
    for frame in frames:
        segments = waiting.pop(frame.number, [])
        if segments and (mask := segments[0].mask) and mask[:2] != frame.size:
            sizes = f"{mask.width}x{mask.height}, but the frames are {frame.size[1]}x{frame.size[0]}"
            raise MotsError(f"{tracks.source}: the masks are {sizes}")
        yield frame, (frame.number, segments)
    if waiting:
        raise MotsError(
            f"{tracks.source}: has frame {min(waiting)}, which the footage lacks; --first-frame numbers the footage"
        )


def find_marks(truth: TrackTable, tracks: TrackTable, sequence: str) -> dict[int, list[Mark]]:
    """Each frame's errors, with the true segment of a miss and the result's segment otherwise."""
    comparisons = compare(truth, tracks, sequence)
    if offset := likely_offset(truth, tracks):
        raise MotsError(
            f"{tracks.source}: its frames are shifted by one against the ground truth; "
            f"correct that with `mots convert --frame-offset {offset}`"
        )
    true, found = (
        {(frame, s.track_id): s for frame, segments in table.segments_by_frame().items() for s in segments}
        for table in (truth, tracks)
    )
    marks: dict[int, list[Mark]] = {}
    for event in (event for c in comparisons.values() for event in list_events(c, match_clear(c))):
        for frame in range(event.frame, event.frame + (_FRAMES_A_SWITCH_SHOWS if event.kind == "switch" else 1)):
            segments, track_id = (true, event.true_id) if event.kind == "miss" else (found, event.result_id)
            if track_id is not None and (segment := segments.get((frame, track_id))):
                marks.setdefault(frame, []).append((event, segment))
    return marks
