"""A Hugging Face instance-segmentation model, such as Mask2Former, MaskFormer, EoMT, DETR or RF-DETR."""

import inspect
from collections.abc import Iterable, Iterator
from typing import Any

import torch

from mots_cli.core.errors import MotsError
from mots_cli.core.masks import Mask
from mots_cli.core.structures import FrameSegments, Segment
from mots_cli.formats.media.frames import Frame
from mots_cli.segmenters.base import as_labels
from mots_cli.segmenters.classes import number_classes
from mots_cli.segmenters.pretrained.hub import load_pretrained, pretrained_identity

_KINDS = ("ForInstanceSegmentation", "ForUniversalSegmentation", "ForSegmentation")
_LEAST_SCORE_IN_ONE_MAP = 0.5
"""Where a processor paints all masks into one map, weaker ones would take the pixels of the strong."""


class InstanceSegmenter:
    """The model's own processor prepares each frame and makes the masks."""

    def __init__(self, name: str, min_score: float, device: torch.device) -> None:
        config = load_pretrained("AutoConfig", name)
        kind = next((kind for kind in config.architectures or () if kind.endswith(_KINDS)), None)
        if not kind or config.model_type == "oneformer":  # OneFormer must also be told its task in words.
            found = ", ".join(config.architectures or [config.model_type])
            raise MotsError(f"{name}: {found} is not an instance-segmentation model that mots can run")
        self._model, report = load_pretrained(kind, name, use_safetensors=True, output_loading_info=True)
        if missing := sorted(report["missing_keys"]):
            raise MotsError(f"{name}: lacks {len(missing)} of the weights of a {kind}, such as {missing[0]}")
        self._model.to(device).eval()
        self._processor, self._device = load_pretrained("AutoImageProcessor", name), device
        self._options = _mask_options(self._processor, min_score, name)
        self._class_ids, self.classes = number_classes(config.id2label)
        self.identity = repr((pretrained_identity(name), self._options))
        self.similarity_threshold: float | None = None

    def segment(self, frames: Iterable[Frame]) -> Iterator[FrameSegments]:
        for frame in frames:
            yield frame.number, frame.finish(self._segments(frame))

    def label(self, frame: Frame) -> list[Segment]:
        return as_labels(self._segments(frame))

    def _segments(self, frame: Frame) -> list[Segment]:
        inputs = self._processor(images=frame.read(*frame.size), input_data_format="channels_last", return_tensors="pt")
        with torch.inference_mode():
            outputs = self._model(**inputs.to(self._device, self._model.dtype))
            (found,) = self._processor.post_process_instance_segmentation(
                outputs, target_sizes=[frame.size], **self._options
            )
        maps, segments = found["segmentation"].cpu(), []
        for place, entry in enumerate(found["segments_info"]):
            pixels = maps[place] > 0 if maps.ndim == 3 else maps == entry["id"]
            if (mask := Mask.from_array(pixels.numpy())).area and entry["label_id"] in self._class_ids:
                class_id = self._class_ids[entry["label_id"]]
                segments.append(Segment.from_mask(mask, class_id, score=round(entry["score"], 4)))
        return segments


def _mask_options(processor: Any, min_score: float, name: str) -> dict[str, Any]:
    if not hasattr(processor, "post_process_instance_segmentation"):
        raise MotsError(f"{name}: its {type(processor).__name__} cannot make instance masks")
    if "return_binary_maps" in inspect.signature(processor.post_process_instance_segmentation).parameters:
        return {"threshold": min_score, "return_binary_maps": True}
    return {"threshold": max(min_score, _LEAST_SCORE_IN_ONE_MAP)}
