"""Video files, through PyAV."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import av
from av.container import InputContainer

from mots_cli.core.errors import MotsError
from mots_cli.formats.media.decoding import decode_frames
from mots_cli.formats.media.frames import WHOLE, Frame, FrameSource, Span
from mots_cli.formats.media.packets import describe_failure, read_packets, stated_rate, video_stream


@dataclass(frozen=True)
class VideoFile(FrameSource):
    path: Path

    def __str__(self) -> str:
        return str(self.path)

    def files(self) -> list[Path]:
        return [self.path]

    def frame_count(self, span: Span = WHOLE) -> int | None:
        with self._open() as container:
            stream = video_stream(container, str(self))
            rate = float(stream.average_rate or stated_rate(stream))
            count = stream.frames or round((container.duration or 0) / av.time_base * rate)
        return span.count(count, rate) or None

    def frame_rate(self) -> float:
        with self._open() as container:
            return stated_rate(video_stream(container, str(self)))

    def frames(self, span: Span) -> Iterator[Frame]:
        with self._open() as container:
            frames = decode_frames(read_packets(container, str(self), span.start), str(self), span)
            yield from span.at_least_one(frames, str(self))

    @contextmanager
    def _open(self) -> Iterator[InputContainer]:
        # Only local files: a playlist posing as a video must not make us fetch addresses.
        try:
            with av.open(f"file:{self.path.absolute()}", options={"protocol_whitelist": "file"}) as container:
                yield container
        except (av.FFmpegError, ValueError) as error:
            cause = describe_failure(error)
            raise MotsError(f"{self}: not a readable video, or one cut short or corrupt: {cause}") from None
