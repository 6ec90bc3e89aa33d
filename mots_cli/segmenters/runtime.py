"""A model file's network on ONNX Runtime."""

import numpy as np
import onnxruntime

from mots_cli.formats.model_file import ModelFile
from mots_cli.segmenters.clustering import Maps


class Runtime:
    """Each call runs on the calling thread alone."""

    def __init__(self, model: ModelFile) -> None:
        floats = {
            name: array.astype(np.float32) for name, array in model.weights.items() if name.encode() in model.graph
        }
        self._weights = {name: onnxruntime.OrtValue.ortvalue_from_numpy(array) for name, array in floats.items()}
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = 1, 3
        options.add_external_initializers(list(self._weights), list(self._weights.values()))
        self._session = onnxruntime.InferenceSession(model.graph, options, providers=["CPUExecutionProvider"])

    def __call__(self, image: np.ndarray) -> Maps:
        return Maps(*(output[0] for output in self._session.run(None, {"images": image[None]})))
