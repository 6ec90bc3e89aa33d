"""Pass or fail, for CI."""

import math
import re
from pathlib import Path
from typing import NamedTuple

from mots_cli.core.errors import MotsError
from mots_cli.formats.datasets.classes import canonical_name
from mots_cli.scoring.evaluation import Evaluation
from mots_cli.scoring.metrics import METRIC_NAMES, STILL_METRICS
from mots_cli.system.files import read_json

REPORT_FORMAT = 1
_BASELINE_METRICS = ("HOTA", "sMOTSA", "IDF1", "AP")
_OTHER_NAMES = {"mota": "MOTSA", "motp": "MOTSP", "moda": "MODSA", "smota": "sMOTSA", "idsw": "IDS", "map": "AP"}
"""What box benchmarks and other scorers call our metrics."""
_ROUNDING = 1e-9


class Gate(NamedTuple):
    """Without a class, it holds for every class that has ground truth."""

    class_name: str | None
    metric: str
    limit: float
    is_ceiling: bool = False


class Verdict(NamedTuple):
    result: str
    check: str
    failure: str | None


def parse_gate(text: str, is_ceiling: bool = False) -> Gate:
    """From `HOTA=60` or `car:HOTA=60`."""
    found = re.fullmatch(r"\s*(?:(.+)[:./])?\s*(\w+)\s*=\s*(-?\d+\.?\d*|-?\.\d+)\s*%?\s*", text)
    if not found:
        raise MotsError(f"cannot read the gate {text!r}; write it like HOTA=60 or car:HOTA=60")
    names = (*METRIC_NAMES, *STILL_METRICS)
    metric = ({name.lower(): name for name in names} | _OTHER_NAMES).get(found[2].lower())
    if not metric:
        raise MotsError(f"unknown metric {found[2]!r} in the gate {text!r}; choose from {' '.join(names)}")
    return Gate(found[1] and canonical_name(found[1]), metric, float(found[3]), is_ceiling)


def check_gates(evaluation: Evaluation, gates: list[Gate]) -> list[Verdict]:
    return [verdict for result in evaluation.results for gate in gates for verdict in _check(evaluation, result, gate)]


def check_baseline(evaluation: Evaluation, path: Path, tolerance: float) -> list[Verdict]:
    """No headline metric may fall more than `tolerance` points below an earlier JSON report."""
    report, verdicts = read_json(path), []
    try:
        if report["format"] > REPORT_FORMAT:
            raise MotsError(f"{path}: report format {report['format']} needs a newer mots")
        for result, classes in evaluation.results.items():
            if result not in report["results"] and len(report["results"]) != 1:
                raise MotsError(f"{path}: holds several results, and none named {result!r}")
            old = report["results"].get(result) or next(iter(report["results"].values()))
            sequences = {name for scores in classes.values() for name in scores.sequences}
            if any(scores["sequences"].keys() != sequences for scores in old.values()):
                raise MotsError(f"{path}: was scored on other sequences, so it cannot be compared")
            gates = [
                Gate(class_name, metric, value - tolerance)
                for class_name, scores in old.items()
                for metric in _BASELINE_METRICS
                if (value := scores["combined"].get(metric)) is not None
            ]
            if not gates:
                raise MotsError(f"{path}: holds no scores to compare with")
            verdicts += [verdict for gate in gates for verdict in _check(evaluation, result, gate)]
    except (AttributeError, KeyError, TypeError):
        raise MotsError(f"{path}: not a report from `mots evaluate --json`") from None
    return verdicts


def _check(evaluation: Evaluation, result: str, gate: Gate) -> list[Verdict]:
    if evaluation.of_stills != (gate.metric in STILL_METRICS):
        kind = "has no track ids, so it is scored by AP" if evaluation.of_stills else "has tracks, and AP is for stills"
        raise MotsError(f"there is no {gate.metric} to check: the ground truth {kind}")
    classes = evaluation.results[result]
    with_truth = [name for name, scores in classes.items() if scores.combined.true_count]
    verdicts = []
    for class_name in [gate.class_name] if gate.class_name else with_truth or ["every class"]:
        value = classes[class_name].combined.metrics()[gate.metric] if class_name in classes else None
        margin = math.nan if value is None else (value - gate.limit) * (-1 if gate.is_ceiling else 1)
        found = (
            f"undefined (classes with ground truth: {', '.join(with_truth) or 'none'})"
            if value is None
            else f"{value:g}"
        )
        check = f"{class_name} {gate.metric} {'<=' if gate.is_ceiling else '>='} {gate.limit:g}"
        verdicts.append(Verdict(result, check, None if margin >= -_ROUNDING else f"it is {found}"))
    return verdicts
