"""From timed packets to numbered frames. Damage costs only the frames that it touches, and is named."""

from collections.abc import Iterable, Iterator
from contextlib import closing
from functools import partial
from itertools import chain, groupby
from typing import NamedTuple

import av

from mots_cli.core.errors import warn
from mots_cli.formats.media.display import Screen, View, find_view
from mots_cli.formats.media.frames import Frame, Span
from mots_cli.formats.media.numbering import number_by_time
from mots_cli.formats.media.packets import TICKS_A_SECOND, Codec, TimedPacket

_FLAWS_NAMED = 8
_LEAST_STEP = 1e-6


class _Moment(NamedTuple):
    """A frame's place in time. One that comes before the wanted span has no picture."""

    time: float
    codec: Codec
    picture: av.VideoFrame | None = None

    @property
    def period(self) -> float:
        return self.codec.period


class _Flaws:
    """Names the first few of a video's flaws as they come, and counts the rest."""

    def __init__(self, name: str) -> None:
        self._name, self._count, self._missing_frames = name, 0, 0
        self._last_damage = float("-inf")

    def add(self, flaw: str) -> None:
        self._count += 1
        if self._count <= _FLAWS_NAMED:
            warn(f"{self._name}: {flaw}")

    def gap(self, first: int, last: int, time: float) -> None:
        self._missing_frames += last - first + 1
        missing = f"frame {first} is" if first == last else f"{last - first + 1} frames, {first} to {last}, are"
        self.add(f"{missing} missing, in a gap before {time:.2f} s; later frames keep their numbers")

    def damage(self, time: float) -> None:
        """One lost packet is often reported by several layers, and for several frames."""
        if abs(time - self._last_damage) > 1:
            self.add(
                f"data is lost or damaged near {max(time, 0):.2f} s; the frames are tracked as a player shows them"
            )
        self._last_damage = time

    def close(self) -> None:
        if self._count > _FLAWS_NAMED:
            unnamed = self._count - _FLAWS_NAMED
            warn(f"{self._name}: has {unnamed} more gaps or flaws; {self._missing_frames} frames are missing in all")


def decode_frames(packets: Iterable[TimedPacket], name: str, span: Span) -> Iterator[Frame]:
    """The span's frames. Decoding begins at the last keyframe before the span, and ends with it."""
    with closing(_Flaws(name)) as flaws:
        shower, shift = _Shower(flaws), span.first_frame or 0
        first_wanted, previous = None, None
        for number, moment in number_by_time(_moments(packets, span.start, flaws)):
            if moment.picture and previous is not None and number > previous + 1:
                flaws.gap(previous + 1 + shift, number - 1 + shift, moment.time)
            previous = number
            if moment.time >= span.end:
                return
            if moment.picture:
                first_wanted = number if first_wanted is None else first_wanted
                if (number - first_wanted) % span.every == 0:
                    yield shower.frame(number + shift, moment.time, moment.picture, moment.codec)


class _Shower:
    """Makes frames of pictures, all at the size of the first."""

    def __init__(self, flaws: _Flaws) -> None:
        self._flaws = flaws
        self._screen: Screen | None = None
        self._views: dict[tuple[int, int, float], View] = {}
        self._last_size: tuple[int, int] | None = None

    def frame(self, number: int, time: float, picture: av.VideoFrame, codec: Codec) -> Frame:
        pixel_aspect = codec.pixel_aspect or float(codec.decoder.sample_aspect_ratio or 1)
        shape = picture.width, picture.height, pixel_aspect
        if shape not in self._views:
            self._views[shape] = find_view(picture, pixel_aspect)
        view = self._views[shape]
        screen = self._screen = self._screen or Screen(view.size)
        if self._last_size not in (None, view.size):
            sizes = f"{view.size[1]}x{view.size[0]} at frame {number}; masks stay {screen.size[1]}x{screen.size[0]}"
            self._flaws.add(f"the size changes to {sizes}")
        self._last_size = view.size
        return Frame(number, screen.size, partial(screen.show, picture, view), time=time)


def _moments(packets: Iterable[TimedPacket], start: float, flaws: _Flaws) -> Iterator[_Moment]:
    """Every frame in the order of showing. Those before `start` are only counted."""
    passed: list[float] = []
    time = None
    for codec, picture in _pictures(_from_keyframe_before(start, packets, passed), start, flaws):
        if picture.pts is not None and (picture.pts / TICKS_A_SECOND) < start:
            continue
        for time in sorted(passed):
            yield _Moment(time, codec)
        passed.clear()
        if picture.pts is None:
            time = 0.0 if time is None else time + codec.period
        else:
            time = max(picture.pts / TICKS_A_SECOND, 0.0 if time is None else time + _LEAST_STEP)
        rounded = round(time, 6)
        yield _Moment(rounded, codec, picture if rounded >= start else None)


def _from_keyframe_before(start: float, packets: Iterable[TimedPacket], passed: list[float]) -> Iterator[TimedPacket]:
    """Leaves out the packets that no frame from `start` on needs. Adds the times of earlier frames to `passed`."""
    since_keyframe: list[TimedPacket] = []
    has_begun = False
    for timed in packets:
        is_early = False
        if timed.shown is not None and timed.shown < start:
            is_early = True
            if timed.shown >= 0:
                passed.append(timed.shown)
        if is_early and not has_begun:
            if timed.packet.is_keyframe:
                since_keyframe.clear()
            since_keyframe.append(timed)
        else:
            has_begun = True
            yield from chain(since_keyframe, [timed])
            since_keyframe.clear()


def _pictures(packets: Iterable[TimedPacket], start: float, flaws: _Flaws) -> Iterator[tuple[Codec, av.VideoFrame]]:
    """A stream has a new codec after each reconnection."""
    for codec, run in groupby(packets, key=lambda timed: timed.codec):
        time = 0.0
        for timed in chain(run, [None]):  # None asks for the pictures that the decoder still holds.
            if timed:
                time = timed.due if timed.shown is None else timed.shown
                timed.packet.pts = None if timed.shown is None else round(timed.shown * TICKS_A_SECOND)
            pictures, is_damaged = _decode(codec, timed.packet if timed else None)
            if is_damaged and time >= start:
                flaws.damage(time)
            for picture in pictures:
                yield codec, picture


def _decode(codec: Codec, packet: av.Packet | None) -> tuple[list[av.VideoFrame], bool]:
    """The pictures that are ready, and whether anything was damaged."""
    try:
        pictures = codec.decoder.decode(packet)
    except av.FFmpegError:
        return [], True
    return pictures, (packet is not None and packet.is_corrupt) or any(picture.is_corrupt for picture in pictures)
