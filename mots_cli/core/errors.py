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
    """Collects a file's faulty lines, so that one run reports the first several.

    unit: what the numbers count. A JSON array has entries, and an export has frames.
    """

    def __init__(self, source: str, unit: str = "line") -> None:
        self.source = source
        self.unit = unit
        self._found: list[tuple[int, str]] = []

    def place(self, line: int) -> str:
        """Such as `gt.txt:3` or `results.json: entry 3`."""
        return f"{self.source}:{line}" if self.unit == "line" else f"{self.source}: {self.unit} {line}"

    def reference(self, line: int) -> str:
        """Such as `on line 3` or `in entry 3`."""
        return f"{'on' if self.unit == 'line' else 'in'} {self.unit} {line}"

    def add(self, line: int, cause: object) -> None:
        self._found.append((line, f"{self.place(line)}: {cause}"))
        if len(self._found) >= MAX_FAULTS_SHOWN:
            self.raise_any()

    def raise_any(self) -> None:
        if self._found:
            raise MotsError("\n".join(message for _, message in sorted(self._found)))
