"""Pairing each sequence of the ground truth with its file in each result."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from mots_cli.core.errors import MotsError
from mots_cli.formats.datasets.classes import read_class_file
from mots_cli.formats.datasets.layouts import find_sequences
from mots_cli.formats.tracks.seqmaps import find_seqmaps, read_seqmap, read_sequence_info
from mots_cli.system.files import STANDARD_STREAM, is_folder, source_name, visible_entries

_OFFICIAL_SPLITS = [
    {f"{number:04}" for number in numbers}
    for numbers in ((2, 6, 7, 8, 10, 13, 14, 16, 18), (0, 1, 3, 4, 5, 9, 11, 12, 15, 17, 19, 20))
]


@dataclass(frozen=True)
class Inputs:
    """Label sources by sequence, and by result name. `lengths` come from seqinfo.ini, `seqmap_ends` from a seqmap."""

    truth: dict[str, Any]
    results: dict[str, dict[str, Any]]
    classes: dict[int, str] = field(default_factory=dict)
    lengths: dict[str, int] = field(default_factory=dict)
    seqmap_ends: dict[str, int] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)

    def files(self) -> list[Any]:
        return [source for sources in (self.truth, *self.results.values()) for source in sources.values()]


def find_inputs(
    truth_path: Path, result_paths: Sequence[Path], seqmap: Path | None = None, sequences: Collection[str] = ()
) -> Inputs:
    if [truth_path, *result_paths].count(STANDARD_STREAM) > 1:
        raise MotsError("standard input can be read only once")
    truth_root = open_root(truth_path)
    truth = find_label_sources(truth_root)
    results, given_as_files = {}, True
    for name, path in zip(_result_names(result_paths), result_paths, strict=True):
        root = open_root(path)
        results[name] = find_label_sources(root)
        given_as_files &= not is_folder(root)
        if len(results[name]) == 1 and not results[name].keys() & truth.keys():
            only = sequences or truth
            if len(only) == 1 and not (is_folder(root) and is_folder(truth_root)):
                results[name] = dict(zip(only, results[name].values(), strict=True))
    offered = {sequence for sources in results.values() for sequence in sources}
    ends = read_seqmap(seqmap) if seqmap else _fitting_seqmap(truth_root, offered)
    chosen = sequences or ends
    if not chosen:
        explicit = (given_as_files and offered <= truth.keys()) or offered & truth.keys() in _OFFICIAL_SPLITS
        chosen = [name for name in truth if name in offered or not explicit]
    _check_present(chosen, truth, f"the ground truth {source_name(truth_path)}", "")
    for path, sources in zip(result_paths, results.values(), strict=True):
        _check_present(chosen, sources, source_name(path), "; choose sequences with --sequence or --seqmap")
    extra = sorted(offered - truth.keys()) if is_folder(truth_root) else []
    return Inputs(
        truth={name: truth[name] for name in chosen},
        results={name: {sequence: sources[sequence] for sequence in chosen} for name, sources in results.items()},
        classes=read_class_file(truth_root) if is_folder(truth_root) else {},
        lengths={name: int(length) for name in chosen if (length := _stated_length(truth[name]))},
        seqmap_ends={name: end for name, end in ends.items() if end is not None},
        warnings=[f"not scored, since the ground truth has no such sequence: {', '.join(extra)}"] if extra else [],
    )


def find_label_sources(root: Any) -> dict[str, Any]:
    """Each sequence's text file or PNG folder, in a file, a folder or an opened zip."""
    if not is_folder(root):
        in_challenge_layout = root.name == "gt.txt" and root.parent.name == "gt"
        return {root.resolve().parent.parent.name if in_challenge_layout else _name(root): root}
    if found := find_sequences(root):
        return {name: files.labels for name, files in found.items()}
    folders = [entry for entry in visible_entries(root) if entry.is_dir()]
    if len(folders) != 1:
        raise MotsError(f"{root}: holds no <sequence>.txt files, label PNGs or known dataset layout")
    return find_label_sources(folders[0])


def open_root(path: Path) -> Any:
    if path != STANDARD_STREAM and not path.exists():
        raise MotsError(f"{path}: no such file or folder")
    if path.suffix.lower() != ".zip" or path.is_dir():
        return path
    import zipfile

    try:
        if damaged := (archive := zipfile.ZipFile(path)).testzip():
            raise MotsError(f"{path}: {damaged} is damaged")
    except Exception as error:  # Each compression method has errors of its own.
        raise MotsError(f"{path}: not a readable zip file: {error}") from None
    return zipfile.Path(archive)


def _name(path: Path) -> str:
    return "stdin" if path == STANDARD_STREAM else path.resolve().name if path.is_dir() else path.stem


def _result_names(paths: Sequence[Path]) -> list[str]:
    for names in ([_name(path) for path in paths], [str(path) for path in paths]):
        if len(set(names)) == len(names):
            return names
    raise MotsError(f"{max(names, key=names.count)}: given twice as a result")


def _fitting_seqmap(root: Any, offered: set[str]) -> dict[str, int | None]:
    """The dataset's own seqmap that lists exactly the results' sequences, if there is one."""
    seqmaps = map(read_seqmap, find_seqmaps(root)) if is_folder(root) else ()
    return next((ends for ends in seqmaps if ends.keys() == offered), {})


def _stated_length(source: Any) -> float | None:
    return read_sequence_info(source.parent.parent, "seqLength") if source.parent.name == "gt" else None


def _check_present(chosen: Collection[str], sources: dict[str, Any], owner: str, advice: str) -> None:
    if missing := [name for name in chosen if name not in sources]:
        raise MotsError(f"{owner} has no sequence {', '.join(missing)}{advice}")
