"""Folders of label PNGs, and the images that lie beside them."""

import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

from mots_cli.core.errors import MotsError, warn
from mots_cli.formats.datasets.classes import read_class_file, read_label_list, read_lines
from mots_cli.formats.datasets.frame_names import are_consecutive_pictures, number_names
from mots_cli.formats.datasets.label_images import choose_encoding, png_size, read_label_images
from mots_cli.formats.datasets.labels import LabelledImage, Labels, Tally
from mots_cli.formats.datasets.layouts import (
    FRAME_FOLDERS,
    IMAGE_SUFFIXES,
    LABEL_LIST,
    files_with_suffix,
    first_folder,
    folders_holding,
    number_frames,
    split_of,
    tell_apart,
)
from mots_cli.system.files import Source

_LABEL_FOLDERS = (
    *("instances", "Annotations", "Annotations_unsupervised", "annotations", "masks", "bitmasks"),
    *("labels/seg_track_20/bitmasks", "labels/ins_seg/bitmasks", "labels"),
)
_IMAGE_FOLDERS = ("images/seg_track_20", "images/10k", *FRAME_FOLDERS, "JPEGImages", "frames", "img1")
_DAVIS_SIZES = ("480p", "Full-Resolution", "1080p")
_LABEL_ENDING = re.compile(r"(?i)[_.-](masks?|labels?|inst(ances?)?(ids)?|seg|gt)$")


class PngFolder(NamedTuple):
    """One sequence. `name` is the folders that lead to it, and `top` holds the PNGs of every sequence of `root`."""

    name: tuple[str, ...]
    labels: Source
    images: Source | None
    top: Source
    root: Source


def png_folders_in(root: Source, name: tuple[str, ...]) -> list[PngFolder]:
    """The sequences of a root that has a folder such as `instances/` or `Annotations/`."""
    for top in (root / folder for folder in _LABEL_FOLDERS):
        if top.is_dir() and (found := list(_sequences(root, top, first_folder(root, _IMAGE_FOLDERS), name))):
            return found
    return []


def bare_png_folders(root: Source) -> list[PngFolder]:
    """The sequences of a folder that holds nothing but label PNGs, or folders of them."""
    not_labels = {*_IMAGE_FOLDERS, "image_2"}
    return [folder for folder in _sequences(root, root, None, ()) if not not_labels & set(folder.name)]


def _sequences(root: Source, top: Source, images: Source | None, name: tuple[str, ...]) -> Iterator[PngFolder]:
    if resolution := first_folder(top, _DAVIS_SIZES):
        top, images = resolution, images and images / resolution.name
    for inner, labels in folders_holding(top, {".png"}):
        beside = images and images.joinpath(*inner)
        if images and beside and not beside.is_dir():  # The images of a lone sequence may lie in images/ itself.
            beside = images if len(list(folders_holding(top, {".png"}))) == 1 else None
        yield PngFolder((*name, *inner), labels, beside, top, root)


def read_png_folders(folders: list[PngFolder], own_name: str) -> dict[str, Labels]:
    """By sequence name. A lone sequence with no name of its own is called `own_name`."""
    nameless = len(folders) == 1 and folders[0].name in ((), ("default",))
    names = [own_name] if nameless else tell_apart([folder.name or (own_name,) for folder in folders])
    tally = Tally()
    sequences = {name: _labels(folder, tally) for name, folder in zip(names, folders, strict=True)}
    tally.report(folders[0].root)
    return sequences


def _labels(folder: PngFolder, tally: Tally) -> Labels:
    paths = files_with_suffix(folder.labels, {".png"})
    label_list = next((path for place in (folder.labels, folder.top) if (path := place / LABEL_LIST).is_file()), None)
    declared = read_label_list(label_list) if label_list else read_class_file(folder.root)
    encoding = choose_encoding(paths, declared, from_cvat=label_list is not None)
    if encoding.kind == "DAVIS" and len(declared) > 1:
        warn(f"{folder.root}: these PNGs hold ids but no classes, so every object is of one class, named object")
    pairs = _pair_with_images(paths, folder, tally)
    images = {
        number: LabelledImage((image or png).name, image, png_size(png)) for number, (png, image) in pairs.items()
    }
    pngs = {number: png for number, (png, _) in pairs.items()}
    tracked = encoding.kind == "MOTS PNG" or are_consecutive_pictures([png.name for png in pngs.values()])
    first = next(iter(images))
    if tracked and (odd := next((n for n, image in images.items() if image.size != images[first].size), None)):
        if encoding.kind == "MOTS PNG":
            raise MotsError(f"{pngs[odd]}: height and width are {images[odd].size}, but {images[first].size} at first")
        tally.add("read {} as stills, since their sizes differ", "label image", pngs[odd].name, len(pngs))
        tracked = False
    parse = partial(read_label_images, pngs, encoding)
    files = [*paths, *filter(None, [label_list])]
    split = _davis_split(folder) or split_of(folder.name)
    return Labels(
        folder.labels, encoding.kind, encoding.classes, images, parse, tracked, files, split, encoding.class_ids
    )


def _pair_with_images(pngs: list[Source], folder: PngFolder, tally: Tally) -> dict[int, tuple[Source, Path | None]]:
    """By frame number. A PNG belongs to the image of its name, or else to the image of its number."""
    frames = {}
    if isinstance(folder.images, Path) and files_with_suffix(folder.images, IMAGE_SUFFIXES):
        frames = number_frames(folder.images)
    numbers = {image.stem: number for number, image in frames.items()}
    named = {numbers.get(png.stem, numbers.get(_LABEL_ENDING.sub("", png.stem), -1)): png for png in pngs}
    if -1 in named or len(named) < len(pngs):
        by_name = {png.name: png for png in pngs}
        numbered = {number: by_name[name] for number, name in number_names(list(by_name), folder.labels).items()}
        if named.keys() != {-1} or (len(numbered) != len(frames) and not are_consecutive_pictures(list(by_name))):
            # Names say which image is whose, so a PNG that matches none must not borrow one by its position.
            own_images = {png.name: frames.get(number) for number, png in named.items()}
            frames = {number: image for number, png in numbered.items() if (image := own_images.get(png.name))}
        named = numbered
    unlabelled = [image.name for number, image in frames.items() if number not in named]
    tally.add("found no label PNG for {}, taken as unlabelled", "image", next(iter(unlabelled), ""), len(unlabelled))
    return {number: (named[number], frames.get(number)) for number in sorted(named)}


def _davis_split(folder: PngFolder) -> str:
    """DAVIS lists each split's sequences in a file."""
    for split in ("train", "val"):
        listing = folder.root / "ImageSets" / "2017" / f"{split}.txt"
        if listing.is_file() and folder.labels.name in read_lines(listing):
            return split
    return ""
