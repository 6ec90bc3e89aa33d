"""From CCPNet's maps to instances (section 4.2 of the paper)."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from mots_cli.masks import Mask
from mots_cli.settings import bounded

STRIDE = 4
SIDE_MULTIPLE = 32
"""The network takes images whose sides are multiples of this, and predicts at `STRIDE`."""
_MAX_SEEDS = 400
_CENTRE_REFINEMENTS = 2
_MIN_UNCLAIMED_SHARE = 0.5


@dataclass(frozen=True)
class ClusterSettings:
    class_threshold: float = bounded(0.4, 0.01, 0.99)
    """t_cls: the least class probability of a foreground pixel."""
    seed_threshold: float = bounded(0.5, 0, 1)
    similarity_threshold: float = bounded(0.41, 0.01, 0.99)
    """t_dist: the least similarity (Eq. 3) of the pixels that found an instance."""
    join_threshold: float = bounded(0.12, 0.0001, 0.99)
    """Each foreground pixel then joins the instance most similar to it, if at least this similar."""
    min_area: int = bounded(96, 1)
    """In pixels of the network's input."""


class Maps(NamedTuple):
    """The network's outputs for one frame, as (channels, rows, columns). See `ccpnet.network.Prediction`."""

    class_logits: np.ndarray
    offset: np.ndarray
    log_sigma: np.ndarray
    embedding: np.ndarray


class Instance(NamedTuple):
    """`channel` counts classes from 0. `evidence` is what the confidence is computed from."""

    channel: int
    mask: Mask
    evidence: np.ndarray
    embedding: np.ndarray


