"""What every reader of tracks or detections gives: one row an object, as its file has it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

import numpy as np

from mots_cli.core.masks import Box, Mask
from mots_cli.core.structures import NO_TRACK

Size = tuple[int, int]
"""Height and width, in pixels."""
ClassKey = int | str
"""A class's number, or its name in lower case."""
ClassMap = Mapping[ClassKey, ClassKey]
"""The classes to keep, each with its new number or name."""
Numbering = Literal["MOTS", "MOTChallenge", "VisDrone", "COCO", "YOLO", "KITTI", "own"]
"""Whose class numbers a format uses, unless something names its classes."""
BOX_NUMBERINGS = ("MOTChallenge", "VisDrone")

UNNUMBERED = -1
_MAX_EMBEDDING_VALUE = 1e15


class FileClass(NamedTuple):
    """A row's class as it is written: a number, a name, both or neither."""

    number: int | None
    name: str | None
    numbering: Numbering


class Row(NamedTuple):
    """One object in one frame. Its mask's RLE has not been validated yet.

    line: where the row is in its file, for messages.
    box: None where it is to be taken from the mask.
    image: the id or the file name by which the row names its picture, if it does. With a name, `frame` is UNNUMBERED.
    sequence: the video that the row names, if it does.
    """

    line: int
    frame: int
    track_id: int = NO_TRACK
    file_class: FileClass = FileClass(None, None, "own")
    mask: Mask | None = None
    box: Box | None = None
    score: float = 1.0
    embedding: np.ndarray | None = None
    time: float | None = None
    extra: Mapping[str, Any] | None = None
    image: int | str | None = None
    sequence: str | None = None


@dataclass(frozen=True)
class Reading:
    """What the caller wants of a source, and what it knows that the source's format leaves out."""

    class_map: ClassMap | None = None
    """Keep only these classes, under new numbers or names."""
    frame_size: Size | None = None
    """For polygons, and for coordinates that are shares of the frame."""
    image_sizes: Mapping[int | str, Size] = field(default_factory=dict)
    """The same, for stills of several sizes, by image id or by file name without its suffix."""
    class_names: Mapping[int, str] = field(default_factory=dict)
    """Names for the file's class numbers, in place of those found beside it."""
    category_names: Mapping[str, Mapping[int, str]] = field(default_factory=dict)
    """Under COCO or YOLO, the classes of the dataset whose numbers such results use, in place of COCO's own."""
    separate_outlines: bool = False
    """Make an export's overlapping outlines disjoint."""


def parse_embedding(values: Sequence[Any]) -> np.ndarray | None:
    """Raises ValueError unless every value is a finite number."""
    if not values:
        return None
    embedding = np.array(values, float).ravel()
    if not (np.abs(embedding) < _MAX_EMBEDDING_VALUE).all():
        raise ValueError("the embedding holds a value that is not a finite number")
    return embedding.astype(np.float32)
