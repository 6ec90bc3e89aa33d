"""Choosing tracker settings against ground truth, and checking them on sequences that had no say."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import NamedTuple

from mots_cli.core.errors import MotsError, warn
from mots_cli.formats.catalogue import find_detections, tracks_for
from mots_cli.jobs.detections import DetectionOptions
from mots_cli.scoring.alignment import likely_offset
from mots_cli.scoring.evaluation import score_tables
from mots_cli.scoring.metrics import Tally, combine
from mots_cli.scoring.tables import TrackTable, read_table, table_of
from mots_cli.system.files import refuse_overwriting, text_output
from mots_cli.tracking.observations import Observation
from mots_cli.tracking.pipeline import track_observations
from mots_cli.tracking.search import GRID_TRIALS, search_grid, search_settings
from mots_cli.tracking.settings import TrackerSettings, format_settings, load_settings


@dataclass(frozen=True)
class Example:
    """A sequence with its ground truth. Its pictures have been described once, for all the trials."""

    name: str
    observations: list[Observation]
    truth: TrackTable

    def track(self, settings: TrackerSettings, offline: bool) -> TrackTable:
        return table_of(track_observations(self.observations, settings, offline), f"the tracks of {self.name}")

    def check_numbering(self, settings: TrackerSettings) -> None:
        """Settings tuned on frames that are out of step would be worthless."""
        if offset := likely_offset(self.truth, self.track(settings, offline=False)):
            raise MotsError(f"{self.name}: the detections' frame numbers are off by {-offset} from the ground truth's")


class Gain(NamedTuple):
    """The metric on a group of sequences, with the settings that the search began from and those that it chose."""

    group: str
    sequences: list[str]
    before: float
    after: float


@dataclass(frozen=True)
class TuningJob:
    """The fields are the options of `mots tune`."""

    options: DetectionOptions
    preset: str | None = None
    config: Path | None = None
    offline: bool = False
    metric: str = "HOTA"
    trials: int = 100
    grid: bool = False
    hold_out: Collection[str] = ()
    seed: int = 0

    @property
    def trial_count(self) -> int:
        return GRID_TRIALS if self.grid else self.trials

    def run(self, detections: Path, truth: Path, output: Path, on_trial: Callable[[float], None]) -> list[Gain]:
        """Write the best settings to `output`. `on_trial` gets the best score so far."""
        start = best = load_settings(self.preset, self.config)
        tuned_on, held_out = self._examples(detections, truth, output)
        for example in (*tuned_on, *held_out):
            example.check_numbering(start)
        if not held_out:
            warn("with one sequence nothing is held out, so the gain shown is optimistic")
        objective = partial(self._measure, tuned_on)
        if self.grid:
            search = search_grid(start, objective)
        else:
            observations = [observation for example in tuned_on for observation in example.observations]
            search = search_settings(start, objective, observations, self.trials, self.seed)
        for score, best in search:  # noqa: B007 (The last is wanted.)
            on_trial(score)
        with text_output(output) as stream:
            stream.write(format_settings(best))
        return [
            Gain(group, [e.name for e in examples], self._measure(examples, start), self._measure(examples, best))
            for group, examples in (("tuned on", tuned_on), ("held out", held_out))
            if examples
        ]

    def _examples(self, detections: Path, truth: Path, output: Path) -> tuple[list[Example], list[Example]]:
        """Those to tune on, and those held out."""
        sources = find_detections(detections)
        labels, footage = tracks_for(sources, truth), self.options.footage_for(sources)
        held_out = set(self.hold_out or list(sources)[1::3])
        if unknown := held_out - sources.keys():
            raise MotsError(f"{detections} has no sequence {min(unknown)}")
        if sources.keys() <= held_out:
            raise MotsError("every sequence is held out, so none is left to tune on")
        inputs = [file for source in (*sources.values(), *labels.values()) for file in source.files]
        inputs += [file for pictures in footage.values() for file in pictures.files()]
        refuse_overwriting([output], [*inputs, self.config])
        examples = [
            Example(name, list(self.options.observations(source, footage.get(name), True)), read_table(labels[name]))
            for name, source in sources.items()
        ]
        return [e for e in examples if e.name not in held_out], [e for e in examples if e.name in held_out]

    def _measure(self, examples: list[Example], settings: TrackerSettings) -> float:
        """The metric over all the examples, as a mean over the classes that have ground truth."""
        tallies = [score_tables(e.truth, e.track(settings, self.offline), e.name) for e in examples]
        classes = {class_id for by_class in tallies for class_id in by_class}
        combined = (combine(by_class.get(class_id, Tally()) for by_class in tallies) for class_id in classes)
        scores = [score for tally in combined if (score := tally.metrics()[self.metric]) is not None]
        if not scores:
            raise MotsError(f"no ground truth to score against in {', '.join(example.name for example in examples)}")
        return sum(scores) / len(scores)
