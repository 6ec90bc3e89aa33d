"""Pairing each sequence of the ground truth with its part of each result."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from mots_cli.core.errors import Faults, MotsError
from mots_cli.core.structures import DEFAULT_CLASSES, IGNORE_CLASS
from mots_cli.formats.catalogue import Sequences, find_tracks
from mots_cli.formats.datasets.labels import LabelledImage
from mots_cli.formats.tracks.records import Reading, Row, Size
from mots_cli.formats.tracks.seqmaps import find_seqmaps, read_seqmap, read_sequence_info
from mots_cli.formats.tracks.sources import FileSource, HeldSource, TrackSource, number_pictures, picture_key
from mots_cli.system.files import STANDARD_STREAM, Source, is_folder, open_root, source_name

_OFFICIAL_SPLITS = [
    {f"{number:04}" for number in numbers}
    for numbers in ((2, 6, 7, 8, 10, 13, 14, 16, 18), (0, 1, 3, 4, 5, 9, 11, 12, 15, 17, 19, 20))
]


@dataclass(frozen=True)
class Inputs:
    """Sources by sequence, and by result name.

    class_names: the user's names for the truth's classes.
    frame_size: the user's, for results that give only shares of the frame.
    lengths: from seqinfo.ini.
    seqmap_ends: the last column of the seqmap.
    files: all that was found, chosen or not.
    """

    truth: Sequences
    results: dict[str, Sequences]
    class_names: Mapping[int, str] = field(default_factory=dict)
    frame_size: Size | None = None
    lengths: dict[str, int] = field(default_factory=dict)
    seqmap_ends: dict[str, int] = field(default_factory=dict)
    files: list[Source] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    @property
    def are_stills(self) -> bool:
        """Whether the ground truth is a dataset with no track ids."""
        return all(source.labels and not source.labels.tracked for source in self.truth.values())

    def text_sizes(self) -> dict[str, int]:
        """Each sequence's bytes in all. Empty unless every source is a text file on disk."""
        sizes = dict.fromkeys(self.truth, 0)
        for sources in (self.truth, *self.results.values()):
            for name, source in sources.items():
                if not (isinstance(source, FileSource) and isinstance(source.path, Path)) or source.is_pipe:
                    return {}
                sizes[name] += source.path.stat().st_size
        return sizes

    def truth_reading(self, sequence: str) -> Reading:
        return Reading(frame_size=self.frame_size, class_names=self.class_names)

    def result_reading(self, result: str, sequence: str, true_size: Size | None = None) -> Reading:
        """All that the ground truth tells of a result's sizes and classes."""
        truth, labels = self.truth[sequence], self.truth[sequence].labels
        classes = self.class_names or truth.classes
        # A bare class 10 is an ignore region, and on stills a bare 1 or 2 a car or a pedestrian, unless said otherwise.
        are_own = IGNORE_CLASS in classes or (self.are_stills and not {*DEFAULT_CLASSES.values()} & {*classes.values()})
        reading = Reading(
            frame_size=self.frame_size or true_size or _stated_size(truth.path),
            class_names=classes if are_own and not self.results[result][sequence].classes else {},
        )
        return _knowing_exports(reading, [truth]) if labels else reading


def find_inputs(
    truth_path: Path,
    result_paths: Sequence[Path],
    seqmap: Path | None = None,
    sequences: Collection[str] = (),
    class_names: Mapping[int, str] | None = None,
    frame_size: Size | None = None,
) -> Inputs:
    """Raises MotsError if a sequence that must be scored is missing from the truth or from a result."""
    if [truth_path, *result_paths].count(STANDARD_STREAM) > 1:
        raise MotsError("standard input can be read only once")
    truth = find_tracks(truth_path)
    found = [find_tracks(path) for path in result_paths]
    files = [file for sources in (truth, *found) for source in sources.values() for file in source.files]
    wanted = {name: truth[name] for name in sequences if name in truth} or truth
    results = {
        name: _by_true_images(sources, wanted, frame_size) or _paired_if_lone(sources, path, wanted, truth_path)
        for name, path, sources in zip(_result_names(result_paths), result_paths, found, strict=True)
    }
    offered = {sequence for sources in results.values() for sequence in sources}
    ends = read_seqmap(seqmap) if seqmap else _fitting_seqmap(open_root(truth_path), offered & truth.keys())
    chosen = sequences or ends
    if not chosen:
        given_as_files = not any(map(_holds_files, result_paths))
        explicit = (given_as_files and offered <= truth.keys()) or offered & truth.keys() in _OFFICIAL_SPLITS
        chosen = [name for name in truth if name in offered or not explicit]
    _check_present(chosen, truth, f"the ground truth {source_name(truth_path)}", "")
    for path, sources in zip(result_paths, results.values(), strict=True):
        _check_present(chosen, sources, source_name(path), "; choose sequences with --sequence or --seqmap")
    extra = sorted(offered - truth.keys()) if _holds_files(truth_path) else []
    return Inputs(
        truth={name: truth[name] for name in chosen},
        results={name: {sequence: sources[sequence] for sequence in chosen} for name, sources in results.items()},
        class_names=class_names or {},
        frame_size=frame_size,
        lengths={name: int(length) for name in chosen if (length := _stated(truth[name].path, "seqLength"))},
        seqmap_ends={name: end for name, end in ends.items() if end is not None},
        files=files,
        warnings=[f"not scored, since the ground truth has no such sequence: {', '.join(extra)}"] if extra else [],
    )


