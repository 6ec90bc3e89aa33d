"""What `convert` may change on the way."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from mots_cli.core.errors import MotsError, counted, warn
from mots_cli.core.masks import make_disjoint
from mots_cli.core.structures import IGNORE_CLASS, IGNORE_ID, MAX_FRAME, NO_TRACK, FrameSegments, Segment, masks_of
from mots_cli.formats.tracks.records import ClassMap, Size
from mots_cli.formats.tracks.sources import TrackSource


@dataclass(frozen=True)
class Changes:
    class_map: ClassMap = field(default_factory=dict)
    """The classes to keep, each with its new number or name."""
    frame_offset: int | None = None
    """Added to every frame number. None adds 1 where MOTChallenge boxes are made of frames that count from 0."""
    repair_overlaps: bool = False
    """Give a pixel that several masks share to the best-scored one, or else to the lowest in the frame."""
    renumber: bool = False
    """Give the tracks ids from 1, in order of appearance."""


def read_changed(source: TrackSource, changes: Changes, frame_size: Size | None) -> Iterator[FrameSegments]:
    """A source's frames, with a warning at the end if they held nothing."""
    frames: Iterable[FrameSegments] = source.frames(changes.class_map, frame_size)
    if changes.repair_overlaps:
        frames = _repaired(frames, source.name)
    new_ids: dict[tuple[int, int], int] = {}

    def with_new_id(segment: Segment) -> Segment:
        if segment.class_id == IGNORE_CLASS:
            return segment._replace(track_id=IGNORE_ID)
        if not changes.renumber or segment.track_id == NO_TRACK:
            return segment
        return segment._replace(track_id=new_ids.setdefault((segment.class_id, segment.track_id), len(new_ids) + 1))

    is_empty = True
    for frame, segments in frames:
        shifted = frame + (changes.frame_offset or 0)
        if not 0 <= shifted <= MAX_FRAME:
            raise MotsError(f"{source.name}: --frame-offset would turn frame {frame} into {shifted}")
        is_empty = is_empty and not segments
        yield shifted, [with_new_id(segment) for segment in segments]
    if is_empty:
        warn(f"{source.name}: holds no objects" + (" of the classes that were kept" if changes.class_map else ""))


def with_corners_from_one(frames: Iterable[FrameSegments]) -> Iterator[FrameSegments]:
    """COCO and YOLO count pixels from 0, and MOTChallenge from 1. Its writer moves only the boxes of masks itself."""

    def moved(segment: Segment) -> Segment:
        left, top, right, bottom = segment.box
        return segment if segment.mask else segment._replace(box=(left + 1, top + 1, right + 1, bottom + 1))

    return ((frame, list(map(moved, segments))) for frame, segments in frames)


def _repaired(frames: Iterable[FrameSegments], source: str) -> Iterator[FrameSegments]:
    trimmed = covered = 0
    for frame, segments in frames:
        masked = sorted((s for s in segments if s.mask), key=lambda s: (s.score, s.box[3]), reverse=True)
        if len({mask[:2] for mask in masks_of(masked)}) > 1:
            raise MotsError(f"{source}: frame {frame} has masks of several sizes")
        kept = [segment for segment in segments if not segment.mask]
        for segment, mask in zip(masked, make_disjoint(masks_of(masked)), strict=True):
            if mask == segment.mask:
                kept.append(segment)
            elif mask.area:
                kept.append(segment._replace(mask=mask, box=mask.box))
                trimmed += 1
            else:
                covered += 1
        yield frame, sorted(kept, key=lambda segment: segment.track_id)
    if trimmed or covered:
        warn(f"{source}: trimmed {counted(trimmed, 'mask')}, and left out {covered:,} that others cover wholly")
