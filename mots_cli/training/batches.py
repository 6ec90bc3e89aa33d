"""Training batches: CCP clips, cropped and recoloured, with their targets at the network's stride."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import cv2
import numpy as np
import torch
from torch import Tensor

from mots_cli.ccp.database import InstanceDatabase
from mots_cli.ccp.paste import copy_paste
from mots_cli.ccp.templates import Template, View, render_template, sample_template
from mots_cli.core.errors import MotsError
from mots_cli.core.structures import Clip
from mots_cli.formats.datasets.loading import Dataset
from mots_cli.segmenters.ccpnet.clustering import STRIDE
from mots_cli.training.recipe import Recipe

_CROP_ON_INSTANCE = 0.6
_LUMA = np.array([0.299, 0.587, 0.114])


class Batch(NamedTuple):
    """The frames of the clips come first, clip by clip, then the single frames.

    images: (frames, height, width, 3) uint8.
    instances: (frames, height / 4, width / 4): 0 background, -1 ignore, else an id unique within its clip.
    classes: like `instances`, holding the output channel of each pixel's class.
    unmarked: (frames, channels): what a background pixel may truly be, given the classes its dataset labels.
    """

    images: Tensor
    instances: Tensor
    classes: Tensor
    unmarked: Tensor


@dataclass(frozen=True)
class Batches(torch.utils.data.Dataset):
    """The batch of each step. It depends only on the seed, the rank and the step, so a run resumes exactly."""

    datasets: list[Dataset]
    database: InstanceDatabase
    class_names: list[str]
    recipe: Recipe
    rank: int = 0
    pseudo_labelled: Dataset | None = None

    def __getitem__(self, step: int) -> Batch | MotsError:
        """Errors are returned, since a loader would wrap a raised one in its worker's traceback."""
        rng = np.random.default_rng([self.recipe.schedule.seed, self.rank, step])
        data = self.recipe.data
        lengths = [self.recipe.ccp.clip_length] * data.clips_per_batch + [1] * data.stills_per_batch
        try:
            clips = [self._sample(length, rng) for length in lengths]
        except MotsError as error:
            return error
        return Batch(*(torch.from_numpy(np.concatenate(part)) for part in zip(*clips, strict=True)))

    def _sample(self, length: int, rng: np.random.Generator) -> tuple[np.ndarray, ...]:
        weights = np.array(self.recipe.data.weights or [1.0] * len(self.datasets))
        dataset = self.datasets[rng.choice(len(weights), p=weights / weights.sum())]
        settings = replace(self.recipe.ccp, clip_length=length)
        if self.pseudo_labelled and rng.random() < self.recipe.self_training.share:
            extra_blocks = self.recipe.self_training.extra_blocks if settings.max_blocks else 0
            dataset, settings = self.pseudo_labelled, replace(settings, max_blocks=settings.max_blocks + extra_blocks)
        template = sample_template(dataset, settings, rng)
        clip = copy_paste(render_template(template, self._view(template, rng)), self.database, rng, settings)
        images, labels = _recolour(clip, rng), clip.labels
        if rng.random() < 0.5:
            images, labels = np.stack([cv2.flip(image, 1) for image in images]), labels[:, :, ::-1]
        # A cell's centre falls between pixels, so take either neighbour.
        row, column = rng.integers(STRIDE // 2 - 1, STRIDE // 2 + 1, size=2)
        instances = labels[:, row::STRIDE, column::STRIDE].astype(np.int64)
        channel_of = np.zeros(max(clip.classes, default=0) + 2, np.int64)
        channel_of[list(clip.classes)] = [1 + self.class_names.index(name) for name in clip.classes.values()]
        unmarked = [True] + [name not in dataset.classes.values() for name in self.class_names]
        return images, instances, channel_of[instances], np.tile(unmarked, (length, 1))

    def _view(self, template: Template, rng: np.random.Generator) -> View:
        """A random crop, more often than not with an instance in it."""
        jitter = math.exp(rng.uniform(*np.log(sorted(self.recipe.data.scale))))
        scale = min(1, self.recipe.network.short_side / min(template.size)) * jitter
        crop, extent = np.array(self.recipe.data.crop[::-1]), np.array(template.size[::-1]) * scale
        zoom = template.zooms[0]
        slack = extent * min(zoom, 1) - crop
        reach = np.abs(slack) / 2
        centre = rng.uniform(-reach, reach)
        boxes = [segment.box for segment in template.frames[0].segments if segment.class_id in template.classes]
        if boxes and rng.random() < _CROP_ON_INSTANCE:
            middle = np.reshape(boxes[rng.integers(len(boxes))], (2, 2)).mean(0) * scale
            centre = np.clip((middle - extent / 2) * zoom + crop * rng.uniform(-0.4, 0.4, 2), -reach, reach)
        left, top = (centre + (extent - crop) / 2).tolist()
        return View(*self.recipe.data.crop, scale, left, top)


def _recolour(clip: Clip, rng: np.random.Generator) -> np.ndarray:
    """Saturation, colour cast, contrast and gamma, the same through the clip."""
    saturation = 0.0 if rng.random() < 0.04 else rng.uniform(0.6, 1.4)
    mixing = (saturation * np.eye(3) + (1 - saturation) * _LUMA) * rng.uniform(0.92, 1.08, (3, 1))
    levels = np.linspace(0, 1, 256) ** math.exp(rng.uniform(-0.4, 0.4)) * rng.uniform(0.65, 1.25)
    curve = np.clip(255 * (levels + rng.uniform(-0.06, 0.08)), 0, 255).astype(np.uint8)
    return np.stack([cv2.LUT(cv2.transform(image, mixing), curve) for image in clip.images])
