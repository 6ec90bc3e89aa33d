"""Scoring results against a ground truth, which is read once."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TYPE_CHECKING, Generic, TypeVar

from mots_cli.core.errors import MotsError, counted
from mots_cli.formats.tracks.class_names import is_unnamed
from mots_cli.formats.tracks.records import ClassMap
from mots_cli.scoring.alignment import likely_offset, on_labelled_frames
from mots_cli.scoring.clear import Event, list_events, match_clear
from mots_cli.scoring.diagnosis import diagnose
from mots_cli.scoring.inputs import Inputs
from mots_cli.scoring.metrics import Tally, combine, tally
from mots_cli.scoring.protocol import Pairing, compare, pair_up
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


@dataclass(frozen=True)
class _Scored:
    """One sequence of one result, by class name. The spans are the first and last frame with a row, or empty.

    result_classes: the place of each one's first row, what --class-map calls it, and its count of rows.
    true_classes: each class that the truth knows, with its number.
    """

    source: str
    tallies: dict[str, Tally]
    events: dict[str, list[Event]]
    true_span: list[int]
    result_span: list[int]
    result_classes: dict[str, tuple[str, int | str, int]]
    true_classes: dict[str, int | str]
    better_names: dict[str, str]
    left_out: Counter[str]
    warnings: list[str]
    diagnosis: str | None
    cross_check: "CrossCheck | None"


def evaluate_tracks(inputs: Inputs, options: Options) -> Evaluation:
    """Raises MotsError for a result that would be scored low only because of how it is written."""
    by_sequence = _score_sequences(inputs, options)
    scored: dict[str, dict[str, _Scored]] = defaultdict(dict)
    for sequence, by_result in zip(inputs.truth, by_sequence, strict=True):
        for name, outcome in by_result.items():
            scored[name][sequence] = outcome
    outcomes = [outcome for sequences in scored.values() for outcome in sequences.values()]
    shown_names = _shown_names(outcomes)
    warnings = [*inputs.warnings, *(line for outcome in outcomes for line in outcome.warnings)]
    for sequences in scored.values():
        warnings += _check_classes(list(sequences.values()), shown_names)
    warnings += [outcome.diagnosis for outcome in outcomes if outcome.diagnosis]
    warnings += [f"{o.source} is empty, so all its objects are misses" for o in outcomes if not o.result_span]
    if not any(found.true_count for outcome in outcomes for found in outcome.tallies.values()):
        warnings.append("the ground truth holds no objects, so every ratio is undefined")
    used = {shown_names.get(name, name) for outcome in outcomes for name in outcome.tallies}
    classes = [name for name in dict.fromkeys(shown_names.values()) if name in used]
    results = {name: _by_class(sequences, classes, shown_names, inputs) for name, sequences in scored.items()}
    return Evaluation(
        ranked(results, "HOTA"),
        list(dict.fromkeys(warnings)),
        {name: sum((o.left_out for o in sequences.values()), Counter[str]()) for name, sequences in scored.items()},
        [outcome.cross_check for outcome in outcomes if outcome.cross_check],
    )


def score_tables(truth: TrackTable, result: TrackTable, sequence: str = "") -> dict[int, Tally]:
    """The tally of each class id, with no questions asked about frame numbers or classes."""
    return {class_id: tally(found, match_clear(found)) for class_id, found in compare(truth, result, sequence).items()}


def ranked(results: dict[str, dict[str, ClassScores]], metric: str) -> dict[str, dict[str, ClassScores]]:
    """Best first, by a metric's total over the classes."""
    totals = {name: sum(s.combined.metrics()[metric] or 0 for s in results[name].values()) for name in results}
    return {name: results[name] for name in sorted(results, key=totals.__getitem__, reverse=True)}


def _score_sequences(inputs: Inputs, options: Options) -> Iterable[dict[str, _Scored]]:
    cores = usable_cores()
    score = partial(_score_sequence, inputs, options, math.ceil(cores / max(len(inputs.truth), 1)))
    # A cross-check is left out because it writes scratch files.
    if options.may_fork and not options.cross_check and len(inputs.truth) > 1 and (sizes := inputs.text_sizes()):
        return forked_map(score, sizes, min(cores, len(sizes)))
    return ordered_map(score, inputs.truth)


def _score_sequence(inputs: Inputs, options: Options, threads: int, sequence: str) -> dict[str, _Scored]:
    truth = read_table(inputs.truth[sequence], reading=inputs.truth_reading(sequence))
    if len(inputs.results) > 1:
        truth = truth.keeping_runs()
    scored = {}
    for name, sources in inputs.results.items():
        reading = inputs.result_reading(name, sequence, truth.size if isinstance(truth, MaskTable) else None)
        result = read_table(sources[sequence], options.class_map, reading)
        if labels := inputs.truth[sequence].labels:
            result = on_labelled_frames(result, list(labels.images), options.frame_offset or 0)
        pairing = pair_up(truth, result, sequence, options.frame_offset or 0, threads)
        scored[name] = outcome = _score(pairing, options)
        if options.cross_check:
            from mots_cli.scoring.cross_check import cross_check

            is_changed = bool(options.class_map or options.frame_offset)
            files = None if is_changed else (inputs.truth[sequence], sources[sequence])
            scored[name] = replace(outcome, cross_check=cross_check(pairing, sequence, files))
    return scored


