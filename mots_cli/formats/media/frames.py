"""Frames to track, and the sources that they come from."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import dropwhile, islice, takewhile
from pathlib import Path
from typing import NamedTuple

import numpy as np

from mots_cli.core.errors import MotsError, warn
from mots_cli.core.structures import Segment
from mots_cli.formats.datasets.frame_names import frame_times
from mots_cli.formats.datasets.layouts import (
    FRAME_FOLDERS,
    IMAGE_SUFFIXES,
    SPLIT_FOLDERS,
    by_unique_name,
    files_with_suffix,
    number_frames,
)
from mots_cli.formats.media.images import image_size, read_image_of_size, resize_image
from mots_cli.formats.tracks.seqmaps import read_sequence_info
from mots_cli.system.files import visible_entries

VIDEO_SUFFIXES = {".3g2", ".3gp", ".asf", ".avi", ".dav", ".f4v", ".flv", ".m2ts", ".m4v", ".mkv", ".mov", ".mp4"}
VIDEO_SUFFIXES |= {".mpeg", ".mpg", ".mts", ".mxf", ".ogv", ".ts", ".vob", ".webm", ".wmv"}
VIDEO_SUFFIXES |= {".264", ".265", ".h264", ".h265", ".hevc", ".m2v", ".mjpeg", ".mjpg", ".y4m"}
_OTHER_SPLITS = ("test", "testing", "val", "valid")
ASSUMED_FRAME_RATE = 10.0


class Frame(NamedTuple):
    """`read(height, width)` gives RGB pixels at any size. It does the costly work, so call it on a worker thread.

    time: seconds from the source's first frame, where known.
    finish: what a segmenter passes the frame's segments through, last, so that later stages can use its thread.
    """

    number: int
    size: tuple[int, int]
    read: Callable[[int, int], np.ndarray]
    path: Path | None = None
    time: float | None = None
    finish: Callable[[list[Segment]], list[Segment]] = list


@dataclass(frozen=True)
class Span:
    """Which of a source's frames to take. They keep their numbers and times."""

    start: float = 0.0
    """Seconds from the source's first frame."""
    end: float = math.inf
    """The first second that is left out."""
    every: int = 1
    """Take every Nth frame, from the first at or after `start`."""
    first_frame: int | None = None
    """The number of the source's first frame, whether or not it is taken. None leaves the numbers as they are."""

    def __post_init__(self) -> None:
        if not 0 <= self.start < self.end:
            raise MotsError(f"the start, {self.start:g} s, must be 0 or more, and before the end, {self.end:g} s")
        if self.every < 1:
            raise MotsError(f"`every` must be 1 or more, not {self.every}")

    @property
    def is_timed(self) -> bool:
        return self.start > 0 or self.end < math.inf

    def count(self, total: int, rate: float) -> int:
        """About how many frames it takes of a video of `total` frames."""
        return max(math.ceil((min(total, self.end * rate) - self.start * rate) / self.every), 0)

    def select(self, frames: Iterable[Frame], name: str) -> Iterator[Frame]:
        """For sources whose frames cost nothing until they are read."""

        def time_of(frame: Frame) -> float:
            if frame.time is None and self.is_timed:
                raise MotsError(f"{name}: the frames have no times, so --start and --end need --fps")
            return frame.time or 0.0

        started = dropwhile(lambda frame: time_of(frame) < self.start, numbered_from(self.first_frame, frames))
        return islice(takewhile(lambda frame: time_of(frame) < self.end, started), 0, None, self.every)

    def at_least_one(self, frames: Iterator[Frame], name: str) -> Iterator[Frame]:
        try:
            yield next(frames)
        except StopIteration:
            until = f"to {self.end:g} s" if self.end < math.inf else "on"
            where = f" from {self.start:g} s {until}" if self.is_timed else ""
            raise MotsError(f"{name}: holds no frames{where}") from None
        yield from frames


WHOLE = Span()


