from dataclasses import replace

import numpy as np
import onnx
import pytest

from mots_cli.segmenters.ccpnet.model_file import read_model
from mots_cli.segmenters.ccpnet.runtime import Runtime
from mots_cli.segmenters.ccpnet.streamlining import streamlined
from tests.support import ROOT


@pytest.mark.parametrize("size", [(32, 32), (64, 160)])
def test_the_streamlined_graph_gives_the_same_maps(size):
    model = read_model(ROOT / "tests/released/0.1.0/stored/model.safetensors")
    mean, deviation = (model.weights[name][:, [0, 1, 2, 0]] for name in ("mean", "deviation"))
    graph = streamlined(model.fast_graph, mean, deviation)
    operators = [node.op_type for node in onnx.load_from_string(graph).graph.node]
    assert [operators.count(name) for name in ("QLinearConv", "Resize", "Gemm")] == [2, 1, 4]
    image = np.random.default_rng(0).integers(0, 256, (*size, 3), np.uint8)
    pairs = list(zip(Runtime(model)(image), Runtime(replace(model, fast_graph=graph))(image), strict=True))
    assert all(np.allclose(before, after, atol=1e-4) for before, after in pairs) and pairs[0][0].std() > 0
