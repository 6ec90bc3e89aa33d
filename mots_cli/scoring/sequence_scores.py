"""One result's scores on one sequence, with what the checks across sequences need to know of it."""

from collections import Counter
from dataclasses import dataclass
from typing import NamedTuple

from mots_cli.core.errors import MotsError
from mots_cli.formats.tracks.records import ClassKey
from mots_cli.scoring.alignment import likely_offset
from mots_cli.scoring.clear import Event, list_events, match_clear
from mots_cli.scoring.diagnosis import Diagnosis, diagnose
from mots_cli.scoring.metrics import Tally, tally
from mots_cli.scoring.protocol import Pairing
from mots_cli.scoring.tables import TrackTable


class ResultClass(NamedTuple):
    """place: where its first row is. key: what --class-map calls it."""

    place: str
    key: ClassKey
    row_count: int


@dataclass(frozen=True)
class SequenceScores:
    """Tallies, events and classes go by class name. A span is the first and last frame with a row, or empty.

    true_classes: each class that the truth knows, with its number.
    better_names: the result's names for classes that the truth has only a number for.
    left_out: how many rows the benchmark's rules set aside, by what they are.
    """

    source: str
    tallies: dict[str, Tally]
    events: dict[str, list[Event]]
    true_span: list[int]
    result_span: list[int]
    result_classes: dict[str, ResultClass]
    true_classes: dict[str, ClassKey]
    better_names: dict[str, str]
    left_out: Counter[str]
    warnings: list[str]
    diagnosis: Diagnosis | None


def score_pairing(pairing: Pairing, frame_offset: int | None, with_events: bool) -> SequenceScores:
    """`frame_offset` is what was added to the result's frames. None refuses a result that seems off by one."""
    truth, result, classes = pairing.truth, pairing.result, pairing.classes
    diagnosis = diagnose(pairing, frame_offset or 0)
    if frame_offset is None:
        _refuse_shift_by_one(pairing, diagnosis)
    tallies, events, result_classes = {}, {}, {}
    for class_id, comparison in pairing.comparisons.items():
        name, matches = classes.names[class_id], match_clear(comparison)
        tallies[name] = tally(comparison, matches)
        events[name] = list_events(comparison, matches) if with_events else []
        rows = (classes.class_id == class_id).nonzero()[0]
        if len(rows):
            first = rows[result.line[rows].argmin()]
            key = result.labels[result.class_id[first]].key
            result_classes[name] = ResultClass(result.place(first), key, len(rows))
    true_classes = {
        name: truth.labels[class_id].key if class_id in truth.labels else class_id
        for class_id, name in sorted(classes.names.items())
        if class_id not in classes.foreign
    }
    return SequenceScores(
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
    )


def _refuse_shift_by_one(pairing: Pairing, diagnosis: Diagnosis | None) -> None:
    needed = likely_offset(pairing.truth, pairing.result)
    another_fits_better = diagnosis is not None and diagnosis.offset not in (None, needed)
    if needed and not another_fits_better:
        raise MotsError(
            f"{pairing.result.source}: its frames are shifted by one against the ground truth; "
            f"correct that with --frame-offset {needed}, or score them as they are with --frame-offset 0"
        )


def _span(table: TrackTable) -> list[int]:
    return [int(table.frame[0]), int(table.frame[-1])] if len(table.frame) else []
