"""An exported network, and what its file says about it."""

import ast
from pathlib import Path
from typing import Any

import numpy as np

from mots_cli.core.errors import MotsError
from mots_cli.system.onnx_runtime import open_session

_USUAL_SIDE, _USUAL_STRIDE = 640, 32
_INPUT_TYPES = {"tensor(float)": np.float32, "tensor(float16)": np.float16}
_HOW_TO_EXPORT = "export one with `yolo export model=yolo11n-seg.pt format=onnx`"


class YoloNetwork:
    """Each call runs on the calling thread alone.

    names: each label's class name.
    size: the input's height and width. If `stride` is not None, any smaller multiples of it will do too.
    picks_objects: the graph returns final objects, as YOLO26 and `nms=True` exports do, and not every candidate.
    """

    def __init__(self, path: Path) -> None:
        self._path = path
        try:
            self._session = open_session(path.read_bytes())
        except Exception as error:  # ONNX Runtime has a class for each status, with no common base.
            cause = str(error).rpartition(" : ")[2].strip()
            raise MotsError(f"{path}: not an ONNX model that can be run: {cause}") from None
        self._metadata = self._session.get_modelmeta().custom_metadata_map
        self._check_task()
        (self._input,) = self._session.get_inputs()
        batch, self.channels, height, width = self._input.shape
        self._batch = batch if isinstance(batch, int) else 1
        is_fixed = isinstance(height, int) and isinstance(width, int)
        self.size: tuple[int, int] = (height, width) if is_fixed else tuple(self._stated("imgsz", [_USUAL_SIDE] * 2))
        self.stride: int | None = None if is_fixed else int(self._stated("stride", _USUAL_STRIDE))
        self.names = self._class_names()
        self.picks_objects = bool(self._stated("end2end", False) or self._stated("args", {}).get("nms"))

    def __call__(self, image: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The raw predictions and the mask prototypes, for a (height, width, channels) uint8 image."""
        planes = np.ascontiguousarray(image.transpose(2, 0, 1)) / np.float32(255)
        # A graph exported for a fixed batch takes no fewer images.
        batch = np.broadcast_to(planes, (self._batch, *planes.shape))
        feed = {self._input.name: np.ascontiguousarray(batch, _INPUT_TYPES[self._input.type])}
        outputs = sorted(self._session.run(None, feed), key=np.ndim)
        if [output.ndim for output in outputs] != [3, 4]:
            raise MotsError(f"{self._path}: its outputs are not predictions and mask prototypes; {_HOW_TO_EXPORT}")
        predictions, prototypes = (np.asarray(output[0], np.float32) for output in outputs)
        return predictions, prototypes

    def _check_task(self) -> None:
        if "mots" in self._metadata:
            raise MotsError(
                f"{self._path}: `mots export` wrote this for other programs; give the model that it came from"
            )
        inputs, task = self._session.get_inputs(), self._metadata.get("task", "segment")
        if task != "segment":
            raise MotsError(
                f"{self._path}: a {task} model has no masks, and a segment model is needed; {_HOW_TO_EXPORT}"
            )
        takes_images = len(inputs) == 1 and len(inputs[0].shape) == 4 and inputs[0].shape[1] in (1, 3)
        if not (takes_images and inputs[0].type in _INPUT_TYPES and len(self._session.get_outputs()) == 2):
            raise MotsError(f"{self._path}: not an ultralytics segment model; {_HOW_TO_EXPORT}")

    def _class_names(self) -> dict[int, str]:
        names = self._stated("names", {})
        names = dict(enumerate(names)) if isinstance(names, list) else names
        if not names or {str(label) for label in names} != {str(label) for label in range(len(names))}:
            raise MotsError(f"{self._path}: its metadata does not name its classes from 0 up; {_HOW_TO_EXPORT}")
        return {int(label): str(name) for label, name in names.items()}

    def _stated(self, key: str, default: Any) -> Any:
        """The exporter stores each value as a Python literal."""
        try:
            return ast.literal_eval(self._metadata[key]) if key in self._metadata else default
        except (SyntaxError, ValueError):
            raise MotsError(f"{self._path}: cannot read the {key!r} in its metadata") from None
