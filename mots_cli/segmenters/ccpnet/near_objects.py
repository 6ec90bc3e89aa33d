"""A second look, at half the size, for objects too near for the network to see whole.

At full size such an object breaks into pieces, and large blurred shapes are taken for objects. At half the size it is
like those in the training crops. The two sets of maps are blended, so that the edges keep their detail.
"""

import math

import cv2
import numpy as np

from mots_cli.segmenters.ccpnet.clustering import SIDE_MULTIPLE, STRIDE, Maps, class_confidence

_LARGE_SIGMA, _UNSURE_PIXELS = 40, 6000
"""Lengths and areas here are in pixels of the network's input."""
_SIGMAS = 30, 50
"""The second look has no say on an object whose sigma is under the first, and its full say from the second."""
_CLASS_SHARE = 0.5
"""Of a full say on the classes. The first look keeps the rest, since its edges are finer."""


def needs_second_look(maps: Maps, class_threshold: float) -> bool:
    """Whether the network is unsure of much of some large objects."""
    confidence = class_confidence(maps.class_logits[:, maps.log_sigma.mean(0) > math.log(_LARGE_SIGMA)])
    is_unsure = (class_threshold < confidence) & (confidence < (class_threshold + 1) / 2)
    return int(is_unsure.sum()) * STRIDE**2 > _UNSURE_PIXELS


def halved(image: np.ndarray) -> np.ndarray:
    """With sides that the network takes."""
    height, width = (math.ceil(side / 2 / SIDE_MULTIPLE) * SIDE_MULTIPLE for side in image.shape[:2])
    return cv2.resize(image, (width, height), interpolation=cv2.INTER_AREA)


def blend(fine: Maps, coarse: Maps, class_threshold: float) -> Maps:
    """The first look's maps, with the large objects grouped as the second look groups them."""
    size = fine.offset.shape[1:]
    zoom = np.divide(size, coarse.offset.shape[1:], dtype=np.float32)[::-1, None, None]
    # Only the foreground has votes, so those are copied to the finer cells rather than interpolated.
    votes = _copied(zoom * (_middles(coarse.offset.shape[1:]) + coarse.offset), size)
    log_sigma = _copied(coarse.log_sigma + np.log(zoom), size)
    coarse_sees = _copied(class_confidence(coarse.class_logits)[None], size)[0] > class_threshold
    fine_sees = class_confidence(fine.class_logits) > class_threshold
    logits = np.stack([cv2.resize(channel, size[::-1]) for channel in coarse.class_logits])

    least, most = map(math.log, _SIGMAS)
    extent = np.where(coarse_sees, log_sigma, fine.log_sigma).mean(0)
    say = ((extent - least) / (most - least)).clip(0, 1) * (fine_sees | coarse_sees)
    say_on_votes = np.where(fine_sees, say, 1) * coarse_sees
    # The 8-bit graph gives no embedding where it sees no object.
    is_undescribed = ~fine.embedding.any(0)
    return Maps(
        _mix(fine.class_logits, logits, _CLASS_SHARE * say),
        _mix(fine.offset, votes - _middles(size), say_on_votes),
        _mix(fine.log_sigma, log_sigma, say_on_votes),
        np.where(is_undescribed, _copied(coarse.embedding, is_undescribed.shape), fine.embedding),
    )


def _middles(size: tuple[int, ...]) -> np.ndarray:
    """The (2, rows, columns) x and y of each cell's middle, in pixels."""
    return (np.indices(size, np.float32)[::-1] + 0.5) * STRIDE


def _copied(channels: np.ndarray, size: tuple[int, ...]) -> np.ndarray:
    """Enlarged to `size`, with each cell taking the values of the one that it lies in."""
    sides = zip(size, channels.shape[1:], strict=True)
    rows, columns = (((np.arange(new) + 0.5) * old / new).astype(int) for new, old in sides)
    return channels.take(columns, 2).take(rows, 1)


def _mix(first: np.ndarray, second: np.ndarray, share_of_second: np.ndarray) -> np.ndarray:
    return first + share_of_second * (second - first)
