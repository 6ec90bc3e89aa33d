"""Tracks as a dataset, to correct in a labelling tool or to train another model on."""

import json
import zipfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from mots_cli.core.errors import MotsError
from mots_cli.core.masks import make_disjoint, paint
from mots_cli.core.structures import DEFAULT_CLASSES, NO_TRACK, Segment, masks_of
from mots_cli.formats.datasets.coco import coco_annotation
from mots_cli.formats.datasets.label_images import IDS_PER_CLASS
from mots_cli.formats.datasets.layouts import LABEL_LIST, split_of
from mots_cli.formats.datasets.outgoing import (
    Page,
    TrackedSequence,
    Video,
    by_split,
    class_table,
    named_video,
    numbered_in_turn,
    pages,
)
from mots_cli.formats.datasets.outlines import single_outline
from mots_cli.formats.datasets.tally import Tally
from mots_cli.formats.media.images import write_image
from mots_cli.system.files import text_output, whole_file, whole_folder

_IGNORED_LABEL = "ignored"
_MAX_PNG_CLASSES = 64


def write_dataset(
    form: str, path: Path, sequences: Mapping[str, TrackedSequence], classes: Mapping[int, str] | None = None
) -> None:
    """Write tracks in one of `DATASET_WRITERS`, as a new folder or a zip. COCO's document may also stand alone.

    Class names come from `classes`, or else from the segments. What the format cannot hold is counted in warnings.
    """
    tally = Tally()
    videos = [named_video(name, sequence, classes or {}, tally) for name, sequence in sequences.items()]
    if not any(next(video.objects(), None) for video in videos):
        raise MotsError(f"{path}: not written, since the tracks hold no objects")
    class_ids = class_table(videos, classes or {})
    if form == "coco" and path.suffix.lower() == ".json":
        _count_lost_splits(videos, tally)
        _write_coco_document(path, None, videos, _coco_categories(class_ids), tally)
    else:
        with _zipped_folder(path) if path.suffix.lower() == ".zip" else whole_folder(path) as folder:
            DATASET_WRITERS[form](folder, videos, class_ids, tally)
    tally.report(path)


@contextmanager
def _zipped_folder(path: Path) -> Iterator[Path]:
    """A scratch folder whose files become a zip. Members carry no time, so equal datasets zip equally."""
    with whole_file(path) as scratch, TemporaryDirectory(prefix=".partial-", dir=scratch.parent) as name:
        yield (folder := Path(name))
        with zipfile.ZipFile(scratch, "w") as archive:
            for file in sorted(file for file in folder.rglob("*") if file.is_file()):
                member = zipfile.ZipInfo(file.relative_to(folder).as_posix())
                archive.writestr(member, file.read_bytes(), zipfile.ZIP_DEFLATED)


def _write_coco(folder: Path, videos: list[Video], class_ids: dict[str, int], tally: Tally) -> None:
    """In CVAT's layout, which has a document and a folder of images for each split."""
    categories = _coco_categories(class_ids)
    for split, members in by_split(videos, "default").items():
        document = folder / "annotations" / f"instances_{split}.json"
        _write_coco_document(document, folder / "images" / split, members, categories, tally)


def _coco_categories(class_ids: dict[str, int]) -> dict[str, int]:
    """CVAT reads category 0 as no class."""
    ids = list(class_ids.values())
    return class_ids if min(ids) > 0 and len(set(ids)) == len(ids) else numbered_in_turn(class_ids, 1)


def _write_coco_document(
    path: Path, image_folder: Path | None, videos: list[Video], categories: dict[str, int], tally: Tally
) -> None:
    """With the fields for tracks of both CVAT and CocoVID."""
    images: list[dict[str, Any]] = []
    annotations: list[dict[str, Any]] = []
    for video_id, video in enumerate(videos, 1):
        prefix = f"{video.name}/" if len(videos) > 1 else ""
        for page in pages(video, image_folder, tally, prefix):
            size = {"height": page.size[0], "width": page.size[1]}
            place = {"video_id": video_id, "frame_id": page.number}
            images.append({"id": len(images) + 1, "file_name": page.name, **size, **place})
            for segment in page.segments:
                place = {"id": len(annotations) + 1, "image_id": len(images), "video_id": video_id}
                annotations.append({**place, **_tracked_annotation(segment, categories)})
    content = {
        "info": {"description": "Tracks written by mots"},
        "licenses": [],
        "categories": [{"id": category, "name": name} for name, category in categories.items()],
        "videos": [{"id": video_id, "name": video.name} for video_id, video in enumerate(videos, 1)],
    }
    with text_output(path) as stream:
        json.dump({**content, "images": images, "annotations": annotations}, stream)


def _tracked_annotation(segment: Segment, categories: dict[str, int]) -> dict[str, Any]:
    """An ignore region is a crowd of the first category."""
    category = categories[segment.class_name] if segment.class_name else min(categories.values())
    annotation = coco_annotation(segment, category)
    if segment.class_name and segment.track_id != NO_TRACK:
        annotation["instance_id"] = segment.track_id
        annotation["attributes"] = {"track_id": segment.track_id, "keyframe": True, "occluded": False}
    return annotation


def _count_lost_splits(videos: list[Video], tally: Tally) -> None:
    for video in videos:
        if video.split in ("val", "test"):
            tally.add("left out the split of {}, which this format cannot hold", "held-out sequence", video.name)


