"""Video that can be read only once, and may never end: a pipe, a URL or a camera."""

import queue
import threading
import time
from collections.abc import Iterator
from contextlib import suppress

from mots_cli.core.errors import MotsError, warn
from mots_cli.formats.media.addresses import Address
from mots_cli.formats.media.connection import Connection
from mots_cli.formats.media.decoding import decode_frames
from mots_cli.formats.media.frames import Frame, Span, Stream
from mots_cli.formats.media.pace import Pace
from mots_cli.formats.media.packets import TimedPacket

_LONGEST_WAIT_SECONDS = 0.06
"""A live frame that has waited longer than this is skipped, with all that follow it but the newest."""
_LONGEST_SKIP_SECONDS = 1
_MOST_BYTES_WAITING, _MOST_PACKETS_WAITING = 64 << 20, 2000
_POLL_SECONDS = 0.05
_USUAL_RATE = 25.0


class VideoStream(Stream):
    """A thread receives packets as they come, so that it is known how far behind the frames are.

    live: whether to skip frames rather than fall behind. None decides by the kind of source and its pace.
    """

    def __init__(self, address: Address, live: bool | None = None, retries: int = 5) -> None:
        self._address, self._live, self._retries = address, live, retries
        self._waiting: queue.SimpleQueue[tuple[TimedPacket, float] | None] = queue.SimpleQueue()
        self._bytes_received = self._bytes_taken = 0
        self._pace, self._rate, self._last_arrival = Pace(), _USUAL_RATE, 0.0
        self._connection = Connection(address, retries, 0)
        self._failure: Exception | None = None
        self._is_stopped = self._has_ended = self._has_drained = False

    def __str__(self) -> str:
        return self._address.shown

    def frame_rate(self) -> float:
        """Known once the first frame has come."""
        return self._rate

    def stop(self) -> None:
        self._is_stopped = self._connection.is_closed = True

    def frames(self, span: Span) -> Iterator[Frame]:
        """If the stream breaks, the frames that came before are yielded before the error is raised."""
        self._connection = Connection(self._address, self._retries, span.start)
        threading.Thread(target=self._receive, daemon=True).start()
        try:
            yield from span.at_least_one(self._frames(span), str(self))
        finally:
            self.stop()

    def _frames(self, span: Span) -> Iterator[Frame]:
        try:
            yield from self._keeping_up(decode_frames(self._packets(), str(self), span), span.every)
        except ValueError as error:
            raise MotsError(f"{self}: {error}") from None

    def _keeping_up(self, frames: Iterator[Frame], every: int) -> Iterator[Frame]:
        count, skipped, is_skipping, last_yield = 0, 0, False, time.monotonic()
        for frame in frames:
            count, now = count + 1, time.monotonic()
            is_late = is_skipping or now - self._last_arrival > _LONGEST_WAIT_SECONDS
            is_skipping = is_late and self._is_live() and self._has_waiting(every)
            # Where decoding alone is too slow to catch up, some frames must still be tracked.
            if is_skipping and now - last_yield < _LONGEST_SKIP_SECONDS:
                skipped += 1
            else:
                yield frame
                last_yield = time.monotonic()
        if skipped:
            warn(f"{self}: skipped {skipped} of {count} frames to keep up with the live source")
        if self._failure and not self._is_stopped and self._has_drained:
            raise self._failure

    def _has_waiting(self, count: int) -> bool:
        """Whether this many newer packets have come. The mark of the stream's end is not one."""
        return self._waiting.qsize() - self._has_ended >= count

    def _is_live(self) -> bool:
        return (self._connection.is_live or self._pace.is_live) if self._live is None else self._live

    def _packets(self) -> Iterator[TimedPacket]:
        while not self._is_stopped:
            with suppress(queue.Empty):
                if (received := self._waiting.get(timeout=_POLL_SECONDS)) is None:
                    self._has_drained = True
                    return
                timed, self._last_arrival = received
                self._bytes_taken += timed.packet.size
                self._rate = 1 / timed.codec.period
                yield timed

    def _receive(self) -> None:
        try:
            for timed in self._connection.packets():
                self._pace.note(timed.due, arrived := time.monotonic())
                self._bytes_received += timed.packet.size
                self._waiting.put((timed, arrived))
                while self._is_full() and not self._is_stopped:
                    self._pace.held_back()
                    time.sleep(_POLL_SECONDS)
                if self._is_stopped:
                    return
        except Exception as error:  # It is raised again on the thread that reads the frames.
            self._failure = error
        finally:
            self._has_ended = True
            self._waiting.put(None)

    def _is_full(self) -> bool:
        waiting_bytes = self._bytes_received - self._bytes_taken
        return waiting_bytes > _MOST_BYTES_WAITING or self._waiting.qsize() > _MOST_PACKETS_WAITING
