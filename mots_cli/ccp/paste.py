"""Pasting blocks on a clip."""

import cv2
import numpy as np

from mots_cli.ccp.blocks import Block, Decoy, sample_blocks
from mots_cli.ccp.database import InstanceDatabase
from mots_cli.ccp.settings import CcpSettings
from mots_cli.core.masks import Box
from mots_cli.core.structures import Clip
from mots_cli.formats.media.images import resize_image


def copy_paste(
    clip: Clip, database: InstanceDatabase, rng: np.random.Generator, settings: CcpSettings | None = None
) -> Clip:
    """A new clip with random blocks pasted on. `clip` and the database are left as they were."""
    left, top, right, bottom = _canvas(clip)
    frame_size, settings = (bottom - top, right - left), settings or CcpSettings()
    count = int(rng.integers(settings.max_blocks + 1))
    return paste_blocks(clip, sample_blocks(database, len(clip.images), frame_size, settings, rng, count))


def paste_blocks(clip: Clip, blocks: list[Block]) -> Clip:
    """Later blocks cover earlier ones and the template, ignore regions included. Each gets an id new to the clip."""
    images, classes = clip.images.copy(), dict(clip.classes)
    labels = clip.labels.astype(np.promote_types(clip.labels.dtype, np.int16))
    first_label = max(int(labels.max()), *classes, 0) + 1
    for label, block in enumerate(blocks, first_label):
        if _draw(block, label, images, labels, clip) and not block.decoy:
            classes[label] = block.class_name
    return Clip(images, labels, classes, clip.canvas)


def _canvas(clip: Clip) -> Box:
    return clip.canvas or (0, 0, clip.images.shape[2], clip.images.shape[1])


def _draw(block: Block, label: int, images: np.ndarray, labels: np.ndarray, template: Clip) -> bool:
    """Returns whether any of the block was in sight. Crops out of sight are never decoded."""
    canvas, decoded = _canvas(template), {}
    for index, (crop, corner) in enumerate(zip(block.crops, block.corners.tolist(), strict=True)):
        left, top = round(canvas[0] + corner[0]), round(canvas[1] + corner[1])
        height, width = max(round(crop.height * block.scale), 1), max(round(crop.width * block.scale), 1)
        x0, x1 = max(left, round(canvas[0]), 0), min(left + width, round(canvas[2]), images.shape[2])
        y0, y1 = max(top, 0), min(top + round(height * block.kept), images.shape[1])
        if x0 >= x1 or y0 >= y1:
            continue
        if crop.frame not in decoded:
            decoded[crop.frame] = [resize_image(plane, height, width) for plane in crop.decode()]
        pixels, coverage = (plane[y0 - top : y1 - top, x0 - left : x1 - left] for plane in decoded[crop.frame])
        inside = coverage > 127
        if block.decoy:
            pixels, is_background = _decoy_pixels(block.decoy, template, index, pixels.shape[:2], (y0 - top, x0 - left))
            inside &= is_background
        cv2.copyTo(pixels, inside.view(np.uint8), images[index, y0:y1, x0:x1])
        np.copyto(labels[index, y0:y1, x0:x1], 0 if block.decoy else label, where=inside)
    return bool(decoded)


def _decoy_pixels(
    decoy: Decoy, template: Clip, index: int, size: tuple[int, ...], corner: tuple[int, int]
) -> tuple[np.ndarray, np.ndarray]:
    """A recoloured window of one of the template's frames, wrapping round its edges, and where it is background."""
    rows, columns = (
        np.arange(length) + start + int(share * side)
        for length, start, share, side in zip(size, corner, decoy.shift, template.labels.shape[1:], strict=True)
    )
    pixels, labels = (
        planes[index].take(rows, 0, mode="wrap").take(columns, 1, mode="wrap")
        for planes in (template.images, template.labels)
    )
    return cv2.transform(pixels, np.diag(decoy.gains)), labels == 0
