"""Where a YOLO dataset keeps its labels and images, and which of them belong together."""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from mots_cli.formats.datasets.frame_names import video_names
from mots_cli.formats.datasets.layouts import (
    IMAGE_SUFFIXES,
    files_with_suffix,
    folders_holding,
    sequence_files,
    split_of,
    subfolders,
)
from mots_cli.formats.datasets.tally import Tally
from mots_cli.formats.tracks.yolo_text import are_yolo_files
from mots_cli.system.files import Source


class YoloFolder(NamedTuple):
    """A folder of labels, the names that lead to it, and its folder of images."""

    name: tuple[str, ...]
    labels: Source
    images: Source | None


class Group(NamedTuple):
    """A video, or a set of stills."""

    split: str
    name: tuple[str, ...]


class Item(NamedTuple):
    """An image and its labels, of which either may be absent."""

    stem: str
    image: Source | None
    labels: Source | None


def label_folders(root: Source) -> Iterator[YoloFolder]:
    """The folders under `labels/`, in the root or in each split."""
    for base in (root, *subfolders(root)):
        name = () if base is root else (base.name,)
        if (base / "labels").is_dir():
            for inner, labels in folders_holding(base / "labels", {".txt"}):
                images = base.joinpath("images", *inner)
                yield YoloFolder((*name, *inner), labels, images if images.is_dir() else None)
        elif darknet := re.fullmatch(r"obj_(.+)_data", base.name):  # CVAT's YOLO 1.1
            for inner, labels in folders_holding(base, {".txt"}):
                yield YoloFolder((darknet[1], *inner), labels, labels)


def mixed_folders(root: Source) -> Iterator[YoloFolder]:
    """Folders in which each label file lies beside its image."""
    for folder in (root, *subfolders(root)):
        texts = {path.stem for path in files_with_suffix(folder, {".txt"})}
        pairs = [path for path in files_with_suffix(folder, IMAGE_SUFFIXES) if path.stem in texts] if texts else []
        if are_yolo_files([folder / f"{image.stem}.txt" for image in pairs]):
            yield YoloFolder(() if folder is root else (folder.name,), folder, folder)


def count_unlabelled_folders(root: Source, labelled: list[YoloFolder], tally: Tally) -> None:
    """Counts the images under `images/` that no folder of labels stands for."""
    read = {str(folder.images) for folder in labelled}
    for top in (base / "images" for base in (root, *subfolders(root))):
        for _, folder in folders_holding(top, IMAGE_SUFFIXES) if top.is_dir() else ():
            if str(folder) not in read:
                count = len(files_with_suffix(folder, IMAGE_SUFFIXES))
                tally.add("left out {} whose folder has no labels", "image", folder, count)


def group_items(folders: list[YoloFolder], listed: dict[str, str], tally: Tally) -> dict[Group, list[Item]]:
    """`listed` is the split of each folder and image that data.yaml names."""
    groups: dict[Group, list[Item]] = defaultdict(list)
    for name, labels, images in folders:
        items = _pair(labels, images, tally)
        folder_split = split_of(name) or next(filter(None, map(listed.get, name)), "")
        videos = video_names([f"{item.stem}.txt" for item in items]) or [""] * len(items)
        for item, video in zip(items, videos, strict=True):
            split = listed.get("/".join([*name, item.stem]), folder_split)
            parts = (*name, "" if split == folder_split else split, video)
            groups[Group(split, tuple(filter(None, parts)) or ("images",))].append(item)
    return groups


def _pair(labels: Source, images: Source | None, tally: Tally) -> list[Item]:
    texts = sequence_files(labels, {".txt"})
    pictures = files_with_suffix(images, IMAGE_SUFFIXES) if images else []
    if not pictures:
        return [Item(stem, None, text) for stem, text in texts.items()]
    for stem in sorted(texts.keys() - {picture.stem for picture in pictures}):
        tally.add("left out {} with no image", "label file", texts[stem].name)
    for picture in pictures:
        if picture.stem not in texts:
            tally.add("read {} with no label file as empty", "image", picture.name)
    return [Item(picture.stem, picture, texts.get(picture.stem)) for picture in pictures]
