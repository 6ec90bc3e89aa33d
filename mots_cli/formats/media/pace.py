"""Telling a live source from a recording, where both may come down a pipe or over HTTP."""

from itertools import pairwise

_WINDOW_SECONDS, _WINDOWS = 0.4, 3
_SECONDS_TO_DECIDE = 10
_MOST_GAIN, _MOST_LOSS = 0.035, 0.015
"""The seconds that a live source may gain or lose on the clock in one window. FFmpeg catches up at 1.05 times."""


class Pace:
    """A source is live if its packets arrive as their timestamps pass, neither faster nor slower."""

    def __init__(self) -> None:
        self.is_live = False
        self._began: float | None = None
        self._window_began = 0.0
        self._lags: list[float] = []

    def note(self, due: float, arrived: float) -> None:
        """Take a packet's time in the video, and the clock's time at its arrival."""
        self._began = arrived if self._began is None else self._began
        if self.is_live or arrived - self._began > _SECONDS_TO_DECIDE:
            return
        lag = arrived - due
        if self._lags and arrived - self._window_began < _WINDOW_SECONDS:
            # Jitter only ever delays a packet, so a window's least lag is its true one.
            self._lags[-1] = min(self._lags[-1], lag)
            return
        drifts = [later - earlier for earlier, later in pairwise(self._lags[-_WINDOWS:])]
        self.is_live = len(self._lags) >= _WINDOWS and all(-_MOST_GAIN < drift < _MOST_LOSS for drift in drifts)
        self._window_began = arrived
        self._lags.append(lag)

    def held_back(self) -> None:
        """The reader had to wait for room, so from now on arrivals show our pace, not the source's."""
        self._began = float("-inf")
