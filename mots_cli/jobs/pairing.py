"""Finding the picture of each frame of detections, though tools count frames from 0, from 1 or by time."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain

from mots_cli.core.errors import Faults, MotsError, counted, warn
from mots_cli.core.structures import FrameSegments, Segment
from mots_cli.formats.media.frames import Frame, FrameSource, ImageFolder
from mots_cli.formats.tracks.records import Reading, Size
from mots_cli.formats.tracks.sources import TrackSource
from mots_cli.system.parallel import ordered_map
from mots_cli.tracking.clock import picture_times
from mots_cli.tracking.observations import Observation
from mots_cli.tracking.pictures import Description, describe, read_small, size_of_segments, with_camera_motion

PictureNumber = Callable[[int], int]
"""From a frame's number in the detections to its number in the footage."""
Paired = tuple[int, list[Segment], Frame | None]
_FEW_MISSING = 0.1


def observe_with_pictures(
    detections: Iterator[FrameSegments],
    source: TrackSource,
    footage: FrameSource,
    first_frame: int | None,
    frame_size: Size | None,
) -> Iterator[Observation]:
    """`detections` are those of `source`, read at `frame_size`. `first_frame` is their number for the first picture."""
    first = next(detections, None)  # The source now knows whether its format counts from 1.
    if first is None:
        return
    if first_frame is None:
        picture_number = _likely_numbering(source, footage, frame_size)
    else:
        picture_number = _shifted(footage.first_number() - first_frame)
    pairs = _paired(chain([first], detections), picture_number, source.name, footage)
    # A pipe's frame must not wait for later ones, as it would for threads that read ahead.
    describe_each = map if source.is_pipe else ordered_map
    yield from with_camera_motion(describe_each(lambda pair: _described(pair, str(footage)), pairs))


def _likely_numbering(source: TrackSource, footage: FrameSource, frame_size: Size | None) -> PictureNumber:
    """The first of these that fits: the pictures' own numbers, their places from 0 or 1, or one picture a step."""
    is_one_ahead = source.counts_from_one and footage.first_number() == 0
    as_stated = _shifted(-1 if is_one_ahead else 0)
    if source.is_pipe:
        return as_stated
    frames = sorted({row.frame for row in source.rows(Reading(frame_size=frame_size), Faults(source.name))})
    pictures = _picture_numbers(footage)
    if not frames or not pictures:
        return as_stated
    for numbering in (as_stated, _shifted(0)):
        if _fits(list(map(numbering, frames)), pictures):
            return numbering
    origin = 1 if source.counts_from_one or frames[-1] == len(pictures) else 0
    if frames[0] >= origin and frames[-1] - origin < len(pictures):
        return lambda frame: pictures[min(max(frame - origin, 0), len(pictures) - 1)]
    times = picture_times(frames)
    if times[-1] + 1 == len(pictures):
        picture_of = {frame: pictures[time] for frame, time in zip(frames, times, strict=True)}
        return lambda frame: picture_of.get(frame, frame)
    return as_stated


def _shifted(shift: int) -> PictureNumber:
    return lambda frame: frame + shift


def _picture_numbers(footage: FrameSource) -> Sequence[int]:
    """A video's are taken from its stated length, so that it is decoded only once."""
    if isinstance(footage, ImageFolder):
        return [picture.number for picture in footage]
    return range(footage.frame_count() or 0)


def _fits(wanted: list[int], pictures: Sequence[int]) -> bool:
    is_within = pictures[0] <= wanted[0] and wanted[-1] <= pictures[-1]
    return is_within and len(set(wanted).difference(pictures)) <= _FEW_MISSING * len(wanted)


def _paired(
    detections: Iterable[FrameSegments], picture_number: PictureNumber, name: str, footage: FrameSource
) -> Iterator[Paired]:
    """A frame that is lost from the footage, or just off its end, is tracked without its picture."""
    pictures = iter(footage)
    picture = next(pictures)
    first, unpictured = picture.number, []
    for frame, segments in detections:
        wanted = picture_number(frame)
        while picture.number < wanted and (following := next(pictures, None)):
            picture = following
        if not first - 1 <= wanted <= picture.number + 1:
            limit = f"begin at {first}" if wanted < first else f"end at {picture.number}"
            raise MotsError(
                f"{name}: has frame {frame}, but the frames of {footage} {limit}; "
                "if they belong together, give the detections' number for the first picture with --first-frame"
            )
        if picture.number != wanted:
            unpictured.append(frame)
        yield frame, segments, picture if picture.number == wanted else None
    if unpictured:
        warn(
            f"{name}: {footage} has no picture for {counted(len(unpictured), 'frame')}, such as {unpictured[0]}; "
            "if the two are numbered differently, give --first-frame"
        )


def _described(pair: Paired, footage_name: str) -> Description:
    frame, segments, picture = pair
    if picture is None:
        return Description(Observation(frame, segments), None)
    if picture.time is not None:
        segments = [s if s.time is not None else s._replace(time=picture.time) for s in segments]
    return describe(read_small(picture), size_of_segments(segments, picture.size, footage_name), frame, segments)
