"""Kernels that a model's 8-bit graph holds without loss, so that its file need not store them twice."""

import numpy as np
import onnx

_HALF_PRECISION = 1e-3


def kernels_in(fast_graph: bytes) -> dict[str, np.ndarray]:
    """Each 8-bit kernel's real values, by the name that it had before quantising."""
    constants = {constant.name: constant for constant in onnx.load_from_string(fast_graph).graph.initializer}
    kernels = {}
    for name, constant in constants.items():
        if name.endswith("_quantized") and len(constant.dims) == 4:
            name = name.removesuffix("_quantized")
            steps = onnx.numpy_helper.to_array(constants[f"{name}_scale"]).reshape(-1, 1, 1, 1)
            kernels[name] = onnx.numpy_helper.to_array(constant) * steps
    return kernels


def shared_names(weights: dict[str, np.ndarray], fast_graph: bytes) -> list[str]:
    return [
        name
        for name, kernel in kernels_in(fast_graph).items()
        if name in weights
        and weights[name].shape == kernel.shape
        and np.abs(kernel - weights[name]).max() <= _HALF_PRECISION * np.abs(kernel).max()
    ]
