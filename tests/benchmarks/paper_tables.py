"""The SORT paper's Tables 2 and 3 for a folder of scored detections, as Markdown.

Usage: python -m tests.benchmarks.paper_tables DETECTIONS_DIR GT_DIR   (both hold <sequence>.txt)
"""

import sys
from dataclasses import replace
from pathlib import Path

from mots_cli.core.text_tables import markdown_table
from mots_cli.formats.tracks.sources import FileSource
from mots_cli.jobs.tune import Example
from mots_cli.scoring.evaluation import score_tables
from mots_cli.scoring.metrics import combine
from mots_cli.scoring.tables import read_table
from mots_cli.tracking.observations import Observation
from mots_cli.tracking.settings import PRESETS

METRICS = ["sMOTSA", "MOTSA", "MOTSP", "MOTSAL", "MODSA", "MODSP", "MT", "ML", "IDS", "HOTA"]
FILTERED, UNFILTERED = ["sort"], ["sort-unfiltered", "sort-tuned", "sort-acceleration", "sort-iou-conf"]


def scores(examples, settings):
    """Pooled over the sequences, and over the classes that each has ground truth for."""
    tallies = (
        replace(tally, frames=len(example.observations))
        for example in examples
        for tally in score_tables(example.truth, example.track(settings, offline=False)).values()
        if tally.true_count
    )
    return combine(tallies).metrics()


def gain(examples, presets, merge):
    pairs = [
        [scores(examples, replace(PRESETS[name], merge=m))["sMOTSA"] for m in (merge, "random")] for name in presets
    ]
    return f"{sum(ours - random for ours, random in pairs) / len(pairs):+.2f}"


if __name__ == "__main__":
    folder, truth = map(Path, sys.argv[1:])
    examples = [
        Example(
            p.stem,
            [Observation(*found) for found in FileSource(p).detections()],
            read_table(FileSource(truth / p.name)),
        )
        for p in folder.glob("*.txt")
    ]
    gains = [
        [merge, gain(examples, FILTERED, merge), gain(examples, UNFILTERED, merge)]
        for merge in ("y", "height", "score")
    ]
    print(markdown_table(["Merge order", "With the pre-filter", "Without"], gains), end="\n\n")
    results = {name: scores(examples, PRESETS[name]) for name in (*FILTERED, *UNFILTERED, "motion")}
    rows = [[name, *(f"{round(result[metric], 1)}" for metric in METRICS)] for name, result in results.items()]
    print(markdown_table(["Preset", *METRICS], rows))
