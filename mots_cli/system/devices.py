"""Which device torch runs on, and in what precision."""

import os
from collections.abc import Callable
from functools import partial

import torch

from mots_cli.core.errors import MotsError


def choose_device(name: str) -> torch.device:
    """`name` is cpu, cuda or auto. Under torchrun, ranks take the GPUs in turn, and share them if there are too few."""
    if name == "cuda" and not torch.cuda.is_available():
        raise MotsError("--device cuda was asked for, but torch finds no GPU")
    if name == "cpu" or not torch.cuda.is_available():
        return torch.device("cpu")
    if "LOCAL_RANK" in os.environ:
        torch.cuda.set_device(int(os.environ["LOCAL_RANK"]) % torch.cuda.device_count())
    return torch.device("cuda", torch.cuda.current_device())


def mixed_precision_is_fast(device: torch.device) -> bool:
    """Without instructions for bfloat16, as on a T4, a V100 and most CPUs, it is emulated slower than float32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return torch.cpu._is_avx512_bf16_supported()


def fastest_precision(device: torch.device) -> torch.autocast:
    """A context in which torch computes in bfloat16, where that is quicker."""
    return torch.autocast(device.type, torch.bfloat16, mixed_precision_is_fast(device))


def keep_depthwise_in_float32(network: torch.nn.Module) -> None:
    """On a CPU, the gradients of depthwise convolutions take up to ten times as long in bfloat16."""
    for module in network.modules():
        if isinstance(module, torch.nn.Conv2d) and module.groups > 1:
            module.forward = partial(_in_float32, module.forward)  # type: ignore[method-assign]


def _in_float32(forward: Callable[[torch.Tensor], torch.Tensor], features: torch.Tensor) -> torch.Tensor:
    with torch.autocast("cpu", enabled=False):
        return forward(features.float()).to(features.dtype)
