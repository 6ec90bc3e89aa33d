"""Folders of label PNGs, and the images that lie beside them."""

import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

from mots_cli.core.errors import MotsError
from mots_cli.formats.datasets.classes import read_class_file, read_label_list, read_lines
from mots_cli.formats.datasets.frame_names import (
    are_consecutive_pictures,
    are_cvat_video_frames,
    number_names,
    refuse_cvat_project,
    stepped_range,
)
from mots_cli.formats.datasets.label_images import choose_encoding, png_size, read_label_images
from mots_cli.formats.datasets.labels import Images, LabelledImage, Labels
from mots_cli.formats.datasets.layouts import (
    FRAME_FOLDERS,
    LABEL_LIST,
    dataset_root,
    files_with_suffix,
    first_folder,
    folders_holding,
    number_frames,
    split_of,
    tell_apart,
)
from mots_cli.formats.datasets.tally import Tally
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
    found = list(folders_holding(top, {".png"}))
    for inner, labels in found:
        beside = images and images.joinpath(*inner)
        if images and beside and not beside.is_dir():  # The images of a lone sequence may lie in images/ itself.
            beside = images if len(found) == 1 else None
        yield PngFolder((*name, *inner), labels, beside, top, root)


def read_png_folders(folders: list[PngFolder], own_name: str) -> dict[str, Labels]:
    """By sequence name. A lone sequence with no name of its own is called `own_name`."""
    if not folders:
        return {}
    nameless = len(folders) == 1 and folders[0].name in ((), ("default",))
    names = [own_name] if nameless else tell_apart([folder.name or (own_name,) for folder in folders])
    tally = Tally()
    sequences = {name: _labels(folder, tally) for name, folder in zip(names, folders, strict=True)}
    tally.report(folders[0].root)
    return sequences


def _labels(folder: PngFolder, tally: Tally) -> Labels:
    paths = files_with_suffix(folder.labels, {".png"})
    refuse_cvat_project([path.name for path in paths], folder.labels)
    label_list = next((path for place in (folder.labels, folder.top) if (path := place / LABEL_LIST).is_file()), None)
    if label_list:
        declared = read_label_list(label_list)
    else:
        places = folder.labels, folder.root, dataset_root(folder.root)
        declared = next(filter(None, map(read_class_file, places)), {})
    encoding = choose_encoding(paths, declared, from_cvat=label_list is not None)
    if encoding.kind == "DAVIS" and len(declared) > 1:
        tally.add("read {} whose PNGs hold ids but no classes as of one class, named object", "sequence")
    pngs, frames = _pair_with_images(paths, folder)
    images = {
        number: LabelledImage(frames.get(number, png).name, frames.get(number), png_size(png))
        for number, png in pngs.items()
    }
    tracked = _is_video(pngs, images, encoding.kind == "MOTS PNG", tally)
    if label_list:
        images |= _empty_cvat_frames(images, frames, tally)
    for number in sorted(frames.keys() - images.keys()):
        tally.add("left out {} with no label PNG", "image", frames[number].name)
    return Labels(
        folder.labels,
        encoding.kind,
        encoding.classes,
        dict(sorted(images.items())),
        parse=partial(read_label_images, pngs, encoding),
        tracked=tracked,
        files=[*paths, label_list] if label_list else paths,
        split=_davis_split(folder) or split_of(folder.name),
        class_ids=encoding.class_ids,
    )


def _empty_cvat_frames(labelled: Images, frames: dict[int, Path], tally: Tally) -> Images:
    """CVAT writes no PNG for a frame with no objects. Without the images, only those between the PNGs are known."""
    size = next(iter(labelled.values())).size
    known = {number: LabelledImage(path.name, path, size) for number, path in frames.items()}
    if not frames and are_cvat_video_frames([image.name for image in labelled.values()]):
        known = {number: LabelledImage(f"frame_{number:06}.png", None, size) for number in stepped_range(labelled)}
    empty = {number: image for number, image in known.items() if number not in labelled}
    for image in empty.values():
        tally.add("read {} with no label PNG as empty", "frame", image.name)
    return empty


def _is_video(pngs: dict[int, Source], images: Images, is_mots: bool, tally: Tally) -> bool:
    """MOTS PNGs always are. Others are stills, unless they are named as frames and have one size."""
    if not is_mots and not are_consecutive_pictures([png.name for png in pngs.values()]):
        return False
    first = next(iter(images.values()))
    for number, image in images.items():
        if image.size != first.size:
            if is_mots:
                raise MotsError(f"{pngs[number]}: height and width are {image.size}, but {first.size} in {first.name}")
            tally.add("read {} as stills, since their sizes differ", "label image", pngs[number].name, len(pngs))
            return False
    return True


def _pair_with_images(paths: list[Source], folder: PngFolder) -> tuple[dict[int, Source], dict[int, Path]]:
    """The PNGs and the images by frame number. A PNG belongs to the image of its name, or else of its number."""
    frames = number_frames(folder.images) if isinstance(folder.images, Path) else {}
    numbers = {image.stem: number for number, image in frames.items()}
    namesakes = {png.name: numbers.get(png.stem, numbers.get(_LABEL_ENDING.sub("", png.stem))) for png in paths}
    pngs = {number: png for png in paths if (number := namesakes[png.name]) is not None}
    if len(pngs) < len(paths):
        any_namesake = bool(pngs)
        by_name = {png.name: png for png in paths}
        pngs = {number: by_name[name] for number, name in number_names(list(by_name), folder.labels).items()}
        if any_namesake or (len(pngs) != len(frames) and not are_consecutive_pictures(list(by_name))):
            # A PNG whose image is missing must not borrow another by its position.
            frames = {number: frames[own] for number, png in pngs.items() if (own := namesakes[png.name]) is not None}
    return dict(sorted(pngs.items())), frames


def _davis_split(folder: PngFolder) -> str:
    """DAVIS lists each split's sequences in a file."""
    for split in ("train", "val"):
        listing = folder.root / "ImageSets" / "2017" / f"{split}.txt"
        if listing.is_file() and folder.labels.name in read_lines(listing):
            return split
    return ""
