"""What hindsight adds: links judged from both ends, early frames restored, weak tracks dropped, flickers filled."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from itertools import pairwise

import numpy as np

from mots_cli.core.structures import NO_TRACK, FrameSegments, Segment
from mots_cli.tracking.filling import fill_gap
from mots_cli.tracking.motion import Noise
from mots_cli.tracking.settings import TrackerSettings
from mots_cli.tracking.tracklets import Sighting, Tracklet, join_tracklets

OnlinePass = Callable[[Iterable[FrameSegments], TrackerSettings], Iterator[FrameSegments]]

_LONGEST_GAP_IN_MAX_AGES = 2
_EVIDENCE = 1.8
"""By how much a track's scores must, in all, exceed `show_score`: five certain detections."""
_SHORT_CLIP = 20
_FILLED_FRAMES = 1


def track_offline(
    frames: Iterable[FrameSegments], settings: TrackerSettings, online: OnlinePass
) -> list[FrameSegments]:
    detections = list(frames)
    pieces = _agreed_tracklets(detections, settings, online)
    joined = join_tracklets(pieces, _LONGEST_GAP_IN_MAX_AGES * settings.max_age)
    # A clip of a few frames cannot give much evidence.
    needed = _EVIDENCE * min(len(detections) / _SHORT_CLIP, 1)
    floor = settings.motion.show_score if settings.tracker == "motion" else settings.min_score
    kept = (track for track in joined if sum(sighting.segment.score - floor for sighting in track) >= needed)
    tracks: dict[int, list[Segment]] = {frame: [] for frame, _ in detections}
    for track_id, track in enumerate(kept, 1):
        for frame, segment in _filled(track):
            tracks.setdefault(frame, []).append(segment._replace(track_id=track_id))
    return sorted(tracks.items())


def _agreed_tracklets(detections: list[FrameSegments], settings: TrackerSettings, online: OnlinePass) -> list[Tracklet]:
    """Track forwards and backwards, hiding nothing, and cut wherever the two disagree."""
    unhidden = replace(settings, min_hits=0, motion=replace(settings.motion, confirm_score=-np.inf, show_score=-np.inf))
    passes = online(detections, unhidden), online([(-frame, found) for frame, found in detections[::-1]], unhidden)
    noise, tracklets = Noise(settings.motion), []
    latest: dict[tuple[int, int], Tracklet] = {}
    for (frame, forward), (_, backward) in zip(passes[0], list(passes[1])[::-1], strict=True):
        for sighting in _sightings(frame, forward, backward):
            keys = [(direction, track_id) for direction, track_id in enumerate(sighting.ids) if track_id != NO_TRACK]
            earlier = [latest.get(key) for key in keys]
            tracklet = earlier[0]
            if not tracklet or tracklet.sightings[-1].ids != sighting.ids or earlier[-1] is not tracklet:
                tracklets.append(tracklet := Tracklet([], noise))
            tracklet.sightings.append(sighting)
            latest |= dict.fromkeys(keys, tracklet)
    return tracklets


def _sightings(frame: int, forward: list[Segment], backward: list[Segment]) -> list[Sighting]:
    """Weak detections only continue tracks, so each pass holds some that the other lacks."""
    found: dict[tuple[object, ...], tuple[Segment, list[int]]] = {}
    for direction, segments in enumerate((forward, backward)):
        for segment in segments:
            key = segment.box, segment.mask, segment.class_id, segment.score
            found.setdefault(key, (segment, [NO_TRACK, NO_TRACK]))[1][direction] = segment.track_id
    return [Sighting(frame, segment, (ids[0], ids[1])) for segment, ids in found.values()]


def _filled(sightings: list[Sighting]) -> Iterator[tuple[int, Segment]]:
    yield from ((sighting.frame, sighting.segment) for sighting in sightings)
    for before, after in pairwise(sightings):
        if 0 < (missing := after.frame - before.frame - 1) <= _FILLED_FRAMES:
            filled = enumerate(fill_gap(before.segment, after.segment, missing), before.frame + 1)
            yield from ((frame, segment) for frame, segment in filled if not segment.mask or segment.mask.area)
