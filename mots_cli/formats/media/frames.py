"""Sequences of frames to track: folders of images and video files."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import NamedTuple, Protocol

import numpy as np

from mots_cli.core.errors import MotsError
from mots_cli.core.structures import Segment
from mots_cli.formats.datasets.layouts import (
    FRAME_FOLDERS,
    IMAGE_SUFFIXES,
    SPLIT_FOLDERS,
    by_unique_name,
    files_with_suffix,
    number_frames,
)
from mots_cli.formats.media.images import read_image, read_image_of_size, resize_image
from mots_cli.formats.tracks.seqmaps import read_sequence_info
from mots_cli.system.files import visible_entries

VIDEO_SUFFIXES = {".3gp", ".avi", ".flv", ".m2ts", ".m4v", ".mkv", ".mov", ".mp4", ".mpeg", ".mpg", ".mts", ".ts"}
VIDEO_SUFFIXES |= {".ogv", ".webm", ".wmv"}
_ASSUMED_FRAME_RATE = 10.0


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


class FrameSource(Protocol):
    def files(self) -> list[Path]: ...

    def frame_count(self) -> int | None: ...

    def frame_rate(self) -> float: ...

    def __iter__(self) -> Iterator[Frame]: ...

    def stills(self) -> Iterator[Callable[[], Frame]]:
        """What opens each frame as a separate picture, of its own size. Those left unopened cost little."""


def image_frame(number: int, path: Path, size: tuple[int, int]) -> Frame:
    return Frame(number, size, partial(_read_resized, path, size), path)


def array_frames(images: Iterable[np.ndarray]) -> Iterator[Frame]:
    """Each is copied, since frames are read ahead and a camera may reuse its buffer."""
    shape = None
    for number, image in enumerate(images):
        shape = shape or (*image.shape[:2], 3)
        if image.shape != shape or image.dtype != np.uint8:
            raise MotsError(f"frame {number} is {image.dtype} of shape {image.shape}, not uint8 RGB of shape {shape}")
        yield Frame(number, (shape[0], shape[1]), partial(resize_image, image.copy()))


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
class ImageFolder:
    folder: Path

    def files(self) -> list[Path]:
        return files_with_suffix(self.folder, IMAGE_SUFFIXES)

    def frame_count(self) -> int:
        return len(self.files())

    def frame_rate(self) -> float:
        return read_sequence_info(self.folder.parent, "frameRate") or _ASSUMED_FRAME_RATE

    def __iter__(self) -> Iterator[Frame]:
        paths = number_frames(self.folder)
        height, width = read_image(next(iter(paths.values()))).shape[:2]
        return (image_frame(number, path, (height, width)) for number, path in paths.items())

    def stills(self) -> Iterator[Callable[[], Frame]]:
        return (partial(_open_still, number, path) for number, path in enumerate(self.files()))


def _open_still(number: int, path: Path) -> Frame:
    height, width = read_image(path).shape[:2]
    return image_frame(number, path, (height, width))


def find_frame_sources(path: Path) -> dict[str, FrameSource]:
    """By sequence name: a video, a folder of frames, a folder of either, or a dataset's root."""
    if not path.exists():
        raise MotsError(f"{path}: no such file or folder")
    if not path.is_dir():
        return {path.stem: _video(path)}
    if sources := by_unique_name(_sources_in(path), "sequence"):
        return sources
    raise MotsError(f"{path}: holds no images or videos")


def _sources_in(folder: Path) -> Iterator[tuple[str, FrameSource]]:
    yield from _as_one_sequence(folder)
    if (folder / "img1").is_dir():
        return
    if not files_with_suffix(folder, IMAGE_SUFFIXES | VIDEO_SUFFIXES):
        for name in (*FRAME_FOLDERS, *SPLIT_FOLDERS):
            if (folder / name).is_dir():
                own_name = folder.resolve().name
                yield from (
                    (own_name if n == Path(name).name else n, source) for n, source in _sources_in(folder / name)
                )
                return
    for entry in visible_entries(folder):
        if entry.is_dir():
            yield from _as_one_sequence(entry)
        elif entry.suffix.lower() in VIDEO_SUFFIXES:
            yield entry.stem, _video(entry)


def _as_one_sequence(folder: Path) -> Iterator[tuple[str, FrameSource]]:
    frames = folder / "img1" if (folder / "img1").is_dir() else folder
    if files_with_suffix(frames, IMAGE_SUFFIXES):
        named = folder.resolve() if folder.name in ("", "..", "img1") else folder
        yield (named.parent if named.name == "img1" else named).name, ImageFolder(frames)


def _video(path: Path) -> FrameSource:
    from mots_cli.formats.media.video import VideoFile

    return VideoFile(path)
