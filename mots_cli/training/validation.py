"""Scoring a model on held-out frames, and calibrating what training leaves open."""

from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from mots_cli.core.structures import IGNORE_CLASS, Segment
from mots_cli.formats.datasets.loading import Dataset, Sequence
from mots_cli.formats.media.frames import image_frame
from mots_cli.scoring.clear import match_clear
from mots_cli.scoring.evaluation import score_tables
from mots_cli.scoring.metrics import Tally, combine
from mots_cli.scoring.protocol import compare
from mots_cli.scoring.tables import TrackTable, table_of
from mots_cli.segmenters.ccpnet.clustering import Instance
from mots_cli.segmenters.ccpnet.model_file import ModelFile, ModelInfo
from mots_cli.segmenters.ccpnet.quantize import quantized_graph
from mots_cli.segmenters.ccpnet.segmenter import CcpnetSegmenter, network_input, to_segment
from mots_cli.system.parallel import ordered_map
from mots_cli.tracking.pipeline import track_segments
from mots_cli.tracking.settings import TrackerSettings

_FRAMES_A_DATASET = 300
_MIN_FRAMES_A_VIDEO = 30
_CALIBRATION_FRAMES = 48
_MIN_EXAMPLES = 20
_SAME_OBJECT_PERCENTILE = 99
_RIDGE = 1.0


class Outcome(NamedTuple):
    """What a model found in a sequence, by frame. The truth is numbered with the model's class ids."""

    truth: TrackTable
    frames: dict[int, list[Instance]]


def validate(model: ModelFile, datasets: list[Dataset]) -> ModelInfo:
    """The model's info with calibrated confidences and t_sim, and with each class's sMOTSA."""
    return calibrate(model.info, find_outcomes(model, datasets))


def with_fast_graph(model: ModelFile, datasets: list[Dataset]) -> ModelFile:
    """The model with an 8-bit graph, and calibrated for it, unless that costs more than a point of sMOTSA."""
    frames = [image_frame(f.number, f.path, s.size) for d in datasets for s in _bounded(d) for f in s.frames]
    if not frames or not model.info.validation:
        return model
    chosen = np.random.default_rng(0).permutation(len(frames))[:_CALIBRATION_FRAMES]
    images = (network_input(frames[index], model.info) for index in chosen)
    fast = replace(model, fast_graph=quantized_graph(model, images))
    info = validate(fast, datasets)
    return replace(fast, info=info) if mean_score(info.validation) >= mean_score(model.info.validation) - 1 else model


def mean_score(scores: dict[str, float]) -> float:
    return sum(scores.values()) / len(scores) if scores else -np.inf


def find_outcomes(model: ModelFile, datasets: list[Dataset]) -> list[Outcome]:
    segmenter = CcpnetSegmenter(model)
    return [_outcome(segmenter, dataset, sequence) for dataset in datasets for sequence in _bounded(dataset)]


def calibrate(info: ModelInfo, outcomes: list[Outcome]) -> ModelInfo:
    examples, distances = [], []
    for outcome in outcomes:
        judged = _judge(info, outcome)
        examples += [(instance.evidence, true_id is not None) for instance, true_id in judged]
        for true_id in {true_id for _, true_id in judged} - {None}:
            track = [instance.embedding for instance, matched in judged if matched == true_id]
            distances += [float(np.linalg.norm(first - second)) for first, second in pairwise(track)]
    correct = sum(is_correct for _, is_correct in examples)
    if min(correct, len(examples) - correct) >= _MIN_EXAMPLES:
        info = replace(info, confidence_weights=_fit_logistic(*map(np.array, zip(*examples, strict=True))))
    if len(distances) >= _MIN_EXAMPLES:
        info = replace(info, similarity_threshold=-float(np.percentile(distances, _SAME_OBJECT_PERCENTILE)))
    return replace(info, validation=_score(info, outcomes))


def _bounded(dataset: Dataset) -> list[Sequence]:
    """Enough of a large dataset to judge by, so that validation stays quick."""
    length = max(_FRAMES_A_DATASET // len(dataset.sequences), _MIN_FRAMES_A_VIDEO)
    sequences = [replace(sequence, frames=sequence.frames[:length]) for sequence in dataset.sequences]
    return sequences[:: -(-sum(len(sequence.frames) for sequence in sequences) // _FRAMES_A_DATASET)]


def _outcome(segmenter: CcpnetSegmenter, dataset: Dataset, sequence: Sequence) -> Outcome:
    names = list(segmenter.info.classes.values())
    model_id = {name: class_id for class_id, name in segmenter.info.classes.items()}
    renumbered = {IGNORE_CLASS: IGNORE_CLASS} | {class_id: model_id[name] for class_id, name in dataset.classes.items()}
    truth = [
        (
            frame.number,
            [s._replace(class_id=renumbered[s.class_id]) for s in frame.segments if s.class_id in renumbered],
        )
        for frame in sequence.frames
    ]
    found = ordered_map(segmenter.instances, (image_frame(f.number, f.path, sequence.size) for f in sequence.frames))
    frames = {
        frame.number: [instance for instance in instances if names[instance.channel] in dataset.classes.values()]
        for frame, instances in zip(sequence.frames, found, strict=True)
    }
    return Outcome(table_of(truth, sequence.name), frames)


def _segments(info: ModelInfo, outcome: Outcome) -> list[tuple[int, list[Segment]]]:
    return [(frame, [to_segment(instance, info) for instance in found]) for frame, found in outcome.frames.items()]


def _judge(info: ModelInfo, outcome: Outcome) -> list[tuple[Instance, int | None]]:
    """Each instance outside the ignore regions, in time order within its class, with the true id that it matches."""
    instances = [instance for found in outcome.frames.values() for instance in found]
    numbered = [
        (frame, [segment._replace(track_id=index) for index, segment in enumerate(segments)])
        for frame, segments in _segments(info, outcome)
    ]
    judged = []
    for comparison in compare(outcome.truth, table_of(numbered, "found"), "").values():
        matches = match_clear(comparison)
        true_ids = outcome.truth.track_id[comparison.truth.row[matches.truth]]
        true_id_of = dict(zip(matches.result.tolist(), true_ids.tolist(), strict=True))
        judged += [(instances[row], true_id_of.get(index)) for index, row in enumerate(comparison.result.row)]
    return judged


def _fit_logistic(evidence: np.ndarray, correct: np.ndarray) -> list[float]:
    """The bias and weights of a ridge logistic regression."""
    from scipy.optimize import minimize

    mean, spread = evidence.mean(0), evidence.std(0) + 1e-6
    standardised, signs = (evidence - mean) / spread, np.where(correct, 1, -1)

    def loss(weights: np.ndarray) -> float:
        margins = signs * (standardised @ weights[1:] + weights[0])
        return np.logaddexp(0, -margins).sum() + _RIDGE * weights[1:] @ weights[1:]

    fitted = minimize(loss, np.zeros(1 + evidence.shape[1])).x
    weights = fitted[1:] / spread
    return [float(fitted[0] - weights @ mean), *weights.tolist()]


def _score(info: ModelInfo, outcomes: list[Outcome]) -> dict[str, float]:
    tallies = [
        score_tables(outcome.truth, table_of(track_segments(_segments(info, outcome), TrackerSettings()), ""))
        for outcome in outcomes
    ]
    scores = {
        name: combine(by_class.get(class_id, Tally()) for by_class in tallies).metrics()["sMOTSA"]
        for class_id, name in info.classes.items()
    }
    return {name: score for name, score in scores.items() if score is not None}
