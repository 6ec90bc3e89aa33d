"""Which part of a frame a training crop shows, how large, and at what angle."""

import math

import numpy as np

from mots_cli.ccp.templates import Template, View
from mots_cli.core.structures import box_array
from mots_cli.training.recipe import Recipe

_CROP_ON_INSTANCE = 0.6
_CLOSE_UP_FILL = (0.4, 1.0)
_CLOSE_UP_ANYWHERE = 0.25
_MAX_ENLARGEMENT = 3.0
_MIN_COVER = 0.8
_TURNED_SHARE = 0.5
_TILTED_SHARE, _MAX_TILT = 0.15, 15


def sample_view(
    template: Template, crop: tuple[int, int], recipe: Recipe, is_overhead: bool, rng: np.random.Generator
) -> View:
    """A random (height, width) crop, more often than not with an object in it."""
    zoom, crop_extent = template.zooms[0], np.array(crop[::-1])
    jitter = math.exp(rng.uniform(*np.log(sorted(recipe.data.scale))))
    scale = recipe.network.scale_for(template.size) * jitter
    # Padding teaches nothing, so a frame is enlarged until it nearly covers the crop.
    covering = (crop_extent / template.size[::-1]).max() * _MIN_COVER
    scale = max(scale, min(covering, _MAX_ENLARGEMENT) / zoom)
    corners = _sample_object(template, rng)
    scatter = 0.4
    is_close_up = rng.random() < recipe.data.close_up_share
    if is_close_up and (corners is None or rng.random() < _CLOSE_UP_ANYWHERE):
        # Enlarging blurs. If only objects were enlarged, every large blurred shape would be taken for one.
        scale, corners = rng.uniform(_MAX_ENLARGEMENT / 2, _MAX_ENLARGEMENT) / zoom, None
    elif is_close_up and corners is not None:
        # One object is shown whole and large, however near or far it was.
        fitting = (crop_extent / np.maximum(corners[1] - corners[0], 1)).min()
        scale, scatter = min(fitting * rng.uniform(*_CLOSE_UP_FILL), _MAX_ENLARGEMENT) / zoom, 0.25
    elif rng.random() >= _CROP_ON_INSTANCE:
        corners = None
    # The crop's centre is measured from the frame's, and kept where the frame fills the crop.
    extent = np.array(template.size[::-1]) * scale
    reach = np.abs(extent * max(min(template.zooms), min(zoom, 1)) - crop_extent) / 2
    centre = rng.uniform(-reach, reach)
    if corners is not None:
        on_object = (corners.mean(0) * scale - extent / 2) * zoom
        centre = np.clip(on_object + crop_extent * rng.uniform(-scatter, scatter, 2), -reach, reach)
    left, top = (centre + (extent - crop_extent) / 2).tolist()
    return View(*crop, scale, left, top, _sample_degrees(recipe, is_overhead, rng))


def _sample_degrees(recipe: Recipe, is_overhead: bool, rng: np.random.Generator) -> float:
    """The paper's placement needs an upright frame, to keep each block's place in it."""
    if is_overhead and rng.random() < _TURNED_SHARE:
        return rng.uniform(-180, 180)
    is_tilted = recipe.ccp.placement == "groups" and rng.random() < _TILTED_SHARE
    return rng.uniform(-_MAX_TILT, _MAX_TILT) if is_tilted else 0.0


def _sample_object(template: Template, rng: np.random.Generator) -> np.ndarray | None:
    """The two corners of a random object's box, or None if there is none. Specks and scraps are chosen less often."""
    boxes = box_array([segment for segment in template.frames[0].segments if segment.class_id in template.classes])
    if not len(boxes):
        return None
    weights = (1 + (boxes[:, 2:] - boxes[:, :2]).prod(1)) ** 0.25
    return boxes[rng.choice(len(boxes), p=weights / weights.sum())].reshape(2, 2)
