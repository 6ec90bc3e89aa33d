"""Opening files: text in, and outputs that appear whole or not at all."""

import os
import re
import shutil
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TextIO

from mots_cli.core.errors import MotsError

STANDARD_STREAM = Path("-")


def source_name(path: Any) -> str:
    return "<stdin>" if path == STANDARD_STREAM else str(path)


def is_folder(path: Any) -> bool:
    return path != STANDARD_STREAM and path.is_dir()


@contextmanager
def open_text(path: Any) -> Iterator[TextIO]:
    """Read UTF-8 from a `Path`, a `zipfile.Path`, or standard input for `-`."""
    try:
        if path == STANDARD_STREAM:
            with open(sys.stdin.fileno(), encoding="utf-8-sig", closefd=False) as stream:
                yield stream
        else:
            with path.open(encoding="utf-8-sig") as stream:
                yield stream
    except UnicodeDecodeError:
        raise MotsError(f"{source_name(path)}: not UTF-8 text") from None


def read_json(path: Path) -> Any:
    import json

    try:
        with open_text(path) as stream:
            return json.load(stream)
    except (ValueError, RecursionError) as error:
        raise MotsError(f"{source_name(path)}: not valid JSON: {error}") from None


def read_toml(path: Path) -> dict[str, Any]:
    import tomllib

    try:
        with open_text(path) as stream:
            return tomllib.loads(stream.read())
    except tomllib.TOMLDecodeError as error:
        raise MotsError(f"{source_name(path)}: not valid TOML: {error}") from None


def visible_entries(folder: Any) -> list[Any]:
    """A folder's entries in natural order (2 before 10), without the ones that systems hide."""
    entries = (entry for entry in folder.iterdir() if not entry.name.startswith((".", "__MACOSX")))
    return sorted(entries, key=lambda entry: (_natural_key(entry.name), entry.name))


def _natural_key(name: str) -> list[int | str]:
    return [int(part) if index % 2 else part for index, part in enumerate(re.split(r"([0-9]+)", name.lower()))]


def refuse_overwriting(outputs: Iterable[Path | None], inputs: Iterable[Any]) -> None:
    """Raise if an output is one of the inputs, or the same file as another output."""
    targets = [output for output in outputs if output and output != STANDARD_STREAM and not output.is_char_device()]
    resolved = [target.resolve() for target in targets]
    if len(set(resolved)) < len(resolved):
        raise MotsError(f"{max(resolved, key=resolved.count)}: two outputs would be written to this one file")
    existing = {_identity(target): target for target in targets if target.exists()}
    for source in inputs if existing else ():
        if isinstance(source, Path) and source.exists() and (target := existing.get(_identity(source))):
            raise MotsError(f"{target}: this is an input, and is never overwritten; choose another output")


def _identity(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_dev, status.st_ino


@contextmanager
def whole_file(path: Path) -> Iterator[Path]:
    """A scratch path that replaces `path` once the block succeeds. Pipes and devices are written directly."""
    if path.is_dir():
        raise MotsError(f"{path}: is a folder; give a file name")
    if path.exists() and not path.is_file():
        yield path
        return
    target = path.resolve()
    target.parent.mkdir(parents=True, exist_ok=True)
    scratch = _scratch_beside(target)
    try:
        yield scratch
        if target.exists():
            shutil.copymode(target, scratch)
        scratch.replace(target)
    except OSError as error:
        if error.filename in (None, str(scratch)):
            raise OSError(error.errno, error.strerror or str(error), str(path)) from None
        raise
    finally:
        scratch.unlink(missing_ok=True)


@contextmanager
def whole_folder(path: Path) -> Iterator[Path]:
    """A scratch folder that becomes `path` once the block succeeds."""
    if path.exists() and not (path.is_dir() and not any(path.iterdir())):
        raise MotsError(f"{path}: already exists; choose a new folder")
    scratch = _scratch_beside(target := path.resolve())
    scratch.mkdir(parents=True)
    try:
        yield scratch
        scratch.replace(target)
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


def _scratch_beside(target: Path) -> Path:
    return target.with_name(f".partial-{os.getpid()}-{target.name[-100:]}")


@contextmanager
def text_output(path: Path | None) -> Iterator[TextIO]:
    """A whole file, or standard output for None and `-`."""
    if path is None or path == STANDARD_STREAM:
        yield sys.stdout
    else:
        with whole_file(path) as scratch, scratch.open("w", encoding="utf-8", newline="\n") as stream:
            yield stream
