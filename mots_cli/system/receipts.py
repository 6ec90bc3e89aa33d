"""Hidden notes beside finished outputs, by which a rerun knows what it may skip."""

import hashlib
from dataclasses import dataclass
from pathlib import Path

from mots_cli.system.files import whole_file


@dataclass(frozen=True)
class Receipt:
    """Holds only while the job's description, its inputs, its outputs and mots itself are all unchanged."""

    job: str
    inputs: list[Path]
    outputs: list[Path]

    def holds(self) -> bool:
        return all(path.is_file() for path in (self._path, *self.outputs)) and self._path.read_bytes() == self._digest()

    def write(self) -> None:
        with whole_file(self._path) as scratch:
            scratch.write_bytes(self._digest())

    @property
    def _path(self) -> Path:
        return self.outputs[0].with_name(f".{self.outputs[0].name}.done")

    def _digest(self) -> bytes:
        code = sorted(Path(__file__).parent.parent.rglob("*.py"))
        states = ((str(path.resolve()), path.stat()) for path in (*code, *self.inputs, *self.outputs))
        files = [(name, state.st_size, state.st_mtime_ns) for name, state in states]
        return hashlib.sha256(ascii((self.job, files)).encode()).hexdigest().encode()
