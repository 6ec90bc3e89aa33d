"""Scoring results against a ground truth, which is read once."""

import threading
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from itertools import chain
from typing import Any

import numpy as np

from mots_cli.core.errors import MotsError
from mots_cli.core.structures import DEFAULT_CLASSES
from mots_cli.formats.datasets.classes import name_classes
from mots_cli.formats.tracks.mask_table import MaskTable
from mots_cli.formats.tracks.reading import TrackTable, read_tracks
from mots_cli.scoring.alignment import likely_offset
from mots_cli.scoring.clear import Event, list_events, match_clear
from mots_cli.scoring.inputs import Inputs
from mots_cli.scoring.metrics import Tally, combine, tally
from mots_cli.scoring.protocol import compare
from mots_cli.system.parallel import ordered_map


@dataclass(frozen=True)
class Options:
    """frame_offset: added to results' frames; None refuses results that seem to need one. class_map: for results."""

    frame_offset: int | None = None
    class_map: Mapping[int, int] = field(default_factory=dict)
    events: bool = False
    cross_check: bool = False


@dataclass(frozen=True)
class ClassScores:
    sequences: dict[str, Tally]
    events: dict[str, list[Event]]
    combined: Tally


@dataclass(frozen=True)
class Evaluation:
    """results: by result name, best first, and then by class name. disagreements: with TrackEval, if asked."""

    results: dict[str, dict[str, ClassScores]]
    warnings: list[str]
    disagreements: list[str]


@dataclass(frozen=True)
class _Scored:
    """One sequence of one result. The spans are the first and last frame with a row, or empty."""

    source: str
    tallies: dict[int, Tally]
    events: dict[int, list[Event]]
    true_span: list[int]
    result_span: list[int]
    result_classes: dict[int, int]
    disagreements: list[str]


class _SharedTruth:
    """Read by whichever thread needs it first, and freed with its last task."""

    def __init__(self, source: Any) -> None:
        self._source, self._lock = source, threading.Lock()
        self._table: TrackTable | None = None

    def table(self) -> TrackTable:
        with self._lock:
            self._table = self._table or read_tracks(self._source)
            return self._table


def evaluate(inputs: Inputs, options: Options | None = None) -> Evaluation:
    def tasks() -> Iterator[tuple[str | None, str, _SharedTruth]]:
        for sequence, source in inputs.truth.items():
            truth = _SharedTruth(source)
            # The task without a result reads the truth, while another thread reads the first result.
            yield from ((name, sequence, truth) for name in (None, *inputs.results))

    def work(task: tuple[str | None, str, _SharedTruth]) -> list[tuple[str, str, _Scored]]:
        name, sequence, truth = task
        if name is None:
            truth.table()
            return []
        result = read_tracks(inputs.results[name][sequence])
        return [(name, sequence, _score(truth.table(), result, sequence, options or Options()))]

    scored: dict[str, dict[str, _Scored]] = {name: {} for name in inputs.results}
    for name, sequence, outcome in chain.from_iterable(ordered_map(work, tasks())):
        scored[name][sequence] = outcome
    outcomes = [outcome for by_sequence in scored.values() for outcome in by_sequence.values()]
    true_classes = {class_id for outcome in outcomes for class_id, t in outcome.tallies.items() if t.true_count}
    known = name_classes(true_classes, inputs.classes)
    known = known if inputs.classes else {**DEFAULT_CLASSES, **known}
    for by_sequence in scored.values():
        _check_classes(by_sequence, known, true_classes)
    used = {class_id: known[class_id] for class_id in sorted({c for outcome in outcomes for c in outcome.tallies})}
    results = {name: _by_class(by_sequence, used, inputs) for name, by_sequence in scored.items()}
    empty = [
        f"{outcome.source} is empty, so all its objects are misses" for outcome in outcomes if not outcome.result_span
    ]
    if not true_classes:
        empty.append("the ground truth holds no objects, so every ratio is undefined")
    return Evaluation(
        dict(sorted(results.items(), key=lambda item: -_mean_hota(item[1]))),
        inputs.warnings + empty,
        [line for outcome in outcomes for line in outcome.disagreements],
    )


def score_tables(truth: TrackTable, result: TrackTable, sequence: str = "") -> dict[int, Tally]:
    """The tally of each class id, with no questions asked about frame numbers or classes."""
    return _score(truth, result, sequence, Options(frame_offset=0)).tallies


