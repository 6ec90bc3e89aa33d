"""Tiny ONNX graphs with the inputs, outputs and metadata of ultralytics' segment exports.

Their three prototypes are the input's red, green and blue, so a mask is wherever one colour is bright within a box.
"""

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

NAMES = {0: "person", 1: "bicycle", 2: "car", 3: "Dog"}
RED, GREEN, BLUE = np.eye(3)


def candidates(objects, class_count=4):
    """The layout of YOLOv8 and 11, from (box, score, label, colour) tuples."""
    columns = np.zeros((4 + class_count + 3, 50), np.float32)
    for place, ((left, top, right, bottom), score, label, colour) in enumerate(objects):
        columns[:4, place] = (left + right) / 2, (top + bottom) / 2, right - left, bottom - top
        columns[4 + label, place], columns[-3:, place] = score, colour
    return columns


def final_objects(objects):
    """The layout of YOLO26, and of exports with their own suppression."""
    rows = np.zeros((20, 9), np.float32)
    rows[: len(objects)] = [[*box, score, label, *colour] for box, score, label, colour in objects]
    return rows


def write_graph(path, predictions, shape=(1, 3, 64, 64), kind=TensorProto.FLOAT, **metadata):
    batch = shape[0] if isinstance(shape[0], int) else 1
    constants = {"found": np.stack([predictions] * batch), "half": np.array(0.5)}
    nodes = [
        helper.make_node("Cast", ["images"], ["pixels"], to=TensorProto.FLOAT),
        helper.make_node("AveragePool", ["pixels"], ["pooled"], kernel_shape=[4, 4], strides=[4, 4]),
        helper.make_node("Sub", ["pooled", "half"], ["prototypes"]),
        helper.make_node("Cast", ["found"], ["output0"], to=kind),
        helper.make_node("Cast", ["prototypes"], ["output1"], to=kind),
    ]
    graph = helper.make_graph(
        nodes,
        "segment",
        [helper.make_tensor_value_info("images", kind, shape)],
        [helper.make_tensor_value_info(name, kind, None) for name in ("output0", "output1")],
        [numpy_helper.from_array(value.astype(np.float32), name) for name, value in constants.items()],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
    stated = {"task": "segment", "names": NAMES, "stride": 32, "imgsz": [64, 64]} | metadata
    helper.set_model_props(model, {key: str(value) for key, value in stated.items() if value is not None})
    onnx.save(model, path)
    return path


def dog_finder(path):
    """A model that sees one dog in any frame, wherever the frame is not white."""
    return write_graph(path, candidates([((8, 16, 56, 48), 0.95, 3, -RED)]))
