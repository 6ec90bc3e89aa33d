"""Steps that rows pass through one at a time, so that a long file is never held whole."""

from collections.abc import Iterable, Iterator
from itertools import chain, groupby, pairwise
from operator import attrgetter

from mots_cli.core.errors import Faults, MotsError
from mots_cli.formats.tracks.records import Row, Size

frame_of = attrgetter("frame")


def peek(rows: Iterable[Row]) -> tuple[Row | None, Iterator[Row]]:
    """The first row, and all the rows."""
    rest = iter(rows)
    first = next(rest, None)
    return first, chain([first], rest) if first else rest


def frames_ascend(rows: Iterable[Row]) -> bool:
    return all(earlier.frame <= later.frame for earlier, later in pairwise(rows))


def kept_in_order(rows: Iterable[Row], faults: Faults) -> Iterator[Row]:
    """Raises at once for a fault or for a row that comes too late."""
    latest = 0
    for row in rows:
        if row.frame < latest:
            cause = f"frame {row.frame} comes after frame {latest}; a pipe must be in order; pass the file itself"
            faults.add(row.line, cause)
        faults.raise_any()
        latest = row.frame
        yield row


def of_one_video(video: str, rows: Iterable[Row], faults: Faults) -> Iterator[Row]:
    for row in rows:
        if row.sequence != video:
            raise MotsError(
                f"{faults.place(row.line)}: holds the videos {video} and {row.sequence}; "
                "name this file by itself, rather than its folder or a pipe, to have them read apart"
            )
        yield row


def alike_rows(rows: Iterable[Row], faults: Faults) -> Iterator[Row]:
    """Each row must have the first one's size of mask and length of embedding."""
    first, rows = peek(rows)
    if not first:
        return
    expected = _shape(first)
    for row in rows:
        if _shape(row) == expected:
            yield row
        else:
            place = faults.reference(first.line)
            faults.add(row.line, f"this is {_described(*_shape(row))}, but there is {_described(*expected)} {place}")


def _shape(row: Row) -> tuple[Size | None, int]:
    return row.mask[:2] if row.mask else None, 0 if row.embedding is None else len(row.embedding)


def _described(size: Size | None, embedding_length: int) -> str:
    shape = f"a mask of height and width {size[0]} {size[1]}" if size else "a box without a mask"
    return f"{shape} with an embedding of length {embedding_length}" if embedding_length else shape


def whole_frames(rows: Iterable[Row], least_rows: int) -> Iterator[list[Row]]:
    """Batches of rows that never split a frame."""
    batch: list[Row] = []
    for _, frame_rows in groupby(rows, frame_of):
        batch += frame_rows
        if len(batch) >= least_rows:
            yield batch
            batch = []
    yield batch
