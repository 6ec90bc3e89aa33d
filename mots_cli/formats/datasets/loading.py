"""Labelled images of any layout, in one shape, to train on."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping
from collections.abc import Sequence as SequenceOf
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from mots_cli.core.errors import MotsError, counted
from mots_cli.core.masks import Mask
from mots_cli.core.structures import IGNORE_CLASS, IGNORE_ID, Segment, masks_of
from mots_cli.formats.datasets.classes import merge_classes, name_classes
from mots_cli.formats.datasets.exports import read_export
from mots_cli.formats.datasets.frame_names import first_few
from mots_cli.formats.datasets.labels import Labels, Size
from mots_cli.formats.datasets.tally import Tally
from mots_cli.formats.datasets.text_labels import read_text_layout

_LEAST_SHARE_OF_MASKS = 0.1


@dataclass(frozen=True)
class LabelledFrame:
    number: int
    path: Path
    segments: list[Segment]


@dataclass(frozen=True)
class Sequence:
    """Frames of one (height, width) in time order. A still is a sequence of one frame."""

    name: str
    size: Size
    frames: list[LabelledFrame]


@dataclass(frozen=True)
class Dataset:
    """classes: those that its labels cover. An object of another class may be there unmarked.

    validation: the export's own validation split, which is not among `sequences`.
    """

    root: Path
    classes: dict[int, str]
    sequences: list[Sequence]
    label_files: list[Path]
    validation: list[Sequence] = field(default_factory=list)

    @property
    def frame_count(self) -> int:
        return sum(len(sequence.frames) for sequence in self.sequences)

    def files(self) -> Iterator[Path]:
        yield from self.label_files
        yield from (frame.path for sequence in (*self.sequences, *self.validation) for frame in sequence.frames)


class _Part(NamedTuple):
    """A video, or a set of stills. Each sequence comes with its place in the dataset's order."""

    split: str
    classes: dict[int, str]
    placed: list[tuple[int, Sequence]]


def load_datasets(
    roots: SequenceOf[Path], exclude: Collection[str] = (), exclude_if_present: Collection[str] = ()
) -> list[Dataset]:
    """Datasets that have objects with masks, without the excluded sequences and stills.

    Each name in `exclude` must be in one of the datasets, since a mistyped one would leak held-out data.
    """
    loaded = [_load(root, _find(root), {*exclude, *exclude_if_present}) for root in roots]
    names = [name for _, dataset_names in loaded for name in dataset_names]
    if unknown := [name for name in exclude if name not in names]:
        listing = first_few(names)
        raise MotsError(f"cannot exclude {', '.join(unknown)}: no sequence or still has that name; there are {listing}")
    return [_with_masks(dataset) for dataset, _ in loaded]


def load_dataset(root: Path, export: Mapping[str, Labels] | None = None) -> Dataset:
    """One dataset, whose objects may be boxes. `export` is what `read_export` gave, if the caller has read it."""
    return _load(root, export or _find(root), ())[0]


def _load(root: Path, found: Mapping[str, Labels], exclude: Collection[str]) -> tuple[Dataset, list[str]]:
    """The dataset, and every name that could be excluded. A test split is left out, unless there is no other."""
    tally = Tally()
    splits = {labels.split for labels in found.values()}
    chosen = {name: labels for name, labels in found.items() if name not in exclude}
    if len(splits) > 1:
        chosen = _without_test_split(chosen, tally)
    chosen = _with_images(chosen, root, tally)
    _check_labelled_once(chosen, root)
    parts = [_read_part(name, labels, exclude, tally) for name, labels in chosen.items()]
    tally.report(root)
    classes = merge_classes(part.classes for part in parts)
    held_out_split = "val" if splits - {"val", "test"} else None
    training = _in_order([part for part in parts if part.split != held_out_split], classes)
    validation = _in_order([part for part in parts if part.split == held_out_split], classes)
    if not training:
        raise MotsError(f"{root}: no labelled frames" + (" outside the excluded sequences" if exclude else ""))
    files = dict.fromkeys(path for labels in found.values() for path in labels.files if isinstance(path, Path))
    stills = [image.name for labels in found.values() if not labels.tracked for image in labels.images.values()]
    return Dataset(root, classes, training, list(files), validation), [*found, *stills]


def _find(root: Path) -> dict[str, Labels]:
    if not root.exists():
        raise MotsError(f"{root}: no such file or folder")
    if root.suffix.lower() == ".zip" and not root.is_dir():
        raise MotsError(f"{root}: unpack the archive, and give its folder")
    if found := read_export(root) or (root.is_dir() and read_text_layout(root)):
        return found
    raise MotsError(
        f"{root}: not a dataset; expected COCO JSON, YOLO's images/ beside labels/, KITTI MOTS, MOTS20, or images/ "
        "beside instances/ or instances_txt/. From a labelling tool, export COCO with the images"
    )


def _without_test_split(found: Mapping[str, Labels], tally: Tally) -> dict[str, Labels]:
    image_count = sum(len(labels.images) for labels in found.values() if labels.split == "test")
    tally.add("left out {} of the test split", "image", count=image_count)
    return {name: labels for name, labels in found.items() if labels.split != "test"}


