"""The slow, accurate segmenter: a pretrained detector's boxes, outlined by SAM 2."""

from collections.abc import Collection, Iterable, Iterator

import numpy as np
import torch

from mots_cli.core.boxes import box_ious
from mots_cli.core.masks import mask_ious
from mots_cli.core.structures import DEFAULT_CLASSES, FrameSegments, Segment, box_array, masks_of
from mots_cli.formats.datasets.classes import canonical_name, mots_class_ids
from mots_cli.formats.media.frames import Frame
from mots_cli.segmenters.base import ignoring_doubtful
from mots_cli.segmenters.classes import find_classes
from mots_cli.segmenters.pretrained.box_masks import BoxMasker
from mots_cli.segmenters.pretrained.hub import load_pretrained, pretrained_identity
from mots_cli.system.devices import fastest_precision

_MIN_SCORE = 0.2
_DUPLICATE_IOU = 0.75
_DUPLICATE_COVER = 0.8
_DETR_SCORE_POWER = 5
"""DETR gives most of its false boxes 0.7 to 0.95. This power brings its scores to the trackers' scale."""


class DetectRefineSegmenter:
    def __init__(self, box_model: str, mask_model: str, class_names: Collection[str], device: torch.device) -> None:
        self._detector = load_pretrained("AutoModelForObjectDetection", box_model).to(device).eval()
        known = {label: canonical_name(name) for label, name in self._detector.config.id2label.items() if name != "N/A"}
        wanted = find_classes(class_names or DEFAULT_CLASSES.values(), known, box_model)
        self._class_ids, self.classes = mots_class_ids(wanted)
        self._processor, self._device = load_pretrained("AutoImageProcessor", box_model), device
        self._power = _DETR_SCORE_POWER if self._detector.config.model_type == "detr" else 1
        self._masker = BoxMasker(mask_model, device)
        self.identity = repr((pretrained_identity(box_model), self._masker.identity, self.classes, self._power))
        self.similarity_threshold: float | None = None

    def segment(self, frames: Iterable[Frame]) -> Iterator[FrameSegments]:
        for frame in frames:
            image = frame.read(*frame.size)
            outlined = self._masker.outline(image, _without_duplicates(self._boxes(image)))
            yield frame.number, frame.finish(without_parts(outlined))

    def label(self, frame: Frame) -> list[Segment]:
        image = frame.read(*frame.size)
        return self._masker.label(image, ignoring_doubtful(_without_duplicates(self._boxes(image))))

    def _boxes(self, image: np.ndarray) -> list[Segment]:
        inputs = self._processor(images=image, input_data_format="channels_last", return_tensors="pt").to(self._device)
        with torch.inference_mode(), fastest_precision(self._device):
            outputs = self._detector(**inputs)
        outputs.logits, outputs.pred_boxes = outputs.logits.float(), outputs.pred_boxes.float()
        threshold = _MIN_SCORE ** (1 / self._power)
        (found,) = self._processor.post_process_object_detection(outputs, threshold, [image.shape[:2]])
        return [
            Segment(tuple(box), None, self._class_ids[label], score=round(score**self._power, 4))
            for box, label, score in zip(*(found[key].tolist() for key in ("boxes", "labels", "scores")), strict=True)
            if label in self._class_ids
        ]


def _without_duplicates(boxed: list[Segment]) -> list[Segment]:
    """DETR sometimes puts two boxes on one object."""
    ranked = sorted(boxed, key=lambda segment: -segment.score)
    ious = box_ious(box_array(ranked), box_array(ranked))
    return [segment for index, segment in enumerate(ranked) if (ious[:index, index] <= _DUPLICATE_IOU).all()]


def without_parts(ranked: list[Segment]) -> list[Segment]:
    """Unlike boxes may be outlined alike. A mask nearly all within a stronger one of its class is part of it."""
    masks, classes = masks_of(ranked), np.array([segment.class_id for segment in ranked])
    covered = (mask_ious(masks, masks, of_first=True) > _DUPLICATE_COVER) & (classes[:, None] == classes)
    return [segment for index, segment in enumerate(ranked) if not covered[index, :index].any()]
