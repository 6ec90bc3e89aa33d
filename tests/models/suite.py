"""Score models on the held-out scenes that `prepare` wrote, by the boxes of their masks.

Usage: python -m tests.models.suite SUITE MODEL [MODEL ...]

AP is the average precision at a box IoU of 0.5. Recall and precision count the objects with a score of 0.5 or more.
Recall by height is over all scenes, with heights as shares of the picture's.
"""

import sys
from pathlib import Path
from typing import NamedTuple

import numpy as np

from mots_cli.core.boxes import box_ious
from mots_cli.core.structures import IGNORE_CLASS, box_array
from mots_cli.formats.datasets.loading import load_dataset
from mots_cli.formats.media.frames import image_frame
from mots_cli.segmenters.choice import ModelChoice

MIN_IOU = MIN_SCORE = 0.5
MIN_HEIGHT = 16
"""Objects with fewer rows are ignored."""
HEIGHTS = {"under 6%": (0, 0.06), "6 to 20%": (0.06, 0.2), "20 to 60%": (0.2, 0.6), "over 60%": (0.6, 2)}


class Matches(NamedTuple):
    """found: rows of score and whether it is right. truth: rows of relative height and the score of its match."""

    found: list
    truth: list


def rows_of(segment):
    return segment.box[3] - segment.box[1]


def match_picture(found, truth, picture_rows, matches):
    """The strongest detections choose first."""
    ignored = [s for s in truth if s.class_id == IGNORE_CLASS or rows_of(s) < MIN_HEIGHT]
    objects = [s for s in truth if s.class_id != IGNORE_CLASS and rows_of(s) >= MIN_HEIGHT]
    match_scores = np.zeros(len(objects))
    for segment in sorted(found, key=lambda s: -s.score):
        is_open = [s.class_id == segment.class_id for s in objects] & (match_scores == 0) if objects else 0
        ious = box_ious(box_array([segment]), box_array(objects))[0] * is_open
        if ious.max(initial=0) >= MIN_IOU:
            match_scores[ious.argmax()] = max(segment.score, 1e-6)
            matches.found.append((segment.score, True))
        elif rows_of(segment) >= MIN_HEIGHT and not any(lies_within(segment.box, s.box) for s in ignored):
            matches.found.append((segment.score, False))
    matches.truth.extend(zip([rows_of(s) / picture_rows for s in objects], match_scores, strict=True))


def lies_within(box, region):
    x, y = (box[0] + box[2]) / 2, (box[1] + box[3]) / 2
    return region[0] <= x <= region[2] and region[1] <= y <= region[3]


def match_scene(model, dataset):
    stills = [(sequence.size, sequence.frames[0]) for sequence in dataset.sequences]
    frames = (image_frame(number, still.path, size) for number, (size, still) in enumerate(stills))
    matches = Matches([], [])
    for (size, still), (_, found) in zip(stills, model.segment(frames), strict=True):
        match_picture([s for s in found if s.class_id in dataset.classes], still.segments, size[0], matches)
    return Matches(np.array(sorted(matches.found, reverse=True)).reshape(-1, 2), np.array(matches.truth).reshape(-1, 2))


def average_precision(matches):
    is_right = matches.found[:, 1]
    precision = is_right.cumsum() / np.arange(1, len(is_right) + 1)
    best_from_here_on = np.maximum.accumulate(precision[::-1])[::-1]
    return 100 * (best_from_here_on * is_right).sum() / len(matches.truth)


def recall(truth):
    return 100 * (truth[:, 1] >= MIN_SCORE).mean()


def score_model(model, scenes):
    """Each row's text, by its title."""
    by_scene, rows = {name: match_scene(model, dataset) for name, dataset in scenes.items()}, {}
    for name, matches in by_scene.items():
        confident = matches.found[matches.found[:, 0] >= MIN_SCORE, 1]
        if len(matches.truth):
            figures = average_precision(matches), recall(matches.truth), 100 * confident.sum() / max(len(confident), 1)
            rows[f"{name}: AP / recall / precision"] = " / ".join(f"{figure:.0f}" for figure in figures)
        else:
            rows[f"{name}: false objects a picture"] = f"{len(confident) / scenes[name].frame_count:.2f}"
    truth = np.vstack([matches.truth for matches in by_scene.values()])
    for title, (low, high) in HEIGHTS.items():
        rows[f"Recall, height {title}"] = f"{recall(truth[(low <= truth[:, 0]) & (truth[:, 0] < high)]):.0f}"
    rows["Mean AP"] = f"{np.mean([average_precision(m) for m in by_scene.values() if len(m.truth)]):.1f}"
    return rows


def load_scenes(suite):
    return {folder.name: load_dataset(folder) for folder in sorted(Path(suite).iterdir())}


def main():
    suite, *names = sys.argv[1:]
    scenes = load_scenes(suite)
    columns = [score_model(ModelChoice(name).load(), scenes) for name in names]
    print(f"| | {' | '.join(names)} |\n{'|---' * (1 + len(names))}|")
    for title in columns[0]:
        print(f"| {title} | {' | '.join(column[title] for column in columns)} |")


if __name__ == "__main__":
    main()
