"""One detection or tracked object, from a row of text or an entry of JSON. docs/formats.md lists the kinds."""

from collections.abc import Iterator
from pathlib import PurePosixPath
from typing import Any, NamedTuple

import numpy as np

from mots_cli.core.masks import Box, Mask
from mots_cli.core.structures import BOX_CLASS, IGNORE_CLASS, NO_TRACK
from mots_cli.formats.datasets.classes import mots_class_ids
from mots_cli.formats.datasets.coco import parse_segmentation
from mots_cli.formats.tracks.box_table import is_box_row, parse_box_row
from mots_cli.formats.tracks.mots_text import class_and_size
from mots_cli.formats.tracks.rows import frame_number, real_number, whole_number, wrong_columns

_TRACK_COLUMNS, _SCORED_COLUMNS = 6, 10
_UNSCORED = -1


class Row(NamedTuple):
    """Its mask is not validated yet. `is_category` marks a class id that may be in COCO's numbering."""

    frame: int
    line: int
    class_id: int
    score: float
    mask: Mask | None
    track_id: int = NO_TRACK
    box: Box = (0, 0, 0, 0)
    embedding: np.ndarray | None = None
    is_category: bool = False


def text_row(line: int, fields: list[str]) -> Row:
    if len(fields) == _TRACK_COLUMNS:
        class_id, height, width = class_and_size(*fields[2:5])
        mask = Mask(height, width, fields[5])
        return Row(frame_number(fields[0]), line, class_id, 1.0, mask, whole_number(fields[1], "id"))
    if is_box_row(fields):
        frame, box, score = parse_box_row(fields, len(fields))
        return Row(
            frame, line, BOX_CLASS, 1.0 if score == _UNSCORED else score, None, whole_number(fields[1], "id"), box
        )
    if len(fields) < _SCORED_COLUMNS:
        raise wrong_columns(fields, "6 columns (MOTS tracks), 10 or more (scored masks), or MOTChallenge boxes")
    class_id, height, width = class_and_size(*fields[6:9])
    score, mask = real_number(fields[5], "score"), Mask(height, width, fields[9])
    return Row(frame_number(fields[0]), line, class_id, score, mask, embedding=_embedding(fields[10:]))


def json_row(line: int, entry: dict[str, Any]) -> Row:
    class_key = "class_id" if "class_id" in entry else "category_id"
    track_id = entry.get("track_id", entry.get("attributes", {}).get("track_id", NO_TRACK))
    return Row(
        frame_number(str(entry["frame"] if "frame" in entry else entry["image_id"])),
        line,
        whole_number(str(entry[class_key]), class_key),
        real_number(str(entry.get("score", 1)), "score"),
        parse_segmentation(entry["segmentation"], entry.get("frame_size")),
        whole_number(str(track_id), "track_id"),
        embedding=_embedding(entry.get("embedding", [])),
        is_category=class_key == "category_id",
    )


def dataset_entries(document: dict[str, Any]) -> Iterator[dict[str, Any]]:
    """A COCO dataset's annotations as entries that stand alone. Classes go by name, and frames by file name."""
    class_ids, _ = mots_class_ids({category["id"]: category["name"] for category in document["categories"]})
    images = {image["id"]: image for image in document["images"]}
    stems = {image_id: PurePosixPath(image["file_name"]).stem for image_id, image in images.items()}
    numbered = all(stem.isdecimal() for stem in stems.values())
    frames = {image_id: stems[image_id] if numbered else place for place, image_id in enumerate(sorted(images))}
    for annotation in document["annotations"]:
        image = images[annotation["image_id"]]
        yield {
            **annotation,
            "frame": frames[image["id"]],
            "class_id": IGNORE_CLASS if annotation.get("iscrowd") else class_ids[annotation["category_id"]],
            "frame_size": (int(image["height"]), int(image["width"])),
        }


def _embedding(values: list[Any]) -> np.ndarray | None:
    if not values:
        return None
    embedding = np.array(values, float).ravel()
    if not (np.abs(embedding) < 1e15).all():
        raise ValueError("the embedding holds a value that is not a finite number")
    return embedding.astype(np.float32)
