"""A trained CCPNet on torch, for a GPU: frames go in batches, and each batch's maps come back in one transfer."""

from collections.abc import Iterable, Iterator
from itertools import groupby, islice

import numpy as np
import torch

from mots_cli.core.structures import FrameSegments
from mots_cli.formats.media.frames import Frame
from mots_cli.segmenters.ccpnet.clustering import Maps
from mots_cli.segmenters.ccpnet.export import network_from
from mots_cli.segmenters.ccpnet.model_file import ModelFile
from mots_cli.segmenters.ccpnet.segmenter import CcpnetSegmenter, network_input
from mots_cli.system.parallel import ordered_map

_BATCH = 16


class BatchedSegmenter(CcpnetSegmenter):
    """Threads decode ahead of the network and cluster behind it."""

    def __init__(self, model: ModelFile, device: torch.device, threads: int = 0) -> None:
        super().__init__(model, threads, lambda image: self._predict([image])[0])
        self._device = device
        self._module = network_from(model, self.classes).to(device).eval()

    def segment(self, frames: Iterable[Frame]) -> Iterator[FrameSegments]:
        decoded = ordered_map(lambda frame: (frame, network_input(frame, self.info)), frames, self._threads)
        return ordered_map(self._clustered, self._predicted(decoded), self._threads)

    def _clustered(self, predicted: tuple[Frame, np.ndarray, Maps]) -> FrameSegments:
        frame, image, maps = predicted
        return self._finished(frame, self._with_second_look(image, maps))

    def _predicted(self, decoded: Iterator[tuple[Frame, np.ndarray]]) -> Iterator[tuple[Frame, np.ndarray, Maps]]:
        for _, same_size in groupby(decoded, lambda pair: pair[1].shape):
            while batch := list(islice(same_size, _BATCH)):
                frames, images = zip(*batch, strict=True)
                yield from zip(frames, images, self._predict(list(images)), strict=True)

    def _predict(self, images: list[np.ndarray]) -> list[Maps]:
        with torch.inference_mode(), torch.autocast(self._device.type, torch.half, self._device.type == "cuda"):
            prediction = self._module(torch.from_numpy(np.stack(images)).to(self._device))
        return list(map(Maps, *(output.cpu().numpy() for output in prediction[: len(Maps._fields)])))
