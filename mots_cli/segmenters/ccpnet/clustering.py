"""From CCPNet's maps to instances (section 4.2 of the paper)."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from mots_cli.core.masks import Mask
from mots_cli.core.settings import bounded

STRIDE = 4
SIDE_MULTIPLE = 32
"""The network takes images whose sides are multiples of this, and predicts at `STRIDE`."""
_MAX_SEEDS = 500
_MIN_SEED_VOTES = 2
_MIN_PEAK_VOTES = 3
_PEAK_WIDTH = 0.3
"""In sigmas. Eq. 3's own width would blur the peaks of two people in a group into one."""
_EDGE_SHARE = 0.68


@dataclass(frozen=True)
class ClusterSettings:
    class_threshold: float = bounded(0.42, 0.01, 0.99)
    """t_cls: the least class probability of a foreground pixel."""
    seed_threshold: float = bounded(0.45, 0, 1)
    """The least class probability of the pixels that found an instance."""
    similarity_threshold: float = bounded(0.41, 0.01, 0.99)
    """t_dist: a seed more similar than this (Eq. 3) to a stronger one belongs to it."""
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


def find_instances(
    maps: Maps, size: tuple[int, int], settings: ClusterSettings, is_appearance: bool = True
) -> list[Instance]:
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
    instances = []
    for label, (channel, at_rows, at_columns, evidence) in enumerate(found, 1):
        # t_cls is low so that faint objects are found, but a clear one would be bloated by it.
        edge = max(settings.class_threshold, min(0.5, _EDGE_SHARE * evidence[:2].mean()))
        mask = _enlarge(label, labels, confidence, edge, at_rows, at_columns, size)
        if mask.area:
            instances.append(
                Instance(
                    channel, mask, evidence, _pool(maps.embedding[:, at_rows // 2, at_columns // 2], is_appearance)
                )
            )
    return instances


def find_dont_care(maps: Maps, size: tuple[int, int], settings: ClusterSettings) -> Mask:
    """Pixels above t_cls / 2. Those that are in no instance are neither object nor background (section 4.3)."""
    return Mask.from_array(cv2.resize(_confidence(maps), size[::-1]) > settings.class_threshold / 2)


def _pool(vectors: np.ndarray, is_appearance: bool) -> np.ndarray:
    if not is_appearance:
        return vectors.max(1)
    total = vectors.sum(1)
    return total / max(np.linalg.norm(total), 1e-6)


def _confidence(maps: Maps) -> np.ndarray:
    """Each cell's probability of its likeliest class other than background."""
    weights = np.exp(maps.class_logits - maps.class_logits.max(0))
    return weights[1:].max(0) / weights.sum(0)


def _cluster(
    votes: np.ndarray, log_sigma: np.ndarray, certainty: np.ndarray, settings: ClusterSettings
) -> list[np.ndarray]:
    """Each instance's cells."""
    centres = _peaks(votes, log_sigma.clip(-20, 20), certainty, settings)
    # The last row is where a cell goes that is near no centre.
    distances = np.vstack([_distances(centres, votes), np.full_like(certainty, -math.log(settings.join_threshold))])
    is_kept = np.bincount(distances.argmin(0), minlength=len(distances)) >= settings.min_area / STRIDE**2
    is_kept[-1] = True
    owner = distances[is_kept].argmin(0)
    return [np.flatnonzero(owner == index) for index in range(is_kept.sum() - 1)]


def _peaks(votes: np.ndarray, log_sigma: np.ndarray, certainty: np.ndarray, settings: ClusterSettings) -> np.ndarray:
    """The x, y and two log sigmas of the places where votes are densest. Votes for one cell are handled as one."""
    column, row = np.floor(votes / STRIDE).astype(np.int64)
    _, pile, counts = np.unique((row << 16) + column, return_inverse=True, return_counts=True)
    mass = np.bincount(pile, certainty).astype(np.float32)
    piles = np.array([np.bincount(pile, values * certainty) for values in (*votes, *log_sigma)], np.float32) / mass
    seeds = np.flatnonzero((counts >= _MIN_SEED_VOTES) & (mass > settings.seed_threshold * counts))
    seeds = seeds[np.argsort(-mass[seeds])[:_MAX_SEEDS]]
    distances = _distances(piles.take(seeds, 1), piles)
    # The limit keeps exp away from denormal numbers, which are very slow.
    nearness = np.exp(np.minimum(distances, 20 * _PEAK_WIDTH**2) * (-1 / _PEAK_WIDTH**2)) * mass
    density = nearness.sum(1)
    rank = density.argsort().argsort()
    outranked = (distances.take(seeds, 1) < -math.log(settings.similarity_threshold)) & (rank > rank[:, None])
    is_peak = ~outranked.any(1) & (density > _MIN_PEAK_VOTES)
    return np.einsum("cp,sp->cs", piles, nearness[is_peak]) / density[is_peak]


def _distances(centres: np.ndarray, votes: np.ndarray) -> np.ndarray:
    """-log of Eq. 3's similarity, for each centre and vote."""
    across, down = (votes[:2, None] - centres[:2, :, None]) * (np.exp(-centres[2:, :, None]) * 0.5**0.5)
    return across * across + down * down


def _evidence(certainty: np.ndarray, places: np.ndarray, votes: np.ndarray, log_sigma: np.ndarray) -> np.ndarray:
    """A piece of an object votes for a centre that is not its own, and two merged objects scatter their votes."""
    spread = places.std(1) + STRIDE / 2
    off_centre, scatter = np.hypot(*((votes.mean(1) - places.mean(1)) / spread)), np.hypot(*(votes.std(1) / spread))
    logarithms = np.log([len(certainty), off_centre + 0.1, scatter + 0.1, spread.prod()])
    return np.array([certainty.mean(), certainty.max(), log_sigma.mean(), *logarithms])


def _enlarge(
    label: int,
    labels: np.ndarray,
    confidence: np.ndarray,
    edge: float,
    rows: np.ndarray,
    columns: np.ndarray,
    size: tuple[int, int],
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
    coverage = np.clip(128 + (confidence[window] - edge) * 512, 0, 255).astype(np.uint8)
    own = np.ascontiguousarray((coverage * (labels[window] == label)).T)
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    enlarged = cv2.warpAffine(own, to_cells, (height, width), flags=flags, borderMode=cv2.BORDER_REPLICATE)
    return Mask.from_window((enlarged > 128).T, left, top, *size)
