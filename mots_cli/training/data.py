"""A run's data: its classes, and the frames that it trains and validates on, which never overlap."""

import hashlib
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from mots_cli.ccp.database import Outline, outline_of
from mots_cli.core.errors import MotsError, warn
from mots_cli.formats.datasets.classes import canonical_name, merge_classes
from mots_cli.formats.datasets.loading import Dataset, LabelledFrame, Sequence, load_datasets
from mots_cli.formats.media.frames import Frame
from mots_cli.training.recipe import DataSettings

_SAMPLED_BYTES = 4096


@dataclass(frozen=True)
class TrainingData:
    """held_out: the objects that must not be pasted, whatever dataset or name a database has them under."""

    classes: dict[int, str]
    training: list[Dataset]
    validation: list[Dataset]
    held_out: frozenset[Outline] = frozenset()
    unlabelled: list[Frame] = field(default_factory=list)

    def describe(self) -> list[dict[str, Any]]:
        """For the checkpoint. Only the last parts of paths, since models get shared."""
        labelled = [
            {"dataset": dataset.root.resolve().name, "sequences": len(dataset.sequences), "frames": dataset.frame_count}
            for dataset in self.training
        ]
        return [*labelled, {"dataset": "unlabelled", "frames": len(self.unlabelled)}] if self.unlabelled else labelled

    def fingerprint(self) -> str:
        """Changes with any label or picture, but not when the data is moved."""
        digest = hashlib.sha256()
        for part in (self.training, self.validation):
            for dataset in part:
                for _, frame in _frames_of([dataset]):
                    labels = [(dataset.classes.get(s.class_id), s.track_id, s.mask) for s in frame.segments]
                    digest.update(repr(labels).encode() + _picture_sample(frame.path))
            digest.update(b"next part")
        for still in self.unlabelled:
            digest.update(_picture_sample(still.path) if still.path else b"")
        return digest.hexdigest()


def load_training_data(
    roots: list[Path], validation_roots: list[Path], settings: DataSettings, must_exclude: Collection[str] = ()
) -> TrainingData:
    """Validate on `validation_roots`. With none, each dataset gives its own validation split, or else a share.

    The names in `must_exclude` have to be in the datasets. Those that only the settings exclude may be absent.
    """
    if settings.weights and len(settings.weights) != len(roots):
        raise MotsError(f"the recipe weighs {len(settings.weights)} datasets, but {len(roots)} were given")
    if unknown := set(settings.overhead) - {root.resolve().name for root in roots}:
        raise MotsError(f"the recipe calls {min(unknown)!r} overhead, but no dataset has that name")
    datasets = load_datasets(roots, must_exclude, exclude_if_present=settings.exclude)
    classes = _choose_classes(datasets, settings)
    if validation_roots:
        training = datasets
        validation = [_validation_part(dataset, datasets) for dataset in load_datasets(validation_roots)]
        for dataset in validation:
            if not set(dataset.classes.values()) & set(classes.values()):
                raise MotsError(f"{dataset.root}: labels none of the run's classes: {', '.join(classes.values())}")
    else:
        splits = [_split(dataset, settings.holdout) for dataset in datasets]
        training, validation = [split[0] for split in splits], [split[1] for split in splits if split[1].sequences]
    training, repeated = _without_pictures_of(validation, training)
    held_out = frozenset(
        outline_of(segment, sequence.size)
        for sequence, frame in _frames_of(validation + repeated)
        for segment in frame.segments
    )
    return TrainingData(classes, _with_classes(training, classes), _with_classes(validation, classes), held_out)


def _choose_classes(datasets: list[Dataset], settings: DataSettings) -> dict[int, str]:
    classes = merge_classes(dataset.classes for dataset in datasets)
    wanted = {canonical_name(name) for name in settings.classes} or set(classes.values())
    if unknown := wanted - set(classes.values()):
        raise MotsError(f"no dataset has the class {min(unknown)!r}; they have: {', '.join(classes.values())}")
    if dropped := [name for name in classes.values() if name not in wanted]:
        warn(f"these classes of the datasets were not asked for, and count as background: {', '.join(dropped)}")
    return {class_id: name for class_id, name in classes.items() if name in wanted}


def _with_classes(datasets: list[Dataset], classes: dict[int, str]) -> list[Dataset]:
    return [
        replace(dataset, classes={number: name for number, name in dataset.classes.items() if name in classes.values()})
        for dataset in datasets
    ]


def _validation_part(dataset: Dataset, training: list[Dataset]) -> Dataset:
    """All of a dataset given to `--val`, or only its validation split if it is also given to train on."""
    is_trained_on = any(dataset.root.resolve() == other.root.resolve() for other in training)
    sequences = dataset.validation if is_trained_on and dataset.validation else dataset.sequences + dataset.validation
    return replace(dataset, sequences=sequences, validation=[])


def _split(dataset: Dataset, share: float) -> tuple[Dataset, Dataset]:
    """The dataset's own split, or else the end of each video and evenly spaced stills."""
    training, validation = dataset.sequences, dataset.validation
    if not validation:
        training, validation = [], []
        for index, sequence in enumerate(dataset.sequences):
            length = len(sequence.frames)
            held = int(length * share) if length > 1 else int((index + 1) * share) - int(index * share)
            if held < length:
                training.append(replace(sequence, frames=sequence.frames[: length - held]))
            if held:
                validation.append(replace(sequence, frames=sequence.frames[length - held :]))
    return replace(dataset, sequences=training, validation=[]), replace(dataset, sequences=validation, validation=[])


def _without_pictures_of(validation: list[Dataset], training: list[Dataset]) -> tuple[list[Dataset], list[Dataset]]:
    """The training datasets without any copy of a validation picture, and those copies."""
    originals = {_picture_sample(frame.path): frame.path for _, frame in _frames_of(validation)}
    copies = {
        frame.path
        for _, frame in _frames_of(training)
        if (original := originals.get(_picture_sample(frame.path))) and original.read_bytes() == frame.path.read_bytes()
    }
    kept = [_with_frames(dataset, lambda frame: frame.path not in copies) for dataset in training]
    for before, after in zip(training, kept, strict=True):
        if not after.sequences:
            raise MotsError(f"{before.root}: all of its pictures are validated on, so none is left to train on")
        if dropped := before.frame_count - after.frame_count:
            warn(f"{before.root}: {dropped} of its pictures are validated on, and so are not trained on or pasted")
    return kept, [_with_frames(dataset, lambda frame: frame.path in copies) for dataset in training]


def _with_frames(dataset: Dataset, is_kept: Callable[[LabelledFrame], bool]) -> Dataset:
    sequences = [replace(sequence, frames=list(filter(is_kept, sequence.frames))) for sequence in dataset.sequences]
    return replace(dataset, sequences=[sequence for sequence in sequences if sequence.frames])


def _frames_of(datasets: list[Dataset]) -> Iterator[tuple[Sequence, LabelledFrame]]:
    return ((sequence, frame) for dataset in datasets for sequence in dataset.sequences for frame in sequence.frames)


def _picture_sample(path: Path) -> bytes:
    """A digest of a file's size and middle, which tells pictures apart without reading gigabytes."""
    size = path.stat().st_size
    with path.open("rb") as stream:
        stream.seek(max(size - _SAMPLED_BYTES, 0) // 2)
        return hashlib.sha256(str(size).encode() + stream.read(_SAMPLED_BYTES)).digest()
