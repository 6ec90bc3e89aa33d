"""A caller's own images as a source of frames."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from mots_cli.formats.media.frames import ASSUMED_FRAME_RATE, Frame, FrameSource, Span, array_frames


@dataclass(frozen=True)
class ArraySource(FrameSource):
    """RGB uint8 images. Their times are known only if their `rate` is given."""

    images: Iterable[np.ndarray]
    rate: float | None = None

    def __str__(self) -> str:
        return "the arrays"

    def can_repeat(self) -> bool:
        return not isinstance(self.images, Iterator)

    def frame_rate(self) -> float:
        return self.rate or ASSUMED_FRAME_RATE

    def frames(self, span: Span) -> Iterator[Frame]:
        return span.select(array_frames(self.images, self.rate), str(self))
