"""The tables of docs/tracking.md, as Markdown.

Usage: python -m tests.benchmarks.tracker_scores DATA [MODEL ...]

DATA holds mots20/, kitti-mots/ and mot15/ in their official layouts, and TrackR-CNN's results in
results/kitti-trackrcnn/ and results/mots20-trackrcnn/. Each MODEL is a value of `mots track --model`.
"""

import sys
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np

from mots_cli.core.masks import mask_ious
from mots_cli.core.structures import IGNORE_CLASS, masks_of
from mots_cli.core.text_tables import markdown_table
from mots_cli.formats.catalogue import find_detections, tracks_for
from mots_cli.jobs.detections import DetectionOptions
from mots_cli.jobs.footage import footage_of_sequences
from mots_cli.jobs.tune import Example
from mots_cli.scoring.evaluation import score_tables
from mots_cli.scoring.metrics import Tally, combine
from mots_cli.scoring.tables import read_table
from mots_cli.segmenters.choice import ModelChoice
from mots_cli.tracking.observations import Observation
from mots_cli.tracking.pictures import observe_frames
from mots_cli.tracking.settings import PRESETS

CAR, PEDESTRIAN = 1, 2
LAGS = 5, 30, 90
RUNS = {
    "motion": ("motion", False),
    "motion, offline": ("motion", True),
    "sort": ("sort", False),
}


def from_files(detections, truth, frames=None):
    """The examples of `mots sort-track`."""
    sources, options = find_detections(detections), DetectionOptions(frames=frames)
    labels, footage = tracks_for(sources, truth), options.footage_for(sources)
    return [
        Example(name, list(options.observations(source, footage.get(name), True)), read_table(labels[name]))
        for name, source in sources.items()
    ]


def from_model(model, name, dataset):
    """The example of `mots track`."""
    observations = observe_frames(footage_of_sequences([name], dataset)[name], ModelChoice(model).load().segment)
    return Example(name, list(observations), read_table(tracks_for([name], dataset)[name]))


def without_pictures(example):
    return replace(example, observations=[Observation(o.frame, o.segments) for o in example.observations])


def cells(examples, classes, preset, offline):
    """HOTA, sMOTSA and the number of ids, for each class."""
    tables = [example.track(PRESETS[preset], offline) for example in examples]
    tallies = [
        score_tables(example.truth, table, example.name) for example, table in zip(examples, tables, strict=True)
    ]
    for class_id in classes:
        metrics = combine(by_class.get(class_id, Tally()) for by_class in tallies).metrics()
        id_count = sum(len(set(table.track_id[table.class_id == class_id])) for table in tables)
        yield f"{metrics['HOTA']:.1f} / {metrics['sMOTSA']:.1f} / {id_count}"


def print_scores(header, sets, runs):
    """`sets` are pairs of examples and the classes to show."""
    rows = [[label, *(cell for pair in sets for cell in cells(*pair, *run))] for label, run in runs.items()]
    print(markdown_table(header, rows), end="\n\n", flush=True)


def looks_by_true_id(example):
    """For each frame, the colours and embedding of each true object that a detection matches."""
    truth, looks = example.truth.segments_by_frame(), defaultdict(dict)
    for frame, segments, colours, *_ in example.observations:
        objects = [segment for segment in truth.get(frame, []) if segment.class_id != IGNORE_CLASS]
        if objects and segments:
            for row, column in zip(*(mask_ious(masks_of(objects), masks_of(segments)) > 0.5).nonzero(), strict=True):
                looks[frame][objects[row].track_id] = colours[column], segments[column].embedding
    return dict(looks)


def recognition_rates(looks, lag):
    """How often an object's nearest look `lag` frames later is its own: by colours, by embedding, and by both."""
    trials = []
    for frame, earlier in looks.items():
        later = looks.get(frame + lag, {})
        for track_id in earlier.keys() & later.keys():
            distances = [list(map(np.linalg.norm, map(np.subtract, earlier[track_id], b))) for b in later.values()]
            trials.append((np.array(distances), list(later).index(track_id)))
    usual = np.median(np.concatenate([distances for distances, _ in trials]), 0)
    weightings = np.array([[1, 0], [0, 1], [1, 1]]) / usual
    return 100 * np.mean([(distances @ weightings.T).argmin(0) == own for distances, own in trials], 0)


def print_recognition(model, example):
    looks = looks_by_true_id(example)
    rates = np.transpose([recognition_rates(looks, lag) for lag in LAGS])
    names = "Colours", f"{model}'s embedding", "Both"
    rows = [[name, *(f"{rate:.1f}" for rate in row)] for name, row in zip(names, rates, strict=True)]
    print(markdown_table([f"Recognised in {example.name}, %", *(f"{lag} frames on" for lag in LAGS)], rows), end="\n\n")


def main(data, models):
    (pictured,) = from_files(data / "results/mots20-trackrcnn", data / "mots20", frames=data / "mots20")
    sets = [
        (from_files(data / "results/kitti-trackrcnn", data / "kitti-mots"), [CAR, PEDESTRIAN]),
        (from_files(data / "mot15/train", data / "mot15"), [PEDESTRIAN]),
        ([without_pictures(pictured)], [PEDESTRIAN]),
        ([pictured], [PEDESTRIAN]),
    ]
    columns = "KITTI val cars", "KITTI val pedestrians", "MOT15", "MOTS20-09", "MOTS20-09 with frames"
    print_scores(["sort-track", *columns], sets, RUNS)
    for model in models:
        cars, people = from_model(model, "0000", data / "kitti-mots"), from_model(model, "MOTS20-09", data / "mots20")
        runs = RUNS | {"embedding": ("embedding", False)}
        header = [f"track --model {model}", "KITTI 0000 cars", "MOTS20-09"]
        print_scores(header, [([cars], [CAR]), ([people], [PEDESTRIAN])], runs)
        print_recognition(model, people)


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:])
