"""Running a service as a task, and stopping it cleanly."""

import asyncio
from collections.abc import AsyncIterator, Callable, Coroutine
from contextlib import asynccontextmanager, suppress
from typing import Final

# Time to say goodbye to a broker, or to note a delivery that was just made.
GRACE_S: Final = 3.0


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
