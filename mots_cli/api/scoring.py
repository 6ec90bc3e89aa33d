"""Scoring tracks against ground truth, and converting them."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from mots_cli.api.paths import AnyPath
from mots_cli.formats.datasets.classes import canonical_name
from mots_cli.jobs.convert.changes import Changes
from mots_cli.jobs.convert.job import ConversionJob
from mots_cli.jobs.evaluate import EvaluationJob
from mots_cli.scoring.evaluation import Options
from mots_cli.scoring.reports import scores_by_class


def evaluate(
    truth: AnyPath,
    result: AnyPath,
    *,
    frame_offset: int | None = None,
    class_map: Mapping[Any, int | str] | None = None,
    classes: Mapping[int, str] | None = None,
    sequences: Iterable[str] = (),
    seqmap: AnyPath | None = None,
    frame_size: tuple[int, int] | None = None,
) -> dict[str, Any]:
    """By class name, the `combined` metrics and those of the `sequences`, as in `mots evaluate --json`.

    frame_offset: added to the result's frame numbers. None refuses a result that seems to be off by one.
    class_map: the result's classes to keep, each with its number or name in the ground truth.
    classes: names for the ground truth's class numbers.
    sequences, seqmap: score only these sequences, or those that this file lists.
    frame_size: height and width, for YOLO's save_txt against boxes.

    Whatever is left out or looks wrong is reported as a `MotsWarning`.
    """
    job = EvaluationJob(
        Path(truth),
        [Path(result)],
        Options(frame_offset, class_map or {}),
        sequences=[sequences] if isinstance(sequences, str) else list(sequences),
        seqmap=Path(seqmap) if seqmap else None,
        class_names={number: canonical_name(name) for number, name in (classes or {}).items()},
        frame_size=frame_size,
    )
    (scores,) = job.run().evaluation.results.values()
    return scores_by_class(scores)


def convert(
    source: AnyPath,
    output: AnyPath,
    to: str | None = None,
    *,
    frames: AnyPath | None = None,
    frame_size: tuple[int, int] | None = None,
    frame_offset: int | None = None,
    class_map: Mapping[Any, int | str] | None = None,
    repair_overlaps: bool = False,
    renumber: bool = False,
) -> None:
    """Write tracks in another format, as `mots convert` does. `frame_size` is height and width."""
    changes = Changes(class_map or {}, frame_offset, repair_overlaps, renumber)
    ConversionJob(Path(source), os.fspath(output), to, changes, Path(frames) if frames else None, frame_size).run()
