from pathlib import Path
from typing import Annotated

import typer

from mots_cli.cli.options import Quiet
from mots_cli.cli.terminal import say


def export(
    output: Annotated[Path, typer.Option("--output", "-o", help="The .onnx file to write.")],
    model: Annotated[
        str, typer.Option(metavar="NAME", help="ccpnet, ccpnet-large, a run folder or a model file.")
    ] = "ccpnet",
    quiet: Quiet = False,
) -> None:
    """Write a model's network as ONNX, for other runtimes.

    The network takes (batch, height, width, 3) RGB bytes, of any batch size and with sides that are multiples of 32.
    It gives maps of each pixel, which your program must group into objects. The classes and thresholds are in the
    file's metadata. To write tracks for another tool, use `mots convert`.

    Example: mots export --model runs/a -o ccpnet.onnx
    """
    from mots_cli.jobs.export import export_model

    export_model(model, output)
    say(f"Wrote {output}", quiet)
