"""The images of a COCO document: where their files lie, and which way up their labels are."""

import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path, PurePosixPath
from urllib.parse import unquote

import numpy as np

from mots_cli.core.errors import MotsError
from mots_cli.core.masks import Mask, check_size
from mots_cli.core.structures import Segment
from mots_cli.formats.datasets.coco_entries import Entry, blaming, entries_in, id_in, integer_in
from mots_cli.formats.datasets.labels import Size
from mots_cli.formats.datasets.layouts import split_of, subset_name
from mots_cli.system.files import Source

_IMAGES_TRIED = 50
_INNER_FOLDERS = ("JPEGImages", "images", "frames", "imgs", "img1")
TURNS = {2: "x", 3: "xy", 4: "y", 5: "t", 6: "tx", 7: "txy", 8: "ty"}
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
    files_in = cache(_files_by_spelling)

    def find(path: Path) -> Path | None:
        files = files_in(path.parent)
        return files.get(path.name) or files.get(_loose_spelling(path.name))

    # Names may begin with folders of the machine that made them, so ever shorter endings are tried.
    for kept_parts in range(max((len(image.name.parts) for image in images), default=0), 0, -1):
        endings = [Path(*image.name.parts[-kept_parts:]) for image in images]
        if len(set(endings)) < len({image.name for image in images}):
            return
        sample = endings[:: len(endings) // _IMAGES_TRIED + 1]
        for folder in folders:
            if any(find(folder / ending) for ending in sample):
                for image, ending in zip(images, endings, strict=True):
                    image.path = find(folder / ending)
                return


def _files_by_spelling(folder: Path) -> dict[str, Path]:
    try:
        paths = list(folder.iterdir())
    except (OSError, ValueError):  # Most folders tried are absent, and a URL or another machine's path may be invalid.
        return {}
    return {_loose_spelling(path.name): path for path in paths} | {path.name: path for path in paths}


def _loose_spelling(name: str) -> str:
    """Windows ignores case, macOS splits accents from their letters, and URLs write a space as %20."""
    return unicodedata.normalize("NFC", unquote(name)).lower()


def _image_folders(document: Path) -> Iterator[Path]:
    """Where each tool puts the images, the most particular place first."""
    here = document.resolve().parent
    subsets = [subset_name(document), *reversed(document.stem.split("_"))]
    for root in (here, here.parent):
        yield from (root / "images" / subset for subset in subsets)  # CVAT
        yield from (root / "images", here, root / "data")  # Label Studio, Roboflow, FiftyOne
        yield from (root / subset for subset in subsets)  # COCO
        yield from (root / subset / inner for subset in (*subsets, "") for inner in _INNER_FOLDERS)  # YouTube-VIS
        yield root / ("testing" if split_of(subsets) == "test" else "training") / "image_2"  # KINS
    yield here.parent


def stored_form(image: CocoImage) -> tuple[Size, int] | None:
    """An image's size as stored and its EXIF orientation, from its header. None if that is absent or unreadable."""
    if image.path is None:
        return None
    from mots_cli.formats.media.images import image_header

    try:
        return image_header(image.path)
    except MotsError:
        if image.size is None:
            raise
        return None  # Scoring needs only the stated size, and whatever needs the pixels names the fault.


def upright_size(size: Size, orientation: int) -> Size:
    return (size[1], size[0]) if "t" in TURNS.get(orientation, "") else size


def turn_upright(segment: Segment, stored_size: Size, orientation: int) -> Segment:
    """A segment drawn on an image as it is stored, in the image as it is shown."""
    turns, (height, width) = TURNS[orientation], upright_size(stored_size, orientation)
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
