"""The images of a COCO document: where their files lie, and which way up their labels are."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

import numpy as np

from mots_cli.core.masks import Mask, check_size
from mots_cli.core.structures import Segment
from mots_cli.formats.datasets.coco_entries import Entry, blaming, entries_in, id_in, integer_in
from mots_cli.formats.datasets.labels import Size
from mots_cli.formats.datasets.layouts import split_of, subset_name
from mots_cli.system.files import Source

UPRIGHT = 1
_TURNS = {2: "x", 3: "xy", 4: "y", 5: "t", 6: "tx", 7: "txy", 8: "ty"}
"""What makes a stored image upright, by EXIF orientation: a transposition, then flips along x and y."""


@dataclass
class CocoImage:
    """`size` is the one that the document states, or else the file's, and is None if neither is there."""

    id: int | str
    name: PurePosixPath
    size: Size | None
    video: int | str | None
    frame_id: int | None
    path: Path | None = None
    place: int = 0
    segments: list[Segment] = field(default_factory=list)


def read_images(document: Entry, source: Source) -> dict[int | str, CocoImage]:
    """By id, in the document's order."""
    images: dict[int | str, CocoImage] = {}
    for index, entry in enumerate(entries_in(document, "images", source), 1):
        with blaming(source, "image", index, entry):
            image = _image(entry)
            if images.setdefault(image.id, image) != image:
                raise ValueError(f"{images[image.id].name} and {image.name} share this id")
    if isinstance(source, Path):
        _find_files(list(images.values()), source)
    return images


def _image(entry: Entry) -> CocoImage:
    size = None
    if entry.get("height") and entry.get("width"):  # CVAT writes 0, and Label Studio null, for an image not at hand.
        size = integer_in(entry, "height"), integer_in(entry, "width")
        check_size(*size)
    image_id = id_in(entry, "id")
    name = PurePosixPath(str(entry.get("file_name") or image_id).replace("\\", "/"))
    video = None if entry.get("video_id") is None else id_in(entry, "video_id")
    frame_id = None if entry.get("frame_id") is None else integer_in(entry, "frame_id")
    return CocoImage(image_id, name, size, video, frame_id)


def _find_files(images: list[CocoImage], document: Path) -> None:
    """All of a document's images lie in one folder, so that a missing one is never taken from another split."""
    folders = [folder for folder in dict.fromkeys(_image_folders(document)) if folder.is_dir()]
    # Names may begin with folders of the machine that made them, so ever shorter endings are tried.
    for kept_parts in range(max((len(image.name.parts) for image in images), default=0), 0, -1):
        endings = [Path(*image.name.parts[-kept_parts:]) for image in images]
        if len(set(endings)) < len({image.name for image in images}):
            return
        for folder in folders:
            if any(_is_file(folder / ending) for ending in endings[:: len(endings) // 50 + 1]):
                for image, ending in zip(images, endings, strict=True):
                    image.path = folder / ending if _is_file(folder / ending) else None
                return


def _is_file(path: Path) -> bool:
    try:
        return path.is_file()
    except OSError:  # A URL or another machine's path may be too long, or closed to this user.
        return False


def _image_folders(document: Path) -> Iterator[Path]:
    """Where each tool puts the images, the most particular place first."""
    here = document.resolve().parent
    subsets = [subset_name(document), *reversed(document.stem.split("_"))]
    for root in (here, here.parent):
        yield from (root / "images" / subset for subset in subsets)  # CVAT
        yield from (root / "images", here, root / "data")  # Label Studio, Roboflow, FiftyOne
        yield from (root / subset / inner for subset in subsets for inner in ("", "JPEGImages"))  # COCO, YouTube-VIS
        yield root / "JPEGImages"
        yield root / ("testing" if split_of(subsets) == "test" else "training") / "image_2"  # KINS
    yield here.parent


def stored_form(path: Path) -> tuple[Size, int] | None:
    """An image's size as stored and its EXIF orientation, from its header. None if that cannot be read."""
    from PIL import ExifTags, Image

    try:
        with Image.open(path) as image:
            # PNG's own `getexif` would decode the pixels.
            orientation = Image.Image.getexif(image).get(ExifTags.Base.Orientation)
            return (image.height, image.width), orientation if orientation in _TURNS else UPRIGHT
    except (OSError, SyntaxError, ValueError, Image.DecompressionBombError):
        return None  # Whatever needs the pixels names the fault.


def upright_size(size: Size, orientation: int) -> Size:
    return (size[1], size[0]) if "t" in _TURNS.get(orientation, "") else size


def turn_upright(segment: Segment, stored_size: Size, orientation: int) -> Segment:
    """A segment drawn on an image as it is stored, in the image as it is shown."""
    turns, (height, width) = _TURNS[orientation], upright_size(stored_size, orientation)
    if segment.mask:
        pixels = segment.mask.to_array().T if "t" in turns else segment.mask.to_array()
        axes = tuple(axis for axis, name in enumerate("yx") if name in turns)
        mask = Mask.from_array(np.flip(pixels, axes))
        return segment._replace(mask=mask, box=mask.box)
    left, top, right, bottom = segment.box
    if "t" in turns:
        left, top, right, bottom = top, left, bottom, right
    if "x" in turns:
        left, right = width - right, width - left
    if "y" in turns:
        top, bottom = height - bottom, height - top
    return segment._replace(box=(left, top, right, bottom))
