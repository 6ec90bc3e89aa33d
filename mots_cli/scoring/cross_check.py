"""Scoring the user's own files with TrackEval, the benchmarks' official scorer, to show that the numbers agree."""

import csv
import re
import tempfile
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from mots_cli.core.errors import MotsError
from mots_cli.core.masks import Box, Mask
from mots_cli.core.structures import BOX_CLASS
from mots_cli.formats.tracks.sources import FileSource, TrackSource
from mots_cli.scoring.clear import match_clear
from mots_cli.scoring.comparison import Comparison
from mots_cli.scoring.metrics import COUNTS, METRIC_NAMES, tally
from mots_cli.scoring.protocol import Pairing
from mots_cli.scoring.tables import BoxTable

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
_PLAIN_ROW = re.compile(rb"(?:[\d.e+-]+ +){5}[0-o]+\s*$|(?:[\d.e+-]+(?:, *| +)){6,}[\d.e+-]+,?\s*$")
_LARGEST_NUMBER = 1_000_000
"""TrackEval allocates by the largest frame number and the largest id."""


class CrossCheck(NamedTuple):
    """differences: a line for each metric that differs.

    obstacle: why TrackEval could not be given the user's own files. It then scored the rows as we read them.
    """

    source: str
    differences: list[str]
    obstacle: str | None


def cross_check(pairing: Pairing, sequence: str, files: tuple[TrackSource, TrackSource] | None) -> CrossCheck:
    """MODSP, which TrackEval lacks, and undefined ratios are left out. `files` is None if options changed the rows."""
    _import_trackeval()
    obstacle = _obstacle(pairing, files)
    theirs = {}
    if files and not obstacle:
        truth, result = (source.path.read_bytes() for source in files)
        try:
            theirs = _score_own_files(pairing, sequence, truth, result)
        except Exception:  # It raises whatever its parser meets.
            obstacle = "it fails to read them"
    if obstacle:
        theirs = {class_id: _score_rows(pairing, found) for class_id, found in pairing.comparisons.items()}
    differences = []
    for class_id, comparison in pairing.comparisons.items():
        ours = tally(comparison, match_clear(comparison)).metrics()
        for name, their_value in theirs[class_id].items():
            if (value := ours[name]) is not None and not abs(value - their_value) <= TOLERANCE:
                place = f"{pairing.result.source}, {pairing.classes.names[class_id]}"
                differences.append(f"{place}: {name} is {value}, but {their_value} in TrackEval")
    return CrossCheck(pairing.result.source, differences, obstacle)


def _obstacle(pairing: Pairing, files: tuple[TrackSource, TrackSource] | None) -> str | None:
    truth, result = pairing.truth, pairing.result
    if files is None:
        return "it has no --class-map or --frame-offset"
    if not all(isinstance(source, FileSource) and _is_plain_text(source) for source in files):
        return "it reads only plain MOTS text and MOTChallenge boxes"
    if truth.numbering and result.numbering and (truth.numbering == "MOTS") != (result.numbering == "MOTS"):
        return "it cannot score masks against boxes"
    if any(len(t.frame) and max(t.frame[-1], np.abs(t.track_id).max()) > _LARGEST_NUMBER for t in (truth, result)):
        return "their frame numbers or ids are too large for it"
    if isinstance(truth, BoxTable):
        keys = {truth.labels[class_id].key for class_id in np.unique(truth.class_id[pairing.is_scored]).tolist()}
        is_classless = all(label.basis == "nothing" for label in truth.labels.values())
        if truth.numbering != "MOTChallenge" or len(pairing.comparisons) > 1 or not (is_classless or keys <= {1}):
            return "it scores only MOTChallenge's pedestrians"
    elif (pairing.classes.class_id != result.class_id).any() or any(k.key != c for c, k in truth.labels.items()):
        return "it matches classes only by their numbers"
    return None


def _is_plain_text(source: TrackSource) -> bool:
    """TrackEval prints a traceback for a byte-order mark, a header, a blank line or a tab, so it is not shown those."""
    with source.path.open("rb") as lines:
        return all(_PLAIN_ROW.match(line) and len(line) < csv.field_size_limit() for line in lines)


