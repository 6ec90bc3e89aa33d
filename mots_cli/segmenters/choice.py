"""From a model's name to a segmenter. Only the chosen one's libraries are imported."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from mots_cli.core.errors import MotsError

if TYPE_CHECKING:
    from mots_cli.segmenters.base import Segmenter

PRETRAINED_PAIR = "detr-sam2"
BOX_MODEL, MASK_MODEL = "facebook/detr-resnet-50", "facebook/sam2.1-hiera-tiny"


@dataclass(frozen=True)
class ModelChoice:
    """`name` is a bundled model, a run folder, a model file or the pretrained pair."""

    name: str = "ccpnet"
    device: str = "cpu"
    threads: int = 0
    box_model: str | None = None
    mask_model: str | None = None
    classes: tuple[str, ...] = ()

    def file(self) -> Path | None:
        from mots_cli.segmenters.ccpnet.model_file import find_model

        return None if self.name == PRETRAINED_PAIR else find_model(self.name)

    def load(self) -> "Segmenter":
        if path := self.file():
            return self._load_ccpnet(path)
        from mots_cli.segmenters.pretrained.detect_refine import DetectRefineSegmenter
        from mots_cli.system.devices import choose_device

        names = self.box_model or BOX_MODEL, self.mask_model or MASK_MODEL
        return DetectRefineSegmenter(*names, self.classes, choose_device(self.device))

    def _load_ccpnet(self, path: Path) -> "Segmenter":
        from mots_cli.segmenters.ccpnet.model_file import read_model
        from mots_cli.segmenters.ccpnet.segmenter import CcpnetSegmenter

        if self.box_model or self.mask_model or self.classes:
            raise MotsError(f"--box-model, --mask-model and --classes belong to --model {PRETRAINED_PAIR}")
        if self.device == "cpu":
            return CcpnetSegmenter(read_model(path), self.threads)
        from mots_cli.segmenters.ccpnet.batched import BatchedSegmenter
        from mots_cli.system.devices import choose_device

        return BatchedSegmenter(read_model(path), choose_device(self.device), self.threads)
