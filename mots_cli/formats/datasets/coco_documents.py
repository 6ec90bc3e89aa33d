"""COCO datasets and their video forms, CocoVID and YouTube-VIS, as sequences of labels."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import count
from typing import Any

from mots_cli.core.errors import MotsError, warn
from mots_cli.core.structures import IGNORE_CLASS, MAX_FRAME, NO_TRACK, FrameSegments
from mots_cli.formats.datasets.classes import ids_by_name, mots_classes
from mots_cli.formats.datasets.coco import document_name
from mots_cli.formats.datasets.coco_annotations import AnnotationReader
from mots_cli.formats.datasets.coco_entries import Entry, blaming, entries_in, id_in, list_in, read_categories
from mots_cli.formats.datasets.coco_images import CocoImage, read_images
from mots_cli.formats.datasets.frame_names import numbers_in_names, places_in_order, stray_names, video_names
from mots_cli.formats.datasets.labels import LabelledImage, Labels, Tally
from mots_cli.formats.datasets.layouts import files_with_suffix, split_of, subset_name, tell_apart
from mots_cli.system.files import Source, open_text, read_json
from mots_cli.system.shards import Shard

_PART = re.compile(r"instances-\d+-of-(\d{1,6})\.json")
_OTHER_TASKS = ("captions_", "person_keypoints_", "image_info_", "labels_", "panoptic_", "stuff_")
_DATASET_KEY = re.compile(r'"(annotations|categories)"\s*:\s*(\[|null)')


@dataclass
class _Subset:
    """One document, or all the parts of one that `mots label` wrote."""

    name: tuple[str, ...]
    files: list[Source]
    images: list[CocoImage]
    videos: dict[int | str, str]
    class_ids: dict[int, int]


def is_coco_dataset(document: Any) -> bool:
    """Whether parsed JSON is a dataset, rather than results."""
    return isinstance(document, dict) and ("annotations" in document or {"images", "categories"} <= document.keys())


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


def read_documents(paths: Iterable[Source], own_name: str) -> dict[str, Labels]:
    """The sequences of an export's documents. A lone sequence with no name of its own is called `own_name`."""
    return _labels_of([(path, read_json(path)) for path in paths], own_name)


def labels_of_document(document: Entry, path: Source) -> dict[str, Labels]:
    """The sequences of a dataset that is already parsed."""
    return _labels_of([(path, document)], path.stem)


def _labels_of(documents: list[tuple[Source, Any]], own_name: str) -> dict[str, Labels]:
    subsets, classes = _read_subsets(_labelled(documents))
    subset_names = tell_apart([subset.name for subset in subsets]) if len(subsets) > 1 else [own_name]
    names, sequences = [], []
    places = {id(image): place for place, image in enumerate(i for subset in subsets for i in subset.images)}
    for subset, subset_title in zip(subsets, subset_names, strict=True):
        tally = Tally()
        split = split_of(re.split("[_. -]", subset_title)) if len(subsets) > 1 else ""
        for video, images in _by_video(subset).items():
            frames = _by_frame_number(images, tally)
            entries = {
                number: LabelledImage(image.name.name, image.path, image.size, image.id, places[id(image)])
                for number, image in frames.items()
            }
            tracked = _complete_track_ids(frames.values(), tally)
            parse = partial(_frames, frames)
            sequences.append(
                Labels(subset.files[0], "COCO", classes, entries, parse, tracked, subset.files, split, subset.class_ids)
            )
            names.append((subset_title, video) if video else (subset_title,))
        tally.report(subset.files[0])
    if not sequences:
        raise MotsError(f"{documents[0][0]}: lists no images")
    return dict(zip(tell_apart(names), sequences, strict=True))


def _frames(frames: dict[int, CocoImage], tally: Tally) -> Iterator[FrameSegments]:
    return ((number, list(image.segments)) for number, image in frames.items())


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
            document = _as_coco_video(document, path)
        images, class_ids, tally = read_images(document, path), ids_by_name(names, classes), Tally()
        AnnotationReader(document, path, class_ids, classes, tally).add_to(images)
        tally.report(path)
        name = _name_of_subset(path)
        if name in subsets and not _PART.fullmatch(path.name):
            name = *name, path.stem
        subset = subsets.setdefault(name, _Subset(name, [], [], _video_titles(document, path), class_ids))
        subset.files.append(path)
        subset.images += images.values()
    return list(subsets.values()), classes


def _name_of_subset(path: Source) -> tuple[str, ...]:
    """Its folder, and what its file name adds, such as the train of `instances_train.json`."""
    folder = path.parent.parent if path.parent.name == "annotations" else path.parent
    generic = _PART.fullmatch(path.name) or path.stem in ("_annotations.coco", "annotations", "instances", "labels")
    return (folder.name,) if generic else (folder.name, subset_name(path))


