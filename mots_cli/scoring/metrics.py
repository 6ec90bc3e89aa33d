"""Counts that add up across sequences, and the metrics that follow from them."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field, fields
from typing import Any

import numpy as np

from mots_cli.core.assignment import best_sparse_assignment
from mots_cli.scoring.clear import Matches, count_clear
from mots_cli.scoring.comparison import MATCH_IOU, Comparison
from mots_cli.scoring.hota import THRESHOLDS, count_hota

Metrics = dict[str, float | None]


def _by_threshold() -> Any:
    return field(default_factory=lambda: np.zeros(len(THRESHOLDS)))


@dataclass(frozen=True)
class Tally:
    TP: int = 0
    FP: int = 0
    FN: int = 0
    IDS: int = 0
    Frag: int = 0
    MT: int = 0
    PT: int = 0
    ML: int = 0
    soft_tp: float = 0.0
    frame_iou_deficit: float = 0.0
    identity_tp: float = 0.0
    hota_tp: np.ndarray = _by_threshold()
    hota_iou: np.ndarray = _by_threshold()
    association: np.ndarray = _by_threshold()
    association_recall: np.ndarray = _by_threshold()
    association_precision: np.ndarray = _by_threshold()
    frames: int = 0

    @property
    def true_count(self) -> int:
        return self.TP + self.FN

    @property
    def result_count(self) -> int:
        return self.TP + self.FP

    def metrics(self) -> Metrics:
        """Ratios as percentages, undefined (None) where there is no ground truth, and then the counts."""
        truths, results = max(self.true_count, 1), max(self.result_count, 1)
        ratios = {
            "sMOTSA": (self.soft_tp - self.FP - self.IDS) / truths,
            "MOTSA": (self.TP - self.FP - self.IDS) / truths,
            "MOTSP": self.soft_tp / max(self.TP, 1),
            "MOTSAL": (self.TP - self.FP - math.log10(max(self.IDS, 1))) / truths,
            "MODSA": (self.TP - self.FP) / truths,
            "MODSP": 1 - self.frame_iou_deficit / max(self.frames, 1),
            **{name: float(curve.mean()) for name, curve in self.hota_curves().items()},
            "IDF1": 2 * self.identity_tp / max(self.true_count + self.result_count, 1),
            "IDP": self.identity_tp / results,
            "IDR": self.identity_tp / truths,
            "Recall": self.TP / truths,
            "Precision": self.TP / results,
        }
        percentages = {name: 100 * ratio if self.true_count else None for name, ratio in ratios.items()}
        return {**percentages, **{name: getattr(self, name) for name in COUNTS}}

    def hota_curves(self) -> dict[str, np.ndarray]:
        """Ratios at each of `THRESHOLDS`."""
        hits = np.maximum(self.hota_tp, 1)
        detection = self.hota_tp / np.maximum(self.true_count + self.result_count - self.hota_tp, 1)
        return {
            "HOTA": np.sqrt(detection * self.association / hits),
            "DetA": detection,
            "AssA": self.association / hits,
            "DetRe": self.hota_tp / max(self.true_count, 1),
            "DetPr": self.hota_tp / max(self.result_count, 1),
            "AssRe": self.association_recall / hits,
            "AssPr": self.association_precision / hits,
            "LocA": np.where(self.hota_tp > 0, self.hota_iou / hits, 1),
        }

    def points_lost(self) -> Metrics:
        """Where sMOTSA's 100 points went."""
        lost = {"misses": self.FN, "false_positives": self.FP, "switches": self.IDS, "masks": self.TP - self.soft_tp}
        return {cause: 100 * count / self.true_count if self.true_count else None for cause, count in lost.items()}


COUNTS = ("TP", "FP", "FN", "IDS", "Frag", "MT", "PT", "ML")
METRIC_NAMES = tuple(Tally().metrics())
STILL_METRICS = ("AP", "AP50", "AP75", "objects")


def tally(comparison: Comparison, matches: Matches) -> Tally:
    counts: dict[str, Any] = {**count_clear(comparison, matches), **count_hota(comparison)}
    return Tally(**counts, identity_tp=_identity_true_positives(comparison))


def combine(tallies: Iterable[Tally]) -> Tally:
    parts = [Tally(), *tallies]
    sums: dict[str, Any] = {entry.name: sum(getattr(part, entry.name) for part in parts) for entry in fields(Tally)}
    return Tally(**sums)


def _identity_true_positives(comparison: Comparison) -> float:
    true_track, result_track, track_pair = comparison.track_pairs()
    frames_together = np.bincount(track_pair, comparison.iou >= MATCH_IOU)
    met = frames_together > 0
    chosen = best_sparse_assignment(true_track[met], result_track[met], frames_together[met])
    return float(frames_together[met][chosen].sum())
