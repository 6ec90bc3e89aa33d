"""RLE text that is kept in memory while it is short, and in a temporary file from then on."""

import threading
import weakref
from array import array
from collections.abc import Iterable
from typing import IO

_CHARACTERS_IN_MEMORY = 24_000_000


class RleStore:
    """A list of strings that may be read from several threads once it is complete."""

    def __init__(self) -> None:
        self.lengths = array("q")
        self.is_validated = False
        self._held: list[str] = []
        self._held_characters = 0
        self._file: IO[bytes] | None = None
        self._file_offsets = array("q", [0])
        self._lock = threading.Lock()

    @property
    def is_in_memory(self) -> bool:
        return self._file is None

    def extend(self, strings: list[str]) -> None:
        self.lengths.extend(map(len, strings))
        if self._held_characters < _CHARACTERS_IN_MEMORY:
            self._held += strings
            self._held_characters += sum(map(len, strings))
            return
        if self._file is None:
            import tempfile

            self._file = tempfile.TemporaryFile()  # noqa: SIM115  It lives as long as the store.
            weakref.finalize(self, self._file.close)
        for counts in strings:
            self._file_offsets.append(self._file_offsets[-1] + self._file.write(counts.encode()))

    def take(self, indices: Iterable[int]) -> list[str]:
        held, held_count = self._held, len(self._held)
        return [held[index] if index < held_count else self._read(index - held_count) for index in indices]

    def _read(self, index: int) -> str:
        assert self._file
        start, stop = self._file_offsets[index : index + 2]
        with self._lock:
            self._file.seek(start)
            return self._file.read(stop - start).decode()
