"""The processes that share a run under torchrun. Without torchrun there is one, of rank 0."""

import os
from datetime import timedelta

import torch
from torch import distributed

_PATIENCE = timedelta(days=2)
"""The others wait while rank 0 builds the database or validates, which can take far longer than torch's default."""


class Ranks:
    def __init__(self, device: torch.device) -> None:
        self._device = device
        if "RANK" in os.environ and "MASTER_ADDR" in os.environ:
            distributed.init_process_group(backend_for(device), timeout=_PATIENCE)
        self.rank = distributed.get_rank() if distributed.is_initialized() else 0
        self.count = distributed.get_world_size() if distributed.is_initialized() else 1

    def wait_for_all(self) -> None:
        if distributed.is_initialized():
            distributed.barrier()

    def agreed(self, value: float) -> float:
        """Rank 0's value."""
        if not distributed.is_initialized():
            return value
        shared = torch.tensor(value, dtype=torch.float64, device=self._device)
        distributed.broadcast(shared, 0)
        return shared.item()

    def part(self) -> None:
        if distributed.is_initialized():
            distributed.destroy_process_group()


def backend_for(device: torch.device) -> str:
    """NCCL is the quicker on GPUs, but refuses two ranks on one."""
    has_own_gpu = device.type == "cuda" and torch.cuda.device_count() >= int(os.environ.get("LOCAL_WORLD_SIZE", 1))
    return "nccl" if has_own_gpu else "gloo"
