"""Writing a stream of frames in each format."""

import json
import zipfile
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from mots_cli.core.errors import MotsError
from mots_cli.core.masks import paint
from mots_cli.core.structures import IGNORE_CLASS, IGNORE_ID, FrameSegments, Segment, masks_of
from mots_cli.formats.datasets.coco import COCO_TO_MOTS, coco_fields
from mots_cli.formats.media.images import IDS_PER_CLASS, write_image
from mots_cli.formats.tracks.mots_text import format_tracks
from mots_cli.system.files import text_output, whole_file, whole_folder

Frames = Iterable[FrameSegments]
_MOTS_TO_COCO = {ours: theirs for theirs, ours in COCO_TO_MOTS.items()}
_MAX_EMPTY_PNGS = 100_000


def write_mots(frames: Frames, path: Path | None) -> None:
    with text_output(path) as stream:
        stream.writelines(format_tracks(*frame) for frame in _with_masks(frames))


def write_boxes(frames: Frames, path: Path | None) -> None:
    classes: set[int] = set()
    with text_output(path) as stream:
        for frame, segments in frames:
            boxes = [s._replace(mask=None) for s in segments if s.class_id != IGNORE_CLASS and s.box[2] > s.box[0]]
            if len(classes := classes | {segment.class_id for segment in boxes}) > 1:
                raise MotsError("MOTChallenge boxes have no class; choose one, as with --class-map 2=2")
            stream.write(format_tracks(frame, boxes))


def write_json_lines(frames: Frames, path: Path | None) -> None:
    with text_output(path) as stream:
        stream.writelines(f"{entry}\n" for entry in _json_entries(frames))


def write_json(frames: Frames, path: Path | None) -> None:
    with text_output(path) as stream:
        stream.write("[")
        stream.writelines(f"{',' if index else ''}\n{entry}" for index, entry in enumerate(_json_entries(frames)))
        stream.write("\n]\n")


def write_pngs(frames: Frames, path: Path | None) -> None:
    """Frames between two that have masks get an empty image, since a missing one would mean unlabelled."""
    if path is None:
        raise MotsError("label PNGs need a folder; give one with -o")
    owners: dict[int, int] = {}
    previous = size = None
    with whole_folder(path) as folder:
        for frame, segments in _with_masks(frames):
            masks = masks_of(segments)
            if not (size := masks[0][:2] if masks else size):
                continue
            if len(skipped := range(frame if previous is None else previous + 1, frame)) > _MAX_EMPTY_PNGS:
                raise MotsError(f"frames {previous} and {frame} are more than {_MAX_EMPTY_PNGS} empty images apart")
            for number in skipped:
                write_image(folder / f"{number:06}.png", np.zeros(size, np.uint16))
            values = np.array([0, *(_pixel_value(segment, owners) for segment in segments)], np.uint16)
            write_image(folder / f"{frame:06}.png", values[paint(masks, range(1, len(values)), *size)])
            previous = frame


def write_zip(sequences: Mapping[str, Frames], path: Path) -> None:
    """A benchmark submission: `<sequence>.txt` files at the top. Members carry no time, so equal tracks zip equally."""
    with whole_file(path) as scratch, zipfile.ZipFile(scratch, "w") as archive:
        for name, frames in sequences.items():
            text = "".join(format_tracks(*frame) for frame in frames)
            archive.writestr(zipfile.ZipInfo(f"{name}.txt"), text, zipfile.ZIP_DEFLATED)


class Target(NamedTuple):
    write: Callable[[Frames, Path | None], None]
    suffix: str
    needs_valid_tracks: bool = True


TARGETS = {
    "mots": Target(write_mots, ".txt"),
    "boxes": Target(write_boxes, ".txt"),
    "png": Target(write_pngs, ""),
    "json": Target(write_json, ".json", needs_valid_tracks=False),
    "jsonl": Target(write_json_lines, ".jsonl", needs_valid_tracks=False),
}


def _with_masks(frames: Frames) -> Iterator[FrameSegments]:
    for frame, segments in frames:
        if not all(segment.mask for segment in segments):
            raise MotsError("the input holds boxes, which only --to boxes and --to zip can take")
        yield frame, segments


def _json_entries(frames: Frames) -> Iterator[str]:
    """`class_id` is ours. `category_id` is COCO's where it has the class, so its tools never take cars for people."""
    for frame, segments in _with_masks(frames):
        for segment in segments:
            entry: dict[str, Any] = {"image_id": frame, "track_id": segment.track_id, "class_id": segment.class_id}
            entry |= coco_fields(segment._replace(class_id=_MOTS_TO_COCO.get(segment.class_id, 100 + segment.class_id)))
            yield json.dumps(entry if segment.embedding is None else {**entry, "embedding": segment.embedding.tolist()})


def _pixel_value(segment: Segment, owners: dict[int, int]) -> int:
    """An id is either already `class * 1000 + instance`, or the instance alone."""
    if segment.class_id == IGNORE_CLASS:
        return IGNORE_ID
    base, track_id = segment.class_id * IDS_PER_CLASS, segment.track_id
    value = base + track_id if track_id < IDS_PER_CLASS else track_id
    if not 0 < base <= value < min(base + IDS_PER_CLASS, 2**16) or owners.setdefault(value, track_id) != track_id:
        raise MotsError(
            f"id {track_id} of class {segment.class_id} does not fit a label PNG, which holds classes 1 to 64 and "
            f"{IDS_PER_CLASS} ids of each; --renumber and --class-map make them smaller"
        )
    return value
