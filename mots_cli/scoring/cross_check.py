"""Scoring the same rows with TrackEval, the benchmarks' official scorer, to show that the numbers agree."""

import tempfile
import warnings
from pathlib import Path
from typing import Any

import numpy as np

from mots_cli.core.errors import MotsError
from mots_cli.core.structures import IGNORE_CLASS
from mots_cli.formats.tracks.box_table import BoxTable
from mots_cli.formats.tracks.reading import TrackTable
from mots_cli.scoring.metrics import COUNTS, METRIC_NAMES, Tally

TOLERANCE = 1e-6
_THEIR_NAMES = {
    "sMOTSA": "sMOTA",
    "MOTSA": "MOTA",
    "MOTSP": "MOTP",
    "MOTSAL": "MOTAL",
    "MODSA": "MODA",
    "Recall": "CLR_Re",
    "Precision": "CLR_Pr",
    "TP": "CLR_TP",
    "FP": "CLR_FP",
    "FN": "CLR_FN",
    "IDS": "IDSW",
}
_QUIET = {"PRINT_CONFIG": False}


def cross_check(truth: TrackTable, result: TrackTable, sequence: str, tallies: dict[int, Tally]) -> list[str]:
    """One line for each metric that differs. MODSP, which TrackEval lacks, and undefined ratios are left out."""
    differences = []
    for class_id, tally in tallies.items():
        ours = tally.metrics()
        for name, theirs in trackeval_metrics(truth, result, sequence, class_id).items():
            if (value := ours[name]) is not None and not abs(value - theirs) <= TOLERANCE:
                differences.append(f"{result.source}, class {class_id}: {name} is {value}, but {theirs} in TrackEval")
    return differences


def trackeval_metrics(truth: TrackTable, result: TrackTable, sequence: str, class_id: int) -> dict[str, float]:
    trackeval = _import_trackeval()
    boxes = isinstance(truth, BoxTable) or isinstance(result, BoxTable)
    # TrackEval allocates by the largest frame and id and knows two classes, so it gets all three renumbered.
    frames = np.union1d(truth.frame, result.frame)
    with tempfile.TemporaryDirectory() as scratch:
        for folder, table in (("truth", truth), ("result", result)):
            Path(scratch, folder).mkdir()
            Path(scratch, folder, "s.txt").write_text(_rows(table, frames, class_id, folder == "truth"))
        config = {
            **_QUIET,
            "GT_FOLDER": f"{scratch}/truth",
            "GT_LOC_FORMAT": "{gt_folder}/{seq}.txt",
            "SEQ_INFO": {"s": len(frames) + 1},
            "TRACKERS_FOLDER": scratch,
            "TRACKERS_TO_EVAL": ["result"],
            "TRACKER_SUB_FOLDER": "",
        }
        if boxes:
            benchmark = "MOT20" if sequence.startswith("MOT20") else "MOT17"
            dataset = trackeval.datasets.MotChallenge2DBox({**config, "BENCHMARK": benchmark, "SKIP_SPLIT_FOL": True})
        else:
            dataset = trackeval.datasets.KittiMOTS(config)
        data = dataset.get_preprocessed_seq_data(dataset.get_raw_seq_data("result", "s"), "pedestrian")
    values = {}
    for family in (trackeval.metrics.HOTA, trackeval.metrics.CLEAR, trackeval.metrics.Identity):
        values.update(family({**_QUIET}).eval_sequence(data))
    return {
        name: float(np.mean(values[_THEIR_NAMES.get(name, name)])) * (1 if name in COUNTS else 100)
        for name in METRIC_NAMES
        if name != "MODSP"
    }


def _import_trackeval() -> Any:
    try:
        with warnings.catch_warnings(action="ignore"):
            import trackeval
    except ImportError:
        raise MotsError("--cross-check needs TrackEval: pip install --no-deps trackeval tabulate") from None
    return trackeval


def _rows(table: TrackTable, frames: np.ndarray, class_id: int, is_truth: bool) -> str:
    numbers, ids = frames.searchsorted(table.frame) + 1, np.unique(table.track_id, return_inverse=True)[1] + 1
    if isinstance(table, BoxTable):
        sizes = table.boxes[:, 2:] - table.boxes[:, :2]
        category = table.category if is_truth else np.ones(len(ids))
        columns = np.column_stack([table.boxes[:, :2], sizes, table.confidence, category, np.ones(len(ids))]).tolist()
        return "".join(f"{n},{i},{','.join(map(repr, row))}\n" for n, i, row in zip(numbers, ids, columns, strict=True))
    classes = {class_id: 2, IGNORE_CLASS: IGNORE_CLASS} if is_truth else {class_id: 2}
    height, width = table.size or (0, 0)
    return "".join(
        f"{number} {track_id} {classes[row_class]} {height} {width} {counts}\n"
        for number, track_id, row_class, counts in zip(numbers, ids, table.class_id.tolist(), table.counts, strict=True)
        if row_class in classes
    )
