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


class Clusters(NamedTuple):
    """The cells of all the instances, one instance after another, so that one call measures them all.

    Each method takes a value for each cell, on the last axis, and gives one for each instance.
    """

    cells: Cells
    sizes: np.ndarray

    def reduce(self, operation: np.ufunc, values: np.ndarray) -> np.ndarray:
        return operation.reduceat(values, self.sizes.cumsum() - self.sizes, axis=-1)

    def mean(self, values: np.ndarray) -> np.ndarray:
        return self.reduce(np.add, values) / self.sizes

    def deviation(self, values: np.ndarray) -> np.ndarray:
        own_mean = self.mean(values).astype(values.dtype).repeat(self.sizes, axis=-1)
        return np.sqrt(self.mean((values - own_mean) ** 2))


def find_instances(
    maps: Maps, size: tuple[int, int], settings: ClusterSettings, is_appearance: bool = True
) -> list[Instance]:
    """Disjoint instances, with masks at `size` (height, width).

    An embedding of appearance is the direction of the instance's mean. The paper's is its maximum.
    """
    confidence = class_confidence(maps.class_logits)
    is_foreground = confidence > settings.class_threshold
    foreground = _cells_at(is_foreground, maps, confidence)
    members: list[np.ndarray] = []
    for channel in np.flatnonzero(np.bincount(foreground.channel)):
        of_class = np.flatnonzero(foreground.channel == channel)
        members += [of_class[chosen] for chosen in _cluster(foreground.select(of_class), settings)]
    if not members:
        return []
    clusters = Clusters(foreground.select(np.concatenate(members)), np.array([len(chosen) for chosen in members]))
    evidence = _evidence(clusters)
    # t_cls is low so that faint objects are found, but a clear one would be bloated by it.
    clarity = evidence[:, :2].mean(1)
    edges = np.maximum(settings.class_threshold, np.minimum(0.5, _EDGE_SHARE * clarity))
    masks = _masks(clusters, _label_image(clusters, is_foreground), confidence, edges, size)
    channels = clusters.reduce(np.maximum, clusters.cells.channel).tolist()
    instances = map(Instance, channels, masks, evidence, _embeddings(clusters, maps, is_appearance))
    return [instance for instance in instances if instance.mask.area]


def find_dont_care(maps: Maps, size: tuple[int, int], settings: ClusterSettings) -> Mask:
    """Pixels above t_cls / 2. Those that are in no instance are neither object nor background (section 4.3)."""
    return Mask.from_array(cv2.resize(class_confidence(maps.class_logits), size[::-1]) > settings.class_threshold / 2)


def _embeddings(clusters: Clusters, maps: Maps, is_appearance: bool) -> np.ndarray:
    """A row for each instance. The embedding's map has half the resolution of the others."""
    depth, _, width = maps.embedding.shape
    flat_indices = clusters.cells.rows // 2 * width + clusters.cells.columns // 2
    vectors = maps.embedding.reshape(depth, -1).take(flat_indices, 1)
    pooled = np.ascontiguousarray(clusters.reduce(np.add if is_appearance else np.maximum, vectors).T)
    return pooled / np.maximum(np.linalg.norm(pooled, axis=1, keepdims=True), 1e-6) if is_appearance else pooled


def class_confidence(logits: np.ndarray) -> np.ndarray:
    """Each cell's probability of its likeliest class other than background."""
    weights = np.exp(logits - logits.max(0))
    return weights[1:].max(0) / weights.sum(0)


def _cells_at(is_foreground: np.ndarray, maps: Maps, confidence: np.ndarray) -> Cells:
    flat_indices = np.flatnonzero(is_foreground)
    rows, columns = np.divmod(flat_indices, is_foreground.shape[1])
    places = np.stack([columns, rows]).astype(np.float32) * STRIDE
    votes = places + maps.offset.reshape(2, -1).take(flat_indices, 1)
    log_sigma = maps.log_sigma.reshape(2, -1).take(flat_indices, 1)
    channel = maps.class_logits[1:].reshape(-1, confidence.size).take(flat_indices, 1).argmax(0)
    return Cells(rows, columns, places, votes, log_sigma, confidence.take(flat_indices), channel)


def _cluster(cells: Cells, settings: ClusterSettings) -> list[np.ndarray]:
    """Each instance's cells, by index. A cell joins the nearest centre, and chooses again if that gets too few."""
    centres, reach = _centres(cells, settings), -math.log(settings.join_threshold)
    owner = _nearest(centres, cells.votes, reach)
    is_kept = np.bincount(owner, minlength=centres.shape[1] + 1) >= settings.min_area / STRIDE**2
    is_kept[-1] = True
    kept, orphans = np.flatnonzero(is_kept), np.flatnonzero(~is_kept[owner])
    owner[orphans] = kept[_nearest(centres[:, kept[:-1]], cells.votes[:, orphans], reach)]
    return [np.flatnonzero(owner == index) for index in kept[:-1]]


def _nearest(centres: np.ndarray, votes: np.ndarray, reach: float) -> np.ndarray:
    """Each vote's nearest centre. One past the last stands for none within reach."""
    return np.vstack([_distances(centres, votes), np.full_like(votes[0], reach)]).argmin(0)