def find_instances(maps: Maps, size: tuple[int, int], settings: ClusterSettings) -> list[Instance]:
    """Disjoint instances, with masks at `size` (height, width)."""
    confidence = _confidence(maps)
    rows, columns = np.nonzero(confidence > settings.class_threshold)
    places = np.stack([columns, rows]).astype(np.float32) * STRIDE
    # `take` keeps each channel's values together, which indexing does not. Sums over them are far quicker so.
    offset, log_sigma = (m.reshape(2, -1).take(rows * confidence.shape[1] + columns, 1) for m in maps[1:3])
    votes, certainty = offset + places, confidence[rows, columns]
    channel_of_cell = maps.class_logits[1:, rows, columns].argmax(0)
    labels = np.zeros(confidence.shape, np.uint16)
    found = []
    for channel in np.flatnonzero(np.bincount(channel_of_cell)).tolist():
        cells = np.flatnonzero(channel_of_cell == channel)
        for members in _cluster(votes.take(cells, 1), log_sigma.take(cells, 1), certainty[cells], settings):
            members = cells[members]
            evidence = _evidence(
                certainty[members], *(values.take(members, 1) for values in (places, votes, log_sigma))
            )
            found.append((channel, rows[members], columns[members], evidence))
            labels[rows[members], columns[members]] = len(found)
    # Edges lie between cells, so each instance also gets the background cells that touch it.
    labels = np.where(confidence > settings.class_threshold, labels, cv2.dilate(labels, np.ones((3, 3), np.uint8)))
    coverage = np.clip(128 + (confidence - settings.class_threshold) * 512, 0, 255).astype(np.uint8)
    instances = []
    for label, (channel, at_rows, at_columns, evidence) in enumerate(found, 1):
        mask = _enlarge(label, labels, coverage, at_rows, at_columns, size)
        if mask.area:
            instances.append(Instance(channel, mask, evidence, maps.embedding[:, at_rows // 2, at_columns // 2].max(1)))
    return instances


def find_dont_care(maps: Maps, size: tuple[int, int], settings: ClusterSettings) -> Mask:
    """Pixels above t_cls / 2. Those that are in no instance are neither object nor background (section 4.3)."""
    return Mask.from_array(cv2.resize(_confidence(maps), size[::-1]) > settings.class_threshold / 2)


def _confidence(maps: Maps) -> np.ndarray:
    """Each cell's probability of its likeliest class other than background."""
    weights = np.exp(maps.class_logits - maps.class_logits.max(0))
    return weights[1:].max(0) / weights.sum(0)


def _cluster(
    votes: np.ndarray, log_sigma: np.ndarray, certainty: np.ndarray, settings: ClusterSettings
) -> list[np.ndarray]:
    """Each instance's cells. Distances below are -log of Eq. 3's similarity."""
    reach, min_cells = -math.log(settings.similarity_threshold), settings.min_area / STRIDE**2
    unclaimed, both = certainty.copy(), np.vstack([votes, log_sigma.clip(-20, 20)])
    nearest, owner = (
        np.full(len(certainty), -math.log(settings.join_threshold), np.float32),
        np.full(len(certainty), -1),
    )
    count = 0
    for _ in range(_MAX_SEEDS):
        seed = int(unclaimed.argmax())
        if unclaimed[seed] <= settings.seed_threshold:
            break
        members = np.array([seed])
        for _ in range(1 + _CENTRE_REFINEMENTS):
            x, y, log_across, log_down = (both.take(members, 1).sum(1) / len(members)).tolist()
            across, down = (votes[0] - x) * math.exp(-log_across), (votes[1] - y) * math.exp(-log_down)
            distance = 0.5 * (across * across + down * down)
            if not len(members := (distance < reach).nonzero()[0]):
                break
            unclaimed[seed] = min(unclaimed[seed], settings.seed_threshold)
        fresh = np.count_nonzero(unclaimed[members])
        if fresh >= max(min_cells, _MIN_UNCLAIMED_SHARE * len(members)):
            closer = distance < nearest
            nearest[closer], owner[closer] = distance[closer], count
            count += 1
            unclaimed[members] = 0
        else:
            # The seed drifted into a known instance or stayed alone; its neighbours would only do the same.
            around = np.maximum(*abs(votes - votes[:, seed, None])) < np.exp(log_sigma[:, seed].min())
            unclaimed[around] = np.minimum(unclaimed[around], settings.seed_threshold)
    clusters = (np.flatnonzero(owner == index) for index in range(count))
    return [members for members in clusters if len(members) >= min_cells]


def _evidence(certainty: np.ndarray, places: np.ndarray, votes: np.ndarray, log_sigma: np.ndarray) -> np.ndarray:
    """A piece of an object votes for a centre that is not its own, and two merged objects scatter their votes."""
    spread = places.std(1) + STRIDE / 2
    off_centre, scatter = np.hypot(*((votes.mean(1) - places.mean(1)) / spread)), np.hypot(*(votes.std(1) / spread))
    logarithms = np.log([len(certainty), off_centre + 0.1, scatter + 0.1, spread.prod()])
    return np.array([certainty.mean(), certainty.max(), log_sigma.mean(), *logarithms])


def _enlarge(
    label: int, labels: np.ndarray, coverage: np.ndarray, rows: np.ndarray, columns: np.ndarray, size: tuple[int, int]
) -> Mask:
    """Interpolate one instance's window to the frame's size. A cell has one owner, so no two can pass one half."""
    first = np.maximum([rows.min() - 2, columns.min() - 2], 0)
    last = np.minimum([rows.max() + 3, columns.max() + 3], labels.shape)
    window = np.s_[first[0] : last[0], first[1] : last[1]]
    scale = np.divide(size, labels.shape)
    top, left = corner = np.floor(first * scale).astype(int)
    height, width = np.minimum(np.ceil(last * scale).astype(int), size) - corner
    # Made column by column, which is the order that runs are counted in.
    to_cells = np.column_stack([np.diag(1 / scale), (corner + 0.5) / scale - 0.5 - first])
    own = np.ascontiguousarray((coverage[window] * (labels[window] == label)).T)
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    enlarged = cv2.warpAffine(own, to_cells, (height, width), flags=flags, borderMode=cv2.BORDER_REPLICATE)
    return Mask.from_window((enlarged > 128).T, left, top, *size)
