"""Joining pieces of tracks: first across short gaps by their motion, then across long ones by their looks."""

from collections.abc import Iterator

import numpy as np

from mots_cli.core.assignment import best_sparse_assignment
from mots_cli.core.structures import NO_TRACK
from mots_cli.tracking.gallery import GALLERY_SIZE
from mots_cli.tracking.journeys import Journey, touches_border, travel_costs
from mots_cli.tracking.likeness import Likeness, Views
from mots_cli.tracking.noise import Noise
from mots_cli.tracking.tracklets import Piece, Tracklet, motion_costs

_PASS_BONUSES = np.array([10.0, 5.0])
"""For a link that the forward pass made itself, and the backward one."""
_SHORT_LOOKS_WEIGHT, _LONG_LOOKS_WEIGHT = 0.8, 0.4
_LONG_GATE = 2.0
_RIVALS_WEIGHT = 0.6
_LENGTH_WEIGHT, _USUAL_LENGTH, _GREAT_LENGTH = 1.2, 30, 100
_END_SIGHTINGS = 60
"""A piece's views are taken from this many sightings at the end that is to be joined."""


def join_across_short_gaps(
    pieces: list[Piece], longest_gap: int, noise: Noise, likeness: Likeness | None
) -> list[Piece]:
    """Join pieces whose smoothed ends meet. Pieces are in the order of their starts, here and in the result."""
    pairs = _possible_pairs(pieces, longest_gap)
    if not len(pairs):
        return pieces
    last_ids = np.array([(piece[-1].forward_id, piece[-1].backward_id) for piece in pieces])[pairs[:, 0]]
    first_ids = np.array([(piece[0].forward_id, piece[0].backward_id) for piece in pieces])[pairs[:, 1]]
    is_linked_by_pass = (last_ids == first_ids) & (last_ids != NO_TRACK)
    margins = is_linked_by_pass @ _PASS_BONUSES - motion_costs([Tracklet(piece, noise) for piece in pieces], pairs)
    if likeness:
        margins += _SHORT_LOOKS_WEIGHT * _resemblance(pieces, pairs, likeness)
    return _joined(pieces, pairs, margins)


def join_across_long_gaps(
    pieces: list[Piece], longest_gap: int, size: tuple[int, int] | None, likeness: Likeness | None
) -> list[Piece]:
    """Join pieces that look alike, where one object could have gone from one to the other. `size` is the frames'."""
    pairs = _possible_pairs(pieces, longest_gap)
    if not len(pairs):
        return pieces
    journeys, lengths = [_journey(piece, size) for piece in pieces], [len(piece) for piece in pieces]
    pace = float(np.average([journey.speed() for journey in journeys], weights=lengths))
    margins = np.full(len(pairs), _LONG_GATE)
    for earlier, rows in _rows_by_value(pairs[:, 0]):
        margins[rows] -= travel_costs([journeys[earlier]], [journeys[later] for later in pairs[rows, 1]], pace)[0]
    if likeness:
        margins += _LONG_LOOKS_WEIGHT * _resemblance(pieces, pairs, likeness)
    length_bonus = _LENGTH_WEIGHT * np.log(np.minimum(lengths, _GREAT_LENGTH) / _USUAL_LENGTH)
    rivals_cost = _RIVALS_WEIGHT * np.log(np.maximum(_hidden_counts(journeys, longest_gap), 1))
    return _joined(pieces, pairs, margins + (length_bonus - rivals_cost)[pairs[:, 1]])


def _possible_pairs(pieces: list[Piece], longest_gap: int) -> np.ndarray:
    """Rows of an earlier and a later piece's indices."""
    starts = np.array([piece[0].time for piece in pieces])
    pairs = [
        (earlier, later)
        for earlier, piece in enumerate(pieces)
        for later in range(*starts.searchsorted([piece[-1].time + 1, piece[-1].time + longest_gap + 2]))
        if pieces[later][0].segment.class_id == piece[-1].segment.class_id
    ]
    return np.array(pairs, np.int64).reshape(-1, 2)


def _journey(piece: Piece, size: tuple[int, int] | None) -> Journey:
    first, *others = ((s.place.tolist(), s.time, touches_border(s.segment.box, size)) for s in piece)
    journey = Journey(*first)
    for step in others:
        journey.extend(*step)
    return journey


def _hidden_counts(journeys: list[Journey], longest_gap: int) -> np.ndarray:
    """For each journey, how many others ended away from the sides in the frames before it began."""
    ends = np.sort([journey.last_time for journey in journeys if not journey.is_at_border])
    starts = np.array([journey.first_time for journey in journeys])
    return ends.searchsorted(starts) - ends.searchsorted(starts - longest_gap)


def _resemblance(pieces: list[Piece], pairs: np.ndarray, likeness: Likeness) -> np.ndarray:
    """For each pair, the evidence of their looks: each one's mean look against the other's views, averaged."""
    tails, heads = [_first_views(piece[::-1]) for piece in pieces], [_first_views(piece) for piece in pieces]
    evidence = np.zeros(len(pairs))
    for own, others, (own_indices, other_indices) in ((tails, heads, pairs.T), (heads, tails, pairs.T[::-1])):
        looks, times = (np.array(part) for part in zip(*others, strict=True))
        for index, rows in _rows_by_value(own_indices):
            own_looks, own_times = own[index]
            views = Views(looks[other_indices[rows]], abs(times[other_indices[rows]] - own_times[0]))
            evidence[rows] += likeness.evidence(views, own_looks.mean(0, keepdims=True))[:, 0] / 2
    return evidence


def _first_views(piece: Piece) -> tuple[np.ndarray, np.ndarray]:
    """The looks and times of a gallery's worth of early sightings, clean ones if there are any."""
    early = piece[:_END_SIGHTINGS]
    usable = [sighting for sighting in early if sighting.is_clean] or early
    chosen = [usable[round(place)] for place in np.linspace(0, len(usable) - 1, GALLERY_SIZE)]
    return np.array([sighting.look for sighting in chosen]), np.array([sighting.time for sighting in chosen])


def _rows_by_value(values: np.ndarray) -> Iterator[tuple[int, np.ndarray]]:
    order = np.argsort(values, kind="stable")
    distinct, starts = np.unique(values[order], return_index=True)
    return zip(distinct.tolist(), np.split(order, starts[1:]), strict=True)


def _joined(pieces: list[Piece], pairs: np.ndarray, margins: np.ndarray) -> list[Piece]:
    """Chains of pieces, by the one-to-one links of the greatest total margin."""
    earlier, later = pairs[margins > 0].T
    chosen = best_sparse_assignment(earlier, later, margins[margins > 0])
    predecessor = dict(zip(later[chosen].tolist(), earlier[chosen].tolist(), strict=True))
    chains: dict[int, Piece] = {}
    for index, piece in enumerate(pieces):
        chains[index] = chains.pop(predecessor[index]) if index in predecessor else []
        chains[index] += piece
    return sorted(chains.values(), key=lambda chain: chain[0].time)
