"""Finding frames and labels in the folder layouts that datasets use."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

from mots_cli.core.errors import MotsError
from mots_cli.formats.datasets.frame_names import number_names
from mots_cli.system.files import visible_entries

IMAGE_SUFFIXES = {".bmp", ".jpeg", ".jpg", ".pgm", ".png", ".ppm", ".tif", ".tiff", ".webp"}
TEXT_SUFFIXES = {".txt", ".csv", ".tsv"}
CLASS_FILE = "classes.txt"
FRAME_FOLDERS = ("training/image_02", "image_02", "images")
_LABEL_FOLDERS = ("instances_txt", "instances")
SPLIT_FOLDERS = ("train", "training")


class SequenceFiles(NamedTuple):
    """`labels` is a text file or a folder of label PNGs. `frames` is None where the images are absent."""

    labels: Any
    frames: Path | None = None


def files_with_suffix(folder: Any, suffixes: Iterable[str]) -> list[Any]:
    return [entry for entry in visible_entries(folder) if entry.suffix.lower() in suffixes and not entry.is_dir()]


def number_frames(folder: Path) -> dict[int, Path]:
    """A folder's images by frame number, in order. `frame_names` has the rules."""
    paths = {path.name: path for path in files_with_suffix(folder, IMAGE_SUFFIXES)}
    return {number: paths[name] for number, name in number_names(list(paths), folder).items()}


def by_unique_name(named_paths: Iterable[tuple[Any, Any]], kind: str) -> dict[Any, Any]:
    found: dict[Any, Any] = {}
    for name, path in named_paths:
        if name in found:
            raise MotsError(f"{found[name]} and {path} are both {kind} {name}; remove or rename one")
        found[name] = path
    return found


def sequence_files(folder: Any, suffixes: Iterable[str]) -> dict[str, Any]:
    paths = (path for path in files_with_suffix(folder, suffixes) if not _is_companion(path.name))
    return by_unique_name(((path.stem, path) for path in paths), "sequence")


def find_sequences(root: Any) -> dict[str, SequenceFiles]:
    """The labelled sequences under a dataset root or a plain folder of labels, by name. Empty if there are none."""
    if (root / "gt" / "gt.txt").is_file():
        return {_folder_name(root): SequenceFiles(root / "gt" / "gt.txt", _first_folder(root, ["img1"]))}
    folders = [entry for entry in visible_entries(root) if entry.is_dir()]
    if challenge := [folder for folder in folders if (folder / "gt" / "gt.txt").is_file()]:
        return {name: files for folder in challenge for name, files in find_sequences(folder).items()}
    labels, frames = _first_folder(root, _LABEL_FOLDERS), _first_folder(root, FRAME_FOLDERS)
    if not labels and (split := _first_folder(root, SPLIT_FOLDERS)):
        return find_sequences(split)
    sources = _label_sources(labels or root, _folder_name(root))
    flat = frames and len(sources) == 1 and files_with_suffix(frames, IMAGE_SUFFIXES)
    return {
        name: SequenceFiles(source, frames if flat else frames and _first_folder(frames, [name]))
        for name, source in sources.items()
    }


def _label_sources(folder: Any, own_name: str) -> dict[str, Any]:
    if texts := sequence_files(folder, TEXT_SUFFIXES):
        return texts
    folders = (entry for entry in visible_entries(folder) if entry.is_dir() and entry.name not in FRAME_FOLDERS)
    png_folders = {entry.name: entry for entry in folders if files_with_suffix(entry, {".png"})}
    return png_folders or ({own_name: folder} if files_with_suffix(folder, {".png"}) else {})


def _first_folder(root: Any, names: Iterable[str]) -> Any:
    return next((root / name for name in names if (root / name).is_dir()), None)


def _folder_name(folder: Any) -> str:
    return (folder.resolve() if isinstance(folder, Path) else folder).name


def _is_companion(name: str) -> bool:
    """Text files that lie beside labels without being labels."""
    return name == CLASS_FILE or "seqmap" in name.lower() or name.lower().startswith(("readme", "license", "licence"))
