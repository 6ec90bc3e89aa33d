"""Frame numbers from frame times. Frames lost from a steady video keep their numbers; a varying rate loses none."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from statistics import fmean, median
from typing import Protocol, TypeVar

_STEPS_BEFORE, _STEPS_AFTER = 8, 4
_JITTER = 0.15
"""How far a step may be from the period, as a share of it, and still be regular."""
_STEADY_SHARE = 0.75
_RATE_AGREEMENT = 0.03
_LEAST_GAP = 1.7
"""In periods."""


class Timed(Protocol):
    @property
    def time(self) -> float: ...

    @property
    def period(self) -> float:
        """The seconds between frames that the container states, which may be wrong."""


Item = TypeVar("Item", bound=Timed)


def number_by_time(frames: Iterable[Item]) -> Iterator[tuple[int, Item]]:
    """Each frame with its number. Later frames are read ahead only just after what may be a gap."""
    source, ahead = iter(frames), deque[Item]()

    def following_times(first: float) -> Iterator[float]:
        yield first
        for place in range(_STEPS_AFTER):
            if place == len(ahead):
                if (later := next(source, None)) is None:
                    return
                ahead.append(later)
            yield ahead[place].time

    steps: deque[float] = deque(maxlen=_STEPS_BEFORE)
    number, previous = 0, None
    while (frame := ahead.popleft() if ahead else next(source, None)) is not None:
        if previous is None:
            number = round(frame.time / frame.period)
        else:
            step = frame.time - previous.time
            periods = _periods_in(step, steps, frame.period, following_times(frame.time))
            number += periods
            steps.append(step / periods)
        yield number, frame
        previous = frame


def _periods_in(step: float, before: Sequence[float], stated_period: float, following: Iterable[float]) -> int:
    """More than 1 if the step is a gap: a long one, with the same steady rate on both sides."""
    if step < _LEAST_GAP * min(before, default=stated_period):
        return 1
    period = _steady_period(before, stated_period)
    if not period or step < _LEAST_GAP * period:
        return 1
    # Near the start, the steps after the gap must give the evidence that those before it cannot.
    needed, irregular = max(_STEPS_AFTER - len(before), 1), 0
    for earlier, later in pairwise(following):
        if _is_regular(later - earlier, period):
            needed -= 1
        else:
            irregular += 1
        if not needed:
            return round(step / period)
    ended_regularly = not irregular and len(before) > 0
    return round(step / period) if ended_regularly else 1


def _steady_period(steps: Sequence[float], stated: float) -> float | None:
    if not steps:
        return stated
    typical = median(steps)
    regular = [step for step in steps if _is_regular(step, typical)]
    if len(regular) < _STEADY_SHARE * len(steps):
        return None
    # Timestamps are rounded, often to milliseconds, so the stated period is the more exact where it is true.
    measured = fmean(regular)
    return stated if abs(measured - stated) < _RATE_AGREEMENT * stated else measured


def _is_regular(step: float, period: float) -> bool:
    return abs(step - period) <= _JITTER * period
