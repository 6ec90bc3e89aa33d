"""Making the instance database from labelled datasets."""

from collections.abc import Callable, Collection, Sequence
from pathlib import Path

from mots_cli.ccp.database import ClassSummary, InstanceDatabase, build_database
from mots_cli.core.errors import counted, warn
from mots_cli.formats.datasets.loading import load_datasets
from mots_cli.system.files import refuse_overwriting


class DatabaseJob:
    """Reads and checks the datasets at once, so that `frame_count` is known before the slow part runs."""

    def __init__(self, roots: Sequence[Path], output: Path, exclude: Collection[str] = ()) -> None:
        self._datasets, self._output = load_datasets(roots, exclude), output
        refuse_overwriting([output], [*roots, *(path for dataset in self._datasets for path in dataset.files())])
        self.frame_count = sum(dataset.frame_count for dataset in self._datasets)
        for dataset in self._datasets:
            if held_out := sum(len(sequence.frames) for sequence in dataset.validation):
                warn(f"{dataset.root}: left out {counted(held_out, 'image')} of the validation split")

    def run(self, on_frame: Callable[[], None] = lambda: None) -> list[ClassSummary]:
        """Write the database, and return what it holds of each class."""
        build_database(self._datasets, self._output, on_frame)
        return InstanceDatabase(self._output).summary()