def _score_own_files(pairing: Pairing, sequence: str, truth: bytes, result: bytes) -> dict[int, dict[str, float]]:
    last_frame = max((int(table.frame[-1]) for table in (pairing.truth, pairing.result) if len(table.frame)), default=0)
    benchmark = None
    if isinstance(pairing.truth, BoxTable) or isinstance(pairing.result, BoxTable):
        has_classes = any(label.basis != "nothing" for label in pairing.truth.labels.values())
        benchmark = "MOT15" if not has_classes else "MOT20" if sequence.startswith("MOT20") else "MOT17"
    return _run_trackeval(truth, result, last_frame + 1, benchmark, list(pairing.comparisons))


def _score_rows(pairing: Pairing, comparison: Comparison) -> dict[str, float]:
    """TrackEval's metrics on the rows that count, renumbered from 1 and written as pedestrians."""
    frames = np.union1d(comparison.truth.frame, comparison.result.frame)
    texts = []
    for table, side in ((pairing.truth, comparison.truth), (pairing.result, comparison.result)):
        columns = (frames.searchsorted(side.frame) + 1).tolist(), (side.track + 1).tolist()
        texts.append("".join(map(_row, *columns, table.select(side.row).shapes())).encode())
    has_boxes = isinstance(pairing.truth, BoxTable) or isinstance(pairing.result, BoxTable)
    return _run_trackeval(texts[0], texts[1], len(frames) + 1, "MOT15" if has_boxes else None, [BOX_CLASS])[BOX_CLASS]


def _row(frame: int, track_id: int, shape: tuple[Box, Mask | None]) -> str:
    (left, top, right, bottom), mask = shape
    if mask:
        return f"{frame} {track_id} {BOX_CLASS} {mask.height} {mask.width} {mask.counts}\n"
    return f"{frame},{track_id},{left!r},{top!r},{right - left!r},{bottom - top!r},1,1,1\n"


def _run_trackeval(
    truth: bytes, result: bytes, length: int, box_benchmark: str | None, class_ids: list[int]
) -> dict[int, dict[str, float]]:
    """TrackEval finds files by its own layout of folders, so it gets copies, byte for byte."""
    trackeval = _import_trackeval()
    with tempfile.TemporaryDirectory() as scratch:
        for folder, content in (("truth", truth), ("result", result)):
            Path(scratch, folder).mkdir()
            Path(scratch, folder, "s.txt").write_bytes(content)
        config = {
            **_QUIET,
            "GT_FOLDER": f"{scratch}/truth",
            "GT_LOC_FORMAT": "{gt_folder}/{seq}.txt",
            "SEQ_INFO": {"s": length},
            "TRACKERS_FOLDER": scratch,
            "TRACKERS_TO_EVAL": ["result"],
            "TRACKER_SUB_FOLDER": "",
        }
        if box_benchmark:
            dataset = trackeval.datasets.MotChallenge2DBox(
                config | {"BENCHMARK": box_benchmark, "SKIP_SPLIT_FOL": True}
            )
        else:
            dataset = trackeval.datasets.KittiMOTS(config)
        rows = dataset.get_raw_seq_data("result", "s")
    scores = {}
    for class_id in class_ids:
        if not box_benchmark:
            dataset.class_name_to_class_id["pedestrian"] = str(class_id)  # It has names for only two classes.
        data, values = dataset.get_preprocessed_seq_data(rows, "pedestrian"), {}
        for family in (trackeval.metrics.HOTA, trackeval.metrics.CLEAR, trackeval.metrics.Identity):
            values.update(family({**_QUIET}).eval_sequence(data))
        scores[class_id] = {
            name: float(np.mean(values[_THEIR_NAMES.get(name, name)])) * (1 if name in COUNTS else 100)
            for name in METRIC_NAMES
            if name != "MODSP"
        }
    return scores


def _import_trackeval() -> Any:
    try:
        import trackeval
    except ImportError:
        raise MotsError("--cross-check needs TrackEval: pip install --no-deps trackeval tabulate") from None
    return trackeval