class FrameSource(ABC):
    """One sequence. Iterating gives all its frames, and `str` its name in messages."""

    @abstractmethod
    def frames(self, span: Span) -> Iterator[Frame]: ...

    @abstractmethod
    def frame_rate(self) -> float: ...

    def __iter__(self) -> Iterator[Frame]:
        return self.frames(WHOLE)

    def files(self) -> list[Path]:
        return []

    def frame_count(self, span: Span = WHOLE) -> int | None:
        """An estimate for progress bars, or None."""
        return None

    def first_number(self) -> int:
        return 0

    def can_repeat(self) -> bool:
        """Whether the frames can be read a second time."""
        return True

    def stills(self) -> Iterator[Callable[[], Frame]]:
        """What opens each frame as a separate picture, of its own size. Those left unopened cost little."""
        return (partial(Frame._make, frame) for frame in self)


class Stream(FrameSource):
    """A source whose frames come when they will, and only once."""

    @abstractmethod
    def stop(self) -> None:
        """End the frames now, as if the stream had ended. Any thread or signal handler may call this."""

    def can_repeat(self) -> bool:
        return False


def image_frame(number: int, path: Path, size: tuple[int, int]) -> Frame:
    return Frame(number, size, partial(_read_resized, path, size), path)


def array_frames(images: Iterable[np.ndarray], rate: float | None = None) -> Iterator[Frame]:
    """Each is copied, since frames are read ahead and a camera may reuse its buffer."""
    shape = None
    for number, image in enumerate(map(np.asarray, images)):
        shape = shape or (*image.shape[:2], 3)
        if image.shape != shape or len(shape) != 3 or image.dtype != np.uint8:
            raise MotsError(f"frame {number} is {image.dtype} of shape {image.shape}, not uint8 RGB of shape {shape}")
        time = round(number / rate, 6) if rate else None
        yield Frame(number, (shape[0], shape[1]), partial(resize_image, image.copy()), time=time)


def numbered_from(first: int | None, frames: Iterable[Frame]) -> Iterator[Frame]:
    """Shifted so that the first has this number. None leaves the numbers as they are."""
    shift = None
    for frame in frames:
        if shift is None:
            shift = 0 if first is None else first - frame.number
        yield frame._replace(number=frame.number + shift)


def _read_resized(path: Path, size: tuple[int, int], height: int, width: int) -> np.ndarray:
    return resize_image(read_image_of_size(path, size, height / size[0]), height, width)


@dataclass(frozen=True)
class ImageFolder(FrameSource):
    """`folder` may also be a lone image.

    rate: frames a second, if not that of a seqinfo.ini or of timestamps in the names.
    any_size: the images are stills, which need not all be of one size.
    """

    folder: Path
    rate: float | None = None
    any_size: bool = False

    def __str__(self) -> str:
        return str(self.folder)

    def files(self) -> list[Path]:
        return files_with_suffix(self.folder, IMAGE_SUFFIXES) if self.folder.is_dir() else [self.folder]

    def frame_count(self, span: Span = WHOLE) -> int:
        return sum(1 for _ in span.select(self._unsized_frames(), str(self)))

    def frame_rate(self) -> float:
        return self._stated_rate() or ASSUMED_FRAME_RATE

    def frames(self, span: Span) -> Iterator[Frame]:
        size = None
        for frame in span.at_least_one(span.select(self._unsized_frames(), str(self)), str(self)):
            assert frame.path
            size = image_size(frame.path) if size is None or self.any_size else size
            yield image_frame(frame.number, frame.path, size)._replace(time=frame.time)

    def first_number(self) -> int:
        return min(self._paths)

    def stills(self) -> Iterator[Callable[[], Frame]]:
        return (partial(_open_still, number, path) for number, path in enumerate(self.files()))

    @cached_property
    def _paths(self) -> dict[int, Path]:
        """Kept, so that a stray file is named only once."""
        return number_frames(self.folder) if self.folder.is_dir() else {0: self.folder}

    def _stated_rate(self) -> float | None:
        return self.rate or read_sequence_info(self.folder.parent, "frameRate")

    def _unsized_frames(self) -> Iterator[Frame]:
        """With numbers and times, but with no file opened yet."""
        times = frame_times([path.name for path in self._paths.values()])
        if rate := self._stated_rate():
            first = self.first_number()
            # Names that are timestamps do not count frames.
            counts = range(len(times)) if times else [number - first for number in self._paths]
            times = [round(count / rate, 6) for count in counts]
        for place, (number, path) in enumerate(self._paths.items()):
            yield image_frame(number, path, (0, 0))._replace(time=times[place] if times else None)


