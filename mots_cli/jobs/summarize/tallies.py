"""Adding up each track as its frames go by, and then each class."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from statistics import fmean
from typing import NamedTuple

from mots_cli.core.errors import MotsError, counted, warn
from mots_cli.core.structures import IGNORE_CLASS, NO_TRACK, FrameSegments, Segment
from mots_cli.formats.datasets.classes import canonical_name
from mots_cli.formats.tracks.class_names import class_name_of


class Sighting(NamedTuple):
    frame: int
    segment: Segment


@dataclass
class Tally:
    """One track so far. `distance` is the length of the path of its box's centre, in pixels."""

    first: Sighting
    last: Sighting
    best: Sighting
    frames: int = 0
    distance: float = 0.0
    score_sum: float = 0.0
    class_names: Counter[str] = field(default_factory=Counter)

    @property
    def class_name(self) -> str:
        return self.class_names.most_common(1)[0][0]

    def add(self, sighting: Sighting) -> None:
        self.frames += 1
        self.distance += math.dist(_centre(self.last.segment), _centre(sighting.segment))
        self.score_sum += sighting.segment.score
        self.class_names[class_name_of(sighting.segment)] += 1
        self.best = max(self.best, sighting, key=_clearness)
        self.last = sighting


class TrackSummary(NamedTuple):
    """One track's row. Times are in seconds, or None where the frames have none."""

    track_id: int
    class_name: str
    first_frame: int
    last_frame: int
    frames: int
    first_time: float | None
    last_time: float | None
    duration: float | None
    distance: float
    mean_score: float
    best_frame: int
    sequence: str


class ClassSummary(NamedTuple):
    class_name: str
    tracks: int
    mean_duration: float | None
    total_duration: float | None


def tally_tracks(frames: Iterable[FrameSegments], source: str) -> dict[int, Tally]:
    """By track id, in order of first appearance. `source` names the frames in messages."""
    tallies: dict[int, Tally] = {}
    left_out = Counter[str]()
    for frame, segments in frames:
        for segment in segments:
            if kind := _why_untracked(segment):
                left_out[kind] += 1
                continue
            sighting = Sighting(frame, segment)
            if segment.track_id not in tallies:
                tallies[segment.track_id] = Tally(sighting, sighting, sighting)
            elif tallies[segment.track_id].last.frame == frame:
                raise MotsError(f"{source}: id {segment.track_id} is in frame {frame} twice")
            tallies[segment.track_id].add(sighting)
    if not tallies and left_out["untracked row"]:
        raise MotsError(f"{source}: holds detections, which have no ids; `mots sort-track` makes them tracks")
    if left_out:
        warn(f"{source}: left out {' and '.join(counted(count, kind) for kind, count in left_out.items())}")
    if mixed := sum(len(tally.class_names) > 1 for tally in tallies.values()):
        warn(f"{source}: the class changes within {counted(mixed, 'track')}; each is counted as its most frequent")
    return tallies


def summarize_track(tally: Tally, first_time: float | None, last_time: float | None, sequence: str) -> TrackSummary:
    return TrackSummary(
        track_id=tally.first.segment.track_id,
        class_name=tally.class_name,
        first_frame=tally.first.frame,
        last_frame=tally.last.frame,
        frames=tally.frames,
        first_time=first_time,
        last_time=last_time,
        duration=None if first_time is None or last_time is None else round(last_time - first_time, 6),
        distance=round(tally.distance, 1),
        mean_score=round(float(tally.score_sum) / tally.frames, 4),
        best_frame=tally.best.frame,
        sequence=sequence,
    )


def summarize_classes(tracks: Iterable[TrackSummary]) -> list[ClassSummary]:
    """The most frequent class first. Its durations are None if any of its tracks has none."""
    by_class: dict[str, list[TrackSummary]] = defaultdict(list)
    for track in tracks:
        by_class[canonical_name(track.class_name)].append(track)
    summaries = []
    for members in by_class.values():
        durations = [track.duration for track in members if track.duration is not None]
        is_timed = len(durations) == len(members)
        mean, total = (round(fmean(durations), 6), round(sum(durations), 6)) if is_timed else (None, None)
        summaries.append(ClassSummary(members[0].class_name, len(members), mean, total))
    return sorted(summaries, key=lambda summary: (-summary.tracks, summary.class_name))


def _why_untracked(segment: Segment) -> str | None:
    left, top, right, bottom = segment.box
    if segment.class_id == IGNORE_CLASS:
        return "ignore region"
    if right <= left or bottom <= top:
        return "empty mask" if segment.mask else "empty box"
    return "untracked row" if segment.track_id == NO_TRACK else None


def _centre(segment: Segment) -> tuple[float, float]:
    left, top, right, bottom = segment.box
    return (left + right) / 2, (top + bottom) / 2


def _clearness(sighting: Sighting) -> tuple[bool, float]:
    """A view that the frame's edge does not cut beats any that it does. After that, large and certain is best."""
    (left, top, right, bottom), mask = sighting.segment.box, sighting.segment.mask
    # Some formats count pixels from 1.
    is_whole = left > 1 and top > 1 and (mask is None or (right < mask.width and bottom < mask.height))
    area = mask.area if mask else (right - left) * (bottom - top)
    # Trackers that give no score write -1 for it.
    return is_whole, abs(sighting.segment.score) * math.sqrt(area)
