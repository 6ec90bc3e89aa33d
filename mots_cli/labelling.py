"""Turning a dataset of boxes into a dataset of model-labelled masks."""

import hashlib
import json
import shutil
from collections.abc import Callable
from pathlib import Path

import numpy as np

from mots_cli.errors import MotsError
from mots_cli.formats.coco import Still, coco_fields, parse_segmentation, write_coco
from mots_cli.formats.datasets import Dataset
from mots_cli.formats.files import read_json, text_output, whole_file
from mots_cli.formats.images import read_image_of_size
from mots_cli.structures import Segment

DOCUMENT = "instances.json"
_PROGRESS_FOLDER = ".labelling"

Masker = Callable[[np.ndarray, list[Segment]], list[Segment]]


def label_boxes(
    dataset: Dataset, folder: Path, masker: Masker, model_name: str, on_image: Callable[[], None] = lambda: None
) -> None:
    """Write COCO JSON and a copy of the images to `folder`. A stopped job resumes at the first unfinished image."""
    frames = [(frame, sequence.size) for sequence in dataset.sequences for frame in sequence.frames]
    if len({frame.path.name for frame, _ in frames}) < len(frames):
        raise MotsError(f"{dataset.root}: two images share a file name; give each a name of its own")
    if (folder / DOCUMENT).exists():
        raise MotsError(f"{folder}: already holds a dataset; choose another folder")
    stills = []
    for frame, size in frames:
        # Keyed by all that decides the masks, so that another model or edited boxes are never served stale ones.
        job = repr((model_name, [(segment.box, segment.class_id) for segment in frame.segments])).encode()
        finished = folder / _PROGRESS_FOLDER / hashlib.sha256(job + frame.path.read_bytes()).hexdigest()
        if not finished.exists():
            segments = masker(read_image_of_size(frame.path, size), frame.segments)
            with text_output(finished) as stream:
                json.dump([coco_fields(segment) for segment in segments], stream)
        _copy(frame.path, folder / "images" / frame.path.name)
        stills.append(Still(frame.path, size, [_segment(entry, size) for entry in read_json(finished)]))
        on_image()
    write_coco(folder / DOCUMENT, stills, dataset.classes, f"Model-labelled: masks by {model_name} from given boxes")
    shutil.rmtree(folder / _PROGRESS_FOLDER)


def _copy(source: Path, target: Path) -> None:
    if not target.exists():
        with whole_file(target) as scratch:
            shutil.copyfile(source, scratch)
    elif target.read_bytes() != source.read_bytes():
        raise MotsError(f"{target}: another image of this name is in the way; choose another folder")


def _segment(entry: dict, size: tuple[int, int]) -> Segment:
    return Segment.from_mask(
        parse_segmentation(entry["segmentation"], size), entry["category_id"], score=entry["score"]
    )
