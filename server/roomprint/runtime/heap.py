"""Having glibc give freed memory back, so that a server shrinks again after an upload or a report.

With any other C library, these do nothing.
"""

import ctypes
import sys
from typing import Final

TRIM_PERIOD_S: Final = 10.0
_M_ARENA_MAX: Final = -8  # from malloc.h

_LIBC: Final = ctypes.CDLL(None) if sys.platform == "linux" else None


def share_between_threads() -> None:
    """Each thread would otherwise get a heap of its own, whose end `trim` cannot give back."""
    if _LIBC and hasattr(_LIBC, "malloc_trim"):
        _LIBC.mallopt(_M_ARENA_MAX, 1)


def trim() -> None:
    """Give the heap's free pages back to the system."""
    if _LIBC and hasattr(_LIBC, "malloc_trim"):
        _LIBC.malloc_trim(0)
