"""The types that every stage passes on."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from mots_cli.core.masks import Box, Mask

IGNORE_CLASS = 10
"""The class id of ignore regions in MOTS files."""
IGNORE_ID = 10_000
IGNORE_LABEL = -1
"""The value of ignored pixels in a clip's labels."""
DEFAULT_CLASSES = {1: "car", 2: "pedestrian"}
BOX_CLASS = 2
"""MOTChallenge box files hold only pedestrians."""
MAX_FRAME = 2**53
"""Large enough for frames that are numbered by the microsecond since 1970."""
NO_TRACK = -1
PAPER_SIMILARITY_THRESHOLD = -7.5
"""t_sim of Eq. 9, for embeddings whose own has not been calibrated."""


class Segment(NamedTuple):
    """One object in one frame. Box-only detections have no mask.

    time: seconds from the start of the source, where known.
    extra: the caller's or the file's other fields, which are carried through untouched.
    """

    box: Box
    mask: Mask | None
    class_id: int
    track_id: int = NO_TRACK
    score: float = 1.0
    embedding: np.ndarray | None = None
    class_name: str | None = None
    time: float | None = None
    extra: Mapping[str, Any] | None = None

    @classmethod
    def from_mask(
        cls,
        mask: Mask,
        class_id: int,
        track_id: int = NO_TRACK,
        score: float = 1.0,
        embedding: np.ndarray | None = None,
    ) -> "Segment":
        return cls(mask.box, mask, class_id, track_id, score, embedding)

    def with_id(self, track_id: int) -> "Segment":
        """A copy with this track id, made in half the time that `_replace` takes."""
        box, mask, class_id, _, score, embedding, class_name, time, extra = self
        return Segment(box, mask, class_id, track_id, score, embedding, class_name, time, extra)


FrameSegments = tuple[int, list[Segment]]
"""A frame's number and what is in it."""


def masks_of(segments: list[Segment]) -> list[Mask]:
    return [segment.mask for segment in segments if segment.mask]


def box_array(segments: list[Segment]) -> np.ndarray:
    return np.array([segment.box for segment in segments], float).reshape(-1, 4)


@dataclass(frozen=True)
class Clip:
    """A few labelled frames in time order.

    images: (frames, height, width, 3) RGB uint8.
    labels: (frames, height, width) signed integers: 0 background, -1 ignore, else an id that lasts through the clip.
    classes: the class name of each id.
    canvas: where the whole frame lies in these pixels, if the clip is a crop of it.
    """

    images: np.ndarray
    labels: np.ndarray
    classes: dict[int, str] = field(default_factory=dict)
    canvas: Box | None = None
