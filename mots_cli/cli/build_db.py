from pathlib import Path
from typing import Annotated

import typer

from mots_cli.cli.options import Datasets, Exclude, Quiet, split_list
from mots_cli.cli.terminal import print_table, progress


def build_db(
    datasets: Datasets,
    output: Annotated[Path, typer.Option("--output", "-o", help="The database to write.")],
    exclude: Exclude = None,
    quiet: Quiet = False,
) -> None:
    """Cut labelled objects out, for training to paste.

    Training pastes moving objects into its clips, so that the model sees more of them and more crowding. This command
    cuts every labelled track out of its frames into one file, the instance database, which `mots train --db` and
    `mots augment-preview` read. It prints how many tracks and crops each class has.

    Give each dataset's root as its tool exported it. An export's own validation and test splits are left out.

    Example: mots build-db demo -o instances.db
    """
    from mots_cli.jobs.build_db import DatabaseJob

    job = DatabaseJob(datasets, output, split_list(exclude))
    with progress("Cutting out instances", job.frame_count, quiet) as advance:
        summary = job.run(advance)
    if not quiet:
        print_table(["class", "tracks", "crops", "longest track"], summary)
