"""Errors that a user can cause, and so must be able to read."""

import warnings

MAX_FAULTS_SHOWN = 8


class MotsError(Exception):
    """Bad input or usage. The message names the cause and stands without a traceback."""


class MotsWarning(UserWarning):
    """Something was left out, changed or looks wrong, but the job went on."""


def warn(message: str) -> None:
    """Commands show this as a line on standard error, and the API's callers get a `MotsWarning`."""
    warnings.warn(message, MotsWarning, stacklevel=2)


def counted(count: int, noun: str) -> str:
    """`1 row` or `1,200 rows`."""
    plural = "es" if noun.endswith(("s", "x", "ch")) else "s"
    return f"{count:,} {noun}{'' if count == 1 else plural}"


def describe_system_error(error: OSError) -> str:
    return f"{error.filename}: {error.strerror}" if error.filename else str(error)


class Faults:
    """Collects a file's faulty lines, so that one run reports the first several."""

    def __init__(self, source: str) -> None:
        self.source = source
        self._found: list[tuple[int, str]] = []

    def add(self, line: int, cause: object) -> None:
        self._found.append((line, f"{self.source}:{line}: {cause}"))
        if len(self._found) >= MAX_FAULTS_SHOWN:
            self.raise_any()

    def raise_any(self) -> None:
        if self._found:
            raise MotsError("\n".join(message for _, message in sorted(self._found)))
