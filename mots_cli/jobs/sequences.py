"""Running one job on each of several sequences."""

import math
from collections.abc import Callable, Collection, Iterable
from functools import partial
from pathlib import Path
from typing import TypeVar

from mots_cli.core.errors import MotsError, describe_system_error

Outcome = TypeVar("Outcome")


def output_paths(option: str | None, source: Path, names: Collection[str], suffix: str) -> dict[str, Path | None]:
    """Where each sequence's output goes: None for standard output, the file named, or a file in the folder named.

    With no suffix, each output is itself a folder.
    """
    if option is None or option == "-":
        if len(names) > 1:
            listed = ", ".join(list(names)[:4]) + (", ..." if len(names) > 4 else "")
            raise MotsError(f"{source}: holds {len(names)} sequences ({listed}); give a folder for them with -o")
        return dict.fromkeys(names)
    path = Path(option)
    holds_sequences = source.is_dir() and source.resolve().name not in names
    is_folder = bool(suffix) and (path.is_dir() or option.endswith("/"))
    if len(names) == 1 and not (is_folder or (holds_sequences and not path.suffix)):
        return dict.fromkeys(names, path)
    if path.is_file() or (suffix and path.suffix.lower() == suffix and not path.is_dir()):
        raise MotsError(f"{path}: a folder is needed here, to hold <sequence>{suffix} for each sequence")
    return {name: path / f"{name}{suffix}" for name in names}


def check_frame_rate(fps: float | None) -> None:
    if fps is not None and not 0.001 <= fps < math.inf:
        raise MotsError(f"--fps must be a number from 0.001 up, not {fps:g}")


def for_each_sequence(names: Collection[str], job: Callable[[str], None]) -> None:
    """One bad sequence does not cost the others. All failures are raised together at the end."""
    raise_failures([attempt(partial(job, name)) for name in names])


def attempt(job: Callable[[], Outcome]) -> Outcome | MotsError:
    try:
        return job()
    except MotsError as error:
        return error
    except (FileNotFoundError, PermissionError) as error:
        return MotsError(describe_system_error(error))


def raise_failures(outcomes: Iterable[object]) -> None:
    if failures := [str(outcome) for outcome in outcomes if isinstance(outcome, MotsError)]:
        raise MotsError("\n".join(failures))
