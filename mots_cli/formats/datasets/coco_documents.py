"""Finding an export's COCO documents, and reading them as sequences of labels."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

from mots_cli.core.errors import MotsError, warn
from mots_cli.core.structures import NO_TRACK, FrameSegments
from mots_cli.formats.datasets.classes import ids_by_name, mots_classes
from mots_cli.formats.datasets.coco import document_name
from mots_cli.formats.datasets.coco_annotations import AnnotationReader
from mots_cli.formats.datasets.coco_entries import Entry, read_categories
from mots_cli.formats.datasets.coco_images import CocoImage, read_images
from mots_cli.formats.datasets.coco_videos import (
    as_coco_video,
    by_frame_number,
    by_video,
    complete_track_ids,
    mark_cvat_tasks,
    track_ids,
    video_titles,
)
from mots_cli.formats.datasets.labels import Images, LabelledImage, Labels
from mots_cli.formats.datasets.layouts import files_with_suffix, split_of, subset_name, tell_apart
from mots_cli.formats.datasets.tally import Tally
from mots_cli.system.files import Source, open_text, read_json
from mots_cli.system.shards import Shard

_PART = re.compile(r"instances-\d+-of-(\d{1,6})\.json")
_OTHER_TASKS = ("captions_", "person_keypoints_", "image_info_", "labels_", "panoptic_", "stuff_")
_DATASET_KEY = re.compile(r'"annotations"\s*:\s*(\[|null)|"images"\s*:\s*\[\s*{')


@dataclass
class _Subset:
    """One document, or all the parts of one that `mots label` wrote."""

    name: tuple[str, ...]
    files: list[Source]
    images: list[CocoImage]
    videos: dict[int | str, str]
    class_ids: dict[int, int]


def holds_coco_dataset(path: Source) -> bool:
    """Judged from the text, so that a faulty dataset is still reported as one."""
    with open_text(path) as stream:
        opening = stream.read(1000)
        return not opening.lstrip().startswith("[") and bool(_DATASET_KEY.search(opening + stream.read()))


def documents_in(folder: Source) -> list[Source]:
    """The COCO datasets in a folder and in its `annotations/`. COCO's other tasks give way to its instances."""
    folders = [place for place in (folder, folder / "annotations") if place.is_dir()]
    paths = [path for place in folders for path in files_with_suffix(place, {".json"})]
    if any(path.name.startswith("instances_") for path in paths):
        paths = [path for path in paths if not path.name.startswith(_OTHER_TASKS)]
    for path in paths:
        if part := _PART.fullmatch(path.name):
            parts = [path.parent / document_name(Shard(number, int(part[1]))) for number in range(int(part[1]))]
            if missing := [document for document in parts if not document.exists()]:
                raise MotsError(f"{missing[0]}: this part of the dataset is not finished")
    return [path for path in paths if holds_coco_dataset(path)]


def read_documents(paths: list[Source], own_name: str) -> dict[str, Labels]:
    """The sequences of an export's documents. A lone sequence with no name of its own is called `own_name`."""
    return _labels_of([(path, read_json(path)) for path in paths], own_name) if paths else {}


def labels_of_document(document: Entry, path: Source) -> dict[str, Labels]:
    """The sequences of a dataset that is already parsed."""
    return _labels_of([(path, document)], path.stem)


def _labels_of(documents: list[tuple[Source, Any]], own_name: str) -> dict[str, Labels]:
    subsets, classes = _read_subsets(_labelled(documents))
    for place, image in enumerate(image for subset in subsets for image in subset.images):
        image.place = place
    titles = tell_apart([subset.name for subset in subsets]) if len(subsets) > 1 else [own_name]
    names, sequences = [], []
    for subset, title in zip(subsets, titles, strict=True):
        split = split_of(re.split("[_. -]", title)) if len(subsets) > 1 else ""
        for video, labels in _sequences(subset, classes, split):
            names.append((title, video) if video else (title,))
            sequences.append(labels)
    if not sequences:
        raise MotsError(f"{documents[0][0]}: lists no images")
    return dict(zip(tell_apart(names), sequences, strict=True))


def _sequences(subset: _Subset, classes: dict[int, str], split: str) -> Iterator[tuple[str, Labels]]:
    tally, source = Tally(), subset.files[0]
    mark_cvat_tasks(subset.images)
    has_tracks = bool(track_ids(subset.images) - {NO_TRACK})
    for video, images in by_video(subset.images, subset.videos).items():
        frames = by_frame_number(images, tally)
        tracked = has_tracks and complete_track_ids(list(frames.values()), tally)
        entries = {
            number: LabelledImage(image.name.name, image.path, image.size, image.id, image.place)
            for number, image in frames.items()
        }
        parse = partial(_frames, frames)
        yield video, Labels(source, "COCO", classes, entries, parse, tracked, subset.files, split, subset.class_ids)
    tally.report(source)


def _frames(frames: dict[int, CocoImage], images: Images, tally: Tally) -> Iterator[FrameSegments]:
    return ((number, list(frames[number].segments)) for number in images)


def _labelled(documents: list[tuple[Source, Any]]) -> list[tuple[Source, Entry]]:
    """Without the test splits that list images but no annotations."""
    for path, document in documents:
        if not isinstance(document, dict):
            raise MotsError(f"{path}: not a COCO dataset: expected an object with images and annotations")
    labelled = [(path, document) for path, document in documents if document.get("annotations") is not None]
    for path, document in documents if labelled else ():
        if document.get("annotations") is None:
            warn(f"{path}: left out, since it has no annotations")
    return labelled or documents


def _read_subsets(documents: list[tuple[Source, Entry]]) -> tuple[list[_Subset], dict[int, str]]:
    categories = [read_categories(document, path) for path, document in documents]
    classes = mots_classes(names for names, _ in categories)
    for placeholder in {name for _, placeholders in categories for name in placeholders}:
        warn(f"{documents[0][0]}: left out category 0 ({placeholder}), which only groups the classes")
    subsets: dict[tuple[str, ...], _Subset] = {}
    for (path, document), (names, _) in zip(documents, categories, strict=True):
        if "images" not in document and "videos" in document:
            document = as_coco_video(document, path)
        images, class_ids, tally = read_images(document, path), ids_by_name(names, classes), Tally()
        AnnotationReader(document, path, class_ids, classes, tally).add_to(images)
        tally.report(path)
        name = _name_of_subset(path)
        if name in subsets and not _PART.fullmatch(path.name):
            name = *name, path.stem
        subset = subsets.setdefault(name, _Subset(name, [], [], video_titles(document, path), class_ids))
        subset.files.append(path)
        subset.images += images.values()
    return list(subsets.values()), classes


def _name_of_subset(path: Source) -> tuple[str, ...]:
    """Its folder, and what its file name adds, such as the train of `instances_train.json`."""
    folder = path.parent.parent if path.parent.name == "annotations" else path.parent
    generic = _PART.fullmatch(path.name) or path.stem in ("_annotations.coco", "annotations", "instances", "labels")
    return (folder.name,) if generic else (folder.name, subset_name(path))
