"""Writing a dataset of model-labelled masks, so that a stopped job can resume."""

import hashlib
import json
import shutil
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from mots_cli.core.errors import MotsError
from mots_cli.core.structures import Segment
from mots_cli.formats.datasets.coco import Still, coco_fields, document_name, parse_segmentation, write_coco
from mots_cli.formats.media.frames import Frame
from mots_cli.formats.media.images import encode_image
from mots_cli.system.files import read_json, text_output, whole_file
from mots_cli.system.parallel import ordered_map
from mots_cli.system.shards import Shard


class Picture(NamedTuple):
    """`name` is its file name in the new dataset."""

    name: str
    frame: Frame
    boxes: list[Segment]


@dataclass(frozen=True)
class Labeller:
    """`credit` goes into the dataset's description. `identity` differs between any two models.

    uses_one_core: several pictures can be labelled at once, a core for each.
    """

    label: Callable[[Picture], list[Segment]]
    classes: dict[int, str]
    credit: str
    identity: str
    uses_one_core: bool = False


def label_pictures(pictures: Iterable[Picture], labeller: Labeller, folder: Path, shard: Shard) -> Iterator[Still]:
    """Write a shard's pictures and their COCO JSON to `folder`, yielding each. A stopped job resumes where it was."""
    document = folder / document_name(shard)
    if document.exists() or (folder / document_name(Shard())).exists():
        raise MotsError(f"{folder}: already holds a finished dataset; choose another folder")
    unfinished = folder / f".{document.stem}.unfinished"
    work, stills = partial(_label_and_store, labeller, folder, unfinished), []
    for still in ordered_map(work, pictures) if labeller.uses_one_core else map(work, pictures):
        stills.append(still)
        yield still
    write_coco(document, stills, labeller.classes, f"Model-labelled: {labeller.credit}")
    shutil.rmtree(unfinished, ignore_errors=True)


def _label_and_store(labeller: Labeller, folder: Path, unfinished: Path, picture: Picture) -> Still:
    frame, path = picture.frame, folder / "images" / picture.name
    image = frame.path.read_bytes() if frame.path else encode_image(frame.read(*frame.size), ".jpg")
    # Keyed by all that decides the masks, so that another model or edited boxes are never served stale ones. The name
    # keeps two threads with equal pictures from writing one file.
    job = ascii((labeller.identity, picture.name, [(segment.box, segment.class_id) for segment in picture.boxes]))
    labels = unfinished / hashlib.sha256(job.encode() + image).hexdigest()
    if not labels.exists():
        with text_output(labels) as stream:
            json.dump([coco_fields(segment) for segment in labeller.label(picture)], stream)
    _store(image, path)
    return Still(path, frame.size, [_segment(entry, frame.size) for entry in read_json(labels)])


def _store(image: bytes, path: Path) -> None:
    if not path.exists():
        with whole_file(path) as scratch:
            scratch.write_bytes(image)
    elif path.read_bytes() != image:
        raise MotsError(f"{path}: another image of this name is in the way; choose another folder")


def _segment(entry: dict[str, Any], size: tuple[int, int]) -> Segment:
    mask = parse_segmentation(entry["segmentation"], size)
    return Segment.from_mask(mask, entry["category_id"], score=entry["score"])
