"""The errors of stored tracks against a ground truth, as marks to draw."""

from mots_cli.core.errors import MotsError
from mots_cli.drawing.overlay import Mark
from mots_cli.scoring.alignment import likely_offset
from mots_cli.scoring.clear import list_events, match_clear
from mots_cli.scoring.protocol import compare
from mots_cli.scoring.tables import TrackTable

_FRAMES_A_SWITCH_SHOWS = 8


def find_marks(truth: TrackTable, tracks: TrackTable, sequence: str) -> dict[int, list[Mark]]:
    """Each frame's errors, with the true segment of a miss and the result's segment otherwise."""
    comparisons = compare(truth, tracks, sequence)
    if offset := likely_offset(truth, tracks):
        raise MotsError(
            f"{tracks.source}: its frames are shifted by one against the ground truth; "
            f"correct that with `mots convert --frame-offset {offset}`"
        )
    true, found = (
        {(frame, s.track_id): s for frame, segments in table.frames() for s in segments} for table in (truth, tracks)
    )
    marks: dict[int, list[Mark]] = {}
    for event in (event for c in comparisons.values() for event in list_events(c, match_clear(c))):
        for frame in range(event.frame, event.frame + (_FRAMES_A_SWITCH_SHOWS if event.kind == "switch" else 1)):
            segments, track_id = (true, event.true_id) if event.kind == "miss" else (found, event.result_id)
            if track_id is not None and (segment := segments.get((frame, track_id))):
                marks.setdefault(frame, []).append((event, segment))
    return marks
