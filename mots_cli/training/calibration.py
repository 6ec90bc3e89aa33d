"""Fitting what training leaves open: the confidence of an instance, and the embedding tracker's threshold."""

from dataclasses import replace
from itertools import pairwise

import numpy as np
from scipy.optimize import minimize

from mots_cli.segmenters.ccpnet.clustering import Instance
from mots_cli.segmenters.ccpnet.model_file import ModelInfo

_PRIOR_WEIGHTS = np.array([-4.5, 4.0, 4.0, 0, 0, 0, 0, 0])
"""A bias, and a weight for each piece of evidence: an instance is as sure as its pixels are of their class."""
_RIDGE, _BIAS_RIDGE = 1.0, 0.05
_MIN_SPREAD = 0.05
_MIN_DISTANCES = 20
_SAME_OBJECT_PERCENTILE = 99

Judged = list[tuple[Instance, tuple[int, int] | None]]
"""A sequence's instances in time order, each with the class and id of the true object that it matches, if any."""


def calibrate(info: ModelInfo, sequences: list[Judged]) -> ModelInfo:
    """The model's info with its confidences, and if there are enough tracks its t_sim, fitted to these instances."""
    examples = [example for judged in sequences for example in judged]
    if examples:
        evidence = np.array([instance.evidence for instance, _ in examples])
        is_correct = np.array([true_object is not None for _, true_object in examples])
        info = replace(info, confidence_weights=fit_confidence(evidence, is_correct))
    distances = [distance for judged in sequences for distance in _steps_within_tracks(judged)]
    if len(distances) >= _MIN_DISTANCES:
        info = replace(info, similarity_threshold=-float(np.percentile(distances, _SAME_OBJECT_PERCENTILE)))
    return info


def fit_confidence(evidence: np.ndarray, is_correct: np.ndarray) -> list[float]:
    """The bias and weights of a logistic regression on (instances, pieces) evidence.

    It is a correction to a prior. The bias is nearly free and the weights are not, so a handful of examples moves the
    confidences to the right level, and only many can change their order.
    """
    mean, spread = evidence.mean(0), np.maximum(evidence.std(0), _MIN_SPREAD)
    standardised, signs = (evidence - mean) / spread, np.where(is_correct, 1, -1)
    prior_logits = evidence @ _PRIOR_WEIGHTS[1:] + _PRIOR_WEIGHTS[0]

    def loss(correction: np.ndarray) -> float:
        bias, weights = correction[0], correction[1:]
        margins = signs * (prior_logits + standardised @ weights + bias)
        return np.logaddexp(0, -margins).sum() + _RIDGE * weights @ weights + _BIAS_RIDGE * bias**2

    correction = minimize(loss, np.zeros(len(_PRIOR_WEIGHTS))).x
    weights = correction[1:] / spread
    return (_PRIOR_WEIGHTS + np.append(correction[0] - weights @ mean, weights)).tolist()


def _steps_within_tracks(judged: Judged) -> list[float]:
    """The distance between the embeddings of each two successive views of a true object."""
    tracks: dict[tuple[int, int], list[np.ndarray]] = {}
    for instance, true_object in judged:
        if true_object is not None:
            tracks.setdefault(true_object, []).append(instance.embedding)
    return [float(np.linalg.norm(first - second)) for track in tracks.values() for first, second in pairwise(track)]
