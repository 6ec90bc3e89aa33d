"""Recognising what another tool exported, from its root."""

from mots_cli.core.errors import counted, warn
from mots_cli.core.structures import IGNORE_CLASS
from mots_cli.formats.datasets.frame_names import first_few
from mots_cli.formats.datasets.labels import Labels, Size
from mots_cli.formats.datasets.layouts import (
    LABEL_LIST,
    folder_name,
    has_text_layout,
    holds_track_files,
    split_of,
    subfolders,
)
from mots_cli.system.files import STANDARD_STREAM, Source


def find_labels(path: Source, size: Size | None = None) -> dict[str, Labels]:
    """The sequences of a COCO, YOLO or label PNG export by name, with a warning if classes get other numbers.

    Empty where `path` holds none of these, as when it holds tracks in text or as JSON results.
    `size` is that of the frames, for YOLO labels that come without their images.
    """
    sequences = read_export(path, size)
    moves = {
        f"{labels.classes[new]} from {old} to {new}": None
        for labels in sequences.values()
        for old, new in labels.class_ids.items()
        if new not in (old, IGNORE_CLASS)
    }
    if moves:
        warn(f"{path}: renumbered {counted(len(moves), 'class')}, as classes go by name: {first_few(list(moves))}")
    return sequences


def read_export(path: Source, size: Size | None = None) -> dict[str, Labels]:
    """As `find_labels`, for callers that know classes only by their names."""
    if path == STANDARD_STREAM or not (path.is_dir() or path.suffix.lower() in (".json", ".yaml", ".yml")):
        return {}
    if path.is_dir() and has_text_layout(path):
        return {}
    # The readers are imported only now, since most commands are given text.
    from mots_cli.formats.datasets.coco_documents import holds_coco_dataset, read_documents
    from mots_cli.formats.datasets.yolo import read_yolo
    from mots_cli.formats.datasets.yolo_config import stated_root

    if path.is_dir():
        return _read_folder(path, size)
    if not path.is_file():
        return {}
    if path.suffix.lower() == ".json":
        return read_documents([path], path.stem) if holds_coco_dataset(path) else {}
    return read_yolo(stated_root(path), size, path)


def _read_folder(root: Source, size: Size | None) -> dict[str, Labels]:
    from mots_cli.formats.datasets.coco_documents import documents_in, read_documents
    from mots_cli.formats.datasets.png_folders import bare_png_folders, png_folders_in, read_png_folders
    from mots_cli.formats.datasets.yolo import read_yolo

    name = folder_name(root)
    if (root / "instances").is_dir() and (pngs := png_folders_in(root, ())):
        return read_png_folders(pngs, name)
    if documents := documents_in(root):
        return read_documents(documents, name)
    if sequences := read_yolo(root, size):
        return sequences
    if pngs := png_folders_in(root, ()):
        return read_png_folders(pngs, name)
    folders = subfolders(root)  # Splits, CVAT's subsets, or the one folder that an archive unpacks to.
    if beside_tracks := holds_track_files(root):
        folders = [f for f in folders if split_of([f.name]) or (f / "instances" / LABEL_LIST).is_file()]
    if documents := [document for folder in folders for document in documents_in(folder)]:
        return read_documents(documents, name)
    if pngs := [found for folder in folders for found in png_folders_in(folder, (folder.name,))]:
        return read_png_folders(pngs, name)
    if beside_tracks:
        return {}
    if len(folders) == 1 and subfolders(folders[0]):
        return read_export(folders[0], size)
    if not any(holds_track_files(folder, depth=1) for folder in folders) and (pngs := bare_png_folders(root)):
        return read_png_folders(pngs, name)
    return {}
