"""COCO JSON stills, KINS included."""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from pycocotools import mask as coco

from mots_cli.core.errors import MotsError
from mots_cli.core.masks import Mask, check_size, make_disjoint
from mots_cli.core.rle import MAX_SIDE, decode_intervals
from mots_cli.core.structures import IGNORE_CLASS, Segment, masks_of
from mots_cli.formats.datasets.classes import mots_class_ids
from mots_cli.formats.datasets.layouts import files_with_suffix
from mots_cli.system.files import read_json, text_output
from mots_cli.system.shards import Shard

COCO_TO_MOTS = {1: 2, 3: 1}
"""The MOTS ids of COCO's person and car."""
# KINS keeps the amodal outline under "segmentation", so its visible mask goes first.
_MASK_KEYS = ("inmodal_seg", "i_segm", "segmentation")


class Still(NamedTuple):
    path: Path
    size: tuple[int, int]
    segments: list[Segment]


def document_name(shard: Shard) -> str:
    """A dataset made in parts has a document for each, beside one folder of images."""
    return "instances.json" if shard.total == 1 else f"instances-{shard.number}-of-{shard.total}.json"


def find_documents(folder: Path) -> list[Path]:
    """A folder's one document, or all the parts of one."""
    documents = files_with_suffix(folder, {".json"})
    if documents and (part := re.fullmatch(r"instances-\d+-of-(\d{1,6})\.json", documents[0].name)):
        documents = [folder / document_name(Shard(number, int(part[1]))) for number in range(int(part[1]))]
        if missing := [document for document in documents if not document.exists()]:
            raise MotsError(f"{missing[0]}: this part of the dataset is not finished")
    elif len(documents) > 1:
        raise MotsError(f"{folder}: holds several JSON files; name the one to read")
    return documents


def read_coco(path: Path) -> tuple[list[Still], dict[int, str]]:
    """The images with their disjoint segments, and the classes. Crowds become ignore regions."""
    document = read_json(path)
    with _blaming(f"{path}: not a COCO dataset"):
        class_ids, classes = mots_class_ids({entry["id"]: entry["name"] for entry in document["categories"]})
        folder = _image_folder(path, document["images"][0]["file_name"]) if document["images"] else path.parent
        stills = {
            image["id"]: Still(folder / image["file_name"], (int(image["height"]), int(image["width"])), [])
            for image in document["images"]
        }
        for still in stills.values():
            check_size(*still.size)
        annotations = list(document["annotations"])
    for index, annotation in enumerate(annotations, 1):
        with _blaming(f"{path}: annotation {index}"):
            still = stills[annotation["image_id"]]
            class_id = IGNORE_CLASS if annotation.get("iscrowd") else class_ids[annotation["category_id"]]
            still.segments.append(_segment(annotation, class_id, index, still.size))
    return [still._replace(segments=_without_overlaps(still.segments)) for still in stills.values()], classes


def write_coco(path: Path, stills: list[Still], classes: dict[int, str], description: str) -> None:
    """Ignore regions are written as crowds of the first class."""
    images = [
        {"id": image_id, "file_name": still.path.name, "height": still.size[0], "width": still.size[1]}
        for image_id, still in enumerate(stills, 1)
    ]
    annotations: list[dict[str, Any]] = []
    for image_id, still in enumerate(stills, 1):
        for segment in still.segments:
            crowd = segment.class_id == IGNORE_CLASS
            annotations.append(
                {
                    **coco_fields(segment),
                    "id": len(annotations) + 1,
                    "image_id": image_id,
                    "category_id": min(classes) if crowd else segment.class_id,
                    "iscrowd": int(crowd),
                    "area": segment.mask.area if segment.mask else 0,
                }
            )
    categories = [{"id": class_id, "name": name} for class_id, name in classes.items()]
    document = {"info": {"description": description}, "categories": categories, "images": images}
    with text_output(path) as stream:
        json.dump({**document, "annotations": annotations}, stream)


def coco_fields(segment: Segment) -> dict[str, Any]:
    left, top, right, bottom = segment.box
    fields = {"category_id": segment.class_id, "score": segment.score, "bbox": [left, top, right - left, bottom - top]}
    return {**fields, "segmentation": segment.mask.to_coco()} if segment.mask else fields


def parse_segmentation(segmentation: Any, size: tuple[int, int] | None) -> Mask:
    """A validated mask from compressed RLE, plain runs or polygons. Polygons need `size`."""
    if isinstance(segmentation, dict):
        height, width = map(int, segmentation["size"])
        check_size(height, width)
        if size not in (None, (height, width)):
            raise ValueError(f"the mask's height and width are {height} {width}, but its frame's are {size}")
        if isinstance(counts := segmentation["counts"], str):
            decode_intervals([counts], height * width)
            return Mask(height, width, counts)
        edges = np.cumsum(counts, dtype=np.int64)
        if min(counts) < 0 or edges[-1] != height * width:
            raise ValueError(f"the runs do not cover {height * width} pixels")
        start, stop = edges[0:-1:2], edges[1::2]
        return Mask.from_intervals(start[stop > start], stop[stop > start], height, width)
    if size is None:
        raise ValueError("a polygon gives no frame size; write the mask as RLE")
    polygons = [polygon for polygon in segmentation if len(polygon) >= 6]
    if not all(abs(value) <= 2 * MAX_SIDE for polygon in polygons for value in polygon):
        raise ValueError("a polygon lies far outside its image")
    return Mask.from_coco(coco.merge(coco.frPyObjects(polygons or [[0] * 6], *size)))


@contextmanager
def _blaming(place: str) -> Iterator[None]:
    try:
        yield
    except KeyError as error:
        raise MotsError(f"{place}: {error} is missing or unknown") from None
    except (AttributeError, OverflowError, TypeError, ValueError) as error:
        raise MotsError(f"{place}: {error}") from None


def _segment(annotation: dict[str, Any], class_id: int, track_id: int, size: tuple[int, int]) -> Segment:
    if key := next((key for key in _MASK_KEYS if annotation.get(key)), None):
        return Segment.from_mask(parse_segmentation(annotation[key], size), class_id, track_id)
    left, top, width, height = map(float, annotation["bbox"])
    return Segment((left, top, left + width, top + height), None, class_id, track_id)


def _without_overlaps(segments: list[Segment]) -> list[Segment]:
    """Outlines overlap where one object stands before another, and the smaller is usually the one in front."""
    masked = [segment for segment in segments if segment.mask]
    masked.sort(key=lambda segment: (segment.class_id == IGNORE_CLASS, segment.mask and segment.mask.area))
    return [
        Segment.from_mask(mask, segment.class_id, segment.track_id)
        for segment, mask in zip(masked, make_disjoint(masks_of(masked)), strict=True)
        if mask.area
    ] + [segment for segment in segments if not segment.mask]


def _image_folder(path: Path, first_image: str) -> Path:
    here = path.resolve().parent
    split = path.stem.rsplit("_", 1)[-1]
    candidates = [here / "images", here, here.parent / "images", here.parent / split, here / "training" / "image_2"]
    for folder in candidates:
        if (folder / first_image).is_file():
            return folder
    raise MotsError(f"{path}: cannot find its image {first_image}; put the images in {here / 'images'}")
