"""From a model's name to a segmenter. Only the chosen one's libraries are imported."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from mots_cli.core.errors import MotsError
from mots_cli.system.extras import require_extra

if TYPE_CHECKING:
    from mots_cli.segmenters.base import Segmenter

PRETRAINED_PAIR = "detr-sam2"
BOX_MODEL, MASK_MODEL = "facebook/detr-resnet-50", "facebook/sam2.1-hiera-tiny"
_HUB_PREFIX = "hf:"
_PICKLE_SUFFIXES = (".pt", ".pth")


@dataclass(frozen=True)
class ModelChoice:
    """Which model to run, and how."""

    name: str = "ccpnet"
    """A bundled model, a run folder, a model file, an ultralytics .onnx, a hub model's name or folder, or the pair."""
    device: str = "cpu"
    """cpu or cuda."""
    threads: int = 0
    """Frames worked on at once. 0 is one for each core."""
    box_model: str | None = None
    """The pretrained pair's detector."""
    mask_model: str | None = None
    """The pretrained pair's SAM 2."""
    classes: tuple[str, ...] = ()
    """The names of the classes to keep. With none, all are kept, but the pretrained pair keeps cars and people."""
    min_score: float | None = None
    """The least score that the caller wants to see, for models that would leave out such weak objects."""

    @property
    def kind(self) -> Literal["ccpnet", "yolo", "hub", "pair"]:
        path = Path(self.name)
        if self.name == PRETRAINED_PAIR:
            return "pair"
        if path.suffix.lower() == ".onnx" and not path.is_dir():
            return "yolo"
        return "hub" if (path / "config.json").is_file() or _is_hub_name(self.name) else "ccpnet"

    @property
    def uses_torch(self) -> bool:
        """Torch spreads one frame over all the cores, where the others take a frame for each core."""
        return self.kind in ("hub", "pair") or self.device != "cpu"

    def file(self) -> Path | None:
        """The model's own file, if it has just one."""
        from mots_cli.segmenters.ccpnet.model_file import find_model

        if Path(self.name).suffix.lower() in _PICKLE_SUFFIXES:
            raise MotsError(
                f"{self.name}: PyTorch checkpoints are never loaded; "
                "export an ultralytics model with `yolo export format=onnx`, and give its .onnx file"
            )
        return None if self.kind in ("hub", "pair") else find_model(self.name)

    def files(self) -> list[Path]:
        """All that the model reads from this machine, the hub's cache aside."""
        folders = (Path(name) for name in (self.name, self.box_model, self.mask_model) if name and self.uses_torch)
        return [file] if (file := self.file()) else [path for f in folders if f.is_dir() for path in f.iterdir()]

    def load(self) -> "Segmenter":
        """A segmenter that finds only the chosen classes, and names each segment's."""
        from mots_cli.segmenters.classes import NamedClasses

        if self.device not in ("cpu", "cuda"):
            raise MotsError(f"unknown device {self.device!r}; choose cpu or cuda")
        if self.kind != "pair" and (self.box_model or self.mask_model):
            raise MotsError(f"--box-model and --mask-model belong to --model {PRETRAINED_PAIR}")
        if not (path := self.file()):
            segmenter = self._load_pretrained()
        else:
            segmenter = self._load_yolo(path) if self.kind == "yolo" else self._load_ccpnet(path)
        return NamedClasses(segmenter, self.classes, self.name)

    def _load_ccpnet(self, path: Path) -> "Segmenter":
        from mots_cli.segmenters.ccpnet.model_file import read_model
        from mots_cli.segmenters.ccpnet.segmenter import CcpnetSegmenter

        if self.device == "cpu":
            return CcpnetSegmenter(read_model(path), self.threads)
        require_extra("train", "--device cuda")
        from mots_cli.segmenters.ccpnet.batched import BatchedSegmenter
        from mots_cli.system.devices import choose_device

        return BatchedSegmenter(read_model(path), choose_device(self.device), self.threads)

    def _load_yolo(self, path: Path) -> "Segmenter":
        from mots_cli.segmenters.yolo.segmenter import YoloSegmenter

        if self.device != "cpu":
            raise MotsError(f"{path}: ONNX models run on the CPU; leave out --device")
        return YoloSegmenter(path, self.classes, self._least_score(), self.threads)

    def _load_pretrained(self) -> "Segmenter":
        require_extra("pretrained", f"--model {self.name}")
        from mots_cli.system.devices import choose_device

        if self.kind == "hub":
            from mots_cli.segmenters.pretrained.instances import InstanceSegmenter

            name = self.name.removeprefix(_HUB_PREFIX)
            return InstanceSegmenter(name, self._least_score(), choose_device(self.device))
        from mots_cli.segmenters.pretrained.detect_refine import DetectRefineSegmenter

        names = self.box_model or BOX_MODEL, self.mask_model or MASK_MODEL
        return DetectRefineSegmenter(*names, self.classes, choose_device(self.device))

    def _least_score(self) -> float:
        from mots_cli.segmenters.base import LEAST_SCORE

        return LEAST_SCORE if self.min_score is None else min(self.min_score, LEAST_SCORE)


def _is_hub_name(name: str) -> bool:
    """`owner/model`, unless it looks like a mistyped path, which must not be sent to the hub. `hf:` settles it."""
    if name.startswith(_HUB_PREFIX):
        return True
    parts = re.fullmatch(r"(\w[\w.-]*)/\w[\w.-]*", name)
    if not parts or name.endswith((".safetensors", *_PICKLE_SUFFIXES)):
        return False
    return parts[1] not in ("runs", "models", "weights") and not Path(parts[1]).exists()
