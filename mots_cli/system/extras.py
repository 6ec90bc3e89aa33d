"""The optional parts of an install."""

from importlib.util import find_spec
from typing import Literal

from mots_cli.core.errors import MotsError

_PACKAGES = {"train": ("torch", "timm"), "pretrained": ("torch", "timm", "transformers")}


def require_extra(extra: Literal["train", "pretrained"], purpose: str) -> None:
    """Call this before importing what an extra brings. `purpose` names what needs it, such as "mots train"."""
    if not all(find_spec(package) for package in _PACKAGES[extra]):
        raise MotsError(f"{purpose} needs the `{extra}` extra. In your clone of mots, run: pip install '.[{extra}]'")