def _write_cvat_mots(folder: Path, videos: list[Video], class_ids: dict[str, int], tally: Tally) -> None:
    """A subset for each sequence. A class's number is its line in labels.txt, and ignore regions get the last."""
    if list(class_ids.items()) == [(DEFAULT_CLASSES[2], 2)]:
        class_ids = {name: class_id for class_id, name in DEFAULT_CLASSES.items()}  # So that people stay class 2.
    labels = numbered_in_turn(class_ids, 1)
    if any(not segment.class_name for video in videos for frame in video.frames.values() for segment in frame):
        labels.setdefault(_IGNORED_LABEL, len(labels) + 1)
    if len(labels) > _MAX_PNG_CLASSES:
        raise MotsError(f"a label PNG holds {_MAX_PNG_CLASSES} classes, not {len(labels)}; choose coco")
    _count_lost_splits([video for video in videos if video.split != split_of([video.name])], tally)
    for video in videos:
        instances = _instance_numbers(video, tally)
        for page in pages(video, folder / video.name / "images", tally):
            png = _label_path(folder / video.name / "instances", page, ".png")
            write_image(png, _label_image(page, labels, instances, tally))
        if video.frames:
            with text_output(folder / video.name / "instances" / LABEL_LIST) as stream:
                stream.writelines(f"{name}\n" for name in labels)


def _instance_numbers(video: Video, tally: Tally) -> dict[tuple[str | None, int], int]:
    """A number from 1 to 999 for each track. CVAT would join tracks that share one, even across classes."""
    if not all(segment.mask for segments in video.frames.values() for segment in segments):
        raise MotsError(f"{video.name}: MOTS PNG needs masks, but the input holds boxes; choose coco or yolo")
    tracks = list({(segment.class_name, segment.track_id): None for segment in video.objects()})
    if any(track_id == NO_TRACK for _, track_id in tracks):
        raise MotsError(f"{video.name}: has objects without ids; `mots sort-track` gives them ids")
    if len(tracks) >= IDS_PER_CLASS:
        raise MotsError(f"{video.name}: a label PNG holds {IDS_PER_CLASS - 1} tracks, not {len(tracks)}; choose coco")
    numbers = [track_id % IDS_PER_CLASS for _, track_id in tracks]
    if 0 in numbers or len(set(numbers)) < len(numbers):
        numbers = list(range(1, len(tracks) + 1))
    changed = sum(number != track_id for number, (_, track_id) in zip(numbers, tracks, strict=True))
    tally.add("renumbered {} to lie between 1 and 999", "track", "", changed)
    return dict(zip(tracks, numbers, strict=True))


def _label_image(
    page: Page, labels: dict[str, int], instances: dict[tuple[str | None, int], int], tally: Tally
) -> np.ndarray:
    segments = sorted(page.segments, key=lambda segment: (not segment.class_name, -segment.score))
    masks = make_disjoint(masks_of(segments))
    trimmed = sum(mask != segment.mask for mask, segment in zip(masks, segments, strict=True))
    tally.add("trimmed {} that overlapped a better-scored one", "mask", page.name, trimmed)
    values = [
        labels[name or _IGNORED_LABEL] * IDS_PER_CLASS + instances.get((name, track_id), 0)
        for name, track_id in ((segment.class_name, segment.track_id) for segment in segments)
    ]
    return np.array([0, *values], np.uint16)[paint(masks, range(1, len(masks) + 1), *page.size)]


def _write_yolo(folder: Path, videos: list[Video], class_ids: dict[str, int], tally: Tally) -> None:
    import yaml

    indices = numbered_in_turn(class_ids, 0)
    as_polygons = any(segment.mask for video in videos for segment in video.objects())
    splits = by_split(videos, "train")
    for split, members in splits.items():
        for video in members:
            track_ids = {segment.track_id for segment in video.objects()} - {NO_TRACK}
            tally.add("left out the ids of {}, which YOLO labels cannot hold", "track", "", len(track_ids))
            prefix = f"{video.name}_" if len(members) > 1 else ""
            for page in pages(video, folder / "images" / split, tally, prefix):
                path = _label_path(folder / "labels" / split, page, ".txt")
                with text_output(path) as stream:
                    stream.writelines(_yolo_rows(page, indices, as_polygons, tally))
    # Ultralytics requires both entries, so val names the training images until the user holds some out.
    required = dict.fromkeys(("train", "val"), f"images/{'train' if 'train' in splits else min(splits)}")
    config = required | {split: f"images/{split}" for split in splits}
    with text_output(folder / "data.yaml") as stream:
        names = {index: name for name, index in indices.items()}
        yaml.safe_dump({**config, "names": names}, stream, allow_unicode=True, sort_keys=False)


def _label_path(folder: Path, page: Page, suffix: str) -> Path:
    path = folder / Path(page.name).with_suffix(suffix)
    if path.exists():
        raise MotsError(f"{page.name} and another image would share the label file {path.name}; choose coco")
    return path


def _yolo_rows(page: Page, indices: dict[str, int], as_polygons: bool, tally: Tally) -> Iterator[str]:
    for segment in page.segments:
        if segment.class_name:
            shape = " ".join(f"{value:.6f}" for value in _yolo_shape(segment, page, as_polygons))
            yield f"{indices[segment.class_name]} {shape}\n"
        else:
            tally.add("left out {}, which YOLO labels cannot hold", "ignore region")


def _yolo_shape(segment: Segment, page: Page, as_polygon: bool) -> np.ndarray:
    """In shares of the frame's size, and within it. Among polygons, a box is one too."""
    left, top, right, bottom = segment.box
    corners = [(left, top), (right, top), (right, bottom), (left, bottom)]
    points = np.clip(np.divide(single_outline(segment.mask) if segment.mask else corners, page.size[::-1]), 0, 1)
    return points.ravel() if as_polygon else np.concatenate([points.mean(axis=0), np.ptp(points, axis=0)])


DATASET_WRITERS: dict[str, Callable[[Path, list[Video], dict[str, int], Tally], None]] = {
    "coco": _write_coco,
    "cvat-mots": _write_cvat_mots,
    "yolo": _write_yolo,
}
