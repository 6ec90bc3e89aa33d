"""Tracking a whole sequence forwards and backwards, and keeping the links on which the two passes agree."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise

import numpy as np

from mots_cli.core.boxes import centres_and_sizes
from mots_cli.core.structures import NO_TRACK, Segment, box_array
from mots_cli.tracking.gallery import CLEAN_COVER, covered_shares
from mots_cli.tracking.likeness import Likeness
from mots_cli.tracking.observations import Observation
from mots_cli.tracking.online import OnlineTracker
from mots_cli.tracking.scores import ScoreScale
from mots_cli.tracking.settings import TrackerSettings
from mots_cli.tracking.tracklets import Piece, Sighting

_BELOW_ANY_SCORE = -1e30


def agreed_pieces(
    observations: list[Observation],
    times: list[int],
    settings: TrackerSettings,
    scale: ScoreScale,
    similarity_threshold: float | None,
) -> tuple[list[Piece], Likeness | None]:
    """The pieces of tracks in the order of their starts, and what the passes learnt about looks.

    times: counts the pictures up to each observation.
    """
    # Nothing is hidden or recovered yet, since hindsight does both better.
    plain = replace(settings, min_hits=0, appearance=replace(settings.appearance, hold=0, memory=0))
    thresholds = scale.thresholds._replace(confirm=_BELOW_ANY_SCORE, show=_BELOW_ANY_SCORE, min_hits=0)
    forward, backward = (OnlineTracker(plain, similarity_threshold, thresholds) for _ in range(2))
    gaps = [later - earlier for earlier, later in pairwise(times)]
    forward_tracks = list(map(forward.update, observations, [1, *gaps]))
    backward_tracks = list(map(backward.update, _reversed(observations), [1, *gaps[::-1]]))[::-1]

    sightings, camera = [], np.zeros(4)
    for time, observation, *tracks in zip(times, observations, forward_tracks, backward_tracks, strict=True):
        if observation.camera_shift is not None:
            camera[:2] += observation.camera_shift
        ids_of_row = _ids_by_row(observation.segments, tracks)
        if not ids_of_row:
            continue
        tracked = observation.only(list(ids_of_row))
        boxes = box_array(tracked.segments)
        places, covered = centres_and_sizes(boxes) - camera, covered_shares(boxes)
        looks = forward.likeness.looks(tracked) if forward.likeness else None
        for row, (segment, ids) in enumerate(zip(tracked.segments, ids_of_row.values(), strict=True)):
            is_clean = covered[row] < CLEAN_COVER and segment.score >= scale.thresholds.strong
            look = None if looks is None else looks[row]
            sightings.append(Sighting(time, segment, tuple(ids), places[row], look, is_clean))
    has_looks = all(sighting.look is not None for sighting in sightings)
    return _cut_where_passes_differ(sightings), forward.likeness if has_looks else None


def _reversed(observations: list[Observation]) -> Iterator[Observation]:
    shift = None
    for observation in reversed(observations):
        yield observation._replace(camera_shift=None if shift is None else -shift)
        shift = observation.camera_shift


def _ids_by_row(detections: list[Segment], tracks_of_passes: list[list[Segment]]) -> dict[int, list[int]]:
    """Each pass's id for the detections that either tracked. Weak ones only continue tracks, so the passes differ."""
    row_of = {_fingerprint(segment): row for row, segment in enumerate(detections)}
    ids_of_row: dict[int, list[int]] = {}
    for direction, tracks in enumerate(tracks_of_passes):
        for track in tracks:
            ids_of_row.setdefault(row_of[_fingerprint(track)], [NO_TRACK, NO_TRACK])[direction] = track.track_id
    return ids_of_row


def _fingerprint(segment: Segment) -> tuple[object, ...]:
    return segment.box, segment.mask, segment.class_id, segment.score


def _cut_where_passes_differ(sightings: list[Sighting]) -> list[Piece]:
    pieces: list[Piece] = []
    latest: dict[tuple[int, int], Piece] = {}
    for sighting in sightings:
        tracks = [(direction, track_id) for direction, track_id in enumerate(sighting.ids) if track_id != NO_TRACK]
        piece = latest.get(tracks[0])
        if not piece or piece[-1].ids != sighting.ids or latest.get(tracks[-1]) is not piece:
            piece = []
            pieces.append(piece)
        piece.append(sighting)
        latest |= dict.fromkeys(tracks, piece)
    return pieces
