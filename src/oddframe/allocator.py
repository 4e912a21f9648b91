"""Setting glibc's allocator for a process that is oddframe's own."""

import ctypes
import platform

_TRIM_THRESHOLD, _MMAP_THRESHOLD, _ARENA_MAX = -1, -3, -8


def reuse_freed_memory() -> None:
    """By default it gets fresh pages for each large picture, and keeps a heap for each thread."""
    if platform.libc_ver()[0] == "glibc":
        for setting in (_ARENA_MAX, 1), (_MMAP_THRESHOLD, 32 << 20), (_TRIM_THRESHOLD, 128 << 20):
            ctypes.CDLL(None).mallopt(*setting)
