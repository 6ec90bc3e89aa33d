"""Datasets whose labels are a text file a sequence, beside their frames: KITTI MOTS, MOTS20 and CVAT's MOT."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

from mots_cli.core.errors import MotsError
from mots_cli.core.structures import IGNORE_CLASS, FrameSegments
from mots_cli.formats.datasets.classes import classes_beside
from mots_cli.formats.datasets.labels import Images, LabelledImage, Labels
from mots_cli.formats.datasets.layouts import (
    LABEL_LIST,
    SequenceFiles,
    find_sequences,
    number_frames,
    split_of,
    subfolders,
)
from mots_cli.formats.datasets.tally import Tally
from mots_cli.formats.media.images import image_size
from mots_cli.formats.tracks.sources import read_labels


def read_text_layout(root: Path) -> dict[str, Labels]:
    """By sequence name, with those of a validation split. Each file is read only when its labels are."""
    sequences = {name: _labels(files, "") for name, files in find_sequences(root).items()}
    for folder in subfolders(root):
        if split_of([folder.name]) == "val" and folder.name not in sequences:
            for name, files in find_sequences(folder).items():
                sequences[f"{folder.name}-{name}" if name in sequences else name] = _labels(files, "val")
    return sequences


def _labels(files: SequenceFiles, split: str) -> Labels:
    paths = number_frames(files.frames) if isinstance(files.frames, Path) else {}
    size = image_size(next(iter(paths.values()))) if paths else None
    from_cvat = files.labels.parent.name == "gt" and (files.labels.parent / LABEL_LIST).is_file()
    if from_cvat and not all(path.stem.isdecimal() for path in paths.values()):
        paths = dict(enumerate(paths.values(), 1))  # CVAT counts such images from 1, whatever their names hold.
    images = {number: LabelledImage(path.name, path, size) for number, path in paths.items()}
    declared = classes_beside(files.labels)
    classes = {class_id: name for class_id, name in declared.items() if class_id != IGNORE_CLASS}
    parse = partial(_frames, files, declared)
    return Labels(files.labels, "text", classes, images, parse, True, [files.labels], split)


def _frames(files: SequenceFiles, declared: dict[int, str], images: Images, tally: Tally) -> Iterator[FrameSegments]:
    frames = read_labels(files.labels, declared)
    segments = [segment for in_frame in frames.values() for segment in in_frame]
    if 0 in images and 0 not in frames and segments and not segments[0].mask:
        frames = {number - 1: in_frame for number, in_frame in frames.items()}
        tally.add("matched {} of boxes counted from 1 to images counted from 0", "file", files.labels)
    if missing := frames.keys() - images.keys():
        raise MotsError(f"{files.labels}: labels frame {min(missing)}, but {files.frames} has no image for it")
    for number, image in images.items():
        in_frame = frames.get(number, [])
        if in_frame and (mask := in_frame[0].mask) and (mask.height, mask.width) != image.size:
            raise MotsError(f"{files.labels}: masks have the height and width {mask[:2]}, but the frames {image.size}")
        visible = [segment for segment in in_frame if segment.box[2] > segment.box[0]]
        tally.add("left out {} with no area", "object", image.name, len(in_frame) - len(visible))
        yield number, visible
