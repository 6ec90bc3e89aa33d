"""A container's video packets, still compressed, on one timeline that starts at 0 and never runs backwards."""

import time
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import av
from av.container import InputContainer

from mots_cli.core.errors import MotsError, warn
from mots_cli.core.masks import check_size

TICKS_A_SECOND = 1_000_000
"""The unit of the timestamps that packets leave here with."""
_USUAL_RATE, _HIGHEST_RATE = 25, 500
_MISSING_SECONDS_ALLOWED = 0.5
_BACKWARD_SECONDS_ALLOWED = 0.1
_SEEK_MARGIN_SECONDS = 1
_TEXT_FORMATS = ("tty", "bin", "xbin", "adf", "idf")
"""FFmpeg would draw text files as ANSI art."""


@dataclass(frozen=True)
class Codec:
    """What decoding needs of a stream. It stays usable after the container is closed.

    period: the stated seconds from one frame to the next.
    pixel_aspect: the container's, where it overrules the one in the video itself.
    """

    decoder: av.VideoCodecContext
    period: float
    pixel_aspect: float | None


class TimedPacket(NamedTuple):
    """`shown` is the second at which its frame is shown, if stated. `due` rises in the order of decoding."""

    packet: av.Packet
    shown: float | None
    due: float
    codec: Codec


def describe_failure(error: Exception) -> str:
    """The cause alone: FFmpeg's full message repeats the address, password and all."""
    if isinstance(error, av.ExitError):
        return "no data came in time"
    return str(error.strerror if isinstance(error, av.FFmpegError) else error)


def video_stream(container: InputContainer, name: str) -> av.VideoStream:
    """The stream that a player would show. Cover art is none."""
    if container.format.name in _TEXT_FORMATS:
        raise MotsError(f"{name}: not a video")
    moving = [stream for stream in container.streams.video if not _is_cover_art(stream)]
    if not moving:
        raise MotsError(f"{name}: holds no video")
    best = container.streams.best("video")
    stream = next((stream for stream in moving if stream is best), moving[0])
    if stream.codec_context is None:
        raise MotsError(f"{name}: its video is in a format that FFmpeg cannot decode")
    if stream.codec_context.width:
        check_size(stream.codec_context.height, stream.codec_context.width)
    return stream


def _is_cover_art(stream: av.VideoStream) -> bool:
    return bool(stream.disposition & av.stream.Disposition.attached_pic)


def stated_rate(stream: av.VideoStream) -> float:
    """Frames a second. Browsers' recordings state none, and FFmpeg then guesses their clock's 1,000."""
    rates = (stream.guessed_rate, stream.average_rate)
    return float(next((rate for rate in rates if rate and rate <= _HIGHEST_RATE), _USUAL_RATE))


def read_packets(container: InputContainer, name: str, seek_to: float = 0) -> Iterator[TimedPacket]:
    """The packets from the first keyframe on, or from one before `seek_to` seconds if frames can be numbered there."""
    stream = video_stream(container, name)
    decoder, aspect = stream.codec_context, stream.sample_aspect_ratio
    overruling_aspect = float(aspect) if aspect and aspect != decoder.sample_aspect_ratio else None
    codec = Codec(decoder, 1 / stated_rate(stream), overruling_aspect)
    timeline = _Timeline(stream, codec.period)
    if seek_to > _SEEK_MARGIN_SECONDS and _has_constant_rate(stream) and timeline.has_timestamps:
        timeline.seek(container, seek_to - _SEEK_MARGIN_SECONDS)
    for packet in _from_first_keyframe(_whole_video(container, stream, name), name):
        yield TimedPacket(packet, *timeline.place(packet), codec)


def _has_constant_rate(stream: av.VideoStream) -> bool:
    """Only then does a frame's time tell its number. Elsewhere the packets before it are counted, undecoded."""
    if not (stream.frames and stream.duration and stream.time_base and stream.average_rate):
        return False
    frames_by_clock = round(stream.duration * stream.time_base * stream.average_rate)
    return stream.average_rate == stream.guessed_rate and frames_by_clock == stream.frames


class _Timeline:
    """Turns a stream's timestamps into seconds from its first frame."""

    def __init__(self, stream: av.VideoStream, period: float) -> None:
        self._stream, self._period, self._tick = stream, period, float(stream.time_base or 0)
        # AVI stores only the order of decoding, which B-frames make differ from the order of showing.
        self._is_avi = stream.container.format.name == "avi"
        self.has_timestamps = not (self._is_avi and stream.codec_context.has_b_frames)
        self._origin: float | None = None
        self._last_due: float | None = None

    def seek(self, container: InputContainer, seconds: float) -> None:
        first = self._stream.start_time or 0
        self._origin = first * self._tick
        last = first + (self._stream.duration or 0)
        container.seek(min(first + int(seconds / self._tick), last), stream=self._stream)

    def place(self, packet: av.Packet) -> tuple[float | None, float]:
        """The seconds at which the packet is shown and is due."""
        expected = 0.0 if self._last_due is None else self._last_due + self._period
        stamp = packet.dts if self._is_avi else packet.pts
        if stamp is None or not self.has_timestamps:
            self._last_due = expected
            return None, expected
        shown = stamp * self._tick
        due = shown if packet.dts is None else packet.dts * self._tick
        if self._origin is None:
            # A trimmed MP4 begins with packets that are decoded but never shown.
            self._origin = (self._stream.start_time or 0) * self._tick if packet.is_discard else shown - expected
        elif self._restarts_at(due - self._origin, packet):
            self._origin = due - expected
        if packet.dts is not None:
            self._last_due = due - self._origin
        return round(shown - self._origin, 6), due - self._origin

    def _restarts_at(self, due: float, packet: av.Packet) -> bool:
        """Recordings that were joined end to end each start their clock again."""
        return (
            packet.dts is not None and self._last_due is not None and due < self._last_due - _BACKWARD_SECONDS_ALLOWED
        )


def on_wall_clock(packets: Iterator[TimedPacket]) -> Iterator[TimedPacket]:
    """Timed by their arrival, for a live source whose format has no timestamps."""
    began = None
    for timed in packets:
        began = began or time.monotonic()
        seconds = round(time.monotonic() - began, 3)
        yield timed._replace(shown=seconds, due=seconds)


def _from_first_keyframe(packets: Iterator[av.Packet], name: str) -> Iterator[av.Packet]:
    for left_out, packet in enumerate(packets):
        if packet.is_keyframe:
            if left_out:
                warn(f"{name}: begins with {left_out} frames that cannot be shown, since their keyframe is missing")
            yield packet
            yield from packets


def _whole_video(container: InputContainer, stream: av.VideoStream, name: str) -> Iterator[av.Packet]:
    """Raises at the end if the container is shorter than it states."""
    reached, ends_in_mid_packet = 0.0, False
    # Every stream is read, since the stated duration may be the sound's.
    for packet in container.demux():
        if packet.pts is not None and packet.time_base:
            reached = max(reached, (packet.pts + (packet.duration or 0)) * float(packet.time_base))
        if packet.size and packet.stream_index == stream.index:
            # In a transport stream the flag means a lost packet, which is no reason to give up.
            ends_in_mid_packet = packet.is_corrupt and container.format.name != "mpegts"
            yield packet
    stated = (container.duration or 0) / av.time_base
    allowed = max(_MISSING_SECONDS_ALLOWED, 2 / float(stream.average_rate or _USUAL_RATE))
    if ends_in_mid_packet or (reached and stated - reached > allowed):
        raise MotsError(f"{name}: the video is cut short: it ends at {reached:.1f} s of {stated:.1f} s")
