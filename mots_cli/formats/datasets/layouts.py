"""Finding frames and labels in the folder layouts that datasets use."""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple, TypeVar

from mots_cli.core.errors import MotsError
from mots_cli.formats.datasets.frame_names import number_names
from mots_cli.system.files import Source, visible_entries

IMAGE_SUFFIXES = {".bmp", ".jpeg", ".jpg", ".pgm", ".png", ".ppm", ".tif", ".tiff", ".webp"}
TEXT_SUFFIXES = {".txt", ".csv", ".tsv"}
CLASS_FILE = "classes.txt"
LABEL_LIST = "labels.txt"
FRAME_FOLDERS = ("training/image_02", "image_02", "images")
SPLIT_FOLDERS = ("train", "training")
_TRACK_SUFFIXES = {*TEXT_SUFFIXES, ".json", ".jsonl", ".ndjson"}
_SPLIT_NAMES = {"train": r"train(ing|val)?", "val": r"val(id|idation)?", "test": r"test(ing|-dev)?"}
_MAX_DEPTH = 4

Place = TypeVar("Place", bound=Source)
Key = TypeVar("Key")
Value = TypeVar("Value")


class SequenceFiles(NamedTuple):
    """A sequence's text file of labels, and its folder of frames, which is None where the images are absent."""

    labels: Source
    frames: Source | None = None


def files_with_suffix(folder: Place, suffixes: Collection[str]) -> list[Place]:
    return [entry for entry in visible_entries(folder) if entry.suffix.lower() in suffixes and not entry.is_dir()]


def subfolders(folder: Place) -> list[Place]:
    return [entry for entry in visible_entries(folder) if entry.is_dir()]


def folders_holding(
    top: Source, suffixes: Collection[str], inner: tuple[str, ...] = ()
) -> Iterator[tuple[tuple[str, ...], Source]]:
    """Each folder from `top` down that holds such files, with the names that lead to it."""
    if any(not _is_companion(path) for path in files_with_suffix(top, suffixes)):
        yield inner, top
    for folder in subfolders(top) if len(inner) < _MAX_DEPTH else ():
        yield from folders_holding(folder, suffixes, (*inner, folder.name))


def first_folder(root: Source, names: Iterable[str]) -> Source | None:
    return next((root / name for name in names if (root / name).is_dir()), None)


def folder_name(folder: Source) -> str:
    """Also of `.`, and of the top of a zip."""
    return folder.resolve().name if isinstance(folder, Path) else folder.name.removesuffix(".zip")


def number_frames(folder: Place) -> dict[int, Place]:
    """A folder's images by frame number, in order. `frame_names` has the rules."""
    paths = {path.name: path for path in files_with_suffix(folder, IMAGE_SUFFIXES)}
    return {number: paths[name] for number, name in number_names(list(paths), folder).items()}


def by_unique_name(named_paths: Iterable[tuple[Key, Value]], kind: str) -> dict[Key, Value]:
    found: dict[Key, Value] = {}
    for name, path in named_paths:
        if name in found:
            raise MotsError(f"{found[name]} and {path} are both {kind} {name}; remove or rename one")
        found[name] = path
    return found


def tell_apart(paths: Sequence[tuple[str, ...]]) -> list[str]:
    """A name for each, fit for a file: as few of their last parts as make them all differ."""
    names: list[str] = []
    for length in range(1, max(map(len, paths), default=0) + 1):
        names = [re.sub(r"[/\\:\x00-\x1f]", "-", "-".join(parts[-length:])).lstrip(".-") or "_" for parts in paths]
        if len(set(names)) == len(names):
            return names
    return [f"{name}-{number}" for number, name in enumerate(names, 1)]


def split_of(names: Iterable[str]) -> str:
    """train, val or test, by the first name that is a split's, such as `Validation` or `val2017`. Otherwise empty."""
    for name in names:
        for split, pattern in _SPLIT_NAMES.items():
            if re.fullmatch(rf"{pattern}(20\d\d)?", name, re.IGNORECASE):
                return split
    return ""


def dataset_root(folder: Source) -> Source:
    """The folder itself, or the one above it if it is a split such as `train/`."""
    if not split_of([folder_name(folder)]):
        return folder
    return folder.resolve().parent if isinstance(folder, Path) else folder.parent


def subset_name(document: Source) -> str:
    """The default of CVAT's `instances_default.json`."""
    return document.stem.removeprefix("instances_")


def sequence_files(folder: Place, suffixes: Collection[str]) -> dict[str, Place]:
    paths = (path for path in files_with_suffix(folder, suffixes) if not _is_companion(path))
    return by_unique_name(((path.stem, path) for path in paths), "sequence")


def holds_track_files(folder: Source, depth: int = 0) -> bool:
    """Whether a folder, or one up to `depth` below it, holds files that may be tracks or detections."""
    if any(not _is_companion(path) for path in files_with_suffix(folder, _TRACK_SUFFIXES)):
        return True
    return depth > 0 and any(holds_track_files(inner, depth - 1) for inner in subfolders(folder))


def has_text_layout(root: Source) -> bool:
    """Whether a root is laid out as KITTI MOTS in text, MOTChallenge or CVAT's MOT."""
    if _is_challenge_sequence(root) or (root / "instances_txt").is_dir():
        return True
    if any(map(_is_challenge_sequence, subfolders(root))):
        return True
    split = first_folder(root, SPLIT_FOLDERS)
    return split is not None and has_text_layout(split)


def find_sequences(root: Source) -> dict[str, SequenceFiles]:
    """The sequences labelled in text under a dataset's root or in a plain folder, by name. Empty if there are none."""
    if _is_challenge_sequence(root):
        return {folder_name(root): SequenceFiles(root / "gt" / "gt.txt", first_folder(root, ["img1"]))}
    if challenge := list(filter(_is_challenge_sequence, subfolders(root))):
        return {name: files for folder in challenge for name, files in find_sequences(folder).items()}
    labels, frames = first_folder(root, ["instances_txt", "instances"]), first_folder(root, FRAME_FOLDERS)
    if not labels and (split := first_folder(root, SPLIT_FOLDERS)):
        return find_sequences(split)
    texts = sequence_files(labels or root, TEXT_SUFFIXES)
    if frames and len(texts) == 1 and files_with_suffix(frames, IMAGE_SUFFIXES):
        return {name: SequenceFiles(text, frames) for name, text in texts.items()}
    return {name: SequenceFiles(text, frames and first_folder(frames, [name])) for name, text in texts.items()}


def _is_challenge_sequence(folder: Source) -> bool:
    return (folder / "gt" / "gt.txt").is_file()


def _is_companion(path: Source) -> bool:
    """Text files that lie beside labels without being labels."""
    name = path.name.lower()
    is_note = re.match(r"readme|licen[cs]es?\.", name) and path.suffix.lower() not in IMAGE_SUFFIXES
    return bool(is_note) or name in (CLASS_FILE, LABEL_LIST, "meta.json", "dataset_meta.json") or "seqmap" in name
