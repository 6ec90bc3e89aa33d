import json
from dataclasses import asdict, replace

import numpy as np
import pytest

pytest.importorskip("torch", reason="needs the train extra")

import torch

from mots_cli.core.errors import MotsError
from mots_cli.core.masks import mask_ious
from mots_cli.core.structures import masks_of
from mots_cli.formats.media.frames import ImageFolder
from mots_cli.formats.media.images import read_image
from mots_cli.segmenters.ccpnet.batched import BatchedSegmenter
from mots_cli.segmenters.ccpnet.export import network_from, to_model_file
from mots_cli.segmenters.ccpnet.model_file import ModelInfo, find_model, read_model, read_tensors, write_model
from mots_cli.segmenters.ccpnet.network import CCPNet
from mots_cli.segmenters.ccpnet.runtime import Runtime
from mots_cli.segmenters.ccpnet.segmenter import CcpnetSegmenter
from mots_cli.segmenters.ccpnet.settings import NetworkSettings
from mots_cli.segmenters.choice import BOX_MODEL
from mots_cli.segmenters.pretrained.hub import load_pretrained
from mots_cli.system.onnx_runtime import onnxruntime
from mots_cli.training.recipe import Recipe
from tests.support import ROOT, mots


@pytest.mark.parametrize("encoder", ["mobilenetv4_conv_small", "resnet18"])
def test_the_stored_graph_equals_torch_at_another_size(tmp_path, encoder):
    torch.manual_seed(0)
    recipe = Recipe(network=NetworkSettings(encoder, pretrained=False))
    network = CCPNet(2, recipe.network)
    torch.nn.init.normal_(network.coarse_clustering[-1].weight, std=0.1)
    images = torch.randint(0, 255, (4, 96, 160, 3), dtype=torch.uint8)
    with torch.no_grad():
        for _ in range(20):
            network(images)
    write_model(tmp_path / "m", to_model_file(network, ModelInfo({1: "car", 2: "pedestrian"}, asdict(recipe), [])))
    model = read_model(tmp_path / "m")
    with torch.no_grad():
        expected = network_from(model, model.info.classes).eval()(images[:1])
    for ours, theirs in zip(Runtime(model)(images[0].numpy()), expected[:4], strict=True):
        assert theirs.std() > 0.01
        assert np.allclose(ours, theirs[0], atol=2e-2, rtol=1e-3)


def test_the_exported_onnx_equals_torch_for_any_batch_and_size(tmp_path):
    mots("export", "-o", tmp_path / "m.onnx")
    model, session = read_model(find_model("ccpnet")), onnxruntime.InferenceSession(tmp_path / "m.onnx")
    assert json.loads(session.get_modelmeta().custom_metadata_map["mots"])["classes"] == {"1": "car", "2": "pedestrian"}
    for shape in ((1, 64, 160, 3), (2, 128, 96, 3)):
        images = np.random.default_rng(0).integers(0, 255, shape, np.uint8)
        with torch.no_grad():
            expected = network_from(model, model.info.classes).eval()(torch.from_numpy(images))
        for ours, theirs in zip(session.run(None, {"images": images}), expected[:4], strict=True):
            assert np.allclose(ours, theirs, atol=1e-2, rtol=1e-3)


@pytest.mark.parametrize("device", ["cpu", "cuda"])
def test_batches_on_torch_find_what_the_runtime_finds_in_8_and_in_32_bits(demo, device):
    if device == "cuda" and not torch.cuda.is_available():
        pytest.skip("there is no GPU")
    model, frames = read_model(find_model("ccpnet")), ImageFolder(demo / "images/street-0")
    batched = list(BatchedSegmenter(model, torch.device(device)).segment(frames))
    for runtime_model, least in ((replace(model, fast_graph=b""), 0.97), (model, 0.9)):
        pairs = zip(batched, CcpnetSegmenter(runtime_model).segment(frames), strict=True)
        ious = [mask_ious(masks_of([s for s in a if s.score > 0.8]), masks_of(b)).max(1) for (_, a), (_, b) in pairs]
        assert np.concatenate(ious).mean() > least


def test_fine_tuning_keeps_the_outputs_of_known_classes():
    model = read_model(find_model("ccpnet"))
    stored = model.weights["classification.1.bias"]
    bias = network_from(model, {1: "cow", 2: "dog", 3: "car"}).classification[-1].bias
    assert len(bias) == 4 and bias[[0, 3]].tolist() == stored[:2].tolist()


def test_a_stored_network_can_gain_context_and_a_new_embedding_without_changing_what_it_finds():
    model = read_model(ROOT / "tests/released/0.2.0/model.safetensors")
    images = torch.randint(0, 255, (1, 96, 160, 3), dtype=torch.uint8)
    settings = NetworkSettings(**model.info.recipe["network"], context=True, embedding="appearance")
    with torch.no_grad():
        stored, grown = (network_from(model, model.info.classes, shape).eval()(images) for shape in (None, settings))
    assert torch.equal(stored.offset, grown.offset) and not torch.equal(stored.embedding, grown.embedding)


def test_a_frozen_backbone_is_stored_once_and_comes_back_whole(tmp_path):
    model = read_model(find_model("ccpnet-large"))
    kernel = model.weights["encoder.layer1.0.conv1.weight"]
    off_the_grid = kernel + np.float32(0.004) * abs(kernel).max()
    changed = replace(
        model, own_weights=model.weights | {"encoder.layer1.0.conv1.weight": off_the_grid}, shared_kernels=()
    )
    write_model(tmp_path / "m", changed)
    stored, again = read_tensors(tmp_path / "m")[0], read_model(tmp_path / "m").weights
    assert "encoder.layer1.0.conv2.weight" not in stored
    assert again.keys() == changed.weights.keys()
    assert all(np.array_equal(again[name], weights) for name, weights in changed.weights.items())


def test_the_frozen_backbone_gives_the_features_of_detr(demo, pretrained_pair):
    ours = CCPNet(2, NetworkSettings(BOX_MODEL)).train()
    detr = load_pretrained("AutoModelForObjectDetection", BOX_MODEL).eval()
    (backbone,) = (module for module in detr.modules() if hasattr(module, "layer4"))
    images = ours._normalised(torch.from_numpy(read_image(demo / "images/street-0/000000.jpg"))[None])
    features = ours.encoder(images)[-1]
    assert not features.requires_grad
    assert torch.cosine_similarity(features.flatten(), backbone(images)[-1].flatten(), 0) > 0.9


def test_a_damaged_or_newer_model_is_refused(tmp_path):
    content = (ROOT / "tests/released/0.2.0/model.safetensors").read_bytes()
    for changed, cause in ((content[:-9], "damaged"), (content.replace(b'format\\": 2', b'format\\": 9'), "newer")):
        (tmp_path / "m").write_bytes(changed)
        with pytest.raises(MotsError, match=cause):
            read_model(tmp_path / "m")
