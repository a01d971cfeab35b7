"""Background work that repeats, and carries on whatever one round runs into."""

import asyncio
import logging
import threading
import time
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager

from roomprint_shared.errors import RoomprintError
from roomprint_shared.retrying import ThrottledLog

log = logging.getLogger(__name__)


class Loop:
    """A thread that calls `work` every `period_s` seconds. An error is logged, and the loop goes on."""

    def __init__(self, name: str, period_s: float, work: Callable[[], None]) -> None:
        self.work = work
        self._name, self._period_s = name, period_s
        self._woken = threading.Event()
        self._stopped = False
        self._thread = threading.Thread(target=self._run, name=name, daemon=True)

    def start(self) -> None:
        """Start the thread. The first round runs at once."""
        self._thread.start()

    def wake(self) -> None:
        """Have the next round start now."""
        self._woken.set()

    def stop(self) -> None:
        """Wait up to ten seconds for the current round, and run no other."""
        self._stopped = True
        self.wake()
        self._thread.join(timeout=10)

    def _run(self) -> None:
        warnings = ThrottledLog(log)
        while not self._stopped:
            began = time.monotonic()
            self._woken.clear()
            try:
                self.work()
                warnings.reset()
            except RoomprintError as error:
                if not self._stopped:
                    warnings.warning("%s is waiting: %s", self._name, error, kind=str(error))
            except Exception:
                log.exception("%s failed, and will be tried again", self._name)
            if not self._stopped:
                self._woken.wait(max(0, self._period_s - (time.monotonic() - began)))


@asynccontextmanager
async def looping(loops: Sequence[Loop]) -> AsyncIterator[None]:
    """Run these loops during the block."""
    for loop in loops:
        loop.start()
    try:
        yield
    finally:
        for loop in loops:
            await asyncio.to_thread(loop.stop)