def _open_still(number: int, path: Path) -> Frame:
    return image_frame(number, path, image_size(path))


def find_frame_sources(path: Path) -> dict[str, FrameSource]:
    """By sequence name: a video, a folder of frames, a tree of either, or a dataset's root.

    A sequence in a deeper folder is named by its path: `north/monday/a.mp4` is `north-monday-a`.
    """
    if not path.exists():
        raise MotsError(f"{path}: no such file or folder")
    if not path.is_dir():
        return {path.stem: ImageFolder(path) if path.suffix.lower() in IMAGE_SUFFIXES else _video(path)}
    if sources := by_unique_name(_sources_in(path), "sequence"):
        return sources
    raise MotsError(f"{path}: holds no images or videos")


def _sources_in(folder: Path) -> Iterator[tuple[str, FrameSource]]:
    if frames := _frames_in(folder):
        yield _sequence_name(folder), frames
    if (folder / "img1").is_dir():
        return
    footage = _footage_folder(folder)
    if not footage:
        yield from _sources_below(folder, "", {folder.resolve()})
        return
    for name, source in _sources_in(footage):
        yield folder.resolve().name if name == footage.name else name, source
    # A dataset's other pictures are its labels, but a video is footage wherever it lies.
    yield from _sources_below(folder, "", {folder.resolve(), footage.resolve()}, videos_only=True)
    for split in (folder / name for name in _OTHER_SPLITS):
        if split.is_dir() and any(path.suffix.lower() in IMAGE_SUFFIXES for path in split.rglob("*")):
            warn(f"{split}: its frames are left out, since {footage} is taken; give it by itself to use them")


def _footage_folder(root: Path) -> Path | None:
    """Where a dataset keeps its frames, if this is the root of one."""
    if files_with_suffix(root, IMAGE_SUFFIXES | VIDEO_SUFFIXES):
        return None
    return next((root / name for name in (*FRAME_FOLDERS, *SPLIT_FOLDERS) if (root / name).is_dir()), None)


def _sources_below(
    folder: Path, prefix: str, visited: set[Path], videos_only: bool = False
) -> Iterator[tuple[str, FrameSource]]:
    """`visited` holds the folders above, since a link may lead back to one."""
    for entry in visible_entries(folder):
        if not entry.is_dir():
            if entry.suffix.lower() in VIDEO_SUFFIXES:
                yield prefix + entry.stem, _video(entry)
        elif entry.resolve() not in visited:
            if not videos_only and (frames := _frames_in(entry)):
                yield prefix + entry.name, frames
            if not (entry / "img1").is_dir():
                yield from _sources_below(entry, f"{prefix}{entry.name}-", {*visited, entry.resolve()}, videos_only)


def _frames_in(folder: Path) -> ImageFolder | None:
    frames = folder / "img1" if (folder / "img1").is_dir() else folder
    return ImageFolder(frames) if files_with_suffix(frames, IMAGE_SUFFIXES) else None


def _sequence_name(folder: Path) -> str:
    named = folder.resolve() if folder.name in ("", "..", "img1") else folder
    return (named.parent if named.name == "img1" else named).name


def _video(path: Path) -> FrameSource:
    from mots_cli.formats.media.video import VideoFile  # PyAV is slow to import.

    return VideoFile(path)
