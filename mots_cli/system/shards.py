"""Splitting work between processes that share nothing but a disk."""

import os
import re
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import NamedTuple, TypeVar

from mots_cli.core.errors import MotsError

Item = TypeVar("Item")


class Shard(NamedTuple):
    """Part `number` of `total`, counted from 0."""

    number: int = 0
    total: int = 1

    def of(self, items: Iterable[Item]) -> Iterator[Item]:
        return islice(items, self.number, None, self.total)


def find_shard(option: str | None) -> Shard:
    """The option's `i/n`, or else this process's place under torchrun."""
    if option is None:
        # A bare RANK may be left over from a cluster's job, and must not make us skip work.
        under_torchrun = "TORCHELASTIC_RUN_ID" in os.environ
        return Shard(int(os.environ["RANK"]), int(os.environ["WORLD_SIZE"])) if under_torchrun else Shard()
    if not (found := re.fullmatch(r"\s*(\d{1,9})\s*/\s*(\d{1,9})\s*", option)) or int(found[1]) >= int(found[2]):
        raise MotsError(f"cannot read --shard {option!r}; write it like 0/4, counting from 0 up to 3/4")
    return Shard(int(found[1]), int(found[2]))