def _score(pairing: Pairing, options: Options) -> _Scored:
    truth, result, classes = pairing.truth, pairing.result, pairing.classes
    diagnosis = diagnose(pairing, options.frame_offset or 0)
    if options.frame_offset is None and (needed := likely_offset(truth, result)):
        fits_better = diagnosis and "--frame-offset" in diagnosis and not diagnosis.endswith(f" {needed}")
        if not fits_better:
            raise MotsError(
                f"{result.source}: its frames are shifted by one against the ground truth; "
                f"correct that with --frame-offset {needed}, or score them as they are with --frame-offset 0"
            )
    tallies, events, result_classes = {}, {}, {}
    for class_id, comparison in pairing.comparisons.items():
        name, matches = classes.names[class_id], match_clear(comparison)
        tallies[name] = tally(comparison, matches)
        events[name] = list_events(comparison, matches) if options.events else []
        if len(rows := (classes.class_id == class_id).nonzero()[0]):
            first = rows[result.line[rows].argmin()]
            result_classes[name] = result.place(first), result.labels[result.class_id[first]].key, len(rows)
    true_classes = {
        name: truth.labels[class_id].key if class_id in truth.labels else class_id
        for class_id, name in sorted(classes.names.items())
        if class_id not in classes.foreign
    }
    return _Scored(
        result.source,
        tallies,
        events,
        _span(truth),
        _span(result),
        result_classes,
        true_classes,
        classes.better_names,
        pairing.left_out,
        pairing.warnings,
        diagnosis,
        None,
    )


def _span(table: TrackTable) -> list[int]:
    return [int(table.frame[0]), int(table.frame[-1])] if len(table.frame) else []


def _shown_names(outcomes: list[_Scored]) -> dict[str, str]:
    """The name to show for each class that the truth knows in any sequence, in the order of their numbers."""
    numbers = {name: key for outcome in outcomes for name, key in outcome.true_classes.items()}
    better = {name: shown for outcome in outcomes for name, shown in outcome.better_names.items()}
    in_order = sorted(numbers, key=lambda name: numbers[name] if isinstance(numbers[name], int) else math.inf)
    return {name: better.get(name, name) for name in in_order}


def _check_classes(outcomes: list[_Scored], shown_names: dict[str, str]) -> list[str]:
    """Refuse a class that has only a number unknown to the truth, and a result with none of the truth's classes.

    Returns a warning for named classes that the truth lacks, which cannot be scored.
    """
    present = {name for outcome in outcomes for name, found in outcome.tallies.items() if found.true_count}
    used = {name: outcome for outcome in reversed(outcomes) for name in outcome.result_classes}
    foreign = [name for name in used if name not in shown_names and name not in shown_names.values()]
    refused = list(used) if present and not present & used.keys() else list(filter(is_unnamed, foreign))
    if refused:
        outcome = used[refused[0]]
        place, key, _ = outcome.result_classes[refused[0]]
        numbers = {name: key for other in outcomes for name, key in other.true_classes.items()}
        listed = ", ".join(f"{numbers[name]} ({name})" for name in shown_names if name in (present or numbers))
        others = [f"{used[name].result_classes[name][1]}={numbers[name]}" for name in used if name in present]
        remedy = f"renumber it with --class-map {','.join([f'{key}=ID', *others])}"
        if outcome.diagnosis and "--class-map" in outcome.diagnosis:
            remedy = outcome.diagnosis.removeprefix(f"{outcome.source}: ")
        shown = key if is_unnamed(refused[0]) or key == refused[0] else f"{key} ({refused[0]})"
        raise MotsError(f"{place}: class {shown} is not in the ground truth, which has {listed}; {remedy}")
    counts = {name: sum(o.result_classes[name][2] for o in outcomes if name in o.result_classes) for name in foreign}
    listed = ", ".join(f"{name} ({counted(count, 'row')})" for name, count in counts.items())
    return [f"{used[foreign[0]].source}: not scored, as the ground truth has no such class: {listed}"] if counts else []


def _by_class(
    by_sequence: dict[str, _Scored], classes: list[str], shown_names: dict[str, str], inputs: Inputs
) -> dict[str, ClassScores]:
    frames = _frame_counts(by_sequence, inputs)
    scores = {}
    for shown in classes:
        tallies, events = {}, {}
        for sequence, scored in by_sequence.items():
            names = [name for name in scored.tallies if shown_names.get(name, name) == shown]
            tallies[sequence] = replace(combine(scored.tallies[name] for name in names), frames=frames[sequence])
            events[sequence] = [event for name in names for event in scored.events[name]]
        scores[shown] = ClassScores(tallies, events, combine(tallies.values()))
    return scores


def _frame_counts(by_sequence: dict[str, _Scored], inputs: Inputs) -> dict[str, int]:
    """Each sequence's stated length, which the result must keep within, or else the span of its rows."""
    ends = inputs.seqmap_ends
    # The seqmap gives last frames, not counts, if any ground truth reaches that far.
    gives_last = any(scored.true_span[1:] == [ends.get(name)] for name, scored in by_sequence.items())
    counts = {}
    for name, scored in by_sequence.items():
        rows = scored.true_span + scored.result_span or [0]
        stated = spanned = range(min(rows), max(rows) + 1)
        if name in inputs.lengths:
            stated = range(1, inputs.lengths[name] + 1)
        elif name in ends:
            stated = range(ends[name] + gives_last)
        if any(frame not in stated for frame in scored.true_span):
            # The clip was cut from a longer video, so only its length holds.
            first, last = scored.true_span
            start = spanned.start if len(spanned) <= len(stated) else first
            stated = range(start, max(start + len(stated), last + 1))
        if outside := [frame for frame in scored.result_span if frame not in stated]:
            hinted = scored.diagnosis and "--frame-offset" in scored.diagnosis
            remedy = str(scored.diagnosis).removeprefix(f"{scored.source}: ") if hinted else None
            raise MotsError(
                f"{scored.source}: has frame {outside[0]}, but {name} runs from {stated.start} to {stated.stop - 1}; "
                + (remedy or "--frame-offset shifts a result's frames")
            )
        counts[name] = len(stated)
    return counts
