"""Loading pretrained models by hub name or from a folder. Needs the `pretrained` extra."""

from pathlib import Path
from typing import Any

from mots_cli.core.errors import MotsError


def load_pretrained(kind: str, name: str, **options: Any) -> Any:
    """`kind` is the name of a class in transformers."""
    try:
        import transformers
    except ImportError:
        raise MotsError(f"{name} needs the `pretrained` extra: pip install '.[pretrained]'") from None
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    try:
        return getattr(transformers, kind).from_pretrained(name, **options)
    except Exception as error:  # The hub, its HTTP client and each file format raise their own kinds.
        raise MotsError(f"cannot load {name}: {str(error).strip().splitlines()[0]}") from None


def pretrained_identity(name: str) -> str:
    """A hub name stands for itself. A folder's files may be replaced."""
    files = sorted(Path(name).iterdir()) if Path(name).is_dir() else []
    return repr([name, *((file.name, file.stat().st_mtime_ns) for file in files)])