def _holds_files(path: Path) -> bool:
    return is_folder(path) or path.suffix.lower() == ".zip"


def _paired_if_lone(sources: Sequences, path: Path, truth: Sequences, truth_path: Path) -> Sequences:
    """One result and one truth pair up, unless both are files that a folder names after their sequences."""
    if len(sources) != 1 or len(truth) != 1:
        return sources
    are_named = all(isinstance(source, FileSource) for source in (*sources.values(), *truth.values()))
    if are_named and _holds_files(path) and _holds_files(truth_path):
        return sources
    return dict(zip(truth, sources.values(), strict=True))


def _by_true_images(sources: Sequences, truth: Sequences, frame_size: Size | None) -> Sequences:
    """A result whose rows name a dataset's images, by id or by file name, in that dataset's sequences and frames.

    Empty where the truth is no dataset, or the result has frame numbers of its own.
    """
    places: dict[int | str, list[tuple[str, int]]] = {}
    for name, source in truth.items():
        for frame, image in source.labels.images.items() if source.labels else ():
            for alias in _aliases(image):
                places.setdefault(alias, []).append((name, frame))
    origin = next(iter(sources.values()))
    if not places or len({source.name for source in sources.values()}) > 1 or (origin.labels and origin.labels.tracked):
        return {}
    reading, faults = _knowing_exports(Reading(frame_size=frame_size), truth.values()), Faults(origin.name)
    if isinstance(origin, FileSource):
        rows = list(origin.rows_as_written(reading, faults))
    else:
        rows = [row for source in sources.values() for row in source.rows(reading, faults)]
    faults.raise_any()
    keys = [picture_key(row.image) if isinstance(row.image, str) else row.image for row in rows]
    by_id = bool(rows) and isinstance(keys[0], int) and any(isinstance(key, int) for key in places)
    if rows and not by_id and not all(len(places.get(key or "", ())) == 1 for key in keys):
        if not origin.is_pipe:
            return {}
        # A pipe cannot be read again.
        rows = number_pictures(rows, origin.name) if isinstance(keys[0], str) else rows
        lone_name = next(iter(truth if len(truth) == 1 else sources))
        return {lone_name: HeldSource(origin, rows, faults.unit)}
    by_sequence: dict[str, list[Row]] = {name: [] for name in truth}
    for row, key in zip(rows, keys, strict=True):
        candidates = places.get("" if key is None else key, [])
        if not candidates:
            faults.add(row.line, f"image_id {key} is not in the ground truth; if it is a frame number, call it 'frame'")
        elif len(candidates) > 1:
            raise MotsError(f"{origin.name}: several of the ground truth's sequences have image {key}; use --sequence")
        else:
            by_sequence[candidates[0][0]].append(row._replace(frame=candidates[0][1]))
    faults.raise_any()
    return {name: HeldSource(origin, held, faults.unit) for name, held in by_sequence.items()}


def _aliases(image: LabelledImage) -> set[int | str]:
    """What a result's row may call an image."""
    return {picture_key(image.name)} if image.id is None else {picture_key(image.name), image.id}


def _knowing_exports(reading: Reading, truth: Collection[TrackSource]) -> Reading:
    """With the sizes of the truth's images, and the names behind its own class numbers."""
    sizes: dict[int | str, Size] = {}
    categories: dict[str, dict[int, str]] = {}
    for labels in (source.labels for source in truth if source.labels):
        for image in labels.images.values():
            if image.size:
                sizes |= dict.fromkeys(_aliases(image), image.size)
        categories[labels.kind] = {own: labels.classes.get(ours, "ignore") for own, ours in labels.class_ids.items()}
    only_size = next(iter(sizes.values())) if len(set(sizes.values())) == 1 else None
    return Reading(None, reading.frame_size or only_size, sizes, reading.class_names, categories)


def _result_names(paths: Sequence[Path]) -> list[str]:
    short = ["stdin" if p == STANDARD_STREAM else p.resolve().name if p.is_dir() else p.stem for p in paths]
    for names in (short, [str(path) for path in paths]):
        if len(set(names)) == len(names):
            return names
    raise MotsError(f"{max(names, key=names.count)}: given twice as a result")


def _fitting_seqmap(root: Source, offered: set[str]) -> dict[str, int | None]:
    """The dataset's own seqmap that lists exactly the results' sequences, if there is one."""
    seqmaps = map(read_seqmap, find_seqmaps(root)) if is_folder(root) else ()
    return next((ends for ends in seqmaps if ends.keys() == offered), {})


def _stated(truth: Source, key: str) -> float | None:
    return read_sequence_info(truth.parent.parent, key) if truth.parent.name == "gt" else None


def _stated_size(truth: Source) -> Size | None:
    height, width = _stated(truth, "imHeight"), _stated(truth, "imWidth")
    return (int(height), int(width)) if height and width else None


def _check_present(chosen: Collection[str], sources: Sequences, owner: str, advice: str) -> None:
    if missing := [name for name in chosen if name not in sources]:
        has = ", ".join(list(sources)[:4]) + (", ..." if len(sources) > 4 else "")
        raise MotsError(f"{owner} has no sequence {', '.join(missing)} (it has {has}){advice}")
