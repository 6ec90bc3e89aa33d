"""A run's state file: what must not change when it resumes, its history, and the trainer's tensors."""

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from mots_cli.core.errors import MotsError
from mots_cli.segmenters.ccpnet.model_file import ModelInfo, read_description, read_tensors, write_tensors
from mots_cli.segmenters.ccpnet.settings import FIRST_SHAPE

_FREE_TO_CHANGE = {"steps", "minutes", "validate_every", "precision"}
_LOSS_PREFIX, _VALIDATIONS = "losses/", "validations"
_FORMAT_1_SETTINGS = {
    **{f"network.{name}": value for name, value in FIRST_SHAPE.items()},
    "ccp.placement": "paper",
    "data.close_up_share": 0.0,
    "loss.separation": 0.0,
}
"""How runs trained before these settings were stored."""


@dataclass
class History:
    """losses: each step's weighted losses, by name. validations: each one's step and scores, with the start at 0."""

    step: int = 0
    seconds: float = 0.0
    losses: dict[str, list[float]] = field(default_factory=dict)
    validations: list[tuple[int, dict[str, float]]] = field(default_factory=list)


def identity_of(info: ModelInfo, fingerprint: str) -> dict[str, Any]:
    """What must not change when a run resumes, as it reads back from JSON."""
    settings = {
        f"{section}.{name}": value
        for section, table in info.recipe.items()
        for name, value in table.items()
        if name not in _FREE_TO_CHANGE and section != "clustering"
    }
    return json.loads(json.dumps({"classes": info.classes, "datasets": info.data, **settings, "data": fingerprint}))


def stored_recipe(path: Path) -> dict[str, dict[str, Any]]:
    """The fixed settings of a stored run, as a recipe's tables."""
    tables: dict[str, dict[str, Any]] = {}
    for key, value in (_FORMAT_1_SETTINGS | _identity_in(read_description(path), path)).items():
        section, _, name = key.partition(".")
        if name:
            tables.setdefault(section, {})[name] = value
    return tables


def read_state(path: Path, identity: dict[str, Any]) -> tuple[dict[str, np.ndarray], History]:
    """The trainer's tensors and the history, if the stored run has this identity."""
    tensors, description = read_tensors(path)
    stored = _FORMAT_1_SETTINGS | _identity_in(description, path)
    for name, value in identity.items():
        if stored.get(name, value) == value:
            continue
        if name == "data":
            raise MotsError(
                f"{path.parent}: its run began with other labels or pictures than these; "
                f"to train on these, choose another folder and add --init {path.parent}"
            )
        raise MotsError(
            f"{path.parent}: holds a run whose {name} is {stored[name]}, not {value}; "
            "repeat its command to resume it, or choose another folder"
        )
    # Format 1 has the whole history in the header.
    history = History(**description["history"])
    for key in [key for key in tensors if key.startswith(_LOSS_PREFIX)]:
        history.losses[key.removeprefix(_LOSS_PREFIX)] = tensors.pop(key).tolist()
    if _VALIDATIONS in tensors:
        history.validations = json.loads(tensors.pop(_VALIDATIONS).tobytes())
    return tensors, history


def write_state(path: Path, tensors: dict[str, np.ndarray], identity: dict[str, Any], history: History) -> None:
    """What grows with the run goes in tensors, since safetensors limits the header's size."""
    losses = {_LOSS_PREFIX + name: np.array(values) for name, values in history.losses.items()}
    validations = np.frombuffer(json.dumps(history.validations).encode(), np.uint8)
    description = {"identity": identity, "history": {"step": history.step, "seconds": history.seconds}}
    write_tensors(path, {**tensors, **losses, _VALIDATIONS: validations}, description)


def _identity_in(description: dict[str, Any], path: Path) -> dict[str, Any]:
    if "identity" not in description:
        raise MotsError(f"{path}: not the state of a training run")
    return description["identity"]
