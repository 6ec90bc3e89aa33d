"""The one table of formats: how every command finds tracks and detections, and what `convert` can write."""

from collections import defaultdict
from collections.abc import Callable, Collection
from functools import partial
from pathlib import Path
from typing import Literal, NamedTuple

from mots_cli.core.errors import Faults, MotsError, warn
from mots_cli.formats.datasets import layouts
from mots_cli.formats.datasets.exports import find_labels, read_export
from mots_cli.formats.datasets.labels import Labels
from mots_cli.formats.tracks.pictures import number_pictures
from mots_cli.formats.tracks.records import UNNUMBERED, Reading, Row
from mots_cli.formats.tracks.sources import (
    ExportSource,
    FileSource,
    HeldSource,
    TrackSource,
    YoloSource,
)
from mots_cli.formats.tracks.yolo_text import are_yolo_files
from mots_cli.system.files import STANDARD_STREAM, Source, is_folder, open_root, open_text, visible_entries

Sequences = dict[str, TrackSource]
_Reader = Callable[[Source], Sequences]
"""Gives no sequences for a file or folder that is not of its kind."""
_JSON_SUFFIXES = {".json", ".jsonl", ".ndjson"}


class Target(NamedTuple):
    """A format that can be written. Datasets make their own checks, and count what they must change.

    container: a `file` or a `folder` for each sequence, or one `archive` or `dataset` for them all.
    needs_valid_tracks: objects must have ids, and masks be disjoint.
    """

    container: Literal["file", "folder", "archive", "dataset"]
    needs_valid_tracks: bool = False


TARGETS = {
    "mots": Target("file", needs_valid_tracks=True),
    "boxes": Target("file"),
    "json": Target("file"),
    "jsonl": Target("file"),
    "csv": Target("file"),
    "png": Target("folder", needs_valid_tracks=True),
    "zip": Target("archive", needs_valid_tracks=True),
    "coco": Target("dataset"),
    "cvat-mots": Target("dataset"),
    "yolo": Target("dataset"),
}


def find_tracks(path: Path, by_class_name: bool = False) -> Sequences:
    """By sequence name, the tracks, ground truth or detections in a file, a folder, a dataset, a zip, or `-`.

    A caller that goes `by_class_name` is not warned that an export's classes get other numbers.
    """
    return _find(open_root(path), partial(_export, read_export if by_class_name else find_labels))


def find_detections(path: Path) -> Sequences:
    """As `find_tracks`, but a MOTChallenge dataset gives its public detections rather than its ground truth."""
    return _find(open_root(path), partial(_export, find_labels), _challenge_detections)


def tracks_for(names: Collection[str], path: Path, allow_fewer: bool = False) -> Sequences:
    """The tracks under `path` of each sequence in `names`. A lone sequence and file pair up, however named."""
    found = find_tracks(path)
    if len(names) == len(found) == 1:
        return dict(zip(names, found.values(), strict=True))
    missing = [name for name in names if name not in found]
    if missing and (not allow_fewer or len(missing) == len(names)):
        raise MotsError(f"{path} has no sequence {missing[0]}; it has {', '.join(list(found)[:8])}")
    return {name: found[name] for name in names if name in found}


def _find(root: Source, export: _Reader, *preferred: _Reader) -> Sequences:
    if not is_folder(root):
        return export(root) or _file(root)
    usual = _benchmark_layout, export, _visdrone, _saved_yolo_run, _file_for_each_sequence, _challenge_detections
    for reader in (*preferred, *usual):
        if found := reader(root):
            return found
    folders = layouts.subfolders(root)
    if len(folders) != 1:
        raise MotsError(f"{root}: holds no files of tracks or detections, label PNGs or known dataset layout")
    return _find(folders[0], export, *preferred)


def _file(path: Source) -> Sequences:
    source = FileSource(path)
    if path == STANDARD_STREAM:
        return {"stdin": source}
    if path.name == "gt.txt" and path.parent.name == "gt":
        return {layouts.folder_name(path.parent.parent): source}
    return ({} if source.is_pipe else _videos_in(source)) or {path.stem: source}


