"""A trained CCPNet on ONNX Runtime. It needs no torch, so it starts at once."""

import numpy as np
import onnxruntime

from mots_cli.formats.frames import Frame
from mots_cli.formats.model_file import ModelFile, ModelInfo
from mots_cli.segmenters.clustering import SIDE_MULTIPLE, ClusterSettings, Instance, Maps, find_instances
from mots_cli.settings import override
from mots_cli.structures import Segment

_MAX_ASPECT = 8


class CcpnetSegmenter:
    """Each call runs on one thread. Calling it from several, a frame each, keeps more cores busy than splitting one."""

    def __init__(self, model: ModelFile) -> None:
        self.info = model.info
        self._settings = override(ClusterSettings(), model.info.recipe["clustering"], "the model")
        floats = {
            name: array.astype(np.float32) for name, array in model.weights.items() if name.encode() in model.graph
        }
        self._weights = {name: onnxruntime.OrtValue.ortvalue_from_numpy(array) for name, array in floats.items()}
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = 1, 3
        options.add_external_initializers(list(self._weights), list(self._weights.values()))
        self._session = onnxruntime.InferenceSession(model.graph, options, providers=["CPUExecutionProvider"])

    def __call__(self, frame: Frame) -> list[Segment]:
        return [to_segment(instance, self.info) for instance in self.instances(frame)]

    def instances(self, frame: Frame) -> list[Instance]:
        return find_instances(self.maps(frame.read(*self._input_size(frame.size))), frame.size, self._settings)

    def maps(self, image: np.ndarray) -> Maps:
        return Maps(*(output[0] for output in self._session.run(None, {"images": image[None]})))

    def _input_size(self, size: tuple[int, int]) -> list[int]:
        short_side = self.info.recipe["network"]["short_side"]
        scale = min(1, short_side / min(size), _MAX_ASPECT * short_side / max(size))
        return [max(round(side * scale / SIDE_MULTIPLE), 1) * SIDE_MULTIPLE for side in size]


def to_segment(instance: Instance, info: ModelInfo) -> Segment:
    """The score is the chance of matching a true object if validation could fit that, else a class probability."""
    if weights := info.confidence_weights:
        score = 0.5 + 0.5 * np.tanh((instance.evidence @ weights[1:] + weights[0]) / 2)
    else:
        score = instance.evidence[:2].mean()
    class_id = list(info.classes)[instance.channel]
    return Segment.from_mask(instance.mask, class_id, score=round(float(score), 4), embedding=instance.embedding)
