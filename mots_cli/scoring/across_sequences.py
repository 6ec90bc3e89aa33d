"""What can be settled only once every sequence is scored: the classes, and the number of frames."""

import math
from collections import Counter
from typing import NoReturn

from mots_cli.core.errors import MotsError, counted
from mots_cli.formats.tracks.class_names import is_unnamed
from mots_cli.scoring.inputs import Inputs
from mots_cli.scoring.sequence_scores import SequenceScores


def shown_names(sequences: list[SequenceScores]) -> dict[str, str]:
    """The name to show for each class that the truth knows in any sequence, in the order of their numbers."""
    numbers = {name: key for scores in sequences for name, key in scores.true_classes.items()}
    better = {name: shown for scores in sequences for name, shown in scores.better_names.items()}
    in_order = sorted(numbers, key=lambda name: numbers[name] if isinstance(numbers[name], int) else math.inf)
    return {name: better.get(name, name) for name in in_order}


def check_classes(sequences: list[SequenceScores], names: dict[str, str]) -> list[str]:
    """Refuse a result with none of the truth's classes, or with a class that is only a number unknown to the truth.

    Returns a warning for named classes that the truth lacks, which cannot be scored.
    """
    present = {name for scores in sequences for name, found in scores.tallies.items() if found.true_count}
    first_use: dict[str, SequenceScores] = {}
    row_counts = Counter[str]()
    for scores in sequences:
        for name, found in scores.result_classes.items():
            first_use.setdefault(name, scores)
            row_counts[name] += found.row_count
    foreign = [name for name in first_use if name not in names and name not in names.values()]
    shares_no_class = bool(present) and present.isdisjoint(first_use)
    if refused := list(first_use if shares_no_class else filter(is_unnamed, foreign)):
        numbers = {name: key for scores in sequences for name, key in scores.true_classes.items()}
        _refuse_class(refused[0], first_use, {name: numbers[name] for name in names if name in (present or numbers)})
    if not foreign:
        return []
    listed = ", ".join(f"{name} ({counted(row_counts[name], 'row')})" for name in foreign)
    return [f"{first_use[foreign[0]].source}: not scored, as the ground truth has no such class: {listed}"]


def _refuse_class(name: str, first_use: dict[str, SequenceScores], true_classes: dict[str, int | str]) -> NoReturn:
    place, key, _ = first_use[name].result_classes[name]
    diagnosis = first_use[name].diagnosis
    if diagnosis and diagnosis.suggests_class_map:
        remedy = diagnosis.cause
    else:
        kept = [
            f"{scores.result_classes[other].key}={true_classes[other]}"
            for other, scores in first_use.items()
            if other != name and other in true_classes
        ]
        remedy = f"renumber it with --class-map {','.join([f'{key}=ID', *kept])}"
    shown = key if is_unnamed(name) or key == name else f"{key} ({name})"
    listed = ", ".join(f"{number} ({other})" for other, number in true_classes.items())
    raise MotsError(f"{place}: class {shown} is not in the ground truth, which has {listed}; {remedy}")


def frame_counts(by_sequence: dict[str, SequenceScores], inputs: Inputs) -> dict[str, int]:
    """Each sequence's stated length, which the result must keep within, or else the span of its rows."""
    ends = inputs.seqmap_ends
    # The seqmap gives last frames, not counts, if any ground truth reaches that far.
    gives_last = any(scores.true_span[1:] == [ends.get(name)] for name, scores in by_sequence.items())
    counts = {}
    for name, scores in by_sequence.items():
        stated = None
        if name in inputs.lengths:
            stated = range(1, inputs.lengths[name] + 1)
        elif name in ends:
            stated = range(ends[name] + gives_last)
        frames = _frames_of(scores, stated)
        if outside := [frame for frame in scores.result_span if frame not in frames]:
            diagnosis = scores.diagnosis
            remedy = diagnosis.cause if diagnosis and diagnosis.offset else "--frame-offset shifts a result's frames"
            span = f"{frames.start} to {frames.stop - 1}"
            raise MotsError(f"{scores.source}: has frame {outside[0]}, but {name} runs from {span}; {remedy}")
        counts[name] = len(frames)
    return counts


def _frames_of(scores: SequenceScores, stated: range | None) -> range:
    ends = scores.true_span + scores.result_span or [0]
    spanned = range(min(ends), max(ends) + 1)
    if stated is None:
        return spanned
    if all(frame in stated for frame in scores.true_span):
        return stated
    # The clip was cut from a longer video, so only its length holds.
    first, last = scores.true_span
    start = spanned.start if len(spanned) <= len(stated) else first
    return range(start, max(start + len(stated), last + 1))
