"""Keeps the process from holding on to the memory of messages that have been answered."""

import ctypes
import platform

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -3, -8
_LARGE_BLOCK_BYTES = 1 << 21
"""Smaller blocks are the working memory of usual mail, which would be slow to map each time."""
_SPARE_HEAP_BYTES = 8 << 20


def return_large_blocks() -> None:
    """Make glibc give each large block back to the system when it is freed.

    By default, glibc learns to put blocks of up to 32 MB on its heap, where the gaps that they
    leave stay resident and add to the memory of the next large message. Each thread would also
    get a heap with gaps of its own, unless this is called before it starts.
    """
    if platform.libc_ver()[0] == "glibc":
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_M_MMAP_THRESHOLD, _LARGE_BLOCK_BYTES)
        mallopt(_M_TRIM_THRESHOLD, _SPARE_HEAP_BYTES)
        mallopt(_M_ARENA_MAX, 1)
