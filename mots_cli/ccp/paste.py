"""Pasting blocks on a clip."""

from collections.abc import Mapping

import cv2
import numpy as np

from mots_cli.ccp.blocks import Block, Decoy, sample_blocks
from mots_cli.ccp.database import InstanceDatabase
from mots_cli.ccp.groups import place_in_groups, sample_class_names, sample_figures
from mots_cli.ccp.settings import CcpSettings
from mots_cli.core.structures import Clip
from mots_cli.formats.media.images import resize_image

_SOFT_EDGE = (3, 3)


def copy_paste(
    clip: Clip, database: InstanceDatabase, rng: np.random.Generator, settings: CcpSettings | None = None
) -> Clip:
    """A new clip with random blocks pasted on, each under an id of its own. The arguments are left as they were."""
    settings = settings or CcpSettings()
    count, frame_count = int(rng.integers(settings.max_blocks + 1)), len(clip.images)
    if settings.placement == "paper":
        blocks = dict(enumerate(sample_blocks(database, clip, settings, rng, count), first_free_label(clip)))
    else:
        class_names = sample_class_names(clip.classes.values(), database.class_names, count, rng)
        figures = sample_figures(database, class_names, frame_count, settings, rng)
        blocks = place_in_groups(clip, figures, first_free_label(clip), settings, rng)
    return paste_blocks(clip, blocks)


def first_free_label(clip: Clip) -> int:
    """The least label above all that the clip uses."""
    return max(int(clip.labels.max()), *clip.classes, 0) + 1


def paste_blocks(clip: Clip, blocks: Mapping[int, Block]) -> Clip:
    """Draw blocks, given by label. Each covers what is already there, ignore regions too, except its `behind`."""
    labels = clip.labels.astype(np.promote_types(clip.labels.dtype, np.int16))
    pasted = Clip(clip.images.copy(), labels, dict(clip.classes), clip.canvas)
    for label, block in blocks.items():
        is_in_sight = [_draw(block, label, index, pasted, clip) for index in range(len(block.crops))]
        if any(is_in_sight) and not block.decoy:
            pasted.classes[label] = block.class_name
    return pasted


def _draw(block: Block, label: int, index: int, target: Clip, template: Clip) -> bool:
    """Draw the block on frame `index`, and return whether any of it shows. A crop out of sight is never decoded."""
    crop, (_, rows, columns) = block.crops[index], target.labels.shape
    left, top = (round(edge) for edge in block.corners[index].tolist())
    height, width = max(round(crop.height * block.scale), 1), max(round(crop.width * block.scale), 1)
    canvas_left, _, canvas_right, _ = template.canvas or (0, 0, columns, rows)
    x0, x1 = max(left, round(canvas_left), 0), min(left + width, round(canvas_right), columns)
    y0, y1 = max(top, 0), min(top + round(height * block.kept), rows)
    if x0 >= x1 or y0 >= y1:
        return False
    image, labels = target.images[index, y0:y1, x0:x1], target.labels[index, y0:y1, x0:x1]
    in_sight = np.s_[y0 - top : y1 - top, x0 - left : x1 - left]
    inside = resize_image(crop.decode_mask(), height, width)[in_sight] > 127
    for nearer_label in block.behind:
        inside &= labels != nearer_label
    if block.decoy:
        pixels, is_background = _decoy_pixels(block.decoy, template, index, inside.shape, (y0 - top, x0 - left))
        inside &= is_background
    else:
        pixels = resize_image(crop.decode_pixels(), height, width)[in_sight]
    if block.soft:
        opacity = cv2.GaussianBlur(inside.astype(np.float32), _SOFT_EDGE, 0) * inside
        image[:] = cv2.blendLinear(pixels, image, opacity, 1 - opacity)
    else:
        cv2.copyTo(pixels, inside.view(np.uint8), image)
    np.copyto(labels, 0 if block.decoy else label, where=inside)
    return bool(inside.any())


def _decoy_pixels(
    decoy: Decoy, template: Clip, index: int, size: tuple[int, ...], corner: tuple[int, int]
) -> tuple[np.ndarray, np.ndarray]:
    """A recoloured window of one of the template's frames, wrapping round its edges, and where it is background."""
    top, left = np.add(corner, (decoy.shift * template.labels.shape[1:]).astype(int))
    rows, columns = top + np.arange(size[0]), left + np.arange(size[1])
    pixels = template.images[index].take(rows, 0, mode="wrap").take(columns, 1, mode="wrap")
    labels = template.labels[index].take(rows, 0, mode="wrap").take(columns, 1, mode="wrap")
    return cv2.transform(pixels, np.diag(decoy.gains)), labels == 0
