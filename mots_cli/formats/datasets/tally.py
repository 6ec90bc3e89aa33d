"""Counting what was left out or changed."""

from collections import Counter

from mots_cli.core.errors import counted, warn


class Tally:
    """Counts what reading or writing left out or changed, so that the user sees one line for each kind."""

    def __init__(self) -> None:
        self._counts: Counter[tuple[str, str]] = Counter()
        self._examples: dict[tuple[str, str], object] = {}

    def add(self, line: str, noun: str, example: object = "", count: int = 1) -> None:
        """`line` has `{}` where the count and the noun go. The first example is shown."""
        if count:
            self._counts[line, noun] += count
            self._examples.setdefault((line, noun), example)

    def report(self, source: object) -> None:
        for (line, noun), count in self._counts.items():
            example = self._examples[line, noun]
            ending = f" ({'first: ' * (count > 1)}{example})" if example else ""
            warn(f"{source}: {line.replace('{}', counted(count, noun), 1)}{ending}")
