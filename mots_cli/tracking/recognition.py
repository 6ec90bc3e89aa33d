"""Appearance and memory: looks help each match, bring back lost ids, and show when an id has jumped."""

from dataclasses import dataclass

import numpy as np

from mots_cli.core.assignment import best_assignment
from mots_cli.core.boxes import centres_and_sizes
from mots_cli.core.structures import box_array
from mots_cli.tracking.gallery import CLEAN_COVER, Gallery, covered_shares, views_of
from mots_cli.tracking.journeys import Journey, touches_border, travel_costs
from mots_cli.tracking.likeness import Likeness
from mots_cli.tracking.live_tracks import NO_ID, LiveTracks
from mots_cli.tracking.observations import Observation
from mots_cli.tracking.settings import TrackerSettings

UNLIKE = -3.0
"""Evidence below this says that a detection is probably of another object."""
_SURELY_ANOTHER = -15.0
"""Such a match is not learnt from, or one jumped id would teach that looks change that much."""
_LEARNING_INTERVAL, _FIRST_LESSONS = 2, 20
_RESEMBLANCE_RATE, _LOOK_RATE = 0.18, 0.12
_MIN_SIGHTINGS_FOR_JUMP = 8
_YOUTH = 18
"""A track may turn out to be a lost object until it has been seen this often."""
_PIECE_COVER = 0.75
_UNDECIDED_MARGIN = -1.0
_FIRST_LOOK_WEIGHT, _MORE_LOOKS_WEIGHT, _ENOUGH_LOOKS = 0.37, 0.11, 10
_RIVALS_WEIGHT = 1.1
_RENAMING_COST = 0.7


@dataclass(eq=False)
class _Identity:
    """What is known of one object. It outlives its track.

    recent_look: the running mean of its track's looks. resemblance: that of the evidence that they fit its gallery.
    """

    class_id: int
    gallery: Gallery
    journey: Journey
    recent_look: np.ndarray
    may_be_piece: bool
    id: int = NO_ID
    sightings: int = 1
    resemblance: float = 0.0


