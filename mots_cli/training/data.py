"""A run's data: its classes, and the frames that it trains and validates on."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from mots_cli.core.errors import MotsError
from mots_cli.formats.datasets.classes import canonical_name, merge_classes
from mots_cli.formats.datasets.loading import Dataset, load_datasets
from mots_cli.formats.media.frames import Frame
from mots_cli.training.recipe import DataSettings


@dataclass(frozen=True)
class TrainingData:
    """held_out: for a sequence's name, the first frame that must not be pasted either."""

    classes: dict[int, str]
    training: list[Dataset]
    validation: list[Dataset]
    held_out: dict[str, int]
    unlabelled: list[Frame] = field(default_factory=list)

    def describe(self) -> list[dict[str, Any]]:
        """For the checkpoint. Only the last parts of paths, since models get shared."""
        labelled = [
            {"dataset": d.root.resolve().name, "sequences": len(d.sequences), "frames": d.frame_count}
            for d in self.training
        ]
        return labelled + [{"dataset": "unlabelled", "frames": len(self.unlabelled)}] * bool(self.unlabelled)


def load_training_data(roots: list[Path], validation_roots: list[Path], settings: DataSettings) -> TrainingData:
    """Validate on `validation_roots`, or if there are none, on a share of the training data."""
    if settings.weights and len(settings.weights) != len(roots):
        raise MotsError(f"the recipe weighs {len(settings.weights)} datasets, but {len(roots)} were given")
    datasets = load_datasets(roots, settings.exclude)
    classes = _choose_classes(datasets, settings)
    held_out = dict.fromkeys(settings.exclude, 0)
    if validation_roots:
        training, validation = datasets, load_datasets(validation_roots)
    else:
        training, validation = map(list, zip(*(_split(dataset, settings.holdout) for dataset in datasets), strict=True))
        held_out |= {s.name: s.frames[0].number for dataset in validation for s in dataset.sequences}
    validation = [_with_classes(dataset, classes) for dataset in validation if dataset.sequences]
    return TrainingData(classes, [_with_classes(dataset, classes) for dataset in training], validation, held_out)


def _choose_classes(datasets: list[Dataset], settings: DataSettings) -> dict[int, str]:
    classes = merge_classes(dataset.classes for dataset in datasets)
    wanted = {canonical_name(name) for name in settings.classes} or set(classes.values())
    if unknown := wanted - set(classes.values()):
        raise MotsError(f"no dataset has the class {min(unknown)!r}; they have: {', '.join(classes.values())}")
    if not wanted:
        raise MotsError("the datasets hold no labelled objects")
    return {class_id: name for class_id, name in classes.items() if name in wanted}


def _with_classes(dataset: Dataset, classes: dict[int, str]) -> Dataset:
    return replace(
        dataset, classes={number: name for number, name in dataset.classes.items() if name in classes.values()}
    )


def _split(dataset: Dataset, share: float) -> tuple[Dataset, Dataset]:
    training, validation = [], []
    for index, sequence in enumerate(dataset.sequences):
        length = len(sequence.frames)
        held = int(length * share) if length > 1 else int((index + 1) * share) - int(index * share)
        if held < length:
            training.append(replace(sequence, frames=sequence.frames[: length - held]))
        if held:
            validation.append(replace(sequence, frames=sequence.frames[length - held :]))
    return replace(dataset, sequences=training), replace(dataset, sequences=validation)
