"""YOLO datasets: a text file for each image, with a class and a polygon or box a row, in shares of the image's size."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple, cast

import numpy as np

from mots_cli.core.errors import Faults, MotsError, warn
from mots_cli.core.structures import IGNORE_CLASS, IGNORE_ID, NO_TRACK, FrameSegments, Segment
from mots_cli.formats.datasets.classes import mots_class_ids, read_lines
from mots_cli.formats.datasets.coco import parse_segmentation
from mots_cli.formats.datasets.frame_names import frame_numbers, refuse_cvat_project, video_names
from mots_cli.formats.datasets.labels import Images, LabelledImage, Labels, Size
from mots_cli.formats.datasets.layouts import (
    IMAGE_SUFFIXES,
    files_with_suffix,
    folder_name,
    folders_holding,
    sequence_files,
    split_of,
    subfolders,
    tell_apart,
)
from mots_cli.formats.datasets.tally import Tally
from mots_cli.formats.datasets.yolo_config import read_config
from mots_cli.formats.tracks.rows import real_number, split_rows, whole_number
from mots_cli.formats.tracks.yolo_text import are_yolo_files
from mots_cli.system.files import Source

_BOX_VALUES = 4
_FURTHEST = 1.5
"""Augmented polygons overshoot their image a little. Pixel coordinates overshoot it by far."""


class _Row(NamedTuple):
    class_index: int
    shape: list[float]
    score: float
    track_id: int


class _Folder(NamedTuple):
    """A folder of labels, the names that lead to it, and its folder of images."""

    name: tuple[str, ...]
    labels: Source
    images: Source | None


class _Group(NamedTuple):
    """A video, or a set of stills."""

    split: str
    name: tuple[str, ...]


class _Item(NamedTuple):
    """An image and its labels, of which either may be absent."""

    stem: str
    image: Source | None
    labels: Source | None


def shape_segment(values: Sequence[float], size: Size, class_id: int) -> Segment:
    """Four values are a box's centre, width and height. More are a polygon's x, y, x, y... Raises ValueError."""
    if len(values) == _BOX_VALUES:
        x, y, width, height = np.multiply(values, size[::-1] * 2).tolist()
        return Segment((x - width / 2, y - height / 2, x + width / 2, y + height / 2), None, class_id)
    if len(values) % 2:
        raise ValueError("a polygon has an x without its y")
    polygon = np.reshape(values, (-1, 2)) * size[::-1]
    return Segment.from_mask(parse_segmentation([polygon.tolist()], size), class_id)


def read_yolo(root: Source, config_path: Source | None = None) -> dict[str, Labels]:
    """The splits and videos of a YOLO dataset by name. Empty if `root` is not one."""
    own_folders = list(_label_folders(root))
    folders = own_folders or list(_mixed_folders(root))
    if not folders:
        return {}
    config = read_config(root, config_path)
    is_dataset = (config.is_yaml or any(folder.images for folder in folders)) if own_folders else config.path
    if not is_dataset:
        return {}  # It is what ultralytics saves of a run, which is read as tracks.
    tally = Tally()
    groups = _group(folders, config.splits, tally)
    _count_unlabelled_folders(root, folders, tally)
    texts = [item.labels for items in groups.values() for item in items if item.labels]
    names = config.names
    rows, tracked = _read_rows(texts, names, config.is_pose)
    if not names:
        warn(f"{root}: no data.yaml or classes.txt names the classes, so they go by their numbers")
        names = {row.class_index: f"class{row.class_index}" for file_rows in rows.values() for row in file_rows}
    class_ids, classes = mots_class_ids(dict(sorted(names.items())))
    titles = tell_apart([name for _, name in groups]) if len(groups) > 1 else [folder_name(root)]
    sequences = {}
    for title, ((split, _), items) in zip(titles, groups.items(), strict=True):
        if tracked:
            refuse_cvat_project([f"{item.stem}.txt" for item in items], root)
        frames = _by_frame_number(items)
        images = {number: _image(item) for number, item in frames.items()}
        frame_rows = {number: rows.get(str(item.labels), []) for number, item in frames.items()}
        parse = partial(_frames, frame_rows, class_ids, classes)
        files = [path for path in (config.path, *(item.labels for item in items)) if path]
        sequences[title] = Labels(root, "YOLO", classes, images, parse, tracked, files, split, class_ids)
    tally.report(root)
    return sequences


def _label_folders(root: Source) -> Iterator[_Folder]:
    for base in (root, *subfolders(root)):
        name = () if base is root else (base.name,)
        if (base / "labels").is_dir():
            for inner, labels in folders_holding(base / "labels", {".txt"}):
                images = base.joinpath("images", *inner)
                yield _Folder((*name, *inner), labels, images if images.is_dir() else None)
        elif darknet := re.fullmatch(r"obj_(.+)_data", base.name):  # CVAT's YOLO 1.1
            for inner, labels in folders_holding(base, {".txt"}):
                yield _Folder((darknet[1], *inner), labels, labels)


def _mixed_folders(root: Source) -> Iterator[_Folder]:
    """Folders in which each label file lies beside its image."""
    for folder in (root, *subfolders(root)):
        texts = {path.stem for path in files_with_suffix(folder, {".txt"})}
        pairs = [path for path in files_with_suffix(folder, IMAGE_SUFFIXES) if path.stem in texts] if texts else []
        if are_yolo_files([folder / f"{image.stem}.txt" for image in pairs]):
            yield _Folder(() if folder is root else (folder.name,), folder, folder)


def _count_unlabelled_folders(root: Source, labelled: list[_Folder], tally: Tally) -> None:
    read = {str(folder.images) for folder in labelled}
    for top in (base / "images" for base in (root, *subfolders(root))):
        for _, folder in folders_holding(top, IMAGE_SUFFIXES) if top.is_dir() else ():
            if str(folder) not in read:
                count = len(files_with_suffix(folder, IMAGE_SUFFIXES))
                tally.add("left out {} whose folder has no labels", "image", folder, count)


def _group(folders: list[_Folder], listed: dict[str, str], tally: Tally) -> dict[_Group, list[_Item]]:
    groups: dict[_Group, list[_Item]] = defaultdict(list)
    for name, labels, images in folders:
        items = _pair(labels, images, tally)
        folder_split = split_of(name) or next(filter(None, map(listed.get, name)), "")
        videos = video_names([f"{item.stem}.txt" for item in items]) or [""] * len(items)
        for item, video in zip(items, videos, strict=True):
            split = listed.get("/".join([*name, item.stem]), folder_split)
            parts = (*name, "" if split == folder_split else split, video)
            groups[_Group(split, tuple(filter(None, parts)) or ("images",))].append(item)
    return groups


def _pair(labels: Source, images: Source | None, tally: Tally) -> list[_Item]:
    texts = sequence_files(labels, {".txt"})
    pictures = files_with_suffix(images, IMAGE_SUFFIXES) if images else []
    if not pictures:
        return [_Item(stem, None, text) for stem, text in texts.items()]
    for stem in sorted(texts.keys() - {picture.stem for picture in pictures}):
        tally.add("left out {} with no image", "label file", texts[stem].name)
    for picture in pictures:
        if picture.stem not in texts:
            tally.add("read {} with no label file as empty", "image", picture.name)
    return [_Item(picture.stem, picture, texts.get(picture.stem)) for picture in pictures]


def _by_frame_number(items: list[_Item]) -> dict[int, _Item]:
    numbers = frame_numbers([f"{item.stem}.txt" for item in items])
    return dict(sorted(zip(numbers, items, strict=True), key=lambda pair: pair[0]))


def _image(item: _Item) -> LabelledImage:
    if item.image is None:
        return LabelledImage(f"{item.stem}.jpg", None, None)
    from mots_cli.formats.media.images import image_size

    path = item.image if isinstance(item.image, Path) else None
    return LabelledImage(item.image.name, path, image_size(cast(Path, item.image)))  # It opens a zip's member too.


def _read_rows(texts: list[Source], names: dict[int, str], is_pose: bool) -> tuple[dict[str, list[_Row]], bool]:
    """Each file's rows, and whether they end in a track id, as those of CVAT's tracks do."""
    lines = [list(split_rows(read_lines(path))) for path in texts]
    rows = [fields[: 1 + _BOX_VALUES] if is_pose else fields for numbered in lines for _, fields in numbered]
    tracked = all(fields[-1].isdecimal() for fields in rows) and any(
        len(fields) % 2 == 0 or (len(fields) > 1 + _BOX_VALUES and float(fields[-1]) > 1) for fields in rows
    )
    parsed: dict[str, list[_Row]] = defaultdict(list)
    for path, numbered in zip(texts, lines, strict=True):
        faults = Faults(str(path))
        for line, fields in numbered:
            try:
                parsed[str(path)].append(_row(fields[: 1 + _BOX_VALUES] if is_pose else fields, names, tracked))
            except ValueError as error:
                faults.add(line, error)
        faults.raise_any()
    return parsed, tracked


def _row(fields: list[str], names: dict[int, str], tracked: bool) -> _Row:
    """A class, a shape, then perhaps a score, then perhaps a track id."""
    index = whole_number(fields[0], "the class")
    if index < 0 or (names and index not in names):
        raise ValueError(f"class {index} is not among the dataset's {len(names)} names, which count from 0")
    track_id = whole_number(fields[-1], "the track id") if tracked else NO_TRACK
    shape = [real_number(field, "a coordinate") for field in (fields[1:-1] if tracked else fields[1:])]
    score = shape.pop() if len(shape) % 2 else 1.0
    if len(shape) < _BOX_VALUES:
        raise ValueError("expected a class, then a box's four values or a polygon's points")
    if max(map(abs, shape)) > _FURTHEST:
        raise ValueError("YOLO coordinates are shares of the image's size, from 0 to 1, but these seem to be pixels")
    return _Row(index, shape, score, track_id)


def _frames(
    rows: dict[int, list[_Row]],
    class_ids: dict[int, int],
    classes: dict[int, str],
    images: Images,
    tally: Tally,
) -> Iterator[FrameSegments]:
    for number, image in images.items():
        if image.size is None:
            raise MotsError(
                f"{image.name} is not in images/, and YOLO labels hold no frame size; "
                "give it with --frame-size, as in 1920x1080"
            )
        segments = []
        for row in rows[number]:
            class_id = class_ids[row.class_index]
            segment = shape_segment(row.shape, image.size, class_id)
            left, top, right, bottom = segment.box
            if right <= left or bottom <= top:
                tally.add("left out {} with no area", "object", image.name)
                continue
            track_id = row.track_id
            if class_id == IGNORE_CLASS:
                tally.add("read {} as ignore regions, by the name of their class", "object")
                track_id = IGNORE_ID
            segments.append(segment._replace(track_id=track_id, score=row.score, class_name=classes.get(class_id)))
        yield number, segments
