"""Label PNGs, in which a pixel's value says whose it is: MOTS and CVAT, DAVIS and other plain ids, and BDD100K."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from mots_cli.core.errors import MotsError
from mots_cli.core.masks import Mask, check_size, split_labels
from mots_cli.core.structures import IGNORE_CLASS, IGNORE_ID, FrameSegments, Segment
from mots_cli.formats.datasets.classes import means_ignore, mots_class_ids, without_class_ten
from mots_cli.formats.datasets.labels import Images, Kind, Size
from mots_cli.formats.datasets.tally import Tally
from mots_cli.system.files import Source
from mots_cli.system.parallel import ordered_map

IDS_PER_CLASS = 1000
_VOID = 255
_BDD_CLASSES = ("pedestrian", "rider", "car", "truck", "bus", "train", "motorcycle", "bicycle")
_BDD_CROWD_OR_IGNORED = 0b11
_IGNORED_PIXELS = {"DAVIS": "the value 255", "BDD100K": "crowds and ignored objects"}
_NOT_LABELS = "not a label image; expected 16-bit MOTS values, a palette or 8-bit ids, or a BDD100K bitmask"

Owner = tuple[int, int]
"""A class id and a track id."""


@dataclass(frozen=True)
class Encoding:
    """`owner` tells whose a pixel value is, or None if it is nobody's."""

    kind: Kind
    classes: dict[int, str]
    owner: Callable[[int], Owner | None]
    class_ids: dict[int, int]


def choose_encoding(paths: list[Source], declared: dict[int, str], from_cvat: bool) -> Encoding:
    """The encoding of a sequence's PNGs, from their depth and the first values in them."""
    depth = _read_values(paths[0]).itemsize
    if depth == 4:
        class_ids, classes = mots_class_ids(dict(enumerate(_BDD_CLASSES, 1)))
        return Encoding("BDD100K", classes, partial(_bitmask_owner, class_ids), class_ids)
    images = map(_read_values, paths)
    if depth == 2 and (from_cvat or next(filter(None, map(np.max, images)), IDS_PER_CLASS) >= IDS_PER_CLASS):
        return _mots_encoding(declared, from_cvat)
    is_black_and_white = depth == 1 and all(np.isin(values, (0, _VOID)).all() for values in images)
    classes = without_class_ten(declared)[0] if len(declared) == 1 else {1: "object"}
    void = _VOID if depth == 1 and not is_black_and_white else None
    return Encoding("DAVIS", classes, partial(_plain_owner, min(classes), void), {})


def read_label_images(
    paths: dict[int, Source], encoding: Encoding, images: Images, tally: Tally
) -> Iterator[FrameSegments]:
    """The segments of each image, which has none if it has no PNG in `paths`."""
    decoded = ordered_map(partial(_read_masks, encoding), paths.values())
    for number in images:
        if (path := paths.get(number)) is None:
            yield number, []
            continue
        masks, unowned = next(decoded)
        tally.add("left out {} whose value names no class", "region", path.name, unowned)
        if (IGNORE_CLASS, IGNORE_ID) in masks and encoding.kind in _IGNORED_PIXELS:
            tally.add(f"read {_IGNORED_PIXELS[encoding.kind]} in {{}} as ignore regions", "label image", path.name)
        segments = [
            Segment(mask.box, mask, class_id, track_id, class_name=encoding.classes.get(class_id))
            for (class_id, track_id), mask in masks.items()
        ]
        yield number, segments


def png_size(path: Source) -> Size:
    """From the header, which always starts with the width and the height."""
    with path.open("rb") as stream:
        header = stream.read(24)
    size = int.from_bytes(header[20:24]), int.from_bytes(header[16:20])
    try:
        if header[1:4] != b"PNG":
            raise ValueError("not a PNG image")
        check_size(*size)
    except ValueError as error:
        raise MotsError(f"{path}: {error}") from None
    return size


def _read_masks(encoding: Encoding, path: Source) -> tuple[dict[Owner, Mask], int]:
    """The mask of each owner, who may have several values, and the count of values that are nobody's."""
    values = _read_values(path)
    if (values.itemsize == 4) != (encoding.kind == "BDD100K") or (values.itemsize == 1 and encoding.kind == "MOTS PNG"):
        if values.any():
            raise MotsError(f"{path}: has another depth than the first label image of its folder")
        return {}, 0
    masks: dict[Owner, Mask] = {}
    unowned = 0
    for value, mask in split_labels(values).items():
        if (owner := encoding.owner(value)) is None:
            unowned += 1
        else:
            masks[owner] = Mask.from_array(masks[owner].to_array() | mask.to_array()) if owner in masks else mask
    return masks, unowned


def _read_values(path: Source) -> np.ndarray:
    """One number a pixel: 8 bits for a palette or grey, 16 for deep grey, and 32 for a bitmask's four channels."""
    from PIL import Image

    png_size(path)
    try:
        with path.open("rb") as stream, Image.open(stream) as image:
            mode, pixels = image.mode, np.asarray(image)
    except (OSError, SyntaxError, ValueError, Image.DecompressionBombError):
        raise MotsError(f"{path}: not a readable image: corrupt or cut short") from None
    if pixels.ndim == 2:
        return pixels.astype(np.uint16 if mode.startswith("I") else np.uint8, copy=False)
    if mode == "RGB" and (pixels == pixels[..., :1]).all():  # Grey, saved as colour.
        return pixels[..., 0]
    if mode == "RGBA" and pixels[..., 0].max() <= len(_BDD_CLASSES) and pixels[..., 1].max() < 16:
        return np.where(pixels[..., 0] > 0, pixels.view(">u4")[..., 0], 0).astype(np.uint32)
    raise MotsError(f"{path}: {_NOT_LABELS}")


def _mots_encoding(declared: dict[int, str], from_cvat: bool) -> Encoding:
    classes, ten = without_class_ten(declared)
    moved = {class_id: IGNORE_CLASS for class_id, name in classes.items() if means_ignore(name)}
    classes = {class_id: name for class_id, name in classes.items() if class_id not in moved}
    if ten:
        moved[IGNORE_CLASS] = ten

    def owner(value: int) -> Owner | None:
        class_id = value // IDS_PER_CLASS
        if value != IGNORE_ID or from_cvat:  # To CVAT, 10000 is the first track of the tenth class.
            class_id = moved.get(class_id, class_id)
        if class_id == 0:
            return None
        return class_id, IGNORE_ID if class_id == IGNORE_CLASS else value

    return Encoding("MOTS PNG", classes, owner, {})


def _plain_owner(class_id: int, void: int | None, value: int) -> Owner:
    return (IGNORE_CLASS, IGNORE_ID) if value == void else (class_id, value)


def _bitmask_owner(class_ids: dict[int, int], value: int) -> Owner:
    """Red is the category, green holds flags, and blue and alpha are the id."""
    category, flags, track_id = value >> 24, value >> 16 & 0xFF, value & 0xFFFF
    return (IGNORE_CLASS, IGNORE_ID) if flags & _BDD_CROWD_OR_IGNORED else (class_ids[category], track_id)
