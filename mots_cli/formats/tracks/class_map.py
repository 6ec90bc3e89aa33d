"""From the classes that a file's rows give to class ids and names, with the user's `--class-map`."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Literal, NamedTuple

from mots_cli.core.errors import MotsError, counted, warn
from mots_cli.core.structures import BOX_CLASS, DEFAULT_CLASSES, IGNORE_CLASS
from mots_cli.formats.datasets.classes import canonical_name, means_ignore, without_class_ten
from mots_cli.formats.tracks.class_names import IGNORE_NAME, unnamed_class
from mots_cli.formats.tracks.records import BOX_NUMBERINGS, ClassKey, ClassMap, FileClass, Numbering, Reading

_VISDRONE_NAMES = "pedestrian people bicycle car van truck tricycle awning-tricycle bus motor"
_USUAL_NAMES: dict[Numbering, Mapping[int, str]] = {
    "MOTS": DEFAULT_CLASSES,
    "MOTChallenge": {1: "pedestrian", 3: "car"},
    "VisDrone": dict(enumerate(_VISDRONE_NAMES.split(), 1)),
    "COCO": {1: "pedestrian", 3: "car"},
    "YOLO": {0: "pedestrian", 2: "car"},
    "KITTI": {},
    "own": {},
}
_ASSUMPTIONS: dict[Numbering, str] = {
    "MOTChallenge": "classes were read as MOTChallenge's (1 pedestrian, 3 car); a classes.txt beside it names others",
    "COCO": "categories were read as COCO's (1 person, 3 car); for MOTS ids use --class-map 1=1,2=2",
    "YOLO": "classes were read as COCO's (0 person, 2 car); for your own, put a classes.txt beside the labels",
}
_MOTS_IDS = {name: class_id for class_id, name in DEFAULT_CLASSES.items()}
_NO_CLASS = -1
"""What box files write where they have no class."""
_ID_STEP = 100
"""A class whose number is taken moves up by this much."""


class Label(NamedTuple):
    """The class that a row gets.

    basis: what identifies it beside another file's classes. That is its `name`, the `number` that the user gave it,
        its number in files of `masks` or of `boxes`, whose usual name it then has, or `nothing`.
    key: what `--class-map` would call it.
    """

    class_id: int
    name: str
    basis: Literal["name", "number", "masks", "boxes", "nothing"]
    key: ClassKey


IGNORE_REGION = Label(IGNORE_CLASS, IGNORE_NAME, "number", IGNORE_CLASS)


def parse_class_map(pairs: Iterable[str]) -> ClassMap:
    """From items such as `0=2` or `truck=car`."""
    class_map: dict[ClassKey, ClassKey] = {}
    for text in pairs:
        sides = re.split(r"[=:]", text)
        if len(sides) != 2 or not all(side.strip() for side in sides):
            raise MotsError(f"cannot read --class-map {text!r}; write it like 0=2 or truck=car")
        old, new = map(class_key, sides)
        if class_map.setdefault(old, new) != new:
            raise MotsError(f"--class-map gives class {old} twice")
    return class_map


def class_key(text: int | str) -> ClassKey:
    """A class as users write it: a number, or a name in any case."""
    return int(text) if re.fullmatch(r"\s*-?\d{1,18}\s*", str(text)) else canonical_name(str(text))


class Labeller:
    """Gives each row of one file its label, and reports what was assumed, renumbered or left out.

    class_ids: for an export, whose rows come with our class ids, the id of each number that its files use.
    """

    def __init__(self, declared: Mapping[int, str], reading: Reading, class_ids: Mapping[int, int]) -> None:
        self._file_numbers = {class_id: number for number, class_id in class_ids.items()}
        self._declared = reading.class_names or declared
        self._categories = reading.category_names
        self._class_map = {class_key(old): class_key(new) for old, new in (reading.class_map or {}).items()}
        self._labels: dict[FileClass, Label | None] = {}
        self._names: dict[int, str] = {}
        self._rows = Counter[FileClass]()
        self._flagged_rows = 0

    def label(self, file_class: FileClass, row_count: int = 1) -> Label | None:
        """None for a class that is left out."""
        self._rows[file_class] += row_count
        if file_class not in self._labels:
            self._labels[file_class] = self._choose(file_class)
        return self._labels[file_class]

    def label_unscored(self, file_class: FileClass) -> Label | None:
        """For a row whose score is 0. Box ground truth with classes flags so what is not to be scored."""
        if file_class.numbering not in BOX_NUMBERINGS or file_class.number is None:
            return self.label(file_class)
        self._flagged_rows += 1
        return IGNORE_REGION

    def report(self, source: str, guesses: bool = True) -> None:
        """Warn, once every row has been read. `guesses` adds what matters only if the classes are written out."""
        left_out = [
            f"{self._shown(file_class)} ({counted(self._rows[file_class], 'row')})"
            for file_class, label in self._labels.items()
            if label is None
        ]
        for numbering, assumption in _ASSUMPTIONS.items():
            if self._was_assumed(numbering) and (guesses or numbering != "MOTChallenge"):
                warn(f"{source}: {assumption}")
        if self._flagged_rows:
            flagged = counted(self._flagged_rows, "box")
            warn(f"{source}: read {flagged} with a 0 in the seventh column as ignore regions")
        if left_out:
            warn(f"{source}: left out class {', '.join(left_out)}; --class-map chooses the classes to keep")
        moved = [
            f"{self._shown(file_class)} is now {label.class_id} ({counted(self._rows[file_class], 'row')})"
            for file_class, label in self._labels.items()
            if label and _is_moved(file_class, label)
        ]
        if moved and guesses and not self._class_map:
            warn(f"{source}: since its number means another class here, class {', '.join(moved)}")

    def _was_assumed(self, numbering: Numbering) -> bool:
        unnamed = {
            file_class.number
            for file_class in self._labels
            if file_class.numbering == numbering and file_class.number is not None and not self._stated(file_class)
        }
        if numbering == "MOTChallenge":  # A file of pedestrians alone needs no word.
            return unnamed != {1} and bool(unnamed & _USUAL_NAMES[numbering].keys()) and not self._class_map
        return bool(unnamed) and not self._class_map

    def _shown(self, file_class: FileClass) -> str:
        if file_class.number is None:
            return file_class.name or DEFAULT_CLASSES[BOX_CLASS]
        number = self._file_numbers.get(file_class.number, file_class.number)
        return f"{number} {self._stated(file_class) or ''}".strip()

    def _stated(self, file_class: FileClass) -> str | None:
        """The name that the row, a class file or the ground truth gives the class."""
        number, name, numbering = file_class
        if number is None or (name and name != unnamed_class(number)):
            return name
        return self._names_for(numbering).get(number)

    def _names_for(self, numbering: Numbering) -> Mapping[int, str]:
        return self._categories.get(numbering) or self._declared

    def _choose(self, file_class: FileClass) -> Label | None:
        label = self._as_written(file_class)
        if label == IGNORE_REGION:
            return label
        if self._class_map:
            return self._mapped(file_class, label)
        if file_class.numbering == "COCO" and label.name == unnamed_class(file_class.number or 0):
            return None  # Of COCO's 80 classes, only people and cars are wanted unless the user says otherwise.
        return self._with_free_id(label)

    def _as_written(self, file_class: FileClass) -> Label:
        number, _, numbering = file_class
        stated = self._stated(file_class)
        if means_ignore(stated or "") or (not stated and number == IGNORE_CLASS and numbering == "MOTS"):
            return IGNORE_REGION
        if number is None and stated:
            return Label(self._id_for_name(stated), stated, "name", canonical_name(stated))
        if number is None:
            return Label(BOX_CLASS, DEFAULT_CLASSES[BOX_CLASS], "nothing", BOX_CLASS)
        usual = {} if self._names_for(numbering) else _USUAL_NAMES[numbering]
        name = stated or usual.get(number) or unnamed_class(number)
        if numbering in ("COCO", "YOLO"):
            # Their numbers for people and cars are not the MOTS ones, and no other class may take those by chance.
            clashes = number in DEFAULT_CLASSES and not stated and name not in _MOTS_IDS
            class_id = _MOTS_IDS.get(canonical_name(name), number + _ID_STEP if clashes else number)
            return Label(class_id, name, "name", number)
        if number == IGNORE_CLASS and number in self._declared:
            return Label(without_class_ten(self._declared)[1] or number, name, "name", number)
        return Label(number, name, "name" if stated else "masks" if numbering == "MOTS" else "boxes", number)

    def _mapped(self, file_class: FileClass, label: Label) -> Label | None:
        keys = [self._file_numbers.get(label.class_id, label.key), canonical_name(label.name)]
        keys += [_NO_CLASS] if label.basis == "nothing" else []
        target = next((self._class_map[key] for key in keys if key in self._class_map), None)
        if target is None:
            return None
        if target in (IGNORE_CLASS, IGNORE_NAME):
            return IGNORE_REGION
        if isinstance(target, str):
            is_given_out = target in map(canonical_name, self._names.values())
            keeps_id = target == canonical_name(label.name) and not is_given_out
            class_id = label.class_id if keeps_id else self._id_for_name(target)
            return self._with_free_id(Label(class_id, target, "name", label.key))
        if target != label.class_id:
            is_box_file = file_class.numbering in BOX_NUMBERINGS
            usual = self._declared or _USUAL_NAMES[file_class.numbering if is_box_file else "MOTS"]
            label = label._replace(name=usual.get(target) or self._stated(file_class) or unnamed_class(target))
        return Label(target, self._names.setdefault(target, label.name), "number", label.key)

    def _id_for_name(self, name: str) -> int:
        known = {canonical_name(other): number for number, other in (*self._declared.items(), *self._names.items())}
        taken = {*DEFAULT_CLASSES, IGNORE_CLASS, *self._declared, *self._names}
        first_free = next(number for number in range(1, len(taken) + 2) if number not in taken)
        return {**_MOTS_IDS, **known}.get(canonical_name(name), first_free)

    def _with_free_id(self, label: Label) -> Label:
        """One id a name, spelt as it first was. Class 10 is kept for ignore regions."""
        class_id, name = label.class_id, canonical_name(label.name)
        while class_id == IGNORE_CLASS or canonical_name(self._names.setdefault(class_id, label.name)) != name:
            class_id += _ID_STEP
        return label._replace(class_id=class_id, name=self._names[class_id])


def _is_moved(file_class: FileClass, label: Label) -> bool:
    """A box file's class 10 does not count, since it gets that number back in a box file, and its name in any other."""
    if file_class.number is None or (file_class.number == IGNORE_CLASS and file_class.numbering in BOX_NUMBERINGS):
        return False
    return label.class_id - file_class.number >= _ID_STEP
