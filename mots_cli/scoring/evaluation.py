"""Scoring results against a ground truth, which is read once."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TYPE_CHECKING, Generic, NamedTuple, TypeVar

from mots_cli.formats.tracks.records import ClassMap
from mots_cli.scoring.across_sequences import check_classes, frame_counts, shown_names
from mots_cli.scoring.alignment import on_labelled_frames
from mots_cli.scoring.clear import Event, match_clear
from mots_cli.scoring.inputs import Inputs
from mots_cli.scoring.metrics import Tally, combine, tally
from mots_cli.scoring.protocol import compare, pair_up
from mots_cli.scoring.sequence_scores import SequenceScores, score_pairing
from mots_cli.scoring.tables import MaskTable, TrackTable, read_table
from mots_cli.system.forking import forked_map
from mots_cli.system.parallel import ordered_map, usable_cores

if TYPE_CHECKING:
    from mots_cli.scoring.cross_check import CrossCheck

Scores = TypeVar("Scores")


@dataclass(frozen=True)
class Options:
    frame_offset: int | None = None
    """Added to the results' frame numbers. None refuses a result that seems to be off by one."""
    class_map: ClassMap = field(default_factory=dict)
    """The results' classes to keep, each with its number or name in the ground truth."""
    events: bool = False
    """List every switch, miss and false positive."""
    cross_check: bool = False
    """Have TrackEval score the same files."""
    may_fork: bool = False
    """Score sequences in copies of the process, which is quicker than threads, but safe only in a command on Linux."""


@dataclass(frozen=True)
class ClassScores(Generic[Scores]):
    """Each sequence and their combination have a `Tally`, or on stills the `StillScores` that stand in for one."""

    sequences: dict[str, Scores]
    events: dict[str, list[Event]]
    combined: Scores


@dataclass(frozen=True)
class Evaluation:
    """results: by result name, best first, and then by class name.

    left_out: by result name, how many rows the benchmark's rules set aside, by what they are.
    cross_checks: what TrackEval made of each file, if it was asked.
    """

    results: dict[str, dict[str, ClassScores]]
    warnings: list[str]
    left_out: dict[str, Counter[str]] = field(default_factory=dict)
    cross_checks: "list[CrossCheck]" = field(default_factory=list)
    of_stills: bool = False


class _Outcome(NamedTuple):
    scores: SequenceScores
    cross_check: "CrossCheck | None"


def evaluate_tracks(inputs: Inputs, options: Options) -> Evaluation:
    """Raises MotsError for a result that would be scored low only because of how it is written."""
    scored: dict[str, dict[str, SequenceScores]] = {result: {} for result in inputs.results}
    cross_checks = []
    for sequence, outcomes in zip(inputs.truth, _score_sequences(inputs, options), strict=True):
        for result, (scores, check) in outcomes.items():
            scored[result][sequence] = scores
            cross_checks += [check] if check else []
    every = [scores for by_sequence in scored.values() for scores in by_sequence.values()]
    names = shown_names(every)
    warnings = [*inputs.warnings, *(line for scores in every for line in scores.warnings)]
    for by_sequence in scored.values():
        warnings += check_classes(list(by_sequence.values()), names)
    warnings += _causes_of_low_scores(every)
    used = {names.get(name, name) for scores in every for name in scores.tallies}
    classes = [name for name in dict.fromkeys(names.values()) if name in used]
    results, left_out = {}, {}
    for result, by_sequence in scored.items():
        results[result] = _by_class(by_sequence, classes, names, frame_counts(by_sequence, inputs))
        left_out[result] = sum((scores.left_out for scores in by_sequence.values()), Counter[str]())
    return Evaluation(ranked(results, "HOTA"), list(dict.fromkeys(warnings)), left_out, cross_checks)


def score_tables(truth: TrackTable, result: TrackTable, sequence: str = "") -> dict[int, Tally]:
    """The tally of each class id, with no questions asked about frame numbers or classes."""
    return {class_id: tally(found, match_clear(found)) for class_id, found in compare(truth, result, sequence).items()}


def ranked(results: dict[str, dict[str, ClassScores]], metric: str) -> dict[str, dict[str, ClassScores]]:
    """Best first, by a metric's total over the classes."""
    totals = {name: sum(s.combined.metrics()[metric] or 0 for s in results[name].values()) for name in results}
    return {name: results[name] for name in sorted(results, key=totals.__getitem__, reverse=True)}


def _score_sequences(inputs: Inputs, options: Options) -> Iterable[dict[str, _Outcome]]:
    cores = usable_cores()
    score = partial(_score_sequence, inputs, options, math.ceil(cores / max(len(inputs.truth), 1)))
    # A cross-check is left out because it writes scratch files.
    if options.may_fork and not options.cross_check and len(inputs.truth) > 1 and (sizes := inputs.text_sizes()):
        return forked_map(score, sizes, min(cores, len(sizes)))
    return ordered_map(score, inputs.truth)


def _score_sequence(inputs: Inputs, options: Options, threads: int, sequence: str) -> dict[str, _Outcome]:
    """Every result on one sequence, by result name."""
    true_source, offset = inputs.truth[sequence], options.frame_offset or 0
    truth = read_table(true_source, reading=inputs.truth_reading())
    if len(inputs.results) > 1:
        truth = truth.keeping_runs()
    outcomes = {}
    for name, sources in inputs.results.items():
        reading = inputs.result_reading(name, sequence, truth.size if isinstance(truth, MaskTable) else None)
        result = read_table(sources[sequence], options.class_map, reading)
        if true_source.labels:
            result = on_labelled_frames(result, list(true_source.labels.images), offset)
        pairing = pair_up(truth, result, sequence, offset, threads)
        scores, check = score_pairing(pairing, options.frame_offset, options.events), None
        if options.cross_check:
            from mots_cli.scoring.cross_check import cross_check

            files = None if options.class_map or offset else (true_source, sources[sequence])
            check = cross_check(pairing, sequence, files)
        outcomes[name] = _Outcome(scores, check)
    return outcomes


def _causes_of_low_scores(sequences: list[SequenceScores]) -> Iterator[str]:
    for scores in sequences:
        if scores.diagnosis:
            yield f"{scores.source}: {scores.diagnosis.cause}"
        if not scores.result_span:
            yield f"{scores.source} is empty, so all its objects are misses"
    if not any(found.true_count for scores in sequences for found in scores.tallies.values()):
        yield "the ground truth holds no objects, so every ratio is undefined"


def _by_class(
    by_sequence: dict[str, SequenceScores], classes: list[str], names: dict[str, str], frames: dict[str, int]
) -> dict[str, ClassScores]:
    """`classes` are shown names, and `names` gives the shown name of each class that was scored."""
    by_class = {}
    for shown in classes:
        tallies, events = {}, {}
        for sequence, scores in by_sequence.items():
            parts = [name for name in scores.tallies if names.get(name, name) == shown]
            tallies[sequence] = replace(combine(scores.tallies[name] for name in parts), frames=frames[sequence])
            events[sequence] = [event for name in parts for event in scores.events[name]]
        by_class[shown] = ClassScores(tallies, events, combine(tallies.values()))
    return by_class