class Recogniser:
    """Each frame, call `compare` before matching, `identify` after it, and `remember_ids` once tracks are written."""

    def __init__(self, tracks: LiveTracks, first: Observation, settings: TrackerSettings) -> None:
        self.likeness = Likeness(first, settings)
        self._tracks, self._settings = tracks, settings.appearance
        self._identity_of_key: dict[int, _Identity] = {}
        self._remembered: list[_Identity] = []
        self._now, self._camera = 0, np.zeros(4)
        self._looks: np.ndarray | None = None
        self._evidence = np.zeros((0, 0))

    def compare(self, observation: Observation) -> np.ndarray:
        """Begin a frame. Returns the (tracks, detections) evidence of their looks."""
        self._now += 1
        if observation.camera_shift is not None:
            self._camera[:2] += observation.camera_shift
        keys, known = self._tracks.keys.tolist(), self._identity_of_key
        self._identity_of_key = {key: known[key] for key in keys if key in known}
        self._looks = self.likeness.looks(observation)
        self._evidence = np.zeros((len(keys), len(observation.segments)))
        if self._looks is not None and self._identity_of_key:
            views = views_of([identity.gallery for identity in self._identity_of_key.values()], self._now)
            self._evidence[[key in known for key in keys]] = self.likeness.evidence(views, self._looks)
            just_seen = self._evidence[self._tracks.missed == 0]
            if just_seen.size and (best := just_seen.max()) < 0:
                self._evidence -= best  # Nobody looks as they did a frame ago, so it is the light that has changed.
        return self._evidence

    def identify(
        self, observation: Observation, seen: np.ndarray, detections: np.ndarray, strong: np.ndarray, pace: float
    ) -> np.ndarray:
        """Learn from the tracks that were `seen` as these `detections`, and give lost ids back to young ones.

        strong: marks the frame's detections that score well. pace: as in `travel_costs`.
        Returns marks for the new tracks that should not be written yet.
        """
        held = np.zeros(len(self._tracks), bool)
        if self._looks is None or not len(seen):
            return held
        in_view = self._follow(observation, seen, detections, self._looks[detections], strong[detections])
        oldest = self._now - self._settings.memory
        self._remembered = [known for known in self._remembered if known.journey.last_time >= oldest]
        young = {track: known for track, known in in_view.items() if known.sightings <= _YOUTH or known.id == NO_ID}
        if young:
            undecided = self._recover_ids(young, set(in_view.values()), pace)
            for track, identity in young.items():
                is_new = self._tracks.ids[track] == NO_ID and identity.sightings <= self._settings.hold
                held[track] = is_new and (identity.may_be_piece or track in undecided)
        return held

    def remember_ids(self) -> None:
        """Only objects that have been written are worth remembering."""
        for key, track_id in zip(self._tracks.keys.tolist(), self._tracks.ids.tolist(), strict=True):
            identity = self._identity_of_key.get(key)
            if identity and identity.id == NO_ID and track_id != NO_ID:
                identity.id = track_id
                self._remembered.append(identity)

    def _follow(
        self, observation: Observation, seen: np.ndarray, detections: np.ndarray, looks: np.ndarray, strong: np.ndarray
    ) -> dict[int, _Identity]:
        """Bring the identity of each seen track up to date, and return them by track."""
        tracks, now, size = self._tracks, self._now, observation.frame_size()
        segments = [tracks.last[track] for track in seen.tolist()]
        boxes, keys = box_array(segments), tracks.keys[seen].tolist()
        places, covered = (centres_and_sizes(boxes) - self._camera).tolist(), covered_shares(boxes).tolist()
        identities, clean_rows, trusted_rows = [], [], []
        for row, (key, segment) in enumerate(zip(keys, segments, strict=True)):
            identity, at_border = self._identity_of_key.get(key), touches_border(segment.box, size)
            evidence = self._evidence.item(seen[row], detections[row]) if identity else 0.0
            if identity is None or self._has_jumped(identity, evidence):
                # After a jump the track keeps its id for now, and its old identity counts as lost.
                gallery, journey = Gallery(looks[row], now, boxes[row, :2]), Journey(places[row], now, at_border)
                identity = _Identity(segment.class_id, gallery, journey, looks[row], covered[row] > _PIECE_COVER)
                self._identity_of_key[key] = identity
            else:
                identity.sightings += 1
                rate = max(1 / identity.sightings, _LOOK_RATE)
                identity.recent_look = identity.recent_look + rate * (looks[row] - identity.recent_look)
                if evidence > UNLIKE or identity.resemblance > 0:
                    identity.journey.extend(places[row], now, at_border)
                if evidence > UNLIKE and strong[row] and covered[row] < CLEAN_COVER:
                    clean_rows.append(row)
            identities.append(identity)
            if evidence > _SURELY_ANOTHER:
                trusted_rows.append(row)
        if trusted_rows and (now <= _FIRST_LESSONS or now % _LEARNING_INTERVAL == 0):
            self._learn([identities[row] for row in trusted_rows], looks[trusted_rows], boxes[trusted_rows, :2])
        for row in clean_rows:
            identities[row].gallery.store(looks[row], now, boxes[row, :2])
        return dict(zip(seen.tolist(), identities, strict=True))

    def _has_jumped(self, identity: _Identity, evidence: float) -> bool:
        identity.resemblance += _RESEMBLANCE_RATE * (evidence - identity.resemblance)
        return identity.resemblance < -self._settings.jump_evidence and identity.sightings > _MIN_SIGHTINGS_FOR_JUMP

    def _learn(self, identities: list[_Identity], looks: np.ndarray, corners: np.ndarray) -> None:
        galleries = [identity.gallery for identity in identities]
        classes = np.array([identity.class_id for identity in identities])
        separations = abs(np.array([gallery.corners for gallery in galleries])[:, :, None] - corners).sum(3)
        separations = np.where((classes[:, None] == classes)[:, None], separations, np.inf)
        self.likeness.learn(views_of(galleries, self._now), looks, separations)

    def _recover_ids(self, young: dict[int, _Identity], in_view: set[_Identity], pace: float) -> set[int]:
        """Give young tracks the identities of the lost objects that they fit. Returns those that nearly fit one."""
        lost = [identity for identity in self._remembered if identity not in in_view]
        if not lost:
            return set()
        tracks, margins = list(young), self._recovery_margins(lost, list(young.values()), pace)
        for lost_index, young_index in zip(*best_assignment(margins), strict=True):
            self._reunite(lost[lost_index], tracks[young_index])
        return {tracks[index] for index in np.flatnonzero(margins.max(0) > _UNDECIDED_MARGIN)}

    def _recovery_margins(self, lost: list[_Identity], young: list[_Identity], pace: float) -> np.ndarray:
        """(lost, young) log-odds of being one object."""
        views = views_of([identity.gallery for identity in lost], self._now)
        evidence = self.likeness.evidence(views, np.array([identity.recent_look for identity in young]))
        look_counts = np.minimum([identity.sightings for identity in young], _ENOUGH_LOOKS)
        margins = (
            self._settings.recovery_gate + (_FIRST_LOOK_WEIGHT + _MORE_LOOKS_WEIGHT * np.log(look_counts)) * evidence
        )
        margins -= travel_costs([identity.journey for identity in lost], [identity.journey for identity in young], pace)
        # Where many objects vanish for good, as in a crowd, any one of them is less likely to be back.
        hidden_count = sum(not identity.journey.is_at_border for identity in lost)
        margins -= _RIVALS_WEIGHT * np.log(max(hidden_count, 1))
        margins -= [_RENAMING_COST * (identity.id != NO_ID) for identity in young]
        possible = [
            [old.class_id == new.class_id and old.journey.last_time <= new.journey.first_time for new in young]
            for old in lost
        ]
        return np.where(possible, margins, -np.inf)

    def _reunite(self, lost: _Identity, track: int) -> None:
        """The track takes over the lost object's identity and id, which no other track may then hold."""
        tracks, keys = self._tracks, self._tracks.keys.tolist()
        young = self._identity_of_key[keys[track]]
        for holder in np.flatnonzero(tracks.ids == lost.id).tolist():
            tracks.ids[holder] = NO_ID
            if self._identity_of_key.get(keys[holder]) is lost:
                del self._identity_of_key[keys[holder]]
                tracks.give_up(holder)
            elif usurper := self._identity_of_key.get(keys[holder]):
                usurper.id = NO_ID
        others = (known for known in self._remembered if known is not young and known.id not in (lost.id, NO_ID))
        self._remembered = [*others, lost]
        journey = young.journey
        lost.journey.extend(journey.last_place, journey.last_time, journey.is_at_border)
        lost.recent_look, lost.resemblance = young.recent_look, 0.0
        lost.gallery.store(young.recent_look, self._now, young.gallery.corners[0])
        self._identity_of_key[keys[track]], tracks.ids[track] = lost, lost.id
