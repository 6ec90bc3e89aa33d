"""Making a frame's masks disjoint."""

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
    """Those that share no column with another, and the rest. Only the rest need their masks compared."""
    groups: list[list[Segment]] = []
    reach = -np.inf
    for segment in sorted(segments, key=attrgetter("box")):
        if segment.box[0] >= reach:
            groups.append([])
        groups[-1].append(segment)
        reach = max(reach, segment.box[2])
    return [group[0] for group in groups if len(group) == 1], [s for group in groups if len(group) > 1 for s in group]
