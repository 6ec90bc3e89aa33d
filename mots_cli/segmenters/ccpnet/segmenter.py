"""A trained CCPNet as a segmenter. On ONNX Runtime it needs no torch, so it starts at once."""

import hashlib
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property

import cv2
import numpy as np

from mots_cli.core.masks import make_disjoint
from mots_cli.core.settings import override
from mots_cli.core.structures import IGNORE_CLASS, FrameSegments, Segment, masks_of
from mots_cli.formats.media.frames import Frame
from mots_cli.formats.media.images import resize_image
from mots_cli.segmenters.base import ignoring_doubtful
from mots_cli.segmenters.ccpnet.clustering import (
    SIDE_MULTIPLE,
    ClusterSettings,
    Instance,
    Maps,
    find_dont_care,
    find_instances,
)
from mots_cli.segmenters.ccpnet.model_file import ModelFile, ModelInfo
from mots_cli.segmenters.ccpnet.near_objects import blend, halved, needs_second_look
from mots_cli.segmenters.ccpnet.runtime import Runtime
from mots_cli.segmenters.ccpnet.settings import stored_settings
from mots_cli.system.parallel import ordered_map

_MAX_ASPECT = 8
_SCALE_THAT_SMOOTHS_COLOUR = 0.7


class CcpnetSegmenter:
    """Gives each thread a frame of its own, which keeps more cores busy than splitting one frame between them."""

    def __init__(self, model: ModelFile, threads: int = 0, network: Callable[[np.ndarray], Maps] | None = None) -> None:
        self.info, self.classes = model.info, model.info.classes
        self.similarity_threshold: float | None = model.info.similarity_threshold
        self._model, self._threads = model, threads
        self._settings = override(ClusterSettings(), model.info.recipe["clustering"], "the model")
        self._network = network or Runtime(model, self._settings.class_threshold)
        shape = stored_settings(model.info.recipe["network"])
        self._is_appearance, self._looks_twice = shape.embedding == "appearance", shape.second_look

    @cached_property
    def identity(self) -> str:
        weights = b"".join(weights.tobytes() for _, weights in sorted(self._model.own_weights.items()))
        return hashlib.sha256(repr(self.info).encode() + weights + self._model.fast_graph).hexdigest()

    def segment(self, frames: Iterable[Frame]) -> Iterator[FrameSegments]:
        return ordered_map(lambda frame: self._finished(frame, self._maps(frame)), frames, self._threads)

    def label(self, frame: Frame) -> list[Segment]:
        maps = self._maps(frame)
        segments = ignoring_doubtful(self._segments(maps, frame))
        dont_care = make_disjoint([*masks_of(segments), find_dont_care(maps, frame.size, self._settings)])[-1]
        return [*segments, Segment.from_mask(dont_care, IGNORE_CLASS)] if dont_care.area else segments

    def instances(self, frame: Frame) -> list[Instance]:
        return find_instances(self._maps(frame), frame.size, self._settings, self._is_appearance)

    def _maps(self, frame: Frame) -> Maps:
        image = network_input(frame, self.info)
        return self._with_second_look(image, self._network(image))

    def _with_second_look(self, image: np.ndarray, maps: Maps) -> Maps:
        threshold = self._settings.class_threshold
        if self._looks_twice and needs_second_look(maps, threshold):
            return blend(maps, self._network(halved(image)), threshold)
        return maps

    def _finished(self, frame: Frame, maps: Maps) -> FrameSegments:
        return frame.number, frame.finish(self._segments(maps, frame))

    def _segments(self, maps: Maps, frame: Frame) -> list[Segment]:
        return [
            to_segment(instance, self.info)
            for instance in find_instances(maps, frame.size, self._settings, self._is_appearance)
        ]


def network_input(frame: Frame, info: ModelInfo) -> np.ndarray:
    """The frame's pixels at the model's scale, with sides that the network takes."""
    settings = stored_settings(info.recipe["network"])
    scale = min(settings.scale_for(frame.size), _MAX_ASPECT * settings.short_side / max(frame.size))
    height, width = (max(round(side * scale / SIDE_MULTIPLE), 1) * SIDE_MULTIPLE for side in frame.size)
    if scale > 1:  # Fringes are smoothed while they are still one pixel wide.
        return resize_image(without_colour_noise(frame.read(*frame.size)), height, width)
    image = frame.read(height, width)
    return image if scale <= _SCALE_THAT_SMOOTHS_COLOUR else without_colour_noise(image)


def without_colour_noise(image: np.ndarray) -> np.ndarray:
    """Blurs the colour, and keeps the brightness sharp.

    Networks learn from JPEGs and the like, which store colour at half the resolution. The coloured fringes that survive
    in PNGs, raw frames and 4:4:4 video are new to them, and give false objects.
    """
    sharp = cv2.cvtColor(image, cv2.COLOR_RGB2YCrCb)
    smooth = cv2.GaussianBlur(sharp, (3, 3), 0)
    cv2.mixChannels([sharp], [smooth], [0, 0])
    return cv2.cvtColor(smooth, cv2.COLOR_YCrCb2RGB, dst=smooth)


def to_segment(instance: Instance, info: ModelInfo) -> Segment:
    """The score is the chance of matching a true object if validation could fit that, else a class probability."""
    if weights := info.confidence_weights:
        score = 0.5 + 0.5 * np.tanh((instance.evidence @ weights[1:] + weights[0]) / 2)
    else:
        score = instance.evidence[:2].mean()
    class_id = list(info.classes)[instance.channel]
    return Segment.from_mask(instance.mask, class_id, score=round(float(score), 4), embedding=instance.embedding)