def _videos_in(source: FileSource) -> Sequences:
    """The sequences of a file whose rows name several videos. Empty for any other file."""
    faults = Faults(source.name)
    rows = source.rows_as_written(Reading(), faults)
    try:
        first = next(rows, None)
    except MotsError:
        return {}  # It is raised again when the file is read, unless what the caller knows by then mends it.
    if first is None or first.sequence is None:
        return {}
    by_video: dict[str, list[Row]] = defaultdict(list)
    for row in (first, *rows):
        by_video[row.sequence or ""].append(row)
    if len(by_video) == 1:
        return {}
    faults.raise_any()
    names = layouts.tell_apart([Path(video).with_suffix("").parts if "." in video else (video,) for video in by_video])
    return {
        name: HeldSource(
            source, number_pictures(held, source.name) if held[0].frame == UNNUMBERED else held, faults.unit
        )
        for name, held in zip(names, by_video.values(), strict=True)
    }


def _challenge_detections(root: Source) -> Sequences:
    split = layouts.first_folder(root, layouts.SPLIT_FOLDERS)
    folders = [root, *layouts.subfolders(root), *(layouts.subfolders(split) if split else ())]
    files = {layouts.folder_name(folder): folder / "det" / "det.txt" for folder in folders}
    return {name: FileSource(file) for name, file in files.items() if file.is_file()}


def _benchmark_layout(root: Source) -> Sequences:
    """KITTI MOTS in text, MOTChallenge, and CVAT's MOT."""
    if not layouts.has_text_layout(root):
        return {}
    return {name: FileSource(files.labels) for name, files in layouts.find_sequences(root).items()}


def _visdrone(root: Source) -> Sequences:
    folder = root / "annotations"
    files = layouts.sequence_files(folder, {".txt"}) if folder.is_dir() else {}
    return {name: FileSource(file) for name, file in files.items()}


def _export(read: Callable[[Source], dict[str, Labels]], path: Source) -> Sequences:
    """COCO documents, YOLO datasets and folders of label PNGs."""
    if is_folder(path) and _holds_only_text(path):
        return {}  # The commonest case is spared the import of every export's reader.
    return {name: ExportSource(labels) for name, labels in read(path).items()}


def _holds_only_text(folder: Source) -> bool:
    is_yolo_folder = "labels" in (layouts.folder_name(folder), folder.parent.name)
    return not is_yolo_folder and all(entry.suffix == ".txt" for entry in visible_entries(folder))


def _saved_yolo_run(root: Source) -> Sequences:
    """The labels/ folder of an ultralytics run, or the run's folder. A video's files are `<video>_<frame>.txt`."""
    folder = root / "labels" if (root / "labels").is_dir() else root
    files = layouts.sequence_files(folder, {".txt"})
    if not are_yolo_files(list(files.values())):
        return {}
    from mots_cli.formats.datasets.classes import read_lines
    from mots_cli.formats.datasets.frame_names import number_names, video_names

    class_files = [file for place in (folder, folder.parent) if (file := place / layouts.CLASS_FILE).is_file()]
    classes = dict(enumerate(filter(None, read_lines(class_files[0])))) if class_files else {}
    by_video: dict[str, dict[str, Source]] = defaultdict(dict)
    videos = [stem.rpartition("_")[0] if stem.rpartition("_")[2].isdecimal() else "" for stem in files]
    if not all(videos) or len(set(videos)) == len(videos) > 1:  # These are named after stills.
        videos = video_names([file.name for file in files.values()]) or [layouts.folder_name(root)] * len(files)
    for video, file in zip(videos, files.values(), strict=True):
        by_video[video][file.name] = file
    sequences: Sequences = {}
    for video, named in by_video.items():
        frames = {frame: named[name] for frame, name in number_names(list(named), folder).items()}
        sequences[video] = YoloSource(folder, frames, classes)
        sequences[video].files += class_files
    return sequences


def _file_for_each_sequence(root: Source) -> Sequences:
    texts = layouts.sequence_files(root, layouts.TEXT_SUFFIXES)
    for name, file in layouts.sequence_files(root, _JSON_SUFFIXES).items():
        if name in texts:
            warn(f"{file}: passed over, since {texts[name].name} is the same sequence")
        elif not _is_report(file):
            texts[name] = file
    return {name: FileSource(file) for name, file in texts.items()}


def _is_report(file: Source) -> bool:
    """What `mots evaluate --json` writes, which often lies beside the results."""
    try:
        with open_text(file) as stream:
            return "".join(stream.read(40).split()).startswith('{"format":')
    except (MotsError, OSError):
        return False
