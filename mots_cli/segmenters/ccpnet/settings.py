"""The shape of a CCPNet."""

from dataclasses import dataclass

from mots_cli.core.settings import bounded


@dataclass(frozen=True)
class NetworkSettings:
    encoder: str = "mobilenetv4_conv_small.e2400_r224_in1k"
    """Any timm model with features at strides 4, 8, 16 and 32, or facebook/detr-resnet-50 for its frozen backbone."""
    pretrained: bool = True
    width: int = bounded(32, 8)
    """The decoders' channels at stride 4."""
    short_side: int = bounded(448, 32)
    """Larger frames are shrunk to this shorter side, in training and in tracking."""
