"""What the trackers and `mots label` need of a model."""

from collections.abc import Iterable, Iterator
from typing import Protocol

from mots_cli.core.masks import make_disjoint
from mots_cli.core.structures import IGNORE_CLASS, FrameSegments, Segment, masks_of
from mots_cli.formats.media.frames import Frame

LEAST_SCORE = 0.1
"""Models that score every candidate report those from here up, since weak ones can still continue a track."""
_DOUBTFUL_SCORE, _CERTAIN_SCORE = 0.2, 0.75


class Segmenter(Protocol):
    """`similarity_threshold` is t_sim, or None if there are no embeddings."""

    classes: dict[int, str]
    similarity_threshold: float | None

    @property
    def identity(self) -> str:
        """Differs between any two models."""

    def segment(self, frames: Iterable[Frame]) -> Iterator[FrameSegments]:
        """Scored masks for each frame, in order. They may overlap. Each frame's pass through its `finish`."""

    def label(self, frame: Frame) -> list[Segment]:
        """Disjoint masks to train on, with what the model is unsure of as ignore regions."""


def ignoring_doubtful(segments: list[Segment]) -> list[Segment]:
    return [
        segment._replace(class_id=segment.class_id if segment.score >= _CERTAIN_SCORE else IGNORE_CLASS, embedding=None)
        for segment in segments
        if segment.score >= _DOUBTFUL_SCORE
    ]


def as_labels(segments: list[Segment]) -> list[Segment]:
    """Scored masks made fit to train on: the stronger keeps a shared pixel, and the doubtful are ignore regions."""
    ranked = ignoring_doubtful(sorted(segments, key=lambda segment: -segment.score))
    disjoint = zip(ranked, make_disjoint(masks_of(ranked)), strict=True)
    return [segment._replace(mask=mask, box=mask.box) for segment, mask in disjoint if mask.area]
