"""What commands show: messages, progress and tables."""

import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager

from mots_cli.formats.media.addresses import hide_passwords


def say(message: str, quiet: bool = False) -> None:
    if not quiet:
        print(hide_passwords(message), file=sys.stderr, flush=True)


def warn(*messages: str) -> None:
    for message in messages:
        say(f"warning: {message}")


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    from mots_cli.core.text_tables import text_table

    print(text_table(header, [[str(cell) for cell in row] for row in rows]))


@contextmanager
def progress(title: str, total: int | None, quiet: bool, done: int = 0) -> Iterator[Callable[..., None]]:
    """Yields a function that counts one item and may set a status. The bar shows only at a terminal."""
    if quiet or not sys.stderr.isatty():
        yield lambda status="": None
        return
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn

    title_column, status_column = (
        TextColumn(text, markup=False) for text in ("{task.description}", "{task.fields[s]}")
    )
    columns = title_column, BarColumn(20), MofNCompleteColumn(), TimeRemainingColumn(), status_column
    with Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task(title, total=total, completed=done, s="")
        yield lambda status="": bar.update(task, advance=1, s=f"{bar.tasks[0].speed or 0:.1f}/s {status}")
