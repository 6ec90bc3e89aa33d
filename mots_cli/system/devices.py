"""Which device torch runs on, and in what precision."""

import os
from collections.abc import Callable
from functools import partial

import torch

from mots_cli.core.errors import MotsError


def choose_device(name: str) -> torch.device:
    if name == "cuda" and not torch.cuda.is_available():
        raise MotsError("--device cuda was asked for, but torch finds no GPU")
    if name == "cpu" or not torch.cuda.is_available():
        return torch.device("cpu")
    torch.cuda.set_device(int(os.environ.get("LOCAL_RANK", 0)))
    return torch.device("cuda", torch.cuda.current_device())


def mixed_precision_is_fast(device: torch.device) -> bool:
    """Without instructions for bfloat16, a CPU emulates it many times slower than float32."""
    return device.type == "cuda" or torch.cpu._is_avx512_bf16_supported()


def fastest_precision(device: torch.device) -> torch.autocast:
    return torch.autocast(device.type, torch.bfloat16, mixed_precision_is_fast(device))


def keep_depthwise_in_float32(network: torch.nn.Module) -> None:
    """On a CPU, the gradients of depthwise convolutions take up to ten times as long in bfloat16."""
    for module in network.modules():
        if isinstance(module, torch.nn.Conv2d) and module.groups > 1:
            module.forward = partial(_in_float32, module.forward)  # type: ignore[method-assign]


def _in_float32(forward: Callable[[torch.Tensor], torch.Tensor], features: torch.Tensor) -> torch.Tensor:
    with torch.autocast("cpu", enabled=False):
        return forward(features.float()).to(features.dtype)
