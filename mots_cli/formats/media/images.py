"""Single images: RGB frames and 16-bit label PNGs."""

import io
import struct
from pathlib import Path
from typing import BinaryIO

import cv2
import numpy as np
from PIL import ExifTags, Image

from mots_cli.core.errors import MotsError
from mots_cli.core.masks import check_size
from mots_cli.core.rle import MAX_SIDE
from mots_cli.system.files import whole_file

_REDUCTION_FLAGS = {1: 0, 2: cv2.IMREAD_REDUCED_GRAYSCALE_2, 4: cv2.IMREAD_REDUCED_GRAYSCALE_4}
_UNREADABLE = "not a readable image: corrupt, cut short or of an unknown kind"
_UPRIGHT = 1
_SIDEWAYS_ORIENTATIONS = (5, 6, 7, 8)
_JPEG_SUFFIXES = (".jpg", ".jpeg")
_SENSOR_BITS = (8, 10, 12, 14, 16)


def image_size(path: Path) -> tuple[int, int]:
    """The height and width of an image once it is turned upright, from its header alone."""
    (height, width), orientation = image_header(path)
    return (width, height) if orientation in _SIDEWAYS_ORIENTATIONS else (height, width)


def image_header(path: Path) -> tuple[tuple[int, int], int]:
    """The height and width of an image as it is stored, and its EXIF orientation."""
    try:
        with path.open("rb") as stream:
            return _read_header(stream)
    except ValueError as error:
        raise MotsError(f"{path}: {error}") from None


def _read_header(stream: BinaryIO) -> tuple[tuple[int, int], int]:
    try:
        with Image.open(stream) as header:
            (width, height), exif = header.size, header.info.get("exif")
    except Image.DecompressionBombError:
        raise ValueError(f"the image is too large; the limit is {MAX_SIDE} pixels a side, and 178 megapixels") from None
    except (OSError, ValueError):
        raise ValueError(_UNREADABLE) from None
    check_size(height, width)
    return (height, width), _orientation(exif) if exif else _UPRIGHT


def _orientation(exif: bytes) -> int:
    tags = Image.Exif()
    try:
        tags.load(exif)
    except (SyntaxError, struct.error):  # OpenCV too shows such an image as it is stored.
        return _UPRIGHT
    return tags.get(ExifTags.Base.Orientation, _UPRIGHT)


def decode_image(data: bytes, flags: int = cv2.IMREAD_COLOR_RGB) -> np.ndarray:
    """With the default flags, upright 8-bit RGB. An oversized image is refused before any pixel is decoded."""
    _read_header(io.BytesIO(data))
    as_stored = flags == cv2.IMREAD_UNCHANGED
    try:
        image = cv2.imdecode(np.frombuffer(data, np.uint8), flags if as_stored else flags | cv2.IMREAD_ANYDEPTH)
    except cv2.error:
        image = None
    if image is None or not (as_stored or image.dtype in (np.uint8, np.uint16)):
        raise ValueError(_UNREADABLE)
    return image if as_stored or image.dtype == np.uint8 else _to_8_bits(image)


def _to_8_bits(image: np.ndarray) -> np.ndarray:
    """Cameras store 10, 12 or 14 bits unscaled in 16, so the top byte alone would be nearly black."""
    bits_used = int(image.max()).bit_length()
    depth = next(bits for bits in _SENSOR_BITS if bits >= bits_used)
    return (image >> (depth - 8)).astype(np.uint8)


def encode_image(image: np.ndarray, suffix: str, jpeg_quality: int = 95) -> bytes:
    """Encode RGB, or one channel."""
    pixels = cv2.cvtColor(image, cv2.COLOR_RGB2BGR) if image.ndim == 3 else image
    options = [cv2.IMWRITE_JPEG_QUALITY, jpeg_quality] if suffix.lower() in _JPEG_SUFFIXES else []
    return cv2.imencode(suffix, pixels, options)[1].tobytes()


def read_image(path: Path, flags: int = cv2.IMREAD_COLOR_RGB) -> np.ndarray:
    try:
        return decode_image(path.read_bytes(), flags)
    except ValueError as error:
        raise MotsError(f"{path}: {error}") from None


def read_image_of_size(path: Path, size: tuple[int, int], scale: float = 1.0) -> np.ndarray:
    """Read an image that must be `size` (height, width). A JPEG comes reduced, but never below about `scale`."""
    reducible = path.suffix.lower() in _JPEG_SUFFIXES
    reduction = max((n for n in _REDUCTION_FLAGS if reducible and n * scale <= 1.1), default=1)
    image = read_image(path, cv2.IMREAD_COLOR_RGB | _REDUCTION_FLAGS[reduction])
    if any(abs(found * reduction - side) >= reduction for found, side in zip(image.shape, size, strict=False)):
        height, width = image_size(path)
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