def _score(truth: TrackTable, result: TrackTable, sequence: str, options: Options) -> _Scored:
    if options.class_map and isinstance(result, MaskTable):
        mapped = [options.class_map.get(class_id, class_id) for class_id in result.class_id.tolist()]
        result = replace(result, class_id=np.array(mapped, np.int64))
    offset = options.frame_offset or 0
    comparisons = compare(truth, result, sequence, offset)
    if options.frame_offset is None and (needed := likely_offset(truth, result)):
        raise MotsError(
            f"{result.source}: its frames are shifted by one against the ground truth; "
            f"correct that with --frame-offset {needed}, or score them as they are with --frame-offset 0"
        )
    matches = {class_id: match_clear(comparison) for class_id, comparison in comparisons.items()}
    tallies = {class_id: tally(comparisons[class_id], found) for class_id, found in matches.items()}
    events = {c: list_events(comparisons[c], found) for c, found in matches.items() if options.events}
    disagreements = []
    if options.cross_check:
        from mots_cli.scoring.cross_check import cross_check

        disagreements = cross_check(truth, replace(result, frame=result.frame + offset), sequence, tallies)
    first_lines = {}
    if isinstance(result, MaskTable):
        first_lines = {c: int(result.line[rows].min()) for c in tallies if (rows := result.class_id == c).any()}
    spans = _span(truth.frame), _span(result.frame + offset)
    return _Scored(result.source, tallies, events, *spans, first_lines, disagreements)


def _span(frames: np.ndarray) -> list[int]:
    return [int(frames[0]), int(frames[-1])] if len(frames) else []


def _check_classes(by_sequence: dict[str, _Scored], known: dict[int, str], true_classes: set[int]) -> None:
    """A class that is known but absent from the truth is fine, unless the result has nothing else."""
    used = {class_id for scored in by_sequence.values() for class_id in scored.result_classes}
    strange = used if true_classes and not used & true_classes else used - known.keys()
    for scored in by_sequence.values():
        for class_id in sorted(strange & scored.result_classes.keys()):
            listed = ", ".join(f"{number} ({known[number]})" for number in sorted(true_classes or known))
            raise MotsError(
                f"{scored.source}:{scored.result_classes[class_id]}: class {class_id} is not in the ground truth, "
                f"which has {listed}; renumber it with --class-map {class_id}=ID"
            )


def _by_class(by_sequence: dict[str, _Scored], classes: dict[int, str], inputs: Inputs) -> dict[str, ClassScores]:
    frames = _frame_counts(by_sequence, inputs)
    scores = {}
    for class_id, class_name in classes.items():
        tallies = {
            name: replace(s.tallies.get(class_id, Tally()), frames=frames[name]) for name, s in by_sequence.items()
        }
        events = {name: scored.events.get(class_id, []) for name, scored in by_sequence.items()}
        scores[class_name] = ClassScores(tallies, events, combine(tallies.values()))
    return scores


def _frame_counts(by_sequence: dict[str, _Scored], inputs: Inputs) -> dict[str, int]:
    """Each sequence's stated length, which the result must keep within, or else the span of its rows."""
    ends = inputs.seqmap_ends
    # The seqmap gives last frames, not counts, if any ground truth reaches that far.
    gives_last = any(scored.true_span[1:] == [ends.get(name)] for name, scored in by_sequence.items())
    counts = {}
    for name, scored in by_sequence.items():
        rows = scored.true_span + scored.result_span or [0]
        stated = range(min(rows), max(rows) + 1)
        if name in inputs.lengths:
            stated = range(1, inputs.lengths[name] + 1)
        elif name in ends:
            stated = range(ends[name] + gives_last)
        if outside := [frame for frame in scored.result_span if frame not in stated]:
            raise MotsError(
                f"{scored.source}: has frame {outside[0]}, but {name} runs from {stated.start} to {stated.stop - 1}; "
                "--frame-offset shifts a result's frames"
            )
        counts[name] = len(stated)
    return counts


def _mean_hota(classes: dict[str, ClassScores]) -> float:
    return sum(scores.combined.metrics()["HOTA"] or 0 for scores in classes.values()) / max(len(classes), 1)
