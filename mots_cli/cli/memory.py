"""A setting of the whole process, and so for a command to make, not the library."""

import ctypes
import os
import platform

_TRIM_THRESHOLD, _MMAP_THRESHOLD, _MMAP_MAX = -1, -3, -4


def reuse_freed_frames() -> None:
    """glibc hands each freed frame back to the system, and faulting it in again is slow."""
    _set_allocator({_MMAP_THRESHOLD: 32 << 20, _TRIM_THRESHOLD: 200 << 20})


def reuse_freed_tensors() -> None:
    """Likewise for a network's far larger tensors, which also gain from huge pages. Call it before importing torch."""
    os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")
    _set_allocator({_MMAP_MAX: 0, _TRIM_THRESHOLD: 1 << 30})


def _set_allocator(options: dict[int, int]) -> None:
    if platform.libc_ver()[0] == "glibc":
        for option, value in options.items():
            ctypes.CDLL(None).mallopt(option, value)
