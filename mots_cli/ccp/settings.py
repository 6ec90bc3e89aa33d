"""The settings of Continuous Copy-Paste."""

from dataclasses import dataclass
from typing import Literal

from mots_cli.core.settings import bounded


@dataclass(frozen=True)
class CcpSettings:
    """How clips are made, and what is pasted on them."""

    placement: Literal["groups", "paper"] = "groups"
    """Whole figures go beside others of their class to form groups or, as in the paper, any block keeps its place."""
    clip_length: int = bounded(3, 1, 64)
    """The frames in a clip."""
    max_blocks: int = bounded(6, 0, 1000)
    """The most blocks pasted on a clip. A block is a few crops of one track, one for each frame."""
    forge_probability: float = bounded(0.2, 0, 1)
    """How often a video frame is treated as a still."""
    still_zoom: tuple[float, float] = bounded((0.7, 1.4), 0.1, 10)
    """The range of the first zoom, when a clip is forged from a still."""
    still_zoom_step: float = bounded(0.04, 0, 1)
    """The least change of zoom between forged frames. The most is this times 1 + 1.5 * the first zoom."""
    replay_probability: float = bounded(0.5, 0, 1)
    """How often a block plays backwards."""
    decoy_probability: float = bounded(0.15, 0, 1)
    """How often a block's outline is filled with background instead. Otherwise a seam always marks an object."""
    non_rigid_classes: tuple[str, ...] = ("pedestrian",)
    """The classes that stand upright and may lose their lower part, rather than keep one shape as a car does."""
    min_block_height: int = bounded(12, 0)
    """Blocks that would be fewer pixels tall are specks, and are left out."""
    boundary_shift: bool = True
    """In the paper's placement, whether two large blocks are moved to the sides, to enter or leave."""
    shear_probability: float = bounded(0.2, 0, 1)
    """In the paper's placement, how often a large non-rigid block loses its lower part."""
    large_rigid_height: float = bounded(0.16, 0, 1)
    """Only rigid blocks taller than this share of the frame are shifted: 60 pixels on KITTI."""
    large_non_rigid_height: float = bounded(0.26, 0, 1)
    """Only non-rigid blocks taller than this share of the frame are shifted or sheared."""
