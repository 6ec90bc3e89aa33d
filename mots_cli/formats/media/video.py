"""Video files, through PyAV."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from fractions import Fraction
from functools import partial
from pathlib import Path
from typing import Any

import av
import numpy as np

from mots_cli.core.errors import MotsError
from mots_cli.core.masks import check_size
from mots_cli.formats.media.frames import Frame
from mots_cli.system.files import whole_file

_MISSING_SECONDS_ALLOWED = 0.5
_GIF_SIDE = 800
_CONTAINERS = {".mp4": "mp4", ".m4v": "mp4", ".mov": "mov", ".mkv": "matroska", ".gif": "gif"}


@dataclass(frozen=True)
class VideoFile:
    path: Path

    def files(self) -> list[Path]:
        return [self.path]

    def frame_count(self) -> int | None:
        with self._open() as (_, stream):
            return stream.frames or None

    def frame_rate(self) -> float:
        with self._open() as (_, stream):
            return float(stream.average_rate or stream.guessed_rate or 25)

    def __iter__(self) -> Iterator[Frame]:
        number, first_size = 0, None
        for picture in self._pictures():
            turns = round(picture.rotation / 90) % 4
            size = (picture.width, picture.height) if turns % 2 else (picture.height, picture.width)
            if size != (first_size := first_size or size):
                expected = f"{first_size[1]}x{first_size[0]}"
                raise MotsError(f"{self.path}: frame {number} is {size[1]}x{size[0]}, but {expected} was expected")
            yield Frame(number, size, partial(_upright_pixels, picture, turns))
            number += 1
        if not number:
            raise MotsError(f"{self.path}: holds no frames")

    def stills(self) -> Iterator[Callable[[], Frame]]:
        return (partial(Frame._make, frame) for frame in self)

    def _pictures(self) -> Iterator[av.VideoFrame]:
        with self._open() as (container, stream):
            check_size(stream.codec_context.height, stream.codec_context.width)
            stream.codec_context.options = {"err_detect": "explode"}
            reached = 0.0
            # Every stream is read, since the stated duration may be the sound's.
            for packet in container.demux():
                if packet.pts is not None and packet.time_base:
                    reached = max(reached, float((packet.pts + (packet.duration or 0)) * packet.time_base))
                if packet.stream is stream:
                    if packet.is_corrupt:
                        raise MotsError(f"{self.path}: the video is cut short or corrupt at {reached:.1f} s")
                    yield from packet.decode()
            stated = (container.duration or 0) / av.time_base
            if reached and stated - reached > max(_MISSING_SECONDS_ALLOWED, 2 / float(stream.average_rate or 25)):
                raise MotsError(f"{self.path}: the video is cut short: it ends at {reached:.1f} s of {stated:.1f} s")

    @contextmanager
    def _open(self) -> Iterator[tuple[Any, Any]]:
        # Only local files: a playlist posing as a video must not make us fetch addresses.
        try:
            with av.open(str(self.path.absolute()), options={"protocol_whitelist": "file"}) as container:
                if not container.streams.video or container.format.name == "tty":
                    raise MotsError(f"{self.path}: not a video")
                yield container, container.streams.best("video")
        except (av.FFmpegError, ValueError) as error:
            cause = getattr(error, "strerror", error)
            raise MotsError(f"{self.path}: not a readable video, or one cut short or corrupt: {cause}") from None


def _upright_pixels(picture: av.VideoFrame, turns: int, height: int, width: int) -> np.ndarray:
    if turns % 2:
        height, width = width, height
    return np.ascontiguousarray(np.rot90(picture.to_ndarray(width=width, height=height, format="rgb24"), turns))


def is_video_name(path: Path) -> bool:
    return path.suffix.lower() in _CONTAINERS


@contextmanager
def video_output(path: Path, frame_rate: float) -> Iterator[Callable[[np.ndarray], None]]:
    """Yields a function that appends an RGB frame: H.264 as browsers play it, or a GIF."""
    if not is_video_name(path):
        raise MotsError(f"{path}: unknown video type {path.suffix!r}; use one of {' '.join(_CONTAINERS)}")
    kind, rate = _CONTAINERS[path.suffix.lower()], Fraction(frame_rate).limit_denominator(1001)
    options = {"movflags": "faststart"} if kind in ("mp4", "mov") else {}
    with whole_file(path) as scratch, av.open(str(scratch), "w", kind, options=options) as container:
        stream: Any = container.add_stream("gif" if kind == "gif" else "libx264", rate)
        codec = stream.codec_context
        codec.pix_fmt, codec.options = ("rgb8", {}) if kind == "gif" else ("yuv420p", {"preset": "ultrafast"})

        def append(image: np.ndarray) -> None:
            if any(odd := np.remainder(image.shape[:2], 2)):
                image = np.pad(image, ((0, odd[0]), (0, odd[1]), (0, 0)), "edge")
            if not codec.is_open:
                shrink = max(max(image.shape) / _GIF_SIDE, 1) if kind == "gif" else 1
                codec.height, codec.width = (max(round(side / shrink), 1) for side in image.shape[:2])
            container.mux(stream.encode(av.VideoFrame.from_ndarray(image, "rgb24")))

        yield append
        container.mux(stream.encode())
