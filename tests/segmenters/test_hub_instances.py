import numpy as np
import pytest

from mots_cli import api
from mots_cli.formats.media.frames import array_frames
from mots_cli.segmenters.choice import ModelChoice

IMAGE = np.random.default_rng(0).integers(0, 255, (60, 90, 3), np.uint8)


@pytest.fixture(scope="module")
def tiny(tmp_path_factory):
    """A Mask2Former with random weights, its processor, and their folder."""
    torch = pytest.importorskip("torch")
    transformers = pytest.importorskip("transformers", reason="needs the pretrained extra")
    stages = [f"stage{number}" for number in (1, 2, 3, 4)]
    backbone = transformers.SwinConfig(
        embed_dim=8, depths=[1] * 4, num_heads=[1] * 4, window_size=2, out_features=stages
    )
    widths = dict.fromkeys(("feature_size", "mask_feature_size", "hidden_dim", "dim_feedforward"), 32)
    config = transformers.Mask2FormerConfig(
        backbone_config=backbone,
        id2label={0: "goat", 1: "person"},
        num_queries=6,
        encoder_layers=1,
        decoder_layers=2,
        num_attention_heads=2,
        encoder_feedforward_dim=32,
        **widths,
    )
    torch.manual_seed(0)
    model = transformers.Mask2FormerForUniversalSegmentation(config).eval()
    model.class_predictor.bias.data[-1] = -20  # Against "no object", so that scores are high enough to label.
    processor = transformers.Mask2FormerImageProcessor(size={"height": 64, "width": 96})
    for part in (model, processor):
        part.save_pretrained(folder := tmp_path_factory.getbasetemp() / "tiny-mask2former")
    return model, processor, folder


def test_masks_scores_and_classes_are_the_models_own(tiny):
    model, processor, folder = tiny
    outputs = model(**processor(images=IMAGE, return_tensors="pt"))
    (expected,) = processor.post_process_instance_segmentation(
        outputs, 0.1, target_sizes=[(60, 90)], return_binary_maps=True
    )
    ((_, segments),) = api.track([IMAGE], folder, detections=True)
    assert len(segments) == len(expected["segments_info"]) > 0
    for segment, pixels, entry in zip(segments, expected["segmentation"], expected["segments_info"], strict=True):
        assert np.array_equal(segment.mask.to_array(), pixels.numpy() > 0)
        assert (segment.class_name, segment.score) == (
            model.config.id2label[entry["label_id"]],
            round(entry["score"], 4),
        )


def test_it_is_filtered_tracked_and_labelled_like_any_model(tiny):
    *_, (_, tracks) = api.track([IMAGE] * 10, tiny[2], classes="goat", min_score=0.1)
    assert {(track.class_id, track.class_name) for track in tracks} == {(3, "goat")}
    labels = ModelChoice(str(tiny[2])).load().label(next(array_frames([IMAGE])))
    assert labels and sum(label.mask.to_array().astype(int) for label in labels).max() == 1


def test_another_kind_of_model_is_refused_and_the_callers_logging_is_left_alone(tiny, tmp_path):
    from transformers import logging

    (tmp_path / "config.json").write_text('{"model_type": "vit", "architectures": ["ViTForImageClassification"]}')
    before = logging.get_verbosity(), logging.is_progress_bar_enabled()
    with pytest.raises(api.MotsError, match="ViTForImageClassification is not an instance-segmentation model"):
        api.track([IMAGE], tmp_path)
    assert (logging.get_verbosity(), logging.is_progress_bar_enabled()) == before


def test_a_mistyped_path_is_not_taken_for_a_hub_name(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mine").mkdir()
    names = "facebook/mask2former", "hf:mine/a", "mine/a", "runs/a", "a/model.safetensors", "./a/b", "a/b/c", "a/b.onnx"
    assert [ModelChoice(name).kind for name in names] == ["hub"] * 2 + ["ccpnet"] * 5 + ["yolo"]
