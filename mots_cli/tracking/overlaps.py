"""Making a frame's masks disjoint."""

from itertools import compress
from operator import attrgetter

import numpy as np

from mots_cli.core.masks import make_disjoint
from mots_cli.core.structures import Segment, masks_of


class OverlapRemover:
    """`merge` says which mask keeps a contested pixel: the best `score`, the lowest (`y`), the tallest, or any."""

    def __init__(self, merge: str, seed: int = 0) -> None:
        self._merge = merge
        self._rng = np.random.default_rng(seed) if merge == "random" else None

    def remove(self, segments: list[Segment]) -> list[Segment]:
        """The segments in the order of their ids. Those left with no pixel are dropped."""
        if not segments or not segments[0].mask:
            return sorted(segments, key=attrgetter("track_id"))
        kept, near = _split_by_nearness(segments)
        if near:
            near.sort(key=self._claim, reverse=True)
            for segment, mask in zip(near, make_disjoint(masks_of(near)), strict=True):
                if mask is segment.mask:
                    kept.append(segment)
                elif mask.area:
                    kept.append(segment._replace(mask=mask, box=mask.box))
        return sorted(kept, key=attrgetter("track_id"))

    def _claim(self, segment: Segment) -> tuple[float, ...]:
        _, top, _, bottom = segment.box
        if self._rng:
            return (self._rng.random(),)
        if self._merge == "score":
            return segment.score, bottom
        return (bottom,) if self._merge == "y" else (bottom - top,)


def _split_by_nearness(segments: list[Segment]) -> tuple[list[Segment], list[Segment]]:
    """Those whose boxes overlap no other, and the rest. Only the rest need their masks compared."""
    from_left = sorted(segments, key=attrgetter("box"))
    is_near = [False] * len(from_left)
    for index, segment in enumerate(from_left):
        _, top, right, bottom = segment.box
        for other in range(index + 1, len(from_left)):
            other_left, other_top, _, other_bottom = from_left[other].box
            if other_left >= right:
                break
            if other_top < bottom and top < other_bottom:
                is_near[index] = is_near[other] = True
    apart = [segment for segment, near in zip(from_left, is_near, strict=True) if not near]
    return apart, list(compress(from_left, is_near))
