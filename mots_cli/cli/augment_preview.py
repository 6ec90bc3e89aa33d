from pathlib import Path
from typing import Annotated

import typer

from mots_cli.cli.options import Exclude, Quiet, Seed
from mots_cli.cli.terminal import print_table, progress


def augment_preview(
    dataset: Annotated[Path, typer.Argument(help="A dataset folder or COCO JSON file.")],
    output: Annotated[Path, typer.Option("--output", "-o", help="A .png or .jpg sheet, or a .gif or .mp4 animation.")],
    db: Annotated[Path | None, typer.Option(help="Paste from this database, rather than from the dataset.")] = None,
    clips: Annotated[int, typer.Option(min=1, max=50, help="Clips to draw.")] = 3,
    samples: Annotated[int, typer.Option(min=1, help="Clips to count instances in.")] = 50,
    clip_length: Annotated[int | None, typer.Option(help="Frames in a clip.  [default: 3]")] = None,
    max_blocks: Annotated[int | None, typer.Option(help="The most blocks pasted on a clip.  [default: 15]")] = None,
    recipe: Annotated[str | None, typer.Option(help="Take the CCP settings from this recipe.")] = None,
    exclude: Exclude = None,
    seed: Seed = 0,
    quiet: Quiet = False,
) -> None:
    """Show clips before and after Continuous Copy-Paste.

    Also prints the mean instances and ids in a clip, with and without CCP.

    Example: mots augment-preview demo --db instances.db -o preview.png
    """
    import tempfile

    from mots_cli.ccp.database import InstanceDatabase, build_database
    from mots_cli.ccp.preview import ClipCounts, sample_pairs
    from mots_cli.ccp.settings import CcpSettings
    from mots_cli.core.settings import override
    from mots_cli.drawing.overlay import draw_clip
    from mots_cli.drawing.sheets import write_before_and_after
    from mots_cli.formats.datasets.loading import load_datasets
    from mots_cli.system.files import refuse_overwriting
    from mots_cli.training.recipe import load_recipe

    options = {"clip_length": clip_length, "max_blocks": max_blocks}
    settings = override(load_recipe(recipe).ccp if recipe else CcpSettings(), options, "options")
    (loaded,) = load_datasets([dataset], exclude or ())
    refuse_overwriting([output], [*loaded.files(), db])
    without, with_ccp, drawn = ClipCounts(), ClipCounts(), []
    with tempfile.TemporaryDirectory() as scratch, progress("Sampling clips", max(samples, clips), quiet) as advance:
        if db is None:
            build_database([loaded], db := Path(scratch, "instances.db"))
        database = InstanceDatabase(db, held_out=dict.fromkeys(exclude or (), 0))
        for index, (before, after) in enumerate(sample_pairs(loaded, database, settings, max(samples, clips), seed)):
            without.add(before)
            with_ccp.add(after)
            if index < clips:
                drawn.append((draw_clip(before), draw_clip(after)))
            advance()
    write_before_and_after(output, drawn)
    if not quiet:
        rows = [
            [
                name,
                *(
                    f"{mean:.2f}"
                    for pair in zip(without.means(name), with_ccp.means(name), strict=True)
                    for mean in pair
                ),
            ]
            for name in sorted(without.ids + with_ccp.ids)
        ]
        print_table(["class", "instances", "with CCP", "ids", "with CCP"], rows)
