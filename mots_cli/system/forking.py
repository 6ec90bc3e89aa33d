"""Sharing short work with forked copies of this process, where a pool would take as long to start as it saves."""

import os
import pickle
import threading
import warnings
from collections.abc import Callable, Mapping
from typing import BinaryIO, Generic, NamedTuple, NoReturn, TypeVar

from mots_cli.core.errors import MotsError

Item = TypeVar("Item")
Result = TypeVar("Result")


class _Outcome(NamedTuple, Generic[Result]):
    result: Result | Exception
    warned: list[Warning | str]


def forked_map(work: Callable[[Item], Result], costs: Mapping[Item, int], processes: int) -> list[Result]:
    """Like `map` over the keys of `costs`, with warnings and the first error raised in that order.

    It is for commands on Linux that have started no thread. `work` must leave files alone, since a copy ends at once
    when this process does, and must not read a file that is open already, since the copies would share its position.
    """
    own_share, *other_shares = _even_shares(costs, processes)
    lifeline, held_end = os.pipe()
    children: dict[int, BinaryIO] = {}
    try:
        for share in other_shares:
            reading_end, writing_end = os.pipe()
            if not (child := os.fork()):
                os.close(held_end)
                _serve(work, share, writing_end, lifeline)
            os.close(writing_end)
            children[child] = os.fdopen(reading_end, "rb")
        outcomes = {item: _attempt(work, item) for item in own_share}
        for pipe in children.values():
            outcomes |= pickle.load(pipe)
    except (EOFError, pickle.UnpicklingError):
        raise MotsError("a worker process was killed, perhaps for lack of memory") from None
    finally:
        os.close(held_end)
        os.close(lifeline)
        for child, pipe in children.items():
            pipe.close()
            os.waitpid(child, 0)
    return [_replay(outcomes[item]) for item in costs]


def _even_shares(costs: Mapping[Item, int], count: int) -> list[list[Item]]:
    """Costliest first, each item goes to the share that has least so far."""
    shares: list[list[Item]] = [[] for _ in range(count)]
    totals = [0] * count
    for item in sorted(costs, key=costs.__getitem__, reverse=True):
        least = totals.index(min(totals))
        shares[least].append(item)
        totals[least] += costs[item]
    return shares


def _serve(work: Callable[[Item], Result], share: list[Item], writing_end: int, lifeline: int) -> NoReturn:
    def end_with_parent() -> None:
        os.read(lifeline, 1)  # Nothing is ever written, so this returns once the parent's end has closed.
        os._exit(0)

    try:
        threading.Thread(target=end_with_parent, daemon=True).start()
        with os.fdopen(writing_end, "wb") as pipe:
            pickle.dump({item: _attempt(work, item) for item in share}, pipe)
    finally:
        os._exit(0)


def _attempt(work: Callable[[Item], Result], item: Item) -> _Outcome[Result]:
    result: Result | Exception
    with warnings.catch_warnings(record=True) as caught:
        try:
            result = work(item)
        except Exception as error:
            result = error
    return _Outcome(result, [warning.message for warning in caught])


def _replay(outcome: _Outcome[Result]) -> Result:
    for message in outcome.warned:
        warnings.warn(message, stacklevel=3)
    if isinstance(outcome.result, Exception):
        raise outcome.result
    return outcome.result
