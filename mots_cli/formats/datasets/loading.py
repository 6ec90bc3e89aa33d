"""Labelled images of any layout, in one shape."""

from collections.abc import Collection, Iterator
from collections.abc import Sequence as SequenceOf
from dataclasses import dataclass
from pathlib import Path

from mots_cli.core.errors import MotsError
from mots_cli.core.structures import Segment
from mots_cli.formats.datasets.classes import name_classes, read_class_file
from mots_cli.formats.datasets.coco import find_documents, read_coco
from mots_cli.formats.datasets.layouts import SequenceFiles, find_sequences, number_frames
from mots_cli.formats.media.images import read_image
from mots_cli.formats.tracks.mask_table import MaskTable
from mots_cli.formats.tracks.reading import read_tracks


@dataclass(frozen=True)
class LabelledFrame:
    number: int
    path: Path
    segments: list[Segment]


@dataclass(frozen=True)
class Sequence:
    """Frames of one (height, width) in time order. A still is a sequence of one frame."""

    name: str
    size: tuple[int, int]
    frames: list[LabelledFrame]


@dataclass(frozen=True)
class Dataset:
    """`classes` are those its labels cover: an object of another class may be there unmarked."""

    root: Path
    classes: dict[int, str]
    sequences: list[Sequence]
    label_files: list[Path]

    @property
    def frame_count(self) -> int:
        return sum(len(sequence.frames) for sequence in self.sequences)

    def files(self) -> Iterator[Path]:
        yield from self.label_files
        yield from (frame.path for sequence in self.sequences for frame in sequence.frames)


def load_datasets(roots: SequenceOf[Path], exclude: Collection[str] = ()) -> list[Dataset]:
    """Datasets with masks, without the sequences named in `exclude`."""
    datasets = [load_dataset(root, exclude) for root in roots]
    for dataset in datasets:
        frames = (frame for sequence in dataset.sequences for frame in sequence.frames)
        if boxed := next((frame for frame in frames if not all(segment.mask for segment in frame.segments)), None):
            raise MotsError(f"{dataset.root}: {boxed.path.name} has a box without a mask; `mots label` makes masks")
    return datasets


def load_dataset(root: Path, exclude: Collection[str] = ()) -> Dataset:
    if not root.exists():
        raise MotsError(f"{root}: no such file or folder")
    found = {name: files for name, files in find_sequences(root).items() if files.frames} if root.is_dir() else {}
    dataset = _load_videos(root, found, exclude) if found else _load_stills(root, exclude)
    if not dataset.sequences:
        raise MotsError(f"{root}: no labelled frames" + (" outside the excluded sequences" if exclude else ""))
    return dataset


def _load_stills(root: Path, exclude: Collection[str]) -> Dataset:
    documents = find_documents(root) if root.is_dir() else [root]
    if not documents:
        raise MotsError(
            f"{root}: not a dataset; expected KITTI MOTS, MOTS20, images/ beside instances/ or instances_txt/, "
            "or COCO JSON"
        )
    parts = [read_coco(document) for document in documents]
    sequences = [
        Sequence(still.path.name, still.size, [LabelledFrame(0, still.path, still.segments)])
        for stills, _ in parts
        for still in stills
        if still.path.name not in exclude
    ]
    return Dataset(root, parts[0][1], sequences, documents)


def _load_videos(root: Path, found: dict[str, SequenceFiles], exclude: Collection[str]) -> Dataset:
    sequences = [
        _load_sequence(name, files.labels, files.frames)
        for name, files in found.items()
        if files.frames and name not in exclude
    ]
    used = {segment.class_id for sequence in sequences for frame in sequence.frames for segment in frame.segments}
    return Dataset(root, name_classes(used, read_class_file(root)), sequences, [f.labels for f in found.values()])


def _load_sequence(name: str, labels: Path, folder: Path) -> Sequence:
    paths, table = number_frames(folder), read_tracks(labels)
    if not isinstance(table, MaskTable):
        raise MotsError(f"{labels}: holds boxes, but masks are needed")
    if labels.is_dir():
        # A frame with no label image is unlabelled, not empty.
        by_stem = {path.stem: path for path in paths.values()}
        paired = {number: by_stem.get(png.stem) or paths.get(number) for number, png in number_frames(labels).items()}
        paths = {number: path for number, path in paired.items() if path}
    segments = table.segments_by_frame()
    if not paths:
        raise MotsError(f"{folder}: no images for the labels in {labels}")
    if missing := segments.keys() - paths.keys():
        raise MotsError(f"{labels}: labels frame {min(missing)}, but {folder} has no image for it")
    height, width = table.size or read_image(next(iter(paths.values()))).shape[:2]
    frames = [
        LabelledFrame(number, path, [segment for segment in segments.get(number, []) if segment.box[2] > 0])
        for number, path in paths.items()
    ]
    return Sequence(name, (height, width), frames)
