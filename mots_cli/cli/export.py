from pathlib import Path
from typing import Annotated

import typer


def export(
    output: Annotated[Path, typer.Option("--output", "-o", help="The .onnx file to write.")],
    model: Annotated[
        str, typer.Option(metavar="NAME", help="ccpnet, ccpnet-large, a run folder or a model file.")
    ] = "ccpnet",
) -> None:
    """Write a model's network as ONNX, for any batch and frame size.

    It takes (batch, height, width, 3) RGB bytes, with sides that are multiples of 32.

    Example: mots export --model runs/a -o ccpnet.onnx
    """
    from mots_cli.segmenters.ccpnet.model_file import find_model, read_model
    from mots_cli.segmenters.ccpnet.onnx_export import standalone_onnx
    from mots_cli.system.files import refuse_overwriting, whole_file

    refuse_overwriting([output], [path := find_model(model)])
    with whole_file(output) as scratch:
        scratch.write_bytes(standalone_onnx(read_model(path)).SerializeToString())
