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
    """How the network's maps are grouped into instances."""

    class_threshold: float = bounded(0.42, 0.01, 0.99)
    """The least class probability of a foreground pixel. The paper calls it t_cls."""
    seed_threshold: float = bounded(0.45, 0, 1)
    """The least class probability of the pixels that found an instance."""
    similarity_threshold: float = bounded(0.41, 0.01, 0.99)
    """A seed more similar than this to a stronger one belongs to it. The paper calls it t_dist."""
    join_threshold: float = bounded(0.12, 0.0001, 0.99)
    """Each foreground pixel then joins the instance most similar to it, if at least this similar."""
    min_area: int = bounded(96, 1)
    """The least area of an instance, in pixels of the network's input."""


class Maps(NamedTuple):
    """The network's outputs for one frame, as (channels, rows, columns). See `network.Prediction`."""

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


class Cells(NamedTuple):
    """Some foreground cells of the maps. The last axis of each array is the cell.

    places: (2, cells) x and y in input pixels. votes: likewise, where each cell puts its instance's centre.
    log_sigma: (2, cells) how far from that centre the instance's other votes may fall.
    certainty: the probability of the cell's likeliest class, and channel: which class that is.
    """

    rows: np.ndarray
    columns: np.ndarray
    places: np.ndarray
    votes: np.ndarray
    log_sigma: np.ndarray
    certainty: np.ndarray
    channel: np.ndarray

    def select(self, indices: np.ndarray) -> "Cells":
        # `take` keeps each channel's values together, which indexing does not. Sums over them are far quicker so.
        return Cells(*(values.take(indices, -1) for values in self))


