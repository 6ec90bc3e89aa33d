"""A setting of the whole process, and so for a command to make, not the library."""

import ctypes
import platform

_TRIM_THRESHOLD, _MMAP_THRESHOLD = -1, -3


def reuse_freed_frames() -> None:
    """glibc hands each freed frame back to the system, and faulting it in again is slow."""
    if platform.libc_ver()[0] == "glibc":
        set_option = ctypes.CDLL(None).mallopt
        set_option(_MMAP_THRESHOLD, 32 << 20)
        set_option(_TRIM_THRESHOLD, 200 << 20)
