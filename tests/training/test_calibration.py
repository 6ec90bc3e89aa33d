import numpy as np
from scipy.special import expit

from mots_cli.training.calibration import fit_confidence


def confidences(evidence, is_correct):
    bias, *weights = fit_confidence(evidence, is_correct)
    return expit(evidence @ weights + bias)


def test_a_few_right_but_faint_instances_get_high_confidences():
    evidence = np.random.default_rng(0).normal([0.5, 0.6, 2, 4, -1, -1, 5], 0.03, (6, 7))
    assert confidences(evidence, np.ones(6, bool)).min() > 0.85


def test_many_instances_give_their_true_chances():
    rng = np.random.default_rng(0)
    evidence = rng.normal([0.7, 0.9, 2, 4, -1, -1, 5], [0.1, 0.05, 1, 1, 1, 1, 1], (4000, 7))
    chances = expit(-2 * (evidence[:, 4] + 1))
    assert np.abs(confidences(evidence, rng.random(4000) < chances) - chances).mean() < 0.03