def find_instances(
    maps: Maps, size: tuple[int, int], settings: ClusterSettings, is_appearance: bool = True
) -> list[Instance]:
    """Disjoint instances, with masks at `size` (height, width).

    An embedding of appearance is the direction of the instance's mean. The paper's is its maximum.
    """
    confidence = _confidence(maps)
    is_foreground = confidence > settings.class_threshold
    foreground = _cells_at(is_foreground, maps, confidence)
    clusters: list[Cells] = []
    for channel in np.flatnonzero(np.bincount(foreground.channel)):
        clusters += _cluster(foreground.select(np.flatnonzero(foreground.channel == channel)), settings)
    labels = _label_image(clusters, is_foreground)
    instances = []
    for label, cells in enumerate(clusters, 1):
        evidence = _evidence(cells)
        # t_cls is low so that faint objects are found, but a clear one would be bloated by it.
        clarity = evidence[:2].mean()
        edge = max(settings.class_threshold, min(0.5, _EDGE_SHARE * clarity))
        mask = _enlarge(label, cells, labels, confidence, edge, size)
        if mask.area:
            embedding = _pool(maps.embedding[:, cells.rows // 2, cells.columns // 2], is_appearance)
            instances.append(Instance(int(cells.channel[0]), mask, evidence, embedding))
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


def _cells_at(is_foreground: np.ndarray, maps: Maps, confidence: np.ndarray) -> Cells:
    flat_indices = np.flatnonzero(is_foreground)
    rows, columns = np.divmod(flat_indices, is_foreground.shape[1])
    places = np.stack([columns, rows]).astype(np.float32) * STRIDE
    votes = places + maps.offset.reshape(2, -1).take(flat_indices, 1)
    log_sigma = maps.log_sigma.reshape(2, -1).take(flat_indices, 1)
    channel = maps.class_logits[1:, rows, columns].argmax(0)
    return Cells(rows, columns, places, votes, log_sigma, confidence.take(flat_indices), channel)


def _cluster(cells: Cells, settings: ClusterSettings) -> list[Cells]:
    """Each cell joins the nearest centre. The cells of a centre that gets too few then choose again."""
    distances = _distances(_centres(cells, settings), cells.votes)
    # A last row stands for no centre at all, and wins the cells that are far from every one.
    no_centre = np.full_like(cells.certainty, -math.log(settings.join_threshold))
    distances = np.vstack([distances, no_centre])
    is_kept = np.bincount(distances.argmin(0), minlength=len(distances)) >= settings.min_area / STRIDE**2
    is_kept[-1] = True
    owner = distances[is_kept].argmin(0)
    return [cells.select(np.flatnonzero(owner == index)) for index in range(is_kept.sum() - 1)]


def _centres(cells: Cells, settings: ClusterSettings) -> np.ndarray:
    """The (4, centres) x, y and two log sigmas of the places where votes are densest."""
    piles, mass, vote_counts = _pile_up(cells)
    is_seed = (vote_counts >= _MIN_SEED_VOTES) & (mass > settings.seed_threshold * vote_counts)
    seeds = np.flatnonzero(is_seed)
    seeds = seeds[np.argsort(-mass[seeds])[:_MAX_SEEDS]]

    # A seed's density is the mass of the piles round it, under a Gaussian. The limit keeps exp away from denormal
    # numbers, which are very slow.
    seed_to_pile = _distances(piles.take(seeds, 1), piles)
    nearby_mass = np.exp(np.minimum(seed_to_pile, 20 * _PEAK_WIDTH**2) * (-1 / _PEAK_WIDTH**2)) * mass
    density = nearby_mass.sum(1)

    # Non-maximum suppression, on (seed, other seed) pairs. Ranks break the ties between equal densities.
    rank = density.argsort().argsort()
    other_is_denser = rank > rank[:, None]
    other_is_similar = seed_to_pile.take(seeds, 1) < -math.log(settings.similarity_threshold)
    is_peak = ~(other_is_denser & other_is_similar).any(1) & (density > _MIN_PEAK_VOTES)

    # One step of mean shift takes each peak to the middle of its votes. einsum, unlike @, wakes no BLAS threads.
    return np.einsum("cp,sp->cs", piles, nearby_mass[is_peak]) / density[is_peak]


def _pile_up(cells: Cells) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Votes that fall in one cell become one pile, so that there are far fewer to compare.

    Returns the piles' (4, piles) mean x, y and two log sigmas, their summed certainty, and their numbers of votes.
    """
    column, row = np.floor(cells.votes / STRIDE).astype(np.int64)
    _, pile_of_vote, vote_counts = np.unique(row * 2**16 + column, return_inverse=True, return_counts=True)
    mass = np.bincount(pile_of_vote, cells.certainty).astype(np.float32)
    quantities = [*cells.votes, *cells.log_sigma.clip(-20, 20)]
    sums = np.array([np.bincount(pile_of_vote, values * cells.certainty) for values in quantities], np.float32)
    return sums / mass, mass, vote_counts


def _distances(centres: np.ndarray, votes: np.ndarray) -> np.ndarray:
    """The (centres, votes) -log of Eq. 3's similarity: half the squared distance, in the centre's sigmas."""
    places, log_sigma = centres[:2, :, None], centres[2:, :, None]
    across, down = (votes[:2, None] - places) * (np.exp(-log_sigma) * math.sqrt(0.5))
    return across * across + down * down


def _label_image(clusters: list[Cells], is_foreground: np.ndarray) -> np.ndarray:
    """Each cell's instance, from 1. Edges lie between cells, so each also gets the background that it touches."""
    labels = np.zeros(is_foreground.shape, np.uint16)
    for label, cells in enumerate(clusters, 1):
        labels[cells.rows, cells.columns] = label
    return np.where(is_foreground, labels, cv2.dilate(labels, np.ones((3, 3), np.uint8)))


def _evidence(cells: Cells) -> np.ndarray:
    """A piece of an object votes for a centre that is not its own, and two merged objects scatter their votes."""
    spread = cells.places.std(1) + STRIDE / 2
    off_centre = np.hypot(*((cells.votes.mean(1) - cells.places.mean(1)) / spread))
    scatter = np.hypot(*(cells.votes.std(1) / spread))
    logarithms = np.log([len(cells.certainty), off_centre + 0.1, scatter + 0.1, spread.prod()])
    return np.array([cells.certainty.mean(), cells.certainty.max(), cells.log_sigma.mean(), *logarithms])


def _enlarge(
    label: int, cells: Cells, labels: np.ndarray, confidence: np.ndarray, edge: float, size: tuple[int, int]
) -> Mask:
    """One instance's mask at the frame's size, interpolated within its own window. Pairs here are (row, column)."""
    first_cell = np.maximum([cells.rows.min() - 2, cells.columns.min() - 2], 0)
    end_cell = np.minimum([cells.rows.max() + 3, cells.columns.max() + 3], labels.shape)
    window = np.s_[first_cell[0] : end_cell[0], first_cell[1] : end_cell[1]]
    # Coverage passes 128 where the confidence passes `edge`. A cell has one owner, so no two masks can overlap.
    coverage = np.clip(128 + (confidence[window] - edge) * 512, 0, 255).astype(np.uint8) * (labels[window] == label)

    pixels_a_cell = np.divide(size, labels.shape)
    first_pixel = np.floor(first_cell * pixels_a_cell).astype(int)
    end_pixel = np.minimum(np.ceil(end_cell * pixels_a_cell).astype(int), size)
    first_pixel_in_window = (first_pixel + 0.5) / pixels_a_cell - 0.5 - first_cell
    pixel_to_cell = np.column_stack([np.diag(1 / pixels_a_cell), first_pixel_in_window])
    # Warped transposed, since runs are counted column by column.
    transposed = cv2.warpAffine(
        np.ascontiguousarray(coverage.T),
        pixel_to_cell,
        (end_pixel - first_pixel).tolist(),
        flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
        borderMode=cv2.BORDER_REPLICATE,
    )
    top, left = first_pixel
    return Mask.from_window((transposed > 128).T, left, top, *size)
