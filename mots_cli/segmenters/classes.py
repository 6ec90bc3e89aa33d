"""A model's classes: their ids, their names on each segment, and keeping only some."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from functools import partial
from itertools import count

from mots_cli.core.errors import MotsError
from mots_cli.core.structures import DEFAULT_CLASSES, IGNORE_CLASS, FrameSegments, Segment
from mots_cli.formats.datasets.classes import canonical_name
from mots_cli.formats.media.frames import Frame
from mots_cli.segmenters.base import Segmenter


def number_classes(names: Mapping[int, str]) -> tuple[dict[int, int], dict[int, str]]:
    """Ids for another tool's labels. Returns label to id, and id to the name as that tool spells it.

    Cars are 1 and people 2, as in MOTS, and no other class is ever given these or the id of ignore regions.
    """
    ids = {name: class_id for class_id, name in DEFAULT_CLASSES.items()}
    free_ids = (number for number in count(len(ids) + 1) if number != IGNORE_CLASS)
    id_of_label, classes = {}, dict[int, str]()
    for label, name in sorted(names.items()):
        if canonical_name(name) not in ids:
            ids[canonical_name(name)] = next(free_ids)
        id_of_label[label] = ids[canonical_name(name)]
        classes.setdefault(id_of_label[label], name)
    return id_of_label, dict(sorted(classes.items()))


def find_classes(wanted: Iterable[str], classes: Mapping[int, str], model: str) -> dict[int, str]:
    """The classes of these names, in any case. A person is a pedestrian."""
    known = {canonical_name(name) for name in classes.values()}
    names = {canonical_name(name): name for name in wanted}
    if unknown := names.keys() - known:
        raise MotsError(f"{model} has no class {names[min(unknown)]!r}; it has: {', '.join(classes.values())}")
    return {class_id: name for class_id, name in classes.items() if canonical_name(name) in names}


class NamedClasses:
    """Any segmenter, with its class's name on each segment, and only the `wanted` classes if any are given."""

    def __init__(self, segmenter: Segmenter, wanted: Collection[str], model: str) -> None:
        self._segmenter = segmenter
        self.classes = find_classes(wanted, segmenter.classes, model) if wanted else segmenter.classes
        self.similarity_threshold = segmenter.similarity_threshold

    @property
    def identity(self) -> str:
        has_all = self.classes == self._segmenter.classes
        return self._segmenter.identity if has_all else repr((self._segmenter.identity, self.classes))

    def segment(self, frames: Iterable[Frame]) -> Iterator[FrameSegments]:
        # Filtering before a frame's own `finish` spares it the unwanted classes. Not every segmenter calls that.
        filtering = (frame._replace(finish=partial(self._named_then, frame.finish)) for frame in frames)
        for number, segments in self._segmenter.segment(filtering):
            yield number, segments if all(segment.class_name for segment in segments) else self._named(segments)

    def label(self, frame: Frame) -> list[Segment]:
        kept_ids = {*self.classes, IGNORE_CLASS}
        return [segment for segment in self._segmenter.label(frame) if segment.class_id in kept_ids]

    def _named(self, segments: list[Segment]) -> list[Segment]:
        kept = (segment for segment in segments if segment.class_id in self.classes)
        return [segment._replace(class_name=self.classes[segment.class_id]) for segment in kept]

    def _named_then(self, finish: Callable[[list[Segment]], list[Segment]], segments: list[Segment]) -> list[Segment]:
        return finish(self._named(segments))
