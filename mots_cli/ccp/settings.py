"""The settings of Continuous Copy-Paste. Defaults are the paper's, for KITTI."""

from dataclasses import dataclass

from mots_cli.core.settings import bounded


@dataclass(frozen=True)
class CcpSettings:
    clip_length: int = bounded(3, 1, 64)
    max_blocks: int = bounded(15, 0, 1000)
    forge_probability: float = bounded(0.2, 0, 1)
    """How often a video frame is treated as a still."""
    still_zoom: tuple[float, float] = bounded((0.5, 2.0), 0.1, 10)
    still_zoom_step: float = bounded(0.1, 0, 1)
    """The least change of zoom between forged frames. The most is this times 1 + 1.5 * the first zoom."""
    replay_probability: float = bounded(0.5, 0, 1)
    boundary_shift: bool = True
    shear_probability: float = bounded(0.2, 0, 1)
    decoy_probability: float = bounded(0.0, 0, 1)
    """How often a block's outline is filled with background instead. Otherwise a seam always marks an object."""
    non_rigid_classes: tuple[str, ...] = ("pedestrian",)
    large_rigid_height: float = bounded(0.16, 0, 1)
    """Only blocks taller than this share of the frame are shifted or sheared: 60 pixels on KITTI."""
    large_non_rigid_height: float = bounded(0.26, 0, 1)
    min_block_height: int = bounded(12, 0)
    """Blocks that would be fewer pixels tall are specks, and are left out."""
