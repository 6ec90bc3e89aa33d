"""Clips before and after CCP, and the counts of the paper's Table 1."""

from collections import Counter
from collections.abc import Iterator

import numpy as np

from mots_cli.ccp.database import InstanceDatabase
from mots_cli.ccp.paste import copy_paste
from mots_cli.ccp.settings import CcpSettings
from mots_cli.ccp.templates import render_template, sample_template
from mots_cli.core.structures import Clip
from mots_cli.formats.datasets.loading import Dataset
from mots_cli.system.parallel import ordered_map


def sample_pairs(
    dataset: Dataset, database: InstanceDatabase, settings: CcpSettings, count: int, seed: int
) -> Iterator[tuple[Clip, Clip]]:
    """`count` random clips, each before and after pasting."""

    def sample_pair(index: int) -> tuple[Clip, Clip]:
        rng = np.random.default_rng([seed, index])
        before = render_template(sample_template(dataset, settings, rng))
        return before, copy_paste(before, database, rng, settings)

    return ordered_map(sample_pair, range(count))


class ClipCounts:
    """What is visible in clips, by class name. An object is one id, and one instance in each frame."""

    def __init__(self) -> None:
        self.clips = 0
        self.instances: Counter[str] = Counter()
        self.ids: Counter[str] = Counter()

    def add(self, clip: Clip) -> None:
        visible = [label for frame in clip.labels for label in np.flatnonzero(np.bincount(frame[frame > 0])).tolist()]
        self.clips += 1
        self.instances.update(clip.classes[label] for label in visible)
        self.ids.update(clip.classes[label] for label in set(visible))

    def means(self, class_name: str) -> tuple[float, float]:
        return self.instances[class_name] / self.clips, self.ids[class_name] / self.clips
