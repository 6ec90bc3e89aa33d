"""Instance blocks: a few crops of one track, and where the paper puts them. They are drawn in `paste`."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from mots_cli.ccp.database import Crop, InstanceDatabase, Track
from mots_cli.ccp.settings import CcpSettings
from mots_cli.ccp.templates import sample_positions
from mots_cli.core.structures import Clip

_HIDDEN_AT_BOUNDARY = (0.2, 0.9)
_SHEARED_OFF = (0.05, 0.5)
_STILL_DRIFT = 0.1


class Decoy(NamedTuple):
    """Where in the template a false block's pixels come from, as shares of its sides, and their RGB gains."""

    shift: np.ndarray
    gains: np.ndarray


@dataclass(frozen=True)
class Block:
    """corners: (frames, 2) left and top of each crop, in the clip's pixels.

    kept: the share of its height that is pasted.
    behind: the labels of the objects that hide it.
    soft: whether its edge fades into what it covers.
    """

    class_name: str
    crops: list[Crop]
    corners: np.ndarray
    scale: float
    kept: float = 1.0
    decoy: Decoy | None = None
    behind: tuple[int, ...] = ()
    soft: bool = False

    @property
    def height(self) -> float:
        return self.scale * sum(crop.height for crop in self.crops) / len(self.crops)

    @property
    def pixel_count(self) -> float:
        return self.scale**2 * self.kept * sum(crop.area for crop in self.crops)


def sample_blocks(
    database: InstanceDatabase, clip: Clip, settings: CcpSettings, rng: np.random.Generator, count: int
) -> list[Block]:
    """Up to `count` blocks for the clip, placed as in the paper, in pasting order: the largest first."""
    frame_count, rows, columns = clip.labels.shape
    left, top, right, bottom = clip.canvas or (0, 0, columns, rows)
    height, width = frame_size = bottom - top, right - left
    boundaries = list(rng.permutation(["left", "right"])) if settings.boundary_shift else []
    blocks = []
    for _ in range(count):
        track = database.sample_track(rng)
        if not track or not (crops := database.crops(track, sample_positions(track.length, frame_count, rng))):
            continue
        if rng.random() < settings.replay_probability:
            crops.reverse()
        block = _place(track, crops, frame_size, rng)
        if block.height < settings.min_block_height:
            continue
        non_rigid = track.class_name in settings.non_rigid_classes
        if block.height > height * (settings.large_non_rigid_height if non_rigid else settings.large_rigid_height):
            if boundaries:
                block = _shift_to_boundary(block, boundaries.pop(), width, rng)
            if non_rigid and rng.random() < settings.shear_probability:
                block = replace(block, kept=1 - rng.uniform(*_SHEARED_OFF))
        blocks.append(replace(block, corners=block.corners + np.array([left, top]), decoy=sample_decoy(settings, rng)))
    # One order for the whole clip, so that two objects never swap depth.
    return sorted(blocks, key=lambda block: -block.pixel_count)


def sample_decoy(settings: CcpSettings, rng: np.random.Generator) -> Decoy | None:
    """What turns a block into a decoy, or None for a true block."""
    if rng.random() >= settings.decoy_probability:
        return None
    return Decoy(shift=rng.uniform(0.2, 0.8, 2), gains=rng.uniform(0.6, 1.5) * rng.uniform(0.85, 1.15, 3))


def _place(track: Track, crops: list[Crop], frame_size: tuple[float, float], rng: np.random.Generator) -> Block:
    """Keep the block's place and motion. Scaling by height keeps perspective; what touched a side still does."""
    height, width = frame_size
    scale = height / track.frame_height
    corners = np.array([(crop.left, crop.top) for crop in crops], float) * scale
    left, right = min(crop.left for crop in crops), max(crop.left + crop.width for crop in crops)
    margin = track.frame_width - (right - left)
    corners[:, 0] += (width - track.frame_width * scale) * (left / margin if margin else 0.5)
    if track.length == 1:
        step = rng.uniform(-_STILL_DRIFT, _STILL_DRIFT) * crops[0].width * scale
        corners[:, 0] += step * np.arange(len(crops))
    return Block(track.class_name, crops, corners, scale)


def _shift_to_boundary(block: Block, side: str, frame_width: float, rng: np.random.Generator) -> Block:
    """Make the block enter or leave the frame."""
    hidden = np.linspace(rng.uniform(*_HIDDEN_AT_BOUNDARY), rng.uniform(*_HIDDEN_AT_BOUNDARY), len(block.crops))
    widths = block.scale * np.array([crop.width for crop in block.crops])
    lefts = -hidden * widths if side == "left" else frame_width - (1 - hidden) * widths
    return replace(block, corners=np.column_stack([lefts, block.corners[:, 1]]))
