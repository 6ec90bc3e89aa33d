from pathlib import Path
from typing import Annotated

import typer

from mots_cli.cli.options import Quiet
from mots_cli.cli.terminal import progress, say


def label(
    dataset: Annotated[Path, typer.Argument(help="COCO JSON with boxes, or its folder.")],
    output: Annotated[Path, typer.Option("--output", "-o", help="The folder of the new dataset.")],
    mask_model: Annotated[str, typer.Option(help="A SAM 2 model's hub name or folder.")] = "facebook/sam2.1-hiera-tiny",
    quiet: Quiet = False,
) -> None:
    """Turn box annotations into model-labelled masks to train on.

    Needs the `pretrained` extra. To resume a stopped job, repeat its command.

    Example: mots label boxes/instances.json -o masks
    """
    from mots_cli.formats.datasets import load_dataset
    from mots_cli.labelling import label_boxes
    from mots_cli.segmenters.box_masks import BoxMasker

    boxes = load_dataset(dataset)
    name = Path(mask_model).name if Path(mask_model).exists() else mask_model
    with progress("Labelling", boxes.frame_count, quiet) as advance:
        label_boxes(boxes, output, BoxMasker(mask_model), name, advance)
    say(f"Wrote {boxes.frame_count} model-labelled images to {output}", quiet)
