"""A trained model in one safetensors file: its weights, its ONNX graph, and all that is needed to use it."""

import json
import zlib
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from mots_cli.core.errors import MotsError
from mots_cli.core.structures import PAPER_SIMILARITY_THRESHOLD
from mots_cli.system.files import whole_file

FORMAT_VERSION = 2
"""Format 2 may leave out kernels that the 8-bit graph holds. Files that leave out none say 1, for older readers."""
MODEL_FILE, STATE_FILE = "model.safetensors", "state.safetensors"
_BUNDLED_FOLDER = Path(__file__).parent / "weights"
_GRAPH, _FAST_GRAPH = "onnx_graph", "onnx_int8_zlib"


@dataclass(frozen=True)
class ModelInfo:
    """classes: id to name, in the order of the network's outputs.

    confidence_weights: a bias and a weight for each piece of an instance's evidence.
    similarity_threshold: t_sim of Eq. 9, in this model's own embedding distances.
    """

    classes: dict[int, str]
    recipe: dict[str, Any]
    data: list[dict[str, Any]]
    confidence_weights: list[float] = field(default_factory=list)
    similarity_threshold: float = PAPER_SIMILARITY_THRESHOLD
    step: int = 0
    validation: dict[str, float] = field(default_factory=dict)


@dataclass(frozen=True)
class ModelFile:
    """`graph` holds no weights: it refers to those in `weights` by name, so they are stored once.

    `fast_graph` is a standalone 8-bit copy, or empty.
    """

    info: ModelInfo
    weights: dict[str, np.ndarray]
    graph: bytes
    fast_graph: bytes = b""


def bundled_models() -> dict[str, Path]:
    return {path.stem: path for path in sorted(_BUNDLED_FOLDER.glob("*.safetensors"))}


def find_model(name: str) -> Path:
    """The file of a bundled model's name, a run folder, or a model file."""
    bundled = bundled_models()
    path = bundled.get(name) or (Path(name) / MODEL_FILE if Path(name).is_dir() else Path(name))
    if not path.is_file():
        raise MotsError(f"{path}: no such model; give a run folder, a model file, or one of: {', '.join(bundled)}")
    return path


def read_model(path: Path) -> ModelFile:
    weights, description = read_tensors(path)
    try:
        graph = weights.pop(_GRAPH).tobytes()
        fast_graph = zlib.decompress(weights.pop(_FAST_GRAPH).data) if _FAST_GRAPH in weights else b""
        if shared := description.pop("shared_kernels", None):
            from mots_cli.segmenters.ccpnet.shared_kernels import kernels_in  # onnx is slow to import.

            weights |= {name: kernel for name, kernel in kernels_in(fast_graph).items() if name in shared}
        description["classes"] = {int(class_id): name for class_id, name in description["classes"].items()}
        return ModelFile(ModelInfo(**description), weights, graph, fast_graph)
    except (KeyError, TypeError, zlib.error):
        raise MotsError(f"{path}: not a mots model; a run's model is its {MODEL_FILE}") from None


def write_model(path: Path, model: ModelFile) -> None:
    from mots_cli.segmenters.ccpnet.shared_kernels import shared_names

    graphs = {_GRAPH: model.graph} | ({_FAST_GRAPH: zlib.compress(model.fast_graph, 9)} if model.fast_graph else {})
    tensors = model.weights | {name: np.frombuffer(graph, np.uint8) for name, graph in graphs.items()}
    description = asdict(model.info)
    if shared := shared_names(model.weights, model.fast_graph):
        tensors = {name: tensor for name, tensor in tensors.items() if name not in shared}
        description |= {"format": 2, "shared_kernels": shared}
    write_tensors(path, tensors, description)


def read_tensors(path: Path) -> tuple[dict[str, np.ndarray], dict[str, Any]]:
    try:
        with safe_open(path, "np") as stored:
            header = stored.metadata() or {}
            description = json.loads(header["mots"])
            if (version := description.pop("format")) > FORMAT_VERSION:
                raise MotsError(f"{path}: checkpoint format {version} needs a newer mots")
            return {name: stored.get_tensor(name) for name in stored.keys()}, description  # noqa: SIM118
    except (KeyError, SafetensorError, ValueError):
        raise MotsError(f"{path}: not a mots checkpoint, or a damaged one") from None


def write_tensors(path: Path, tensors: dict[str, np.ndarray], description: dict[str, Any]) -> None:
    contiguous = {name: np.array(tensor, order="C") for name, tensor in tensors.items()}
    with whole_file(path) as scratch:
        scratch.write_bytes(save(contiguous, {"mots": json.dumps({"format": 1, **description})}))
