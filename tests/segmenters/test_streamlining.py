from dataclasses import replace
from unittest.mock import patch

import cv2
import numpy as np
import onnx
import pytest

pytest.importorskip("ml_dtypes", reason="needs the train extra")

from mots_cli.segmenters.ccpnet import quantize
from mots_cli.segmenters.ccpnet.clustering import class_confidence
from mots_cli.segmenters.ccpnet.model_file import read_model
from mots_cli.segmenters.ccpnet.runtime import Runtime
from mots_cli.segmenters.ccpnet.streamlining import streamlined
from tests.support import ROOT


@pytest.fixture(scope="module")
def quantized():
    """A float model, some images, and its 8-bit graph before and after streamlining."""
    model = read_model(ROOT / "tests/released/0.1.0/stored/model.safetensors")
    model = replace(model, own_weights=model.weights, fast_graph=b"", shared_kernels=())
    rng = np.random.default_rng(0)
    images = [cv2.resize(rng.integers(0, 256, (6, 8, 3), np.uint8), size) for size in ((160, 64), (32, 32), (96, 128))]
    with patch.object(quantize, "streamlined", wraps=streamlined) as streamlining:
        graph = quantize.quantized_graph(model, images)
    return model, images, streamlining.call_args.args[0], graph


def test_the_streamlined_graph_is_as_near_to_the_float_one_as_the_plain_8_bit_graph(quantized):
    model, images, plain_graph, graph = quantized
    operators = [node.op_type for node in onnx.load_from_string(graph).graph.node]
    assert [operators.count(name) for name in ("QLinearConv", "Resize", "Gemm")] == [3, 1, 4]

    def maps(fast_graph):
        network = Runtime(replace(model, fast_graph=fast_graph))
        return [np.concatenate([part.ravel() for part in parts]) for parts in zip(*map(network, images), strict=True)]

    for exact, plain, quick in zip(maps(b""), maps(plain_graph), maps(graph), strict=True):
        assert np.abs(quick - exact).mean() < 1.25 * np.abs(plain - exact).mean() < exact.std() / 2


def test_the_foreground_is_decoded_as_it_is_when_every_cell_is(quantized):
    model, (image, *_), _, graph = quantized
    model = replace(model, fast_graph=graph)
    whole = Runtime(model)(image)
    confidence = class_confidence(whole.class_logits)
    threshold = np.quantile(confidence, 0.9)
    rows, columns = (confidence > threshold).nonzero()
    sparse = Runtime(model, threshold)(image)
    np.testing.assert_allclose(sparse.offset[:, rows, columns], whole.offset[:, rows, columns], atol=1e-3)
    embeddings = [maps.embedding[:, rows // 2, columns // 2] for maps in (sparse, whole)]
    np.testing.assert_allclose(*embeddings, atol=1e-4)
    assert not Runtime(model, 1.0)(image).embedding[:, 1:].any()
