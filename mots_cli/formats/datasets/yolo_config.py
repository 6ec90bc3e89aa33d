"""What a YOLO dataset says of itself: its class names and splits, in data.yaml or a list of names."""

from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

from mots_cli.core.errors import MotsError
from mots_cli.formats.datasets.classes import read_lines
from mots_cli.formats.datasets.layouts import CLASS_FILE, dataset_root, files_with_suffix, split_of, subfolders
from mots_cli.system.files import Source, open_text


class YoloConfig(NamedTuple):
    """path: the file that names the classes. splits: the split of each listed folder, and of each listed image."""

    path: Source | None
    names: dict[int, str]
    splits: dict[str, str]
    is_yaml: bool = False
    is_pose: bool = False


def read_config(root: Source, yaml_path: Source | None = None) -> YoloConfig:
    """From `yaml_path`, or else the root, the folder above a split, or the one folder that an archive unpacks to."""
    inner = subfolders(root)
    for folder in (root, dataset_root(root), *(inner if len(inner) == 1 else ())):
        path = yaml_path or _find_yaml(folder)
        table = _read_yaml(path) if path else {}
        splits, is_pose = _listed_splits(folder, table), "kpt_shape" in table
        if table.get("names"):
            return YoloConfig(path, _names(table["names"], path), splits, True, is_pose)
        for listing in (folder / CLASS_FILE, folder / "obj.names", folder / "labels" / CLASS_FILE):
            if listing.is_file():
                return YoloConfig(
                    listing, dict(enumerate(filter(None, read_lines(listing)))), splits, bool(table), is_pose
                )
        if table:
            return YoloConfig(path, {}, splits, True, is_pose)
    return YoloConfig(None, {}, {})


def stated_root(yaml_path: Source) -> Source:
    """The folder that a data.yaml's `path` names, if it is on this machine, or else the file's own."""
    stated = _read_yaml(yaml_path).get("path")
    if isinstance(yaml_path, Path) and isinstance(stated, str) and (yaml_path.parent / stated).is_dir():
        return yaml_path.parent / stated
    return yaml_path.parent


def _names(names: Any, path: Source | None) -> dict[int, str]:
    pairs = list(names.items() if isinstance(names, dict) else enumerate(names))
    are_named = all(str(key).isdecimal() and isinstance(name, str) and name.strip() for key, name in pairs)
    if isinstance(names, str) or not are_named:
        raise MotsError(f"{path}: names must be a list, or a name for each class number")
    return {int(key): name for key, name in pairs}


def _find_yaml(root: Source) -> Source | None:
    paths = [path for path in files_with_suffix(root, {".yaml", ".yml"}) if path.name != "args.yaml"]
    paths.sort(key=lambda path: path.stem not in ("data", "dataset"))
    return next((path for path in paths if _read_yaml(path)), None)


def _read_yaml(path: Source) -> dict[str, Any]:
    """Empty for YAML that describes no dataset. Every value is text, so that a class named `no` or `007` stays so."""
    import yaml

    try:
        with open_text(path) as stream:
            config = yaml.load(stream, yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError) as error:
        raise MotsError(f"{path}: not valid YAML: {' '.join(str(error).split())}") from None
    return config if isinstance(config, dict) and config.keys() & {"names", "nc"} else {}


def _listed_splits(root: Source, config: dict[str, Any]) -> dict[str, str]:
    """The split of each folder and image that the config lists, by `_key`. What is trained on is nothing else."""
    splits: dict[str, str] = {}
    for split in ("train", "val", "test"):
        entries = config.get(split) or []
        for entry in map(str, entries if isinstance(entries, list) else [entries]):
            if entry.endswith(".txt") and (listing := root / PurePosixPath(entry).name).is_file():
                paths = [PurePosixPath(line.replace("\\", "/")) for line in read_lines(listing) if line]
                keys = [_key(*path.parent.parts, path.stem) for path in paths]
            else:
                keys = [_key(*PurePosixPath(entry.replace("\\", "/")).parts)]
            splits = dict.fromkeys(keys, split) | splits
    return splits


def _key(*parts: str) -> str:
    """A path from the dataset's root on, without images/. Configs often hold paths of the machine that made them."""
    if "images" not in parts:
        return "/".join(parts[-2:])
    cut = len(parts) - 1 - parts[::-1].index("images")
    before = [part for part in parts[max(cut - 1, 0) : cut] if split_of([part])]
    return "/".join([*before, *parts[cut + 1 :]])
