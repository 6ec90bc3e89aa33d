"""Tracks as many files: a folder of label PNGs, or a benchmark's zip."""

import shutil
import tempfile
import zipfile
from collections.abc import Iterable, Mapping
from pathlib import Path

import numpy as np

from mots_cli.core.errors import MotsError, counted, warn
from mots_cli.core.masks import make_disjoint, paint
from mots_cli.core.structures import DEFAULT_CLASSES, IGNORE_CLASS, IGNORE_ID, FrameSegments, Segment, masks_of
from mots_cli.formats.datasets.layouts import CLASS_FILE
from mots_cli.formats.tracks.class_names import are_usual_names, class_name_of, write_names
from mots_cli.formats.tracks.writing import track_writer
from mots_cli.system.files import whole_file, whole_folder

_MAX_EMPTY_PNGS = 100_000


def write_pngs(frames: Iterable[FrameSegments], path: Path | None) -> None:
    """Frames between two that have masks get an empty image, since a missing one would mean unlabelled."""
    from mots_cli.formats.media.images import write_image  # OpenCV is slow to import, and a zip needs none.

    if path is None:
        raise MotsError("label PNGs need a folder; give one with -o")
    owners: dict[int, int] = {}
    names: dict[int, str] = {}
    previous = size = None
    with whole_folder(path) as folder:
        for frame, segments in frames:
            masks = masks_of(segments)
            if len(masks) < len(segments):
                raise MotsError("label PNGs need masks, but the input holds boxes; choose boxes, csv, json or jsonl")
            size = masks[0][:2] if masks else size
            if not size:
                continue
            skipped = range(frame if previous is None else previous + 1, frame)
            if len(skipped) > _MAX_EMPTY_PNGS:
                raise MotsError(f"frames {previous} and {frame} are more than {_MAX_EMPTY_PNGS} empty images apart")
            for number in skipped:
                write_image(folder / f"{number:06}.png", np.zeros(size, np.uint16))
            values = np.array([0, *(_pixel_value(segment, owners) for segment in segments)], np.uint16)
            labels = paint(make_disjoint(masks), range(1, len(values)), *size)  # Ignore regions may overlap.
            write_image(folder / f"{frame:06}.png", values[labels])
            names |= {s.class_id: class_name_of(s) for s in segments if s.class_id != IGNORE_CLASS}
            previous = frame
        if not are_usual_names(names, DEFAULT_CLASSES):
            write_names(folder / CLASS_FILE, names)
    if changed := sum(value != track_id for value, track_id in owners.items()):
        warn(f"{path}: a label PNG holds class * 1000 + id, so {counted(changed, 'track')} got that as their id")


def write_zip(sequences: Mapping[str, Iterable[FrameSegments]], path: Path) -> None:
    """A benchmark submission: `<sequence>.txt` files at the top. Members carry no time, so equal tracks zip equally."""
    with whole_file(path) as scratch, tempfile.TemporaryDirectory(prefix=".partial-", dir=scratch.parent) as folder:
        for name, frames in sequences.items():
            _write_member(Path(folder, f"{name}.txt"), frames, path)
        with zipfile.ZipFile(scratch, "w") as archive:
            for file in sorted(Path(folder).iterdir()):
                member = zipfile.ZipInfo(file.name)
                member.compress_type, member.file_size = zipfile.ZIP_DEFLATED, file.stat().st_size
                with file.open("rb") as text, archive.open(member, "w") as packed:
                    shutil.copyfileobj(text, packed)


def _write_member(member: Path, frames: Iterable[FrameSegments], archive: Path) -> None:
    """A failure to write is blamed on the archive, since the user knows no other name."""
    try:
        with track_writer(member, flush=False) as write:
            for frame, segments in frames:
                write(frame, segments)
    except OSError as error:
        if error.filename == str(member):
            error.filename = str(archive)
        raise


def _pixel_value(segment: Segment, owners: dict[int, int]) -> int:
    """An id is either already `class * 1000 + instance`, or the instance alone. `owners` holds each value's id."""
    from mots_cli.formats.datasets.label_images import IDS_PER_CLASS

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
