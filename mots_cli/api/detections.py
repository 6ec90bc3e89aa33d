"""The detections and images that callers hand to a tracker, checked and in our own types."""

import math
from collections.abc import Iterable
from typing import Any, Protocol, Self, runtime_checkable

import numpy as np
from numpy.typing import ArrayLike

from mots_cli.core.errors import MotsError, counted, warn
from mots_cli.core.masks import Mask
from mots_cli.core.structures import Segment


@runtime_checkable
class Detections(Protocol):
    """What is used of supervision's `Detections`, so that the package itself is not needed."""

    xyxy: np.ndarray
    mask: Any
    confidence: np.ndarray | None
    class_id: np.ndarray | None
    tracker_id: np.ndarray | None

    def __getitem__(self, rows: Any) -> Self: ...


def segments_of_detections(detections: Detections) -> list[Segment]:
    """One segment a row, which holds the row's index in `extra`. Embeddings are taken from `data["embedding"]`."""
    embeddings = getattr(detections, "data", {}).get("embedding")
    masks = [] if detections.mask is None else [Mask.from_array(np.asarray(pixels)) for pixels in detections.mask]
    segments = []
    for row, box in enumerate(detections.xyxy.tolist()):
        mask = masks[row] if masks else None
        segments.append(
            Segment(
                mask.box if mask else box,
                mask,
                class_id=0 if detections.class_id is None else int(detections.class_id[row]),
                score=1.0 if detections.confidence is None else float(detections.confidence[row]),
                embedding=None if embeddings is None else embeddings[row],
                extra={"row": row},
            )
        )
    return segments


def checked_segments(detections: Iterable[Segment], frame: int) -> list[Segment]:
    """With plain numbers in place of arrays and tensors, and without those that cover no pixel."""
    try:
        segments = [_plain(segment) for segment in detections]
    except (TypeError, ValueError) as error:
        raise MotsError(f"frame {frame}: {error}") from None
    if len({segment.mask and segment.mask[:2] for segment in segments}) > 1:
        raise MotsError(f"frame {frame}: all segments must have masks of one size, or none may have a mask")
    if len({None if segment.embedding is None else len(segment.embedding) for segment in segments}) > 1:
        raise MotsError(f"frame {frame}: all segments must have embeddings of one length, or none may have one")
    kept = [segment for segment in segments if segment.box[2] > segment.box[0] and segment.box[3] > segment.box[1]]
    if empty := len(segments) - len(kept):
        warn(f"left out {counted(empty, 'detection')} with no area; a box is left, top, right and bottom")
    return kept


def _plain(segment: Segment) -> Segment:
    if not isinstance(segment, Segment):
        raise TypeError(f"detections must be a list of Segment, or supervision's Detections, not {type(segment)}")
    if not isinstance(segment.mask, Mask | None):
        raise TypeError("a segment's mask must be a Mask; make one with Mask.from_array")
    box, score = tuple(map(float, segment.box)), float(segment.score)
    if len(box) != 4 or not all(map(math.isfinite, (*box, score))):
        raise ValueError(f"a box must be four finite numbers and a score one, not {box} and {score}")
    embedding = None if segment.embedding is None else np.array(segment.embedding, np.float32).ravel()
    if embedding is not None and not np.isfinite(embedding).all():
        raise ValueError("an embedding holds a value that is not a finite number")
    return segment._replace(box=box, score=score, class_id=int(segment.class_id), embedding=embedding)


def rgb_picture(image: ArrayLike, frame: int) -> np.ndarray:
    """Three channels. BGR passes for RGB, since colours are only compared with each other."""
    picture = np.atleast_3d(np.asarray(image))
    if (
        picture.dtype != np.uint8
        or picture.ndim != 3
        or picture.shape[2] not in (1, 3, 4)
        or min(picture.shape[:2]) < 2
    ):
        raise MotsError(
            f"frame {frame}: the image is {picture.dtype} of shape {np.shape(image)}, not uint8 of (height, width, 3)"
        )
    return picture.repeat(3, 2) if picture.shape[2] == 1 else np.ascontiguousarray(picture[..., :3])
