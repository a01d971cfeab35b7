"""For work that is tried again after a failure: how long to wait, and how often to log it."""

import logging
import random
import threading
import time
from collections.abc import Callable, Hashable
from typing import Final

# Often enough that a lasting fault is in the recent log, and seldom enough to spare an SD card.
REPEAT_AFTER_S: Final = 600.0


def backoff_s(failures: int, *, first_s: float, longest_s: float, jitter: bool = True) -> float:
    """The seconds to wait after so many failures in a row: `first_s`, doubled each time up to `longest_s`.

    Jitter shortens the wait by up to half, so that clients that failed together do not return together.
    """
    wait_s = min(first_s * 2.0 ** min(failures - 1, 60), longest_s)
    return wait_s * random.uniform(0.5, 1) if jitter else wait_s


class ThrottledLog:
    """Logs each kind of warning at most once in `every_s` seconds. Threads may share it."""

    def __init__(
        self,
        log: logging.Logger,
        every_s: float = REPEAT_AFTER_S,
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        self._log, self._every_s, self._clock = log, every_s, clock
        self._logged_at: dict[Hashable, float] = {}
        self._lock = threading.Lock()

    def warning(self, message: str, *arguments: object, kind: Hashable = None, trace: bool = False) -> bool:
        """Log it, unless the same `message` and `kind` were logged lately. Returns whether it was logged."""
        with self._lock:
            now = self._clock()
            self._logged_at = {key: at for key, at in self._logged_at.items() if now - at < self._every_s}
            if (message, kind) in self._logged_at:
                return False
            self._logged_at[message, kind] = now
        self._log.warning(message, *arguments, exc_info=trace)
        return True

    def reset(self) -> None:
        """Note that the fault is over, so that the next one is logged at once."""
        with self._lock:
            self._logged_at = {}
