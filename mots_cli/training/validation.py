"""Scoring a model on held-out frames, as `track` would run it."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

from mots_cli.core.structures import IGNORE_CLASS, FrameSegments, Segment
from mots_cli.formats.datasets.loading import Dataset, Sequence
from mots_cli.formats.media.frames import Frame, image_frame
from mots_cli.scoring.clear import match_clear
from mots_cli.scoring.evaluation import score_tables
from mots_cli.scoring.mask_ap import mask_ap
from mots_cli.scoring.metrics import Tally, combine
from mots_cli.scoring.protocol import compare
from mots_cli.scoring.tables import table_of
from mots_cli.segmenters.ccpnet.clustering import Instance
from mots_cli.segmenters.ccpnet.model_file import ModelFile, ModelInfo
from mots_cli.segmenters.ccpnet.segmenter import CcpnetSegmenter, to_segment
from mots_cli.system.parallel import ordered_map
from mots_cli.tracking.pictures import track_frames
from mots_cli.tracking.settings import TrackerSettings
from mots_cli.training.calibration import Judged, calibrate

Scores = dict[str, float]
"""Percentages by class and metric, under names such as "car sMOTSA"."""

_FRAMES_A_DATASET = 300
_MIN_FRAMES_A_VIDEO = 30
_VIDEO_METRICS = ("sMOTSA", "HOTA")


class Outcome(NamedTuple):
    """What a model found in each frame of a sequence. `classes` are those that the sequence's dataset labels."""

    sequence: Sequence
    classes: dict[int, str]
    found: list[list[Instance]]


class Validator:
    """Videos are tracked and get sMOTSA and HOTA, and stills get mask AP, for each of the run's `classes`."""

    def __init__(self, datasets: list[Dataset], classes: dict[int, str]) -> None:
        self._classes, self._class_ids = classes, {name: class_id for class_id, name in classes.items()}
        self._sequences = [(sequence, dataset.classes) for dataset in datasets for sequence in _bounded(dataset)]

    def frames(self) -> list[Frame]:
        return [frame for sequence, _ in self._sequences for frame in _frames_of(sequence)]

    def score(self, model: ModelFile) -> Scores:
        """The model's scores just as it is. It scores 0 on a class that it does not know."""
        return self._score(model.info, self._outcomes(model))

    def calibrated(self, model: ModelFile) -> ModelFile:
        """The model with its confidences fitted to these frames, and its scores after that in `info.validation`."""
        outcomes = self._outcomes(model)
        info = calibrate(model.info, [self._judge(model.info, outcome) for outcome in outcomes])
        return replace(model, info=replace(info, validation=self._score(info, outcomes)))

    def _outcomes(self, model: ModelFile) -> list[Outcome]:
        names = list(model.info.classes.values())
        by_frame = ordered_map(CcpnetSegmenter(model).instances, self.frames())
        outcomes = []
        for sequence, classes in self._sequences:
            found = [[i for i in next(by_frame) if names[i.channel] in classes.values()] for _ in sequence.frames]
            outcomes.append(Outcome(sequence, classes, found))
        return outcomes

    def _truth(self, outcome: Outcome) -> Iterator[FrameSegments]:
        """Numbered with the run's class ids, as the detections are."""
        new_ids = {class_id: self._class_ids[name] for class_id, name in outcome.classes.items()}
        new_ids[IGNORE_CLASS] = IGNORE_CLASS
        for frame in outcome.sequence.frames:
            segments = [segment for segment in frame.segments if segment.class_id in new_ids]
            yield frame.number, [segment._replace(class_id=new_ids[segment.class_id]) for segment in segments]

    def _detections(self, info: ModelInfo, outcome: Outcome) -> Iterator[FrameSegments]:
        for frame, instances in zip(outcome.sequence.frames, outcome.found, strict=True):
            segments = [to_segment(instance, info) for instance in instances]
            yield frame.number, [s._replace(class_id=self._class_ids[info.classes[s.class_id]]) for s in segments]

    def _judge(self, info: ModelInfo, outcome: Outcome) -> Judged:
        """Each instance outside the ignore regions, with the true object that it matches."""
        instances = [instance for found in outcome.found for instance in found]
        truth = table_of(self._truth(outcome), outcome.sequence.name)
        found = table_of(((n, _numbered(segments)) for n, segments in self._detections(info, outcome)), "")
        judged: Judged = []
        for class_id, comparison in compare(truth, found, "").items():
            matches = match_clear(comparison)
            true_ids = truth.track_id[comparison.truth.row[matches.truth]].tolist()
            matched = {index: (class_id, true_id) for index, true_id in zip(matches.result, true_ids, strict=True)}
            judged += [(instances[row], matched.get(index)) for index, row in enumerate(comparison.result.row)]
        return judged

    def _score(self, info: ModelInfo, outcomes: list[Outcome]) -> Scores:
        tallies, stills = [], []
        for outcome in outcomes:
            truth, detections = list(self._truth(outcome)), list(self._detections(info, outcome))
            if len(truth) == 1:
                stills.append((truth[0][1], detections[0][1]))
            else:
                tracks = _tracked(_frames_of(outcome.sequence), detections)
                tallies.append(score_tables(table_of(truth, ""), table_of(tracks, "")))
        precisions = mask_ap(stills)
        scores: Scores = {}
        for class_id, name in self._classes.items():
            tally = combine(by_class.get(class_id, Tally()) for by_class in tallies)
            if tally.true_count:
                scores |= {f"{name} {metric}": tally.metrics()[metric] or 0.0 for metric in _VIDEO_METRICS}
            if class_id in precisions:
                scores[f"{name} mask AP"] = precisions[class_id].ap
        return scores


def mean_score(scores: Scores) -> float:
    """The one figure by which models are compared."""
    return sum(scores.values()) / len(scores) if scores else -math.inf


def _bounded(dataset: Dataset) -> list[Sequence]:
    """Enough of a large dataset to judge by, so that validation stays quick."""
    length = max(_FRAMES_A_DATASET // len(dataset.sequences), _MIN_FRAMES_A_VIDEO)
    sequences = [replace(sequence, frames=sequence.frames[:length]) for sequence in dataset.sequences]
    every = math.ceil(sum(len(sequence.frames) for sequence in sequences) / _FRAMES_A_DATASET)
    return sequences[::every]


def _frames_of(sequence: Sequence) -> list[Frame]:
    return [image_frame(frame.number, frame.path, sequence.size) for frame in sequence.frames]


def _numbered(segments: list[Segment]) -> list[Segment]:
    return [segment._replace(track_id=index) for index, segment in enumerate(segments)]


def _tracked(frames: list[Frame], detections: list[FrameSegments]) -> Iterator[FrameSegments]:
    by_number = dict(detections)

    def detect(fed: Iterable[Frame]) -> Iterator[FrameSegments]:
        return ((frame.number, by_number[frame.number]) for frame in fed)

    return track_frames(frames, detect, TrackerSettings())
