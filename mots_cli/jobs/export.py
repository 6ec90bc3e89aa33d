"""Writing a model for other runtimes."""

from pathlib import Path

from mots_cli.segmenters.ccpnet.model_file import find_model, read_model
from mots_cli.segmenters.ccpnet.onnx_export import standalone_onnx
from mots_cli.system.files import refuse_overwriting, whole_file


def export_model(model: str, output: Path) -> None:
    """Write the network of a bundled model, a run folder or a model file as one ONNX file."""
    path = find_model(model)
    refuse_overwriting([output], [path])
    with whole_file(output) as scratch:
        scratch.write_bytes(standalone_onnx(read_model(path)).SerializeToString())
