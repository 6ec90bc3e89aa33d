"""Results that name a dataset's images, by id or by file name, where other results give frame numbers."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import replace

from mots_cli.core.errors import Faults, MotsError
from mots_cli.formats.catalogue import Sequences
from mots_cli.formats.datasets.labels import LabelledImage
from mots_cli.formats.tracks.pictures import number_pictures, picture_key
from mots_cli.formats.tracks.records import UNNUMBERED, Reading, Row, Size
from mots_cli.formats.tracks.row_streams import peek
from mots_cli.formats.tracks.sources import FileSource, HeldSource, TrackSource

ImageKey = int | str
Places = dict[ImageKey, list[tuple[str, int]]]
"""The sequence and frame of each image that goes by a key. Videos often share their frames' file names."""


def by_true_images(sources: Sequences, truth: Sequences, chosen: Collection[str], size: Size | None) -> Sequences:
    """A result in the truth's sequences and frames. Empty if the truth is no dataset, or the result names no images.

    A name that several sequences share means the `chosen` one's image.
    """
    places, origin = _places(truth, chosen), next(iter(sources.values()))
    is_one_file = len({source.name for source in sources.values()}) == 1
    if not places or not is_one_file or (origin.labels and origin.labels.tracked):
        return {}
    reading, faults = knowing_exports(Reading(frame_size=size), truth.values()), Faults(origin.name)
    if isinstance(origin, FileSource):
        first, unread = peek(origin.rows_as_written(reading, faults))
    else:
        first, unread = peek(row for source in sources.values() for row in source.rows(reading, faults))
    if first and first.image is None and _key_of(first) not in places and not origin.is_pipe:
        return {}
    rows = list(unread)
    faults.raise_any()
    keys = [_key_of(row) for row in rows]
    has_image_ids = bool(rows) and isinstance(keys[0], int) and any(isinstance(key, int) for key in places)
    if has_image_ids or all(len(places.get(key, ())) == 1 for key in keys):
        by_sequence = _placed(zip(rows, keys, strict=True), places, faults)
        return {name: HeldSource(origin, by_sequence[name], faults.unit) for name in truth}
    if not origin.is_pipe:
        return {}
    # A pipe cannot be read again, so its rows are kept.
    rows = number_pictures(rows, origin.name) if rows[0].frame == UNNUMBERED else rows
    return {next(iter(chosen if len(chosen) == 1 else sources)): HeldSource(origin, rows, faults.unit)}


def knowing_exports(reading: Reading, truth: Iterable[TrackSource]) -> Reading:
    """With the sizes of the truth's images, and the names behind its own class numbers."""
    sizes: dict[ImageKey, Size] = {}
    categories: dict[str, dict[int, str]] = {}
    for labels in (source.labels for source in truth if source.labels):
        for image in labels.images.values():
            if image.size:
                sizes |= dict.fromkeys(_keys_of(image), image.size)
        categories[labels.kind] = {own: labels.classes.get(ours, "ignore") for own, ours in labels.class_ids.items()}
    only_size = next(iter(sizes.values())) if len(set(sizes.values())) == 1 else None
    return replace(reading, frame_size=reading.frame_size or only_size, image_sizes=sizes, category_names=categories)


def _places(truth: Sequences, chosen: Collection[str]) -> Places:
    places: Places = {}
    for name, source in truth.items():
        for frame, image in source.labels.images.items() if source.labels else ():
            for key in _keys_of(image):
                places.setdefault(key, []).append((name, frame))
    return {key: [place for place in found if place[0] in chosen] or found for key, found in places.items()}


def _placed(rows: Iterable[tuple[Row, ImageKey]], places: Places, faults: Faults) -> dict[str, list[Row]]:
    by_sequence: dict[str, list[Row]] = defaultdict(list)
    for row, key in rows:
        if key not in places:
            faults.add(row.line, f"image_id {key} is not in the ground truth; if it is a frame number, call it 'frame'")
        elif len(places[key]) > 1:
            raise MotsError(f"{faults.source}: several true sequences have image {key}; choose one with --sequence")
        else:
            sequence, frame = places[key][0]
            by_sequence[sequence].append(row._replace(frame=frame))
    faults.raise_any()
    return by_sequence


def _keys_of(image: LabelledImage) -> set[ImageKey]:
    """What a result's row may call an image."""
    return {picture_key(image.name)} if image.id is None else {picture_key(image.name), image.id}


def _key_of(row: Row) -> ImageKey:
    if row.image is None:
        return f"{row.sequence}/{row.frame}"  # The id that each of YouTube-VIS's frames is given.
    return picture_key(row.image) if isinstance(row.image, str) else row.image
