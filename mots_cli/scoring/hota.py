"""HOTA's counts, at each of its IoU thresholds."""

import numpy as np

from mots_cli.scoring.comparison import EPSILON, Comparison

THRESHOLDS = np.arange(0.05, 0.99, 0.05)


def count_hota(comparison: Comparison) -> dict[str, np.ndarray]:
    """Sums over the true positives, so that sequences combine by adding."""
    pair_truth, pair_result, iou = comparison.pair_truth, comparison.pair_result, comparison.iou
    true_track, result_track, track_pair = comparison.track_pairs()
    true_length, result_length = comparison.truth.lengths[true_track], comparison.result.lengths[result_track]
    competition = np.bincount(pair_result, iou)[pair_result] + np.bincount(pair_truth, iou)[pair_truth] - iou
    potential = np.bincount(track_pair, iou / competition)
    alignment = potential / (true_length + result_length - potential)
    matched = comparison.match(alignment[track_pair] * iou)
    passes = iou[matched] >= THRESHOLDS[:, None] - EPSILON
    hits = np.array([np.bincount(track_pair[matched], passed, len(alignment)) for passed in passes], float)
    return {
        "hota_tp": passes.sum(1),
        "hota_iou": (passes * iou[matched]).sum(1),
        "association": (hits**2 / (true_length + result_length - hits)).sum(1),
        "association_recall": (hits**2 / true_length).sum(1),
        "association_precision": (hits**2 / result_length).sum(1),
    }
