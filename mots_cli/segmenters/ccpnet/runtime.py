"""A model file's network on ONNX Runtime."""

import cv2
import numpy as np
import onnxruntime

from mots_cli.segmenters.ccpnet.clustering import Maps
from mots_cli.segmenters.ccpnet.model_file import ModelFile


class Runtime:
    """Uses the 8-bit graph if the model has one. Each call runs on the calling thread alone."""

    def __init__(self, model: ModelFile) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = 1, 3
        if not (graph := model.fast_graph):
            from mots_cli.segmenters.ccpnet.onnx_export import standalone_onnx  # onnx is slow to import.

            graph = standalone_onnx(model).SerializeToString()
        self._session = onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])
        self._channels = self._session.get_inputs()[0].shape[3]

    def __call__(self, image: np.ndarray) -> Maps:
        return Maps(*(output[0] for output in self._session.run(None, as_feed(image, self._channels))))


def as_feed(image: np.ndarray, channels: int) -> dict[str, np.ndarray]:
    """An RGB image for a graph that takes RGB or RGBA."""
    return {"images": (cv2.cvtColor(image, cv2.COLOR_RGB2RGBA) if channels == 4 else image)[None]}
