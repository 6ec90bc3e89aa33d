"""Single images: RGB frames and 16-bit label PNGs."""

from pathlib import Path

import cv2
import numpy as np

from mots_cli.core.errors import MotsError
from mots_cli.core.masks import check_size, split_labels
from mots_cli.core.structures import Segment
from mots_cli.system.files import whole_file

IDS_PER_CLASS = 1000
_REDUCTION_FLAGS = {1: 0, 2: cv2.IMREAD_REDUCED_GRAYSCALE_2, 4: cv2.IMREAD_REDUCED_GRAYSCALE_4}

# Failures are raised with the file's name; OpenCV's own log lines would only repeat them.
cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)


def decode_image(data: bytes, flags: int = cv2.IMREAD_COLOR_RGB) -> np.ndarray:
    try:
        image = cv2.imdecode(np.frombuffer(data, np.uint8), flags)
    except cv2.error:
        image = None
    if image is None:
        raise ValueError("not a readable image: corrupt, cut short or of an unknown kind")
    check_size(*image.shape[:2])
    return image


def encode_image(image: np.ndarray, suffix: str, jpeg_quality: int = 95) -> bytes:
    """Encode RGB, or one channel."""
    pixels = cv2.cvtColor(image, cv2.COLOR_RGB2BGR) if image.ndim == 3 else image
    return cv2.imencode(suffix, pixels, [cv2.IMWRITE_JPEG_QUALITY, jpeg_quality])[1].tobytes()


def read_image(path: Path, flags: int = cv2.IMREAD_COLOR_RGB) -> np.ndarray:
    try:
        return decode_image(path.read_bytes(), flags)
    except ValueError as error:
        raise MotsError(f"{path}: {error}") from None


def read_image_of_size(path: Path, size: tuple[int, int], scale: float = 1.0) -> np.ndarray:
    """Read an image that must be `size` (height, width). A JPEG comes reduced, but never below about `scale`."""
    reducible = path.suffix.lower() in (".jpg", ".jpeg")
    reduction = max((n for n in _REDUCTION_FLAGS if reducible and n * scale <= 1.1), default=1)
    image = read_image(path, cv2.IMREAD_COLOR_RGB | _REDUCTION_FLAGS[reduction])
    if any(abs(found * reduction - side) >= reduction for found, side in zip(image.shape, size, strict=False)):
        height, width = read_image(path).shape[:2]
        raise MotsError(f"{path}: the frame is {width}x{height}, but {size[1]}x{size[0]} was expected")
    return image


def resize_image(image: np.ndarray, height: int, width: int) -> np.ndarray:
    if image.shape[:2] == (height, width):
        return image
    aliases = image.shape[0] > 2 * height
    return cv2.resize(image, (width, height), interpolation=cv2.INTER_AREA if aliases else cv2.INTER_LINEAR)


def write_image(path: Path, image: np.ndarray) -> None:
    if not cv2.haveImageWriter(f"image{path.suffix}"):
        raise MotsError(f"{path}: unknown image type {path.suffix!r}; use .png or .jpg")
    with whole_file(path) as scratch:
        scratch.write_bytes(encode_image(image, path.suffix))


def read_label_png(path: Path) -> list[Segment]:
    """A pixel's value is `class * 1000 + instance`, and 10000 is the ignore region."""
    labels = read_image(path, cv2.IMREAD_UNCHANGED)
    if labels.ndim != 2 or labels.dtype != np.uint16:
        raise MotsError(f"{path}: not a label image; expected one 16-bit channel of class * 1000 + instance")
    return [Segment.from_mask(mask, value // IDS_PER_CLASS, value) for value, mask in split_labels(labels).items()]
