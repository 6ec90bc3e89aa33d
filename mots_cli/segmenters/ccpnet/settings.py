"""The shape of a CCPNet."""

import math
from dataclasses import dataclass
from typing import Any, Literal

from mots_cli.core.settings import bounded

_MAX_ENLARGEMENT = 2


@dataclass(frozen=True)
class NetworkSettings:
    """The network's shape, and the frame size that it works at."""

    encoder: str = "mobilenetv4_conv_small.e2400_r224_in1k"
    """Any timm model with features at strides 4, 8, 16 and 32, or facebook/detr-resnet-50 for its backbone."""
    pretrained: bool = True
    """Whether the encoder starts from its published weights, which are downloaded."""
    width: int = bounded(32, 8)
    """The decoders' channels at stride 4."""
    short_side: int = bounded(448, 32)
    """Larger frames are shrunk to this shorter side, in training and in tracking."""
    least_pixels: int = bounded(350_000, 0)
    """Smaller frames are enlarged towards this many pixels, but at most twofold and never past `short_side`."""
    second_look: bool = True
    """Whether a frame with near objects that the network is unsure of is also looked at in half the size."""
    context: bool = True
    """Whether a further level, at stride 64, lets the network see the whole of an object that fills the frame."""
    embedding: Literal["appearance", "paper"] = "appearance"
    """Whether an object's embedding describes its appearance alone or, as in the paper, its position too."""

    def scale_for(self, size: tuple[int, int]) -> float:
        """The factor on a frame's sides at which the network sees it."""
        enlargement = min(max(math.sqrt(self.least_pixels / math.prod(size)), 1), _MAX_ENLARGEMENT)
        return min(enlargement, self.short_side / min(size))


FIRST_SHAPE: dict[str, Any] = {"least_pixels": 0, "second_look": False, "context": False, "embedding": "paper"}
"""How the networks of formats 1 and 2 were shaped and run. They do not store these settings."""


def stored_settings(table: dict[str, Any]) -> NetworkSettings:
    """The settings of a stored model's `network` table."""
    return NetworkSettings(**(FIRST_SHAPE | table))
