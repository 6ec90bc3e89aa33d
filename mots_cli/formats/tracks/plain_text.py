"""Short cuts through text that a program wrote: every line a row, and nothing to tidy. Most large files are such."""

from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import NamedTuple, TextIO

import numpy as np

from mots_cli.formats.tracks.mots_text import is_track_row, parse_track_row
from mots_cli.formats.tracks.records import Row
from mots_cli.formats.tracks.rows import frame_number

_BLOCK_CHARACTERS = 300_000
_SEPARATORS = '\t,"'


class NotPlainError(Exception):
    """The text must be read row by row, which either copes with what is unusual or names it."""


class Block(NamedTuple):
    """Consecutive rows of MOTS text, in columns.

    tracks: a row of each track, which stands for the id, class and size of them all.
    track: each row's index in `tracks`.
    """

    tracks: list[Row]
    track: np.ndarray
    frames: list[int]
    counts: list[str]


def read_blocks(stream: TextIO) -> Iterator[Block]:
    """Several times quicker than rows, since the columns that repeat along a track are parsed once."""
    while lines := stream.readlines(_BLOCK_CHARACTERS):
        try:
            yield _parse_block(lines)
        except ValueError:
            raise NotPlainError from None


def _parse_block(lines: list[str]) -> Block:
    tracks: list[Row] = []
    index_of_track: dict[str, int] = {}
    track, frames, all_counts = [], [], []
    for line in lines:
        numbers, _, counts = line.rstrip().rpartition(" ")
        frame, _, id_class_and_size = numbers.partition(" ")
        if id_class_and_size not in index_of_track:
            if not is_track_row(fields := line.split()):
                raise ValueError
            index_of_track[id_class_and_size] = len(tracks)
            tracks.append(parse_track_row(0, fields))
        track.append(index_of_track[id_class_and_size])
        frames.append(frame)
        all_counts.append(counts)
    text = "".join(all_counts)
    if any(separator in text for separator in _SEPARATORS):
        raise ValueError
    return Block(tracks, np.array(track), list(map(frame_number, frames)), all_counts)


def starts_ascend(lines: Iterable[str]) -> bool:
    """Whether every line starts with a whole number, and none with a smaller one than the line before."""
    starts = (int(line[:30].replace(",", " ").partition(" ")[0]) for line in lines)
    try:
        return all(earlier <= later for earlier, later in pairwise(starts))
    except ValueError:
        return False
