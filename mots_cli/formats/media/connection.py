"""A stream's packets, across as many connections as it takes."""

import time
from collections.abc import Iterator

import av
from av.container import InputContainer

from mots_cli.core.errors import MotsError, counted, warn
from mots_cli.formats.media.addresses import Address
from mots_cli.formats.media.packets import TimedPacket, describe_failure, on_wall_clock, read_packets

_NETWORK_PROTOCOLS = "crypto,http,httpproxy,https,rtmp,rtmps,rtp,srt,tcp,tls,udp"
_CLOSED = "the connection was closed"
_TIMEOUT_SECONDS = 10.0
_BRIEF_PROBE = {"analyzeduration": "150000", "fpsprobesize": "0"}
"""FFmpeg would otherwise study seconds of a live stream before it passed on the first frame."""
_FIRST_WAIT_SECONDS, _LONGEST_WAIT_SECONDS = 0.25, 8
_SECONDS_OF_A_SOUND_CONNECTION = 10
"""After a connection has lasted this long, the count of retries starts again."""


class Connection:
    """`is_live` may become true once the stream's format is known. Setting `is_closed` ends the retries."""

    def __init__(self, address: Address, retries: int, seek_to: float) -> None:
        self.is_live, self.is_closed = address.is_live, False
        self._address, self._retries, self._seek_to = address, retries, seek_to
        self._has_known_end = address.kind == "pipe"
        self._first_bytes, self._ended_as_before = b"", False
        self._last: TimedPacket | None = None
        self._last_arrival = 0.0
        self._is_mp4 = self._is_cached = False

    def packets(self) -> Iterator[TimedPacket]:
        """All on one timeline. Raises if the stream cannot be opened, or breaks and stays broken."""
        name, retried, fault = self._address.shown, 0, None
        while not self.is_closed:
            began, last_before, failure = time.monotonic(), self._last, None
            try:
                yield from self._one_connection()
            except (av.FFmpegError, ValueError, MotsError) as error:
                failure = describe_failure(error).removeprefix(f"{name}: ")
            if self._last is None and self._is_mp4 and self._address.kind == "network" and not self._is_cached:
                self._is_cached = True  # Most MP4s end with their index, and this server cannot go back from there.
                continue
            if self._last is None:
                raise MotsError(f"{name}: {self._explain(failure)}")
            if self._is_complete(failure):
                return
            if self._address.kind == "pipe":
                raise MotsError(f"{name}: {failure}")
            if self._last is not last_before:
                # A live source has no end, but any other may have been closed because it had reached its own.
                fault = failure or (_CLOSED if self.is_live else None)
                retried = 0 if self._last_arrival - began > _SECONDS_OF_A_SOUND_CONNECTION else retried
            if retried == self._retries:
                outcome = f"{name}: lost at {self._last.due:.1f} s, and not back after {counted(retried, 'attempt')}"
                if fault:
                    raise MotsError(f"{outcome}: {fault}")
                warn(f"{outcome}; it seems to have ended")
                return
            retried += 1
            warn(f"{name}: {failure or _CLOSED}; retry {retried} of {self._retries}")
            time.sleep(min(_FIRST_WAIT_SECONDS * 2 ** min(retried - 1, 10), _LONGEST_WAIT_SECONDS))

    def _is_complete(self, failure: str | None) -> bool:
        """Where no length is stated, an end looks like a drop. But a recording that ends twice alike is whole."""
        return not failure if self._has_known_end else self._ended_as_before

    def _explain(self, failure: str | None) -> str:
        cause = f"cannot be read as video: {failure}" if failure else "holds no frames"
        if self._address.kind == "pipe":
            return f"{cause}; a pipe needs a format that streams, such as MPEG-TS or Matroska, which most MP4s are not"
        return cause

    def _one_connection(self) -> Iterator[TimedPacket]:
        with self._open() as container:
            self._is_mp4 = "mp4" in container.format.name
            can_seek = self._address.kind == "network" and (container.size or 0) > 0
            packets = read_packets(container, self._address.shown, self._seek_to if can_seek else 0)
            if container.format.name == "mpjpeg" and self._address.kind == "network":
                self.is_live, packets = True, on_wall_clock(packets)
            if self._address.kind == "network" and (can_seek or (container.duration or 0) > 0):
                self._has_known_end = True
            for timed in self._continued(packets):
                self._last, self._last_arrival = timed, time.monotonic()
                yield timed

    def _continued(self, packets: Iterator[TimedPacket]) -> Iterator[TimedPacket]:
        """One connection's packets, placed after those of the earlier ones."""
        last, shift, is_replay = self._last, None, False
        for timed in packets:
            if shift is None:
                first_bytes = bytes(timed.packet)
                is_replay = not self.is_live and first_bytes == self._first_bytes
                self._first_bytes, outage = first_bytes, time.monotonic() - self._last_arrival
                shift = last.due + max(outage, last.codec.period) - timed.due if last and not is_replay else 0.0
            self._ended_as_before = last is not None and is_replay and timed.due == last.due
            if not (last and is_replay):
                yield timed._replace(shown=None if timed.shown is None else timed.shown + shift, due=timed.due + shift)
            elif timed.due > last.due:
                yield timed._replace(codec=last.codec)  # The old decoder holds the frames that these refer to.

    def _open(self) -> InputContainer:
        address = self._address
        # A playlist that comes down a pipe must not make us fetch addresses, nor one from a server read our files.
        protocols = _NETWORK_PROTOCOLS if address.kind == "network" else address.target.partition(":")[0]
        options = {"protocol_whitelist": protocols, "rtsp_flags": "prefer_tcp", **_BRIEF_PROBE}
        if address.driver == "avfoundation":
            options["framerate"] = "30"  # Its default of 29.97 is one that Macs' own cameras refuse.
        target = address.target
        if self._is_cached:  # FFmpeg then keeps what it downloads in a temporary file.
            target = f"cache:{target}"
            options |= {"protocol_whitelist": f"cache,{protocols}", "read_ahead_limit": "-1"}
        timeout = _TIMEOUT_SECONDS if address.kind == "network" else None
        return av.open(target, "r", address.driver, options=options, timeout=timeout)
