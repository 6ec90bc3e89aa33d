"""Tracks in any format, as a stream of frames with the changes asked for."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from mots_cli.core.errors import MotsError
from mots_cli.core.masks import overlapping_pairs
from mots_cli.core.structures import IGNORE_CLASS, IGNORE_ID, MAX_FRAME, NO_TRACK, FrameSegments, Segment, masks_of
from mots_cli.formats.datasets.layouts import sequence_files
from mots_cli.formats.tracks.box_table import is_box_ground_truth
from mots_cli.formats.tracks.detections import DETECTION_SUFFIXES, DetectionReader
from mots_cli.formats.tracks.reading import read_label_folder
from mots_cli.formats.tracks.rows import split_rows
from mots_cli.scoring.inputs import find_label_sources, open_root
from mots_cli.system.files import STANDARD_STREAM, is_folder, open_text, source_name
from mots_cli.tracking.pipeline import remove_overlaps


@dataclass(frozen=True)
class Changes:
    """class_map: the classes to keep, and their new ids. renumber: give ids from 1 in order of appearance."""

    class_map: Mapping[int, int] = field(default_factory=dict)
    frame_offset: int = 0
    repair_overlaps: bool = False
    renumber: bool = False


def find_track_sources(path: Path) -> dict[str, Any]:
    root = open_root(path)
    files = sequence_files(root, DETECTION_SUFFIXES) if is_folder(root) else {}
    return files or find_label_sources(root)


def read_changed(source: Any, changes: Changes, warnings: list[str]) -> Iterator[FrameSegments]:
    """Adds to `warnings` once the last frame is out."""
    frames = _read(source, changes.class_map, warnings)
    if changes.repair_overlaps:
        frames = remove_overlaps(frames, "score")
    new_ids: dict[tuple[int, int], int] = {}
    for frame, segments in frames:
        if not 0 <= (shifted := frame + changes.frame_offset) <= MAX_FRAME:
            raise MotsError(f"{source_name(source)}: --frame-offset would turn frame {frame} into {shifted}")
        segments = [s._replace(track_id=IGNORE_ID) if s.class_id == IGNORE_CLASS else s for s in segments]
        if changes.renumber:
            segments = [
                s._replace(track_id=new_ids.setdefault((s.class_id, s.track_id), len(new_ids) + 1)) if _has_id(s) else s
                for s in segments
            ]
        yield shifted, segments


def as_valid_tracks(frames: Iterable[FrameSegments], source: Any) -> Iterator[FrameSegments]:
    """Every format but JSON needs ids, each once in a frame, and disjoint masks."""
    for frame, segments in frames:
        place = f"{source_name(source)}: frame {frame}"
        ids = Counter(segment.track_id for segment in segments if segment.class_id != IGNORE_CLASS)
        if NO_TRACK in ids:
            raise MotsError(f"{place} has objects without ids; `mots sort-track` gives them ids")
        if repeated := [track_id for track_id, count in ids.items() if count > 1]:
            raise MotsError(f"{place} has id {repeated[0]} twice; if their classes differ, add --renumber")
        for first, second in overlapping_pairs(masks_of(segments)):
            if _has_id(segments[first]) or _has_id(segments[second]):
                pair = f"{segments[first].track_id} and {segments[second].track_id}"
                raise MotsError(f"{place}: the masks of ids {pair} overlap; add --repair-overlaps")
        yield frame, segments


def _has_id(segment: Segment) -> bool:
    return segment.class_id != IGNORE_CLASS and segment.track_id != NO_TRACK


def _read(source: Any, class_map: Mapping[int, int], warnings: list[str]) -> Iterator[FrameSegments]:
    if is_folder(source):
        kept = {IGNORE_CLASS: IGNORE_CLASS, **class_map}
        for frame, segments in read_label_folder(source):
            if class_map:
                segments = [s._replace(class_id=kept[s.class_id]) for s in segments if s.class_id in kept]
            yield frame, segments
        return
    if source != STANDARD_STREAM and source.is_file():
        with open_text(source) as lines:
            if is_box_ground_truth(next(split_rows(lines), (0, []))[1]):
                raise MotsError(f"{source}: box ground truth has categories that no other format here can keep")
    yield from (reader := DetectionReader(source, class_map, wait=True, as_tracks=True))
    warnings += reader.warnings()
