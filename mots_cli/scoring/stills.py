"""Scoring detections on still images, which have no tracks, by mask AP."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

from mots_cli.core.errors import MotsError, counted, warn
from mots_cli.core.structures import IGNORE_CLASS, Segment
from mots_cli.formats.datasets.classes import canonical_name
from mots_cli.formats.tracks.class_names import class_name_of, is_unnamed
from mots_cli.scoring.evaluation import ClassScores, Evaluation, Options, ranked
from mots_cli.scoring.inputs import Inputs
from mots_cli.scoring.mask_ap import AveragePrecision, mask_ap, mean_ap
from mots_cli.scoring.metrics import STILL_METRICS, Metrics

MEAN = "mean"
Images = list[tuple[list[Segment], list[Segment]]]
"""Each image's true and found objects, in the truth's class ids."""


class StillScores(NamedTuple):
    """One class's average precision, in the shape that reports and gates read."""

    precision: AveragePrecision | None

    @property
    def true_count(self) -> int:
        return self.precision.objects if self.precision else 0

    def metrics(self) -> Metrics:
        return dict(zip(STILL_METRICS, self.precision or (None, None, None, 0), strict=True))


def evaluate_stills(inputs: Inputs, options: Options) -> Evaluation:
    """Each result's average precision by class, over each set of images and over all of them."""
    truths = {name: dict(source.read(inputs.truth_reading())) for name, source in inputs.truth.items()}
    classes = {s.class_id: class_name_of(s) for truth in truths.values() for image in truth.values() for s in image}
    declared = {number: name for source in inputs.truth.values() for number, name in source.classes.items()}
    classes = {number: name for number, name in (declared | classes).items() if number != IGNORE_CLASS}
    results, warnings = {}, list(inputs.warnings)
    for result, sources in inputs.results.items():
        images = {}
        for name, source in sources.items():
            frames = source.read(replace(inputs.result_reading(result, name), class_map=options.class_map))
            found = {frame + (options.frame_offset or 0): segments for frame, segments in frames}
            images[name] = _pair_images(truths[name], found, classes, source.name)
        by_sequence = {name: _score(pairs, classes) for name, pairs in images.items()}
        every_image = [pair for pairs in images.values() for pair in pairs]
        combined = _score(every_image, classes) if len(images) > 1 else next(iter(by_sequence.values()))
        results[result] = {
            name: ClassScores({s: by_sequence[s].get(name, StillScores(None)) for s in by_sequence}, {}, scores)
            for name, scores in combined.items()
        }
        if not combined:
            warnings.append("the ground truth holds no objects, so AP is undefined")
        elif not any(found for _, found in every_image):
            warnings.append(f"{source.name} is empty, so all its objects are misses")
        elif not any(scores.metrics()["AP50"] for scores in combined.values()):
            warnings.append(f"{source.name} matches no true object; its images or classes may be numbered otherwise")
    return Evaluation(ranked(results, "AP"), warnings, of_stills=True)


def _pair_images(
    truth: Mapping[int, list[Segment]], found: Mapping[int, list[Segment]], classes: Mapping[int, str], source: str
) -> Images:
    """Set what `source` found beside each image's truth. Raises MotsError if it cannot belong to these images."""
    if strays := [frame for frame, segments in found.items() if segments and frame not in truth]:
        span = f"{min(truth, default=0)} to {max(truth, default=0)}"
        raise MotsError(
            f"{source}: has frame {strays[0]}, but the ground truth's {counted(len(truth), 'image')} run from {span}; "
            "--frame-offset shifts a result's frames"
        )
    ids = {canonical_name(name): class_id for class_id, name in classes.items()}
    images, foreign = [], Counter[str]()
    for frame, objects in truth.items():
        kept = []
        for segment in found.get(frame, []):
            name = canonical_name(class_name_of(segment))
            class_id = segment.class_id if is_unnamed(name) and segment.class_id in classes else ids.get(name)
            if class_id is not None:
                _check_shape(segment, objects, f"{source}: frame {frame}")
                kept.append(segment._replace(class_id=class_id))
            elif segment.class_id != IGNORE_CLASS:
                foreign[name] += 1
        images.append((objects, kept))
    listed = ", ".join(f"{name} ({counted(count, 'row')})" for name, count in foreign.items())
    if foreign and not any(kept for _, kept in images):
        known = ", ".join(classes.values())
        raise MotsError(f"{source}: has only {listed}, but the ground truth has {known}; --class-map renames classes")
    if foreign:
        warn(f"{source}: not scored, since the ground truth has no such class: {listed}")
    if any(kept and not all(segment.mask for segment in (*objects, *kept)) for objects, kept in images):
        warn(f"{source}: some objects here or in the ground truth have no mask, so their images are scored by boxes")
    return images


def _check_shape(segment: Segment, objects: list[Segment], place: str) -> None:
    true_mask = next((other.mask for other in objects if other.mask), None)
    if segment.mask and true_mask and segment.mask[:2] != true_mask[:2]:
        sizes = f"{segment.mask.height} {segment.mask.width}, but {true_mask.height} {true_mask.width}"
        raise MotsError(f"{place}: height and width are {sizes} in the ground truth")


def _score(images: Images, classes: Mapping[int, str]) -> dict[str, StillScores]:
    """By class name, and then the mean over classes, which is COCO's headline figure, if there are several."""
    precisions = mask_ap(images)
    scores = {canonical_name(classes[class_id]): StillScores(found) for class_id, found in precisions.items()}
    return {**scores, MEAN: StillScores(mean_ap(precisions))} if len(scores) > 1 and MEAN not in scores else scores
