"""Which of the ground truth's classes each row of a result is scored under."""

from collections import Counter
from typing import NamedTuple

import numpy as np

from mots_cli.core.errors import counted
from mots_cli.core.structures import BOX_CLASS, DEFAULT_CLASSES, IGNORE_CLASS
from mots_cli.formats.datasets.classes import canonical_name
from mots_cli.formats.tracks.class_map import Label
from mots_cli.formats.tracks.class_names import is_unnamed
from mots_cli.formats.tracks.records import BOX_NUMBERINGS
from mots_cli.scoring.comparison import MATCH_IOU
from mots_cli.scoring.overlaps import Overlaps
from mots_cli.scoring.tables import BoxTable, TrackTable

_ANY_OBJECT = "object"
"""The one class of label PNGs that hold only ids."""


class ClassMatching(NamedTuple):
    """class_id: each result row's class, in the truth's numbers.

    names: of the truth's classes, and of the result's other classes.
    foreign: the result's classes that the truth does not know, by their id here.
    better_names: the result's names for classes that the truth has only a number for.
    """

    class_id: np.ndarray
    names: dict[int, str]
    foreign: dict[int, Label]
    better_names: dict[str, str]
    warnings: list[str]


def match_classes(truth: TrackTable, result: TrackTable, overlaps: Overlaps, scored: np.ndarray) -> ClassMatching:
    """Classes go by name where both sides have names, and otherwise by number. `scored` marks the truth's rows."""
    known = _known_classes(truth, scored)
    matching = ClassMatching(result.class_id.copy(), {c: canonical_name(k.name) for c, k in known.items()}, {}, {}, [])
    labels = [label for class_id, label in result.labels.items() if class_id != IGNORE_CLASS]
    is_match = (overlaps.iou >= MATCH_IOU) & scored[overlaps.truth]
    true_class, result_row = truth.class_id[overlaps.truth[is_match]], overlaps.result[is_match]
    confirmed = set(zip(result.class_id[result_row].tolist(), true_class.tolist(), strict=True))
    targets = {label.class_id: _true_class(label, known, truth, confirmed) for label in labels}
    true_classes = set(truth.class_id[scored].tolist())
    if len(labels) == 1 and true_classes and _is_classless(labels[0], targets, result, bool(confirmed)):
        _give_tracks_true_classes(matching, result, truth.class_id[scored], true_class, result_row)
        return matching
    if len(known) == 1 and _has_no_classes(known) and not known.keys() & set(targets.values()):
        targets = dict.fromkeys(targets, next(iter(known)))
        if len(labels) > 1:
            matching.warnings.append(f"{truth.source} has no classes, so the result's {len(labels)} are scored as one")
    for label in labels:
        class_id = targets[label.class_id]
        if class_id is None:
            class_id = label.class_id if label.class_id not in matching.names else max(matching.names) + 1000
            matching.names[class_id], matching.foreign[class_id] = canonical_name(label.name), label
        elif _names_better(label, known[class_id], len(labels)):
            matching.better_names[matching.names[class_id]] = canonical_name(label.name)
        matching.class_id[result.class_id == label.class_id] = class_id
    return matching


def _known_classes(truth: TrackTable, scored: np.ndarray) -> dict[int, Label]:
    """The classes with scored rows, and those that the truth declares or that its format always has."""
    known = {class_id: truth.labels[class_id] for class_id in sorted(set(truth.class_id[scored].tolist()))}
    has_own_names = any(label.basis == "name" for label in known.values())
    usual = {} if isinstance(truth, BoxTable) or has_own_names else DEFAULT_CLASSES
    for number, name in (truth.declared or usual).items():
        if number != IGNORE_CLASS and canonical_name(name) not in {canonical_name(k.name) for k in known.values()}:
            known.setdefault(number, Label(number, name, "name" if truth.declared else "masks", number))
    return known


def _true_class(
    label: Label, known: dict[int, Label], truth: TrackTable, confirmed: set[tuple[int, int]]
) -> int | None:
    """`confirmed` holds the result class and true class of each pair of objects that match."""
    by_name = {canonical_name(other.name): class_id for class_id, other in known.items()}
    number = label.class_id if label.basis == "number" else label.key
    by_number = next((class_id for class_id, other in known.items() if other.key == number), None)
    truth_basis = "boxes" if truth.numbering in BOX_NUMBERINGS else "masks"
    if label.basis in ("number", truth_basis):
        return by_number
    if canonical_name(label.name) in by_name:
        return by_name[canonical_name(label.name)]
    if by_number is None or is_unnamed(label.name):
        return by_number
    true_label = known[by_number]
    if true_label.basis == "number" or is_unnamed(true_label.name):
        return by_number
    # Car and pedestrian may be only the names that a number gets by default. Then the objects decide.
    is_default = true_label.basis != "name" or label.name in DEFAULT_CLASSES.values()
    return by_number if is_default and (label.class_id, by_number) in confirmed else None


def _is_classless(label: Label, targets: dict[int, int | None], result: TrackTable, any_match: bool) -> bool:
    """Whether a result's only class says nothing. Many trackers write a constant in the class column."""
    if label.basis == "nothing":
        return True
    is_default = isinstance(result, BoxTable) and (label.basis == "boxes" or label.name == DEFAULT_CLASSES[BOX_CLASS])
    return targets[label.class_id] is None and any_match and (is_default or label.name == _ANY_OBJECT)


def _has_no_classes(known: dict[int, Label]) -> bool:
    return all(label.basis == "nothing" or label.name == _ANY_OBJECT for label in known.values())


def _names_better(label: Label, true_label: Label, class_count: int) -> bool:
    is_own_name = label.basis == "name" and not is_unnamed(label.name)
    if true_label.basis == "nothing":
        return is_own_name and class_count == 1
    return is_own_name and true_label.basis != "name" and canonical_name(label.name) not in DEFAULT_CLASSES.values()


def _give_tracks_true_classes(
    matching: ClassMatching, result: TrackTable, all_classes: np.ndarray, true_class: np.ndarray, result_row: np.ndarray
) -> None:
    """Each track takes the class that it matches most often, and one that matches nothing the commonest class."""
    commonest = Counter(all_classes.tolist()).most_common()
    classes: dict[int, int] = {}
    votes = Counter(zip(result.track_id[result_row].tolist(), true_class.tolist(), strict=True))
    for (track_id, class_id), _ in votes.most_common():
        classes.setdefault(track_id, class_id)
    objects = result.class_id != IGNORE_CLASS
    track_ids = result.track_id[objects].tolist()
    matching.class_id[objects] = [classes.get(track_id, commonest[0][0]) for track_id in track_ids]
    if len(commonest) > 1:
        line = f"{result.source} has no classes, so each of its tracks takes that of the true objects it matches"
        if unmatched := set(track_ids) - classes.keys():
            line += f"; took {counted(len(unmatched), 'track')} with no match as {matching.names[commonest[0][0]]}"
        matching.warnings.append(line)
