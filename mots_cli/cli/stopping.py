"""What Ctrl-C and SIGTERM do while a stream is tracked."""

import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from mots_cli.core.errors import MotsError

_SIGNALS = (signal.SIGINT, signal.SIGTERM)


@contextmanager
def finishing_on_signal(stop: Callable[[], None]) -> Iterator[None]:
    """The first signal calls `stop` and lets the block finish, and then exits with its code. A second acts at once."""
    received: list[int] = []

    def restore() -> None:
        for number, handler in usual.items():
            signal.signal(number, handler)

    def handle(number: int, _frame: object) -> None:
        received.append(number)
        restore()
        stop()

    usual = {number: signal.signal(number, handle) for number in _SIGNALS}
    try:
        yield
    except (MotsError, BrokenPipeError):
        # Ctrl-C also ends the programs before and after us in a pipeline, and that is no fault.
        if not received:
            raise
    finally:
        restore()
    if received:
        sys.exit(128 + received[0])