def _with_images(found: Mapping[str, Labels], root: Path, tally: Tally) -> dict[str, Labels]:
    """A dataset may come with the images of only some sequences, but none of a sequence's may be missing."""
    kept = {name: labels for name, labels in found.items() if any(image.path for image in labels.images.values())}
    for name, labels in found.items():
        absent = [image.name for image in labels.images.values() if not image.path]
        if absent and (name in kept or not kept):
            raise MotsError(
                f"{labels.source}: cannot find {counted(len(absent), 'image')} that it labels, such as {absent[0]}; "
                f"put the images in {(root if root.is_dir() else root.parent) / 'images'}"
            )
        if name not in kept:
            tally.add("left out {} whose images are absent", "sequence", name)
    if found and not kept:
        raise MotsError(f"{root}: has labels but no images; put each sequence's in {root / 'images' / '<sequence>'}")
    return kept


def _read_part(name: str, labels: Labels, exclude: Collection[str], tally: Tally) -> _Part:
    placed, frames = [], []
    for number, segments in labels.read(disjoint=labels.kind in ("COCO", "YOLO"), tally=tally):
        image = labels.images[number]
        assert image.path
        if image.size is None:
            raise MotsError(f"{image.path}: not a readable image: corrupt, cut short or of an unknown kind")
        if labels.tracked:
            _check_ids_differ(segments, f"{labels.source}: {image.name}")
            frames.append(LabelledFrame(number, image.path, segments))
        elif image.name not in exclude:
            objects = [segment._replace(track_id=index) for index, segment in enumerate(segments, 1)]
            still = Sequence(_storable(image.name), image.size, [LabelledFrame(0, image.path, objects)])
            placed.append((image.place, still))
    first = next(iter(labels.images.values()))
    if frames and first.size:
        placed.append((first.place, Sequence(_storable(name), first.size, frames)))
    used = {segment.class_id: segment.class_name for segment in _objects(sequence for _, sequence in placed)}
    named = {class_id: class_name for class_id, class_name in used.items() if class_name}
    return _Part(labels.split, name_classes(used, labels.classes | named), placed)


def _storable(name: str) -> str:
    """A file's name may hold bytes that are not UTF-8, which no database or report can store as text."""
    return name.encode(errors="backslashreplace").decode()


def _check_ids_differ(segments: list[Segment], place: str) -> None:
    ids = Counter(segment.track_id for segment in segments if segment.class_id != IGNORE_CLASS)
    if repeated := [track_id for track_id, count in ids.items() if count > 1]:
        raise MotsError(f"{place} has the track id {repeated[0]} twice")


def _check_labelled_once(sequences: Mapping[str, Labels], root: Path) -> None:
    """Two documents for the same images are versions of each other, and would leak if one were for validation."""
    sources: dict[Path | None, str] = {}
    for labels in sequences.values():
        for image in labels.images.values():
            if (other := sources.setdefault(image.path, str(labels.source))) != str(labels.source):
                raise MotsError(f"{root}: {other} and {labels.source} both label {image.name}; name the one to read")


def _objects(sequences: Iterable[Sequence]) -> Iterator[Segment]:
    frames = (frame for sequence in sequences for frame in sequence.frames)
    return (segment for frame in frames for segment in frame.segments if segment.class_id != IGNORE_CLASS)


def _with_classes(sequence: Sequence, own: Mapping[int, str], classes: Mapping[int, str]) -> Sequence:
    """Under the dataset's ids, where its sequences come with class files that differ."""
    if own.items() <= classes.items():
        return sequence
    ids = {name: class_id for class_id, name in classes.items()}
    new_ids = {IGNORE_CLASS: IGNORE_CLASS, **{class_id: ids[name] for class_id, name in own.items()}}
    frames = [
        replace(frame, segments=[segment._replace(class_id=new_ids[segment.class_id]) for segment in frame.segments])
        for frame in sequence.frames
    ]
    return replace(sequence, frames=frames)


def _in_order(parts: list[_Part], classes: Mapping[int, str]) -> list[Sequence]:
    placed = [(place, _with_classes(each, part.classes, classes)) for part in parts for place, each in part.placed]
    return [sequence for _, sequence in sorted(placed, key=lambda pair: pair[0])]


def _with_masks(dataset: Dataset) -> Dataset:
    """Refuses a dataset with no objects, or with hardly any masks. Among masks, a box becomes an ignore region."""
    if not any(_objects(dataset.sequences)):
        raise MotsError(f"{dataset.root}: no labelled objects in its {counted(dataset.frame_count, 'image')}")
    has_mask = [bool(segment.mask) for segment in _objects(dataset.sequences)]
    if sum(has_mask) < _LEAST_SHARE_OF_MASKS * len(has_mask):
        raise MotsError(
            f"{dataset.root}: has {counted(has_mask.count(False), 'box')} without a mask, and "
            f"{counted(sum(has_mask), 'mask')}; `mots label` makes masks from boxes"
        )
    tally = Tally()
    for sequence in (*dataset.sequences, *dataset.validation):
        for frame in sequence.frames:
            if boxes := [segment for segment in frame.segments if not segment.mask]:
                count = sum(box.class_id != IGNORE_CLASS for box in boxes)
                tally.add("read {} without a mask as ignore regions", "box", frame.path.name, count)
                frame.segments[:] = _with_ignored_rectangles(frame.segments, sequence.size)
    tally.report(dataset.root)
    return dataset


def _with_ignored_rectangles(segments: list[Segment], size: Size) -> list[Segment]:
    ignored = np.zeros(size, bool)
    for segment in segments:
        if not segment.mask:
            left, top, right, bottom = (max(round(edge), 0) for edge in segment.box)
            ignored[top:bottom, left:right] = True
    masked = [segment for segment in segments if segment.mask]
    for mask in masks_of(masked):
        ignored &= ~mask.to_array()
    return [*masked, Segment.from_mask(Mask.from_array(ignored), IGNORE_CLASS, IGNORE_ID)] if ignored.any() else masked