def _centres(cells: Cells, settings: ClusterSettings) -> np.ndarray:
    """The (4, centres) x, y and two log sigmas of the places where votes are densest."""
    piles, mass, vote_counts = _pile_up(cells)
    is_seed = (vote_counts >= _MIN_SEED_VOTES) & (mass > settings.seed_threshold * vote_counts)
    seeds_first = np.argsort(-mass * is_seed)
    piles, mass, seeds = piles.take(seeds_first, 1), mass[seeds_first], slice(min(is_seed.sum(), _MAX_SEEDS))

    # A seed's density is the mass of the piles round it, under a Gaussian. The limit keeps exp away from denormal
    # numbers, which are very slow.
    seed_to_pile = _distances(piles[:, seeds], piles)
    other_is_similar = seed_to_pile[:, seeds] < -math.log(settings.similarity_threshold)
    nearness = seed_to_pile.clip(max=20 * _PEAK_WIDTH**2, out=seed_to_pile)
    nearness *= -1 / _PEAK_WIDTH**2
    np.exp(nearness, out=nearness)
    density = np.einsum("sp,p->s", nearness, mass)  # Unlike @, einsum wakes no BLAS threads.

    # Non-maximum suppression, on (seed, other seed) pairs. Ranks break the ties between equal densities.
    rank = density.argsort().argsort()
    other_is_denser = rank > rank[:, None]
    is_peak = ~(other_is_denser & other_is_similar).any(1) & (density > _MIN_PEAK_VOTES)

    # One step of mean shift takes each peak to the middle of its votes.
    return np.einsum("cp,sp->cs", piles, nearness[is_peak] * mass) / density[is_peak]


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
    # In place, since these are the largest arrays here.
    offsets = votes[:2, None] - places
    offsets *= np.exp(-log_sigma) * math.sqrt(0.5)
    offsets *= offsets
    offsets[0] += offsets[1]
    return offsets[0]


def _label_image(clusters: Clusters, is_foreground: np.ndarray) -> np.ndarray:
    """Each cell's instance, from 1. Edges lie between cells, so each also gets the background that it touches."""
    labels = np.zeros(is_foreground.shape, np.uint16)
    labels[clusters.cells.rows, clusters.cells.columns] = np.arange(1, len(clusters.sizes) + 1).repeat(clusters.sizes)
    return np.where(is_foreground, labels, cv2.dilate(labels, np.ones((3, 3), np.uint8)))


def _evidence(clusters: Clusters) -> np.ndarray:
    """A row for each instance. A piece votes for a centre that is not its own, and merged objects scatter votes."""
    cells = clusters.cells
    spread = clusters.deviation(cells.places) + STRIDE / 2
    off_centre = np.hypot(*(clusters.mean(cells.votes - cells.places) / spread))
    scatter = np.hypot(*(clusters.deviation(cells.votes) / spread))
    logarithms = np.log([clusters.sizes, off_centre + 0.1, scatter + 0.1, spread.prod(0)])
    certainties = clusters.mean(cells.certainty), clusters.reduce(np.maximum, cells.certainty)
    return np.column_stack([*certainties, clusters.mean(cells.log_sigma).mean(0), *logarithms])


def _masks(
    clusters: Clusters, labels: np.ndarray, confidence: np.ndarray, edges: np.ndarray, size: tuple[int, int]
) -> list[Mask]:
    """Each instance's mask at the frame's size, interpolated within its own window. Pairs here are (row, column)."""
    # Coverage passes 128 where the confidence passes the owner's edge. A cell has one owner, so no masks overlap.
    edge_of_cell = np.append(1, edges).astype(np.float32).take(labels)
    coverage = np.clip(128 + (confidence - edge_of_cell) * 512, 0, 255).astype(np.uint8)

    places = np.stack([clusters.cells.rows, clusters.cells.columns])
    first_cells = np.maximum(clusters.reduce(np.minimum, places).T - 2, 0)
    end_cells = np.minimum(clusters.reduce(np.maximum, places).T + 3, labels.shape)
    pixels_a_cell = np.divide(size, labels.shape)
    first_pixels = np.floor(first_cells * pixels_a_cell).astype(int)
    extents = np.minimum(np.ceil(end_cells * pixels_a_cell).astype(int), size) - first_pixels
    first_pixels_in_window = (first_pixels + 0.5) / pixels_a_cell - 0.5 - first_cells
    row_step, column_step = (1 / pixels_a_cell).tolist()

    masks = []
    for index, (first, end) in enumerate(zip(first_cells.tolist(), end_cells.tolist(), strict=True)):
        window = np.s_[first[0] : end[0], first[1] : end[1]]
        own_coverage = coverage[window] * (labels[window] == index + 1)
        row_start, column_start = first_pixels_in_window[index].tolist()
        # Warped transposed, since runs are counted column by column.
        transposed = cv2.warpAffine(
            cv2.transpose(own_coverage),
            np.array([[row_step, 0, row_start], [0, column_step, column_start]]),
            extents[index].tolist(),
            flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
            borderMode=cv2.BORDER_REPLICATE,
        )
        top, left = first_pixels[index].tolist()
        masks.append(Mask.from_window((transposed > 128).T, left, top, *size))
    return masks
