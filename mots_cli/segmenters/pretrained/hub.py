"""Loading pretrained models by hub name or from a folder. Needs the `pretrained` extra."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any
from unittest.mock import patch

from mots_cli.core.errors import MotsError
from mots_cli.system.extras import require_extra


def load_pretrained(kind: str, name: str, **options: Any) -> Any:
    """`kind` is the name of a class in transformers. A folder is read without asking the hub anything."""
    require_extra("pretrained", name)
    import transformers

    try:
        with _quietly():
            return getattr(transformers, kind).from_pretrained(name, local_files_only=Path(name).is_dir(), **options)
    except Exception as error:  # The hub, its HTTP client and each file format raise their own kinds.
        cause = str(error).strip().partition("\n")[0] or type(error).__name__
        raise MotsError(f"cannot load {name}: {cause}") from None


@contextmanager
def _quietly() -> Iterator[None]:
    """No logs, no telemetry, and no request that the hub convert a model. The caller's own settings come back after."""
    from huggingface_hub import constants
    from transformers import logging

    with ExitStack() as restore:
        restore.enter_context(patch.object(constants, "HF_HUB_DISABLE_TELEMETRY", True))
        restore.enter_context(patch.dict(os.environ, DISABLE_SAFETENSORS_CONVERSION="1"))
        restore.callback(logging.set_verbosity, logging.get_verbosity())
        logging.set_verbosity_error()
        if logging.is_progress_bar_enabled():
            restore.callback(logging.enable_progress_bar)
            logging.disable_progress_bar()
        yield


def pretrained_identity(name: str) -> str:
    """A hub name stands for itself. A folder's files may be replaced."""
    files = sorted(Path(name).iterdir()) if Path(name).is_dir() else []
    return repr([name, *((file.name, file.stat().st_mtime_ns) for file in files)])
