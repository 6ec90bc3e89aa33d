import json
from dataclasses import asdict, replace

import numpy as np
import onnxruntime
import pytest
import torch

from mots_cli.ccpnet.export import network_from, to_model_file
from mots_cli.ccpnet.inference import BatchedSegmenter
from mots_cli.ccpnet.network import CCPNet
from mots_cli.ccpnet.recipe import NetworkSettings, Recipe
from mots_cli.errors import MotsError
from mots_cli.formats.frames import ImageFolder
from mots_cli.formats.model_file import ModelInfo, find_model, read_model, write_model
from mots_cli.masks import mask_ious, split_labels
from mots_cli.segmenters.ccpnet import CcpnetSegmenter
from mots_cli.segmenters.clustering import ClusterSettings, Maps, find_instances
from mots_cli.segmenters.runtime import Runtime
from mots_cli.structures import masks_of
from tests.support import mots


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


def test_the_bundled_model_is_small_and_never_saw_the_validation_sequences():
    assert find_model("ccpnet").stat().st_size < 6e6
    assert set(read_model(find_model("ccpnet")).info.recipe["data"]["exclude"]) == {"MOTS20-09", "0000"}


def test_a_damaged_or_newer_model_is_refused(tmp_path):
    content = find_model("ccpnet").read_bytes()
    for changed, cause in ((content[:-9], "damaged"), (content.replace(b'format\\": 1', b'format\\": 2'), "newer")):
        (tmp_path / "m").write_bytes(changed)
        with pytest.raises(MotsError, match=cause):
            read_model(tmp_path / "m")


@pytest.mark.parametrize("scale", [4, 9])
def test_clustering_recovers_touching_instances_at_any_frame_size(scale):
    cells = np.zeros((24, 32), int)
    cells[2:12, 2:10], cells[2:12, 10:20], cells[12:24, 22:32], cells[20, 2] = 1, 2, 3, 4
    logits, offset = np.zeros((3, 24, 32), np.float32), np.zeros((2, 24, 32), np.float32)
    logits[0] = 5 * (cells == 0)
    for label, channel in ((1, 1), (2, 1), (3, 2), (4, 2)):
        rows, columns = np.nonzero(cells == label)
        logits[channel, rows, columns] = 5
        offset[:, rows, columns] = 4 * np.array([columns.mean() - columns, rows.mean() - rows])
    embedding = cells[None, ::2, ::2].astype(np.float32)
    maps = Maps(logits, offset, np.full_like(offset, 1.5), embedding)
    found = find_instances(maps, (24 * scale, 32 * scale), replace(ClusterSettings(), min_area=64))
    assert sorted((instance.embedding[0], instance.channel) for instance in found) == [(1, 0), (2, 0), (3, 1)]
    assert np.sum([instance.mask.to_array() for instance in found], 0).max() == 1
    truth = split_labels(cells.repeat(scale, 0).repeat(scale, 1))
    for instance in found:
        ours, theirs = instance.mask.to_array(), truth[int(instance.embedding[0])].to_array()
        assert (ours & theirs).sum() / (ours | theirs).sum() > 0.93
