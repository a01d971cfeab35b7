"""What the services have in common: stopping cleanly, and logging an outage once."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator, Callable, Coroutine
from contextlib import asynccontextmanager, suppress
from typing import Final

# Time to say goodbye to a broker, or to note a delivery that was just made.
GRACE_S: Final = 3.0
REPEAT_AFTER_S: Final = 600.0


@asynccontextmanager
async def running(work: Callable[[asyncio.Event], Coroutine[None, None, None]]) -> AsyncIterator[None]:
    """Run `work` during the block. It should return once its event is set; if not, it is cancelled."""
    stopping = asyncio.Event()
    task = asyncio.create_task(work(stopping))
    try:
        yield
    finally:
        stopping.set()
        await asyncio.wait([task], timeout=GRACE_S)
        task.cancel()
        await asyncio.wait([task], timeout=GRACE_S)


async def pause(stopping: asyncio.Event, seconds: float) -> bool:
    """Wait so long, or until told to stop. Says whether to go on."""
    with suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            await stopping.wait()
    return not stopping.is_set()


class Complaints:
    """Each kind of warning now and then, however often its cause comes back."""

    def __init__(self, log: logging.Logger) -> None:
        self._log = log
        self._made: dict[str, float] = {}

    def warn(self, message: str, *arguments: object, trace: bool = False) -> None:
        now = time.monotonic()
        if now - self._made.get(message, -REPEAT_AFTER_S) >= REPEAT_AFTER_S:
            self._made[message] = now
            self._log.warning(message, *arguments, exc_info=trace)

    def clear(self) -> None:
        self._made.clear()
