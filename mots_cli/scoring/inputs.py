"""Pairing each sequence of the ground truth with its part of each result."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from mots_cli.core.errors import MotsError
from mots_cli.core.structures import DEFAULT_CLASSES, IGNORE_CLASS
from mots_cli.formats.catalogue import Sequences, find_tracks
from mots_cli.formats.tracks.records import Reading, Size
from mots_cli.formats.tracks.seqmaps import find_seqmaps, read_seqmap, read_sequence_info
from mots_cli.formats.tracks.sources import FileSource
from mots_cli.scoring.true_images import by_true_images, knowing_exports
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

    def truth_reading(self) -> Reading:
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
        return knowing_exports(reading, [truth]) if labels else reading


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
    truth = find_tracks(truth_path, by_class_name=True)
    found = [find_tracks(path, by_class_name=True) for path in result_paths]
    files = [file for sources in (truth, *found) for source in sources.values() for file in source.files]
    wanted = {name: truth[name] for name in sequences if name in truth} or truth
    results = {
        name: by_true_images(sources, truth, wanted, frame_size) or _paired_if_lone(sources, path, wanted, truth_path)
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
