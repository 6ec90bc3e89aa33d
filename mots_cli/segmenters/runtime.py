"""A model file's network on ONNX Runtime."""

import numpy as np
import onnxruntime

from mots_cli.formats.model_file import ModelFile
from mots_cli.segmenters.clustering import Maps


class Runtime:
    """Uses the 8-bit graph if the model has one. Each call runs on the calling thread alone."""

    def __init__(self, model: ModelFile) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = 1, 3
        if not model.fast_graph:
            used = {name: array for name, array in model.weights.items() if name.encode() in model.graph}
            self._weights = [onnxruntime.OrtValue.ortvalue_from_numpy(a.astype(np.float32)) for a in used.values()]
            options.add_external_initializers(list(used), self._weights)
        self._session = onnxruntime.InferenceSession(model.fast_graph or model.graph, options, ["CPUExecutionProvider"])

    def __call__(self, image: np.ndarray) -> Maps:
        return Maps(*(output[0] for output in self._session.run(None, {"images": image[None]})))
