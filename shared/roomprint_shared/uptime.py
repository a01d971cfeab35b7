"""The clock that the server and the agent time durations by."""

import sys
import time


def uptime_s() -> float:
    """A clock that never jumps, and on Linux goes on through a suspend."""
    if sys.platform == "linux":
        return time.clock_gettime(time.CLOCK_BOOTTIME)
    return time.monotonic()
