"""`augment-preview`: clips before and after Continuous Copy-Paste."""

import tempfile
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from mots_cli.ccp.database import InstanceDatabase, build_database
from mots_cli.ccp.preview import ClipCounts, sample_pairs
from mots_cli.ccp.settings import CcpSettings
from mots_cli.drawing.overlay import draw_clip
from mots_cli.drawing.sheets import write_before_and_after
from mots_cli.formats.datasets.loading import load_datasets
from mots_cli.system.files import refuse_overwriting


@dataclass(frozen=True)
class PreviewJob:
    """The first `drawn` clips are drawn, and `counted` are counted. With no database, the dataset is its own."""

    settings: CcpSettings
    database: Path | None
    exclude: list[str]
    drawn: int
    counted: int
    seed: int

    def run(self, root: Path, output: Path, on_clip: Callable[[], None]) -> tuple[ClipCounts, ClipCounts]:
        """Write the picture, and return what the clips hold without and with pasting."""
        (dataset,) = load_datasets([root], self.exclude)
        refuse_overwriting([output], [root, *dataset.files(), self.database])
        without, with_ccp = ClipCounts(), ClipCounts()
        pictures: list[tuple[list[np.ndarray], list[np.ndarray]]] = []
        with tempfile.TemporaryDirectory() as scratch:
            path = self.database or Path(scratch, "instances.db")
            if not self.database:
                build_database([dataset], path)
            with closing(InstanceDatabase(path, exclude=self.exclude)) as database:
                for before, after in sample_pairs(dataset, database, self.settings, self.counted, self.seed):
                    without.add(before)
                    with_ccp.add(after)
                    if len(pictures) < self.drawn:
                        pictures.append((draw_clip(before), draw_clip(after)))
                    on_clip()
        write_before_and_after(output, pictures)
        return without, with_ccp
