"""One sequence of an export, in the shape that every layout is read into."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from mots_cli.core.errors import counted, warn
from mots_cli.core.masks import make_disjoint
from mots_cli.core.structures import IGNORE_CLASS, FrameSegments, Segment, masks_of
from mots_cli.system.files import Source

Size = tuple[int, int]
"""Height and width."""


class Tally:
    """Counts what reading or writing left out or changed, so that the user sees one line for each kind."""

    def __init__(self) -> None:
        self._counts: Counter[tuple[str, str]] = Counter()
        self._examples: dict[tuple[str, str], object] = {}

    def add(self, line: str, noun: str, example: object = "", count: int = 1) -> None:
        """`line` has `{}` where the count and the noun go. The first example is shown."""
        if count:
            self._counts[line, noun] += count
            self._examples.setdefault((line, noun), example)

    def report(self, source: object) -> None:
        for (line, noun), count in self._counts.items():
            example = self._examples[line, noun]
            ending = f" ({'first: ' * (count > 1)}{example})" if example else ""
            warn(f"{source}: {line.replace('{}', counted(count, noun), 1)}{ending}")


class LabelledImage(NamedTuple):
    """`path` is None where the image is absent. `id` and `place` are its id and its position in COCO documents."""

    name: str
    path: Path | None
    size: Size | None
    id: int | str | None = None
    place: int = 0


@dataclass(frozen=True)
class Labels:
    """The labels of one video, or of one set of stills.

    source: the file or folder to name in messages.
    kind: COCO, YOLO, MOTS PNG, DAVIS or BDD100K.
    classes: the declared names, by class id.
    images: every labelled frame by its number, in order, those with no object too.
    parse: gives the frames as the files hold them, and counts what it changes.
    tracked: whether ids last from frame to frame. If not, these are stills or detections, and sizes may differ.
    split: train, val, test, or empty where the export has none.
    class_ids: the class id of each number that the files use, where they go by name.
    """

    source: Source
    kind: str
    classes: dict[int, str]
    images: dict[int, LabelledImage]
    parse: Callable[[Tally], Iterator[FrameSegments]]
    tracked: bool
    files: list[Source]
    split: str = ""
    class_ids: dict[int, int] = field(default_factory=dict)

    def read(self, disjoint: bool = False, tally: Tally | None = None) -> Iterator[FrameSegments]:
        """Every labelled frame in order. `disjoint` separates masks that overlap, as ground truth must have them.

        Changes are reported as warnings after the last frame, unless they are added to the caller's `tally`.
        """
        changes = tally or Tally()
        for number, segments in self.parse(changes):
            yield number, _without_overlaps(segments, self.images[number].name, changes) if disjoint else segments
        if tally is None:
            changes.report(self.source)


def _without_overlaps(segments: list[Segment], image: str, tally: Tally) -> list[Segment]:
    """Outlines overlap where one object stands before another, and the smaller is usually the one in front."""
    masked = [segment for segment in segments if segment.mask]
    masked.sort(key=lambda segment: (segment.class_id == IGNORE_CLASS, segment.mask and segment.mask.area))
    kept = []
    for segment, mask in zip(masked, make_disjoint(masks_of(masked)), strict=True):
        if mask == segment.mask:
            kept.append(segment)
        elif mask.area:
            tally.add("trimmed {} that overlapped a smaller one", "mask", image)
            kept.append(segment._replace(mask=mask, box=mask.box))
        else:
            tally.add("left out {} that others cover wholly", "mask", image)
    return kept + [segment for segment in segments if not segment.mask]
