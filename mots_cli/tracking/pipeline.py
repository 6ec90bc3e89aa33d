"""From any stream of segments to disjoint tracks."""

from collections.abc import Callable, Iterable, Iterator
from operator import attrgetter
from typing import Protocol

import numpy as np

from mots_cli.core.masks import make_disjoint
from mots_cli.core.structures import FrameSegments, Segment, masks_of
from mots_cli.tracking.embedding import EmbeddingTracker
from mots_cli.tracking.motion import MotionTracker
from mots_cli.tracking.settings import TrackerSettings
from mots_cli.tracking.sort import SortTracker


class Tracker(Protocol):
    def update(self, segments: list[Segment]) -> list[Segment]:
        """Take the next frame's detections, and return those to be written, with their ids."""


def create_tracker(settings: TrackerSettings, similarity_threshold: float | None = None) -> Tracker:
    if settings.tracker == "embedding":
        return EmbeddingTracker(settings, similarity_threshold)
    return SortTracker(settings) if settings.tracker == "sort" else MotionTracker(settings)


def link(frames: Iterable[FrameSegments], tracker: Tracker, settings: TrackerSettings) -> Iterator[FrameSegments]:
    """Ids for each frame as soon as it arrives. A skipped frame number is a frame with no detections."""
    previous = None
    for frame, segments in frames:
        # After this many empty frames no track is left, so a gap of any length costs no more.
        for _ in range(0 if previous is None else min(frame - previous - 1, settings.max_age + 1)):
            tracker.update([])
        previous = frame
        # A fixed order, so that the order of a file's rows never matters.
        kept = sorted(
            (s for s in segments if s.score >= settings.min_score), key=lambda s: (s.box, s.class_id, s.score, s.mask)
        )
        yield frame, tracker.update(kept)


def remove_overlaps(frames: Iterable[FrameSegments], merge: str, seed: int = 0) -> Iterator[FrameSegments]:
    """The mask with the highest merge confidence keeps a contested pixel. Masks left with none are dropped."""
    rng = np.random.default_rng(seed) if merge == "random" else None
    confidences: dict[str, Callable[[Segment], tuple[float, ...]]] = {
        "score": lambda segment: (segment.score, segment.box[3]),
        "y": lambda segment: (segment.box[3],),
        "height": lambda segment: (segment.box[3] - segment.box[1],),
        "random": lambda _: (rng.random() if rng else 0,),
    }
    for frame, segments in frames:
        apart, near = _split_by_nearness(segments)
        if near and near[0].mask:
            near.sort(key=confidences[merge], reverse=True)
            near = [
                segment if mask is segment.mask else segment._replace(mask=mask, box=mask.box)
                for segment, mask in zip(near, make_disjoint(masks_of(near)), strict=True)
                if mask is segment.mask or mask.area
            ]
        yield frame, sorted(apart + near, key=attrgetter("track_id"))


def _split_by_nearness(segments: list[Segment]) -> tuple[list[Segment], list[Segment]]:
    """Those that share no column with another, and the rest. Only the rest need their masks compared."""
    groups: list[list[Segment]] = []
    reach = -np.inf
    for segment in sorted(segments, key=attrgetter("box")):
        if segment.box[0] >= reach:
            groups.append([])
        groups[-1].append(segment)
        reach = max(reach, segment.box[2])
    return [group[0] for group in groups if len(group) == 1], [s for group in groups if len(group) > 1 for s in group]


def track_segments(
    frames: Iterable[FrameSegments],
    settings: TrackerSettings,
    offline: bool = False,
    similarity_threshold: float | None = None,
    seed: int = 0,
) -> Iterator[FrameSegments]:
    """Online, each frame comes out before the next is read. Offline, nothing does until the last."""

    def online(frames: Iterable[FrameSegments], settings: TrackerSettings) -> Iterator[FrameSegments]:
        return link(frames, create_tracker(settings, similarity_threshold), settings)

    if not offline:
        return remove_overlaps(online(frames, settings), settings.merge, seed)
    from mots_cli.tracking.offline import track_offline  # filterpy is slow to import.

    return remove_overlaps(track_offline(frames, settings, online), settings.merge, seed)
