"""What the footage adds to a summary: each frame's time, and each track's best crop."""

import math
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from pathlib import Path

import numpy as np

from mots_cli.core.errors import MotsError
from mots_cli.core.structures import Segment
from mots_cli.formats.media.frames import Frame
from mots_cli.formats.media.images import write_image
from mots_cli.jobs.footage import check_mask_size, lacks_frame
from mots_cli.jobs.summarize.tallies import Tally

_MARGIN = 0.1
"""A crop shows this share of the box's size on each side of it."""


def crop_name(tally: Tally) -> str:
    """Such as `traffic_light-12.jpg`. A class name comes from a file, and must not choose the folder."""
    class_name = re.sub(r"\W+", "_", tally.class_name)[:50]
    return f"{class_name}-{tally.first.segment.track_id}.jpg"


def read_footage(
    frames: Iterable[Frame], tallies: Collection[Tally], crops: Mapping[int, Path], source: str
) -> dict[int, float | None]:
    """Write each track's crop to its path in `crops`, if it has one. Returns the times of the tracks' ends."""
    wanted = {sighting.frame for tally in tallies for sighting in (tally.first, tally.best, tally.last)}
    best_views: dict[int, list[Segment]] = defaultdict(list)
    for tally in tallies:
        best_views[tally.best.frame].append(tally.best.segment)
    times = {}
    for frame in _only(wanted, frames, source):
        times[frame.number] = frame.time
        check_mask_size(best_views[frame.number], frame, source)
        if crops and best_views[frame.number]:
            image = frame.read(*frame.size)
            for segment in best_views[frame.number]:
                if (crop := _crop(image, segment)).size:
                    write_image(crops[segment.track_id], crop)
                else:
                    raise MotsError(f"{source}: id {segment.track_id} lies outside the picture in frame {frame.number}")
    return times


def _only(wanted: set[int], frames: Iterable[Frame], source: str) -> Iterator[Frame]:
    """The footage is read no further than the last wanted frame."""
    missing = set(wanted)
    for frame in frames:
        if frame.number in missing:
            missing.remove(frame.number)
            yield frame
        if not missing:
            return
    raise lacks_frame(min(missing), source)


def _crop(image: np.ndarray, segment: Segment) -> np.ndarray:
    left, top, right, bottom = segment.box
    across, down = _MARGIN * (right - left), _MARGIN * (bottom - top)
    rows = slice(max(math.floor(top - down), 0), max(math.ceil(bottom + down), 0))
    columns = slice(max(math.floor(left - across), 0), max(math.ceil(right + across), 0))
    return image[rows, columns]
