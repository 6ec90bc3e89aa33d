"""CCPNet: a shared encoder and four decoders (section 4.1 of the paper)."""

import math
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from mots_cli.segmenters.ccpnet.encoders import create_encoder
from mots_cli.segmenters.ccpnet.settings import NetworkSettings

EMBEDDING_CHANNELS = 32
_MAX_OFFSET = 1024.0
_OFFSET_UNIT = 16.0
_INITIAL_SIGMA = 8.0
_POSITION_PERIODS = (128.0, 320.0, 800.0, 2000.0)


class Prediction(NamedTuple):
    """Maps of (batch, channels, height, width). Lengths are in input pixels, x before y.

    At stride 4: `class_logits` (background first), `offset` to the instance's centre, and `log_sigma`.
    At stride 8: `embedding`. `reconstruction` is the image at stride 4, and is only made in training.
    """

    class_logits: Tensor
    offset: Tensor
    log_sigma: Tensor
    embedding: Tensor
    reconstruction: Tensor | None


def _unit(inputs: int, outputs: int, kernel: int = 3, dilation: int = 1, stride: int = 1) -> nn.Sequential:
    convolution = nn.Conv2d(inputs, outputs, kernel, stride, dilation * (kernel // 2), dilation, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


def _decoder(inputs: int, hidden: int, outputs: int, kernel: int) -> nn.Sequential:
    return nn.Sequential(_unit(inputs, hidden, kernel), nn.Conv2d(hidden, outputs, 1))


class Context(nn.Module):
    """Adds to features what lies far around them, seen at half their resolution."""

    def __init__(self, channels: int, hidden: int) -> None:
        super().__init__()
        self.look_around = nn.Sequential(
            _unit(channels, hidden, stride=2), _unit(hidden, hidden), _unit(hidden, hidden, dilation=2)
        )
        # It adds nothing at first, so that it can join a network that is already trained.
        self.widen = nn.Conv2d(hidden, channels, 1)
        for parameter in self.widen.parameters():
            nn.init.zeros_(parameter)

    def forward(self, features: Tensor) -> Tensor:
        return features + functional.interpolate(self.widen(self.look_around(features)), features.shape[2:])


class Pyramid(nn.Module):
    """Merges the encoder's four scales, from coarse to fine, into features at strides 4, 8 and 16."""

    def __init__(self, channels: list[int], width: int, context: bool) -> None:
        super().__init__()
        widths = [width, 2 * width, 4 * width, 4 * width]
        self.laterals = nn.ModuleList(_unit(*pair, kernel=1) for pair in zip(channels, widths, strict=True))
        self.context = Context(widths[3], 3 * width) if context else nn.Identity()
        self.at_32 = _unit(widths[3], widths[2], dilation=2)
        self.at_16 = nn.Sequential(_unit(widths[2], 3 * width), _unit(3 * width, widths[1]))
        self.at_8 = _unit(widths[1], widths[1])
        self.narrow = _unit(widths[1], width, kernel=1)
        self.at_4 = _unit(width, width)

    def forward(self, features: list[Tensor]) -> tuple[Tensor, Tensor, Tensor]:
        at_4, at_8, at_16, at_32 = (lateral(scale) for lateral, scale in zip(self.laterals, features, strict=True))
        at_32 = self.context(at_32)
        at_16 = self.at_16(at_16 + _doubled(at_32 + self.at_32(at_32)))
        at_8 = self.at_8(at_8 + _doubled(at_16))
        return self.at_4(at_4 + _doubled(self.narrow(at_8))), at_8, at_16


def _doubled(features: Tensor) -> Tensor:
    return functional.interpolate(features, scale_factor=2.0)


def _offset(raw: Tensor) -> Tensor:
    """Grows as the square, so that small objects get fine steps and large ones are within reach."""
    return _MAX_OFFSET * torch.tanh(raw * (1 + raw.abs()) * (_OFFSET_UNIT / _MAX_OFFSET))


class CCPNet(nn.Module):
    mean: Tensor
    deviation: Tensor

    def __init__(self, class_count: int, settings: NetworkSettings) -> None:
        super().__init__()
        self.encoder, channels, self._feature_indices = create_encoder(settings)
        for name, key in (("mean", "mean"), ("deviation", "std")):
            self.register_buffer(name, 255 * torch.tensor(self.encoder.pretrained_cfg[key]).view(1, 3, 1, 1))
        width = settings.width
        self.pyramid = Pyramid(channels, width, settings.context)
        self.classification = _decoder(width, width // 2, class_count + 1, kernel=3)
        self.clustering = _decoder(width, width, 4, kernel=3)
        self.coarse_clustering = _decoder(2 * width, 2 * width, 4, kernel=3)
        self._embeds_position = settings.embedding == "paper"
        added_channels = 4 * len(_POSITION_PERIODS) if self._embeds_position else channels[1]
        self.embedding = _decoder(2 * width + added_channels, 2 * width, EMBEDDING_CHANNELS, kernel=1)
        self.reconstruction = _decoder(width, width // 2, 3, kernel=1)
        for parameter in (*self.clustering[-1].parameters(), *self.coarse_clustering[-1].parameters()):
            nn.init.zeros_(parameter)

    def forward(self, images: Tensor) -> Prediction:
        """`images` is (batch, height, width, 3) RGB uint8, with sides that are multiples of 32."""
        encoded = self.encoder(self._normalised(images))
        features = [encoded[index] for index in self._feature_indices]
        fine, middle, coarse = self.pyramid(features)
        # The encoder's own features at stride 8 still hold the colours and textures that the pyramid has no use for.
        position_or_texture = self._position_code(middle) if self._embeds_position else features[1]
        # Offsets across a large object are a smooth ramp, which interpolation gives more easily than convolutions.
        ramp = functional.interpolate(self.coarse_clustering(coarse).float(), scale_factor=4.0, mode="bilinear")
        clustering = self.clustering(fine).float() + ramp
        return Prediction(
            class_logits=self.classification(fine).float(),
            offset=_offset(clustering[:, :2]),
            log_sigma=clustering[:, 2:] + math.log(_INITIAL_SIGMA),
            embedding=self.embedding(torch.cat([middle, position_or_texture], 1)).float(),
            reconstruction=self.reconstruction(fine).float() if self.training else None,
        )

    def _normalised(self, images: Tensor) -> Tensor:
        """Whole rows at once, since ONNX Runtime is ten times slower at broadcasting over three channels."""
        mean, deviation = (values.flatten().repeat(images.shape[2]) for values in (self.mean, self.deviation))
        return ((images.flatten(2).float() - mean) / deviation).view(images.shape).permute(0, 3, 1, 2)

    def _position_code(self, features: Tensor) -> Tensor:
        batch, _, height, width = features.shape
        frequencies = 8 * math.tau / torch.tensor(_POSITION_PERIODS, device=features.device)[:, None]
        # A crop may come from anywhere in a frame, so training moves the origin about.
        origin = torch.rand(2) * max(_POSITION_PERIODS) if self.training else torch.zeros(2)
        x = frequencies * (torch.arange(width, device=features.device) + origin[0])
        y = frequencies * (torch.arange(height, device=features.device) + origin[1])
        across = torch.cat([x.sin(), x.cos()])[None, :, None, :].expand(batch, -1, height, -1)
        down = torch.cat([y.sin(), y.cos()])[None, :, :, None].expand(batch, -1, -1, width)
        return torch.cat([across, down], 1).to(features.dtype)
