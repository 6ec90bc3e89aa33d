"""A model file as one ONNX file that any runtime can load."""

import json
from dataclasses import asdict

import numpy as np
import onnx

from mots_cli.segmenters.ccpnet.model_file import ModelFile


def standalone_onnx(model: ModelFile) -> onnx.ModelProto:
    """The stored graph with its weights inside, and the classes and thresholds as metadata under `mots`."""
    standalone = onnx.load_from_string(model.graph)
    for constant in standalone.graph.initializer:
        constant.CopyFrom(onnx.numpy_helper.from_array(model.weights[constant.name].astype(np.float32), constant.name))
    standalone.metadata_props.add(key="mots", value=json.dumps(asdict(model.info)))
    return standalone
