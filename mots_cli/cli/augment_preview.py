from pathlib import Path
from typing import Annotated, Literal

import typer

from mots_cli.cli.options import Exclude, Quiet, Seed, split_list
from mots_cli.cli.terminal import print_table, progress


def augment_preview(
    dataset: Annotated[Path, typer.Argument(help="A dataset folder or COCO JSON file.")],
    output: Annotated[Path, typer.Option("--output", "-o", help="A .png or .jpg sheet, or a .gif or .mp4 animation.")],
    db: Annotated[Path | None, typer.Option(help="Paste from this database, rather than from the dataset.")] = None,
    clips: Annotated[int, typer.Option(min=1, max=50, help="Clips to draw.")] = 3,
    samples: Annotated[int, typer.Option(min=1, help="Clips to count instances in.")] = 50,
    clip_length: Annotated[int | None, typer.Option(help="Frames in a clip.  [default: 3]")] = None,
    max_blocks: Annotated[int | None, typer.Option(help="The most objects pasted on a clip.  [default: 6]")] = None,
    placement: Annotated[
        Literal["groups", "paper"] | None,
        typer.Option(help="Paste beside other objects, or where the object was, as in the paper.  [default: groups]"),
    ] = None,
    recipe: Annotated[str | None, typer.Option(help="Take the CCP settings from this recipe.")] = None,
    exclude: Exclude = None,
    seed: Seed = 0,
    quiet: Quiet = False,
) -> None:
    """Show clips before and after Continuous Copy-Paste.

    Continuous Copy-Paste (CCP) makes more varied training clips by pasting labelled objects on them, each with a few
    frames of its motion. This draws some, and prints how many instances and ids a clip holds with and without it.

    Example: mots augment-preview demo --db instances.db -o preview.png
    """
    from mots_cli.ccp.settings import CcpSettings
    from mots_cli.core.settings import override
    from mots_cli.jobs.augment_preview import PreviewJob
    from mots_cli.training.recipe import load_recipe

    options = {"clip_length": clip_length, "max_blocks": max_blocks, "placement": placement}
    settings = override(load_recipe(recipe).ccp if recipe else CcpSettings(), options, "options")
    job = PreviewJob(settings, db, split_list(exclude), clips, max(samples, clips), seed)
    with progress("Sampling clips", job.counted, quiet) as advance:
        without, with_ccp = job.run(dataset, output, advance)
    rows = []
    for name in sorted(without.ids + with_ccp.ids):
        (instances, ids), (instances_with, ids_with) = without.means(name), with_ccp.means(name)
        rows.append([name, *(f"{mean:.2f}" for mean in (instances, instances_with, ids, ids_with))])
    if not quiet:
        print_table(["class", "instances", "with CCP", "ids", "with CCP"], rows)
