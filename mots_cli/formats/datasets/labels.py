"""One sequence of an export, in the shape that every layout is read into."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, NamedTuple

from mots_cli.core.masks import make_disjoint
from mots_cli.core.structures import IGNORE_CLASS, FrameSegments, Segment, masks_of
from mots_cli.formats.datasets.tally import Tally
from mots_cli.system.files import Source

Size = tuple[int, int]
"""Height and width."""
Kind = Literal["COCO", "YOLO", "MOTS PNG", "DAVIS", "BDD100K", "text"]


class LabelledImage(NamedTuple):
    """`path` is None where the image is absent. `id` and `place` are its id and its position in COCO documents."""

    name: str
    path: Path | None
    size: Size | None
    id: int | str | None = None
    place: int = 0


Images = dict[int, LabelledImage]
"""By frame number, in order."""


@dataclass(frozen=True)
class Labels:
    """The labels of one video, or of one set of stills.

    source: the file or folder to name in messages.
    classes: the declared names, by class id.
    images: every labelled frame, those with no object too.
    parse: given `images`, gives each one's segments as the files hold them, and counts what it changes.
    tracked: whether ids last from frame to frame. If not, these are stills or detections, and sizes may differ.
    split: train, val, test, or empty where the export has none.
    class_ids: the class id of each number that the files use, where they go by name.
    """

    source: Source
    kind: Kind
    classes: dict[int, str]
    images: Images
    parse: Callable[[Images, Tally], Iterator[FrameSegments]]
    tracked: bool
    files: list[Source]
    split: str = ""
    class_ids: dict[int, int] = field(default_factory=dict)

    def read(
        self, disjoint: bool = False, frame_size: Size | None = None, tally: Tally | None = None
    ) -> Iterator[FrameSegments]:
        """Every labelled frame in order. `disjoint` separates masks that overlap, as ground truth must have them.

        `frame_size` serves for images whose size is not known.
        Changes are reported as warnings after the last frame, unless they are added to the caller's `tally`.
        """
        changes = tally or Tally()
        images = {number: image._replace(size=image.size or frame_size) for number, image in self.images.items()}
        for number, segments in self.parse(images, changes):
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
