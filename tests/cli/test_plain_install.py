"""What works, and what is said, where torch is not installed."""

import pytest

from tests.support import mots


@pytest.fixture(autouse=True)
def without_torch(tmp_path, monkeypatch):
    hidden = "torch", "timm", "transformers", "huggingface_hub"
    (tmp_path / "sitecustomize.py").write_text(f"import sys\nsys.modules.update(dict.fromkeys({hidden}))\n")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=":")


def test_the_bundled_models_label_and_export(demo, tmp_path):
    done = mots("label", demo / "images", "--model", "ccpnet-large", "--every", 24, "-o", tmp_path / "labelled")
    assert "Wrote 1 " in done.stderr and "warning" not in done.stderr
    mots("export", "-o", tmp_path / "m.onnx")
    assert (tmp_path / "m.onnx").stat().st_size > 1e6


@pytest.mark.parametrize(
    ("arguments", "extra"),
    [
        (["train"], "train"),
        (["track", "--device", "cuda"], "train"),
        (["track", "--model", "detr-sam2"], "pretrained"),
        (["label"], "pretrained"),
    ],
)
def test_what_needs_an_extra_gives_the_command_that_installs_it(demo, tmp_path, arguments, extra):
    (line,) = mots(*arguments, demo, "-o", tmp_path / "out", expect=2).stderr.splitlines()
    assert line.endswith(f"pip install '.[{extra}]'")
