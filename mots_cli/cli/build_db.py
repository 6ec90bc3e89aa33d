from pathlib import Path
from typing import Annotated

import typer

from mots_cli.cli.options import Datasets, Exclude, Quiet
from mots_cli.cli.terminal import print_table, progress


def build_db(
    datasets: Datasets,
    output: Annotated[Path, typer.Option("--output", "-o", help="The database to write.")],
    exclude: Exclude = None,
    quiet: Quiet = False,
) -> None:
    """Cut every labelled track into an instance database for CCP.

    Example: mots build-db demo -o instances.db
    """
    from mots_cli.ccp.database import InstanceDatabase, build_database
    from mots_cli.formats.datasets.loading import load_datasets
    from mots_cli.system.files import refuse_overwriting

    loaded = load_datasets(datasets, exclude or ())
    refuse_overwriting([output], (path for dataset in loaded for path in dataset.files()))
    with progress("Cutting out instances", sum(dataset.frame_count for dataset in loaded), quiet) as advance:
        build_database(loaded, output, advance)
    if not quiet:
        print_table(["class", "tracks", "crops", "longest track"], InstanceDatabase(output).summary())