def _as_coco_video(document: Entry, source: Source) -> Entry:
    """YouTube-VIS has an entry for each video and each track. CocoVID has one for each frame and each object."""
    videos: dict[int | str, list[Entry]] = {}
    for index, video in enumerate(entries_in(document, "videos", source), 1):
        with blaming(source, "video", index, video):
            shared = {"video_id": id_in(video, "id"), "height": video.get("height"), "width": video.get("width")}
            videos[id_in(video, "id")] = [
                {**shared, "id": f"{video['id']}/{frame}", "frame_id": frame, "file_name": name}
                for frame, name in enumerate(list_in(video, "file_names"))
            ]
    annotations = []
    for index, track in enumerate(entries_in(document, "annotations", source), 1):
        with blaming(source, "annotation", index, track):
            if (frames := videos.get(id_in(track, "video_id"))) is None:
                raise ValueError(f"no video has the id {track['video_id']}")
            key, field = ("segmentations", "segmentation") if track.get("segmentations") else ("bboxes", "bbox")
            if len(shapes := list_in(track, key)) != len(frames):
                raise ValueError(f"has {len(shapes)} {key}, but its video has {len(frames)} frames")
            annotations += [
                {**track, "image_id": frame["id"], "track_id": track.get("id", index), field: shape}
                for frame, shape in zip(frames, shapes, strict=True)
                if shape
            ]
    return {**document, "images": [frame for frames in videos.values() for frame in frames], "annotations": annotations}


def _video_titles(document: Entry, source: Source) -> dict[int | str, str]:
    titles = {}
    for index, video in enumerate(entries_in(document, "videos", source) if document.get("videos") else (), 1):
        with blaming(source, "video", index, video):
            if title := video.get("name") or video.get("file_name"):
                titles[id_in(video, "id")] = re.sub(r"(?i)\.(mp4|avi|mov|mkv|webm)$", "", str(title))
    return titles


def _by_video(subset: _Subset) -> dict[str, list[CocoImage]]:
    """Videos are told apart by `video_id`, else by the images' folders, else by their names. One may be nameless."""
    groups: dict[object, list[CocoImage]] = defaultdict(list)
    for image in subset.images:
        groups[image.name.parent if image.video is None else image.video].append(image)
    if len(groups) == 1 and subset.images[0].video is None:
        videos: dict[str, list[CocoImage]] = defaultdict(list)
        names = video_names([image.name.name for image in subset.images]) or [""] * len(subset.images)
        for image, name in zip(subset.images, names, strict=True):
            videos[name].append(image)
        return videos
    titles = [_title(images[0], subset.videos) for images in groups.values()]
    return dict(zip(tell_apart(titles), groups.values(), strict=True))


def _title(image: CocoImage, videos: dict[int | str, str]) -> tuple[str, ...]:
    if image.video in videos:
        return (videos[image.video],)
    folders = tuple(part for part in image.name.parent.parts if part not in ("img1", "/", ".."))
    return folders or ("images" if image.video is None else f"video{image.video}",)


def _by_frame_number(images: list[CocoImage], tally: Tally) -> dict[int, CocoImage]:
    """Numbers come from the names, as `mots track` takes them, unless CocoVID's `frame_id` gives another order."""
    names = [image.name.name for image in images]
    stated = [image.frame_id for image in images if image.frame_id is not None and 0 <= image.frame_id <= MAX_FRAME]
    numbers = numbers_in_names(names) or []
    if len(set(numbers)) < len(images):
        numbers = []
    if len(set(stated)) == len(images) and not (numbers and _ranks(numbers) == _ranks(stated)):
        numbers = stated
    if not numbers:
        numbers = places_in_order(names)
        if strays := stray_names(names):
            tally.add("numbered {} from 0, since a name is unlike the rest", "frame", strays[0], len(names))
    return dict(sorted(zip(numbers, images, strict=True), key=lambda pair: pair[0]))


def _ranks(numbers: list[int]) -> list[int]:
    return sorted(range(len(numbers)), key=numbers.__getitem__)


def _complete_track_ids(images: Iterable[CocoImage], tally: Tally) -> bool:
    """Whether a sequence has tracks. If so, every object is given a whole id that no other class has in its frame."""
    frames = [image.segments for image in images]
    objects = [[segment for segment in segments if segment.class_id != IGNORE_CLASS] for segments in frames]
    used = {segment.track_id for segments in objects for segment in segments}
    if used <= {NO_TRACK}:
        return not used and any(image.video is not None for image in images)
    if len({image.size for image in images} - {None}) > 1:
        tally.add("read {} as stills, though they have track ids, since their sizes differ", "image", "", len(frames))
        return False
    shared = set()
    for segments in objects:
        classes_of_id = Counter(track_id for _, track_id in {(s.class_id, s.track_id) for s in segments})
        shared |= {track_id for track_id, classes in classes_of_id.items() if classes > 1}
    free_ids = count(max(*used, 0) + 1)
    new_ids: dict[tuple[int, int], int] = {}
    for segments in frames:
        for index, segment in enumerate(segments):
            key = segment.class_id, segment.track_id
            if segment.class_id == IGNORE_CLASS:
                continue
            if segment.track_id == NO_TRACK:
                tally.add("gave an id of its own to each of {} outside any track", "object")
                segments[index] = segment._replace(track_id=next(free_ids))
            elif segment.track_id < 0 or segment.track_id in shared:
                if key not in new_ids:
                    tally.add("renumbered {} whose id was text, negative or shared between classes", "track")
                    new_ids[key] = next(free_ids)
                segments[index] = segment._replace(track_id=new_ids[key])
    return True
