"""`label`: choosing the pictures and the model that labels them."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from mots_cli.core.errors import MotsError, counted, warn
from mots_cli.formats.datasets.coco import Still
from mots_cli.formats.datasets.exports import EXPORT_SUFFIXES, read_export
from mots_cli.formats.datasets.labels import Labels
from mots_cli.formats.datasets.loading import Dataset, load_dataset
from mots_cli.formats.media.frames import FrameSource, find_frame_sources, image_frame
from mots_cli.jobs.labelled_dataset import Labeller, Picture, label_pictures
from mots_cli.segmenters.box_matching import match_boxes
from mots_cli.segmenters.choice import MASK_MODEL, PRETRAINED_PAIR, ModelChoice
from mots_cli.segmenters.classes import find_classes
from mots_cli.system.extras import require_extra
from mots_cli.system.shards import Shard


class Labelling(NamedTuple):
    """Each of the `stills` is labelled and stored as it is asked for. `total` is about how many there are, or 0."""

    stills: Iterator[Still]
    total: int


def label(source: Path, folder: Path, choice: ModelChoice, every: int, shard: Shard) -> Labelling:
    """Outline the objects of a dataset that has boxes, or find and outline those in bare frames."""
    pictures: Iterable[Picture]
    export = read_export(source, bare_pngs=False)
    if _has_boxes(source, export):
        dataset = load_dataset(source, export)
        boxed = boxed_pictures(dataset)
        pictures, count, labeller = shard.of(boxed[::every]), len(boxed), _outliner(choice, dataset.classes)
    else:
        sources = find_frame_sources(source)
        pictures, labeller = _bare_pictures(sources, every, shard), _finder(choice)
        count = sum(frames.frame_count() or 0 for frames in sources.values())
    return Labelling(label_pictures(pictures, labeller, folder, shard), count // every // shard.total)


def boxed_pictures(dataset: Dataset) -> list[Picture]:
    """Every frame of the dataset, under its own file name unless another frame has that too."""
    frames = [(part, frame) for part in (*dataset.sequences, *dataset.validation) for frame in part.frames]
    if dataset.validation:
        joined = counted(len(frames) - dataset.frame_count, "image")
        warn(f"{dataset.root}: its validation split of {joined} is labelled too, and joins the rest")
    uses = Counter(frame.path.name for _, frame in frames)
    return [
        Picture(
            frame.path.name if uses[frame.path.name] == 1 else f"{index:06}-{frame.path.name}",
            image_frame(frame.number, frame.path, sequence.size),
            frame.segments,
        )
        for index, (sequence, frame) in enumerate(frames)
    ]


def _has_boxes(source: Path, export: Mapping[str, Labels]) -> bool:
    """Datasets of masks count as bare frames, since their objects need no outlining."""
    if source.suffix.lower() in EXPORT_SUFFIXES or (source / "gt" / "labels.txt").is_file():
        return True
    return any(labels.kind in ("COCO", "YOLO") for labels in export.values())


def _bare_pictures(sources: Mapping[str, FrameSource], every: int, shard: Shard) -> Iterator[Picture]:
    stills = ((name, still) for name, source in sources.items() for still in islice(source.stills(), 0, None, every))
    for sequence, open_still in shard.of(stills):
        frame = open_still()
        file_name = frame.path.name if frame.path else f"{frame.number:06}.jpg"
        yield Picture(f"{sequence.replace('/', '-')}-{file_name}", frame, [])


def _finder(choice: ModelChoice) -> Labeller:
    model = choice.load()
    credit = f"objects and masks by {Path(choice.name).name}"
    return Labeller(
        lambda picture: model.label(picture.frame), model.classes, credit, model.identity, not choice.uses_torch
    )


def _outliner(choice: ModelChoice, classes: dict[int, str]) -> Labeller:
    if choice.box_model or choice.classes:
        raise MotsError("the dataset gives the boxes and their classes; leave out --box-model and --classes")
    if choice.name != PRETRAINED_PAIR:
        return _box_matcher(choice, classes)
    require_extra("pretrained", "outlining boxes")
    from mots_cli.segmenters.pretrained.box_masks import BoxMasker
    from mots_cli.system.devices import choose_device

    name = choice.mask_model or MASK_MODEL
    masker = BoxMasker(name, choose_device(choice.device))
    return Labeller(
        lambda picture: masker.label(picture.frame.read(*picture.frame.size), picture.boxes),
        classes,
        f"masks by {Path(name).name} from given boxes",
        masker.identity,
    )


def _box_matcher(choice: ModelChoice, classes: dict[int, str]) -> Labeller:
    model = choice.load()
    find_classes(classes.values(), model.classes, choice.name)  # Refuses a class that the model does not know.
    return Labeller(
        lambda picture: match_boxes(model, picture.frame, picture.boxes, classes),
        classes,
        f"masks by {Path(choice.name).name} from given boxes",
        model.identity,
        not choice.uses_torch,
    )
