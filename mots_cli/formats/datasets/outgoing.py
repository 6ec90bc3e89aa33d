"""Tracks on their way into a dataset: each frame with its picture and name, and the classes by name."""

import shutil
from collections.abc import Collection, Iterable, Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from mots_cli.core.errors import MotsError, counted, warn
from mots_cli.core.structures import IGNORE_CLASS, FrameSegments, Segment, masks_of
from mots_cli.formats.datasets.frame_names import first_few, stepped_range
from mots_cli.formats.datasets.labels import Labels, Size
from mots_cli.formats.datasets.tally import Tally
from mots_cli.formats.media.frames import Frame
from mots_cli.formats.media.images import write_image
from mots_cli.formats.tracks.class_names import class_name_of
from mots_cli.system.parallel import ordered_map

_MAX_FRAMES_WITHOUT_PICTURES = 100_000


class TrackedSequence(NamedTuple):
    """A sequence's tracks in frame order, and its pictures if they are to be stored too.

    origin: the export that the tracks were read from, whose split and images' names and sizes are kept.
    """

    frames: Iterable[FrameSegments]
    pictures: Iterable[Frame] | None = None
    origin: Labels | None = None


class Page(NamedTuple):
    """One frame of the new dataset. `name` is its image's file name, whether or not the image is stored."""

    number: int
    name: str
    size: Size
    segments: list[Segment]


class Video(NamedTuple):
    """A sequence whose segments all have class names, but for ignore regions."""

    name: str
    frames: dict[int, list[Segment]]
    pictures: Iterable[Frame] | None
    origin: Labels | None

    @property
    def split(self) -> str:
        return self.origin.split if self.origin else ""

    def objects(self) -> Iterator[Segment]:
        return (segment for segments in self.frames.values() for segment in segments if segment.class_name)


def named_video(name: str, sequence: TrackedSequence, classes: Mapping[int, str], tally: Tally) -> Video:
    frames: dict[int, list[Segment]] = {}
    for number, segments in sequence.frames:
        visible = [segment for segment in segments if segment.box[2] > segment.box[0]]
        tally.add("left out {} with no area", "object", f"{name}, frame {number}", len(segments) - len(visible))
        frames.setdefault(number, []).extend(_named(segment, classes) for segment in visible)
    return Video(name, frames, sequence.pictures, sequence.origin)


def _named(segment: Segment, classes: Mapping[int, str]) -> Segment:
    if segment.class_id == IGNORE_CLASS:
        return segment._replace(class_name=None)
    return segment._replace(class_name=" ".join((classes.get(segment.class_id) or class_name_of(segment)).split()))


def class_table(videos: list[Video], declared: Mapping[int, str]) -> dict[str, int]:
    """Each class name with the id that the tracks give it, in the order of these."""
    ids = {name: class_id for class_id, name in declared.items()}
    for video in videos:
        for segment in video.objects():
            ids.setdefault(str(segment.class_name), segment.class_id)
    return dict(sorted(ids.items(), key=lambda pair: pair[1]))


def numbered_in_turn(ids: Mapping[str, int], first: int) -> dict[str, int]:
    """The classes numbered from `first` with no gap, and a warning if that changes any."""
    numbers = {name: number for number, name in enumerate(ids, first)}
    if moves := [f"{name} from {ids[name]} to {number}" for name, number in numbers.items() if number != ids[name]]:
        warn(f"renumbered {counted(len(moves), 'class')}, as this format counts from {first}: {first_few(moves)}")
    return numbers


def by_split(videos: list[Video], default: str) -> dict[str, list[Video]]:
    splits: dict[str, list[Video]] = {}
    for video in videos:
        splits.setdefault(video.split or default, []).append(video)
    return splits


def pages(video: Video, images: Path | None, tally: Tally, prefix: str = "") -> Iterator[Page]:
    """The frames that the tracks cover, in order. Their pictures are stored in `images`, if it is given."""
    if not video.frames:
        tally.add("left out {} with no tracks", "sequence", video.name)
        return
    # Other frames may never have been tracked, and a trainer would learn their objects as background.
    covered = video.frames.keys() if video.origin else stepped_range(video.frames.keys())
    if video.pictures is None:
        if images:
            tally.add("wrote the labels of {} without images, which --frames adds", "sequence", video.name)
        yield from _pages_without_pictures(video, covered, prefix)
        return
    missing = set(video.frames)
    pictures = _pictures_in(covered, video.pictures, tally)
    for page in ordered_map(lambda picture: _stored_page(video, picture, images, prefix), pictures):
        missing.discard(page.number)
        yield page
    if missing:
        raise MotsError(
            f"{video.name}: the tracks have frame {min(missing)}, but the pictures do not; --frame-offset shifts them"
        )


def _pictures_in(covered: Collection[int], pictures: Iterable[Frame], tally: Tally) -> Iterator[Frame]:
    for picture in pictures:
        if picture.number in covered:
            yield picture
        else:
            tally.add("left out {} outside the frames that the tracks cover", "picture", f"frame {picture.number}")


def _pages_without_pictures(video: Video, covered: Collection[int], prefix: str) -> Iterator[Page]:
    known = video.origin.images if video.origin else {}
    sizes = {number: image.size for number, image in known.items() if image.size}
    sizes |= {number: masks[0][:2] for number, segments in video.frames.items() if (masks := masks_of(segments))}
    if not sizes:
        raise MotsError(f"{video.name}: a dataset needs the frames' size, which boxes do not give; add --frames")
    if len(covered) - len(video.frames) > _MAX_FRAMES_WITHOUT_PICTURES:
        raise MotsError(f"{video.name}: more than {_MAX_FRAMES_WITHOUT_PICTURES} empty frames lie between its tracks")
    usual_size = next(iter(sizes.values()))
    for number in covered:
        name = known[number].name if number in known else _video_frame_name(number)
        yield Page(number, prefix + name, sizes.get(number, usual_size), video.frames.get(number, []))


def _stored_page(video: Video, picture: Frame, images: Path | None, prefix: str) -> Page:
    segments = video.frames.get(picture.number, [])
    if other := next((mask[:2] for mask in masks_of(segments) if mask[:2] != picture.size), None):
        raise MotsError(
            f"{video.name}: the masks of frame {picture.number} have the height and width {other}, "
            f"but its picture has {picture.size}"
        )
    name = prefix + (picture.path.name if picture.path else _video_frame_name(picture.number))
    if images and picture.path:
        (images / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(picture.path, images / name)
    elif images:
        write_image(images / name, picture.read(*picture.size))
    return Page(picture.number, name, picture.size, segments)


def _video_frame_name(number: int) -> str:
    """CVAT finds a video's frame by this name."""
    return f"frame_{number:06}.jpg"
