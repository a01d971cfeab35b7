"""Delivering events to webhooks or notifiers, in order and with retries. Each has a task of its own."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import AsyncExitStack
from typing import Any, Final, Generic, TypeVar, TypeVarTuple

from prometheus_client import Counter

from roomprint.integrations import background
from roomprint.operations.delivery.receivers import EventOutbox, Payload
from roomprint.storage.store import Store
from roomprint_shared.errors import NotFoundError, UnavailableError
from roomprint_shared.retrying import ThrottledLog

log = logging.getLogger(__name__)
Result = TypeVar("Result")
Arguments = TypeVarTuple("Arguments")

# After a fault of our own. A full disk must not mean that a message is repeated several times a second.
FAULT_PAUSE_S: Final = 10.0


class Sender(Generic[Payload]):
    """Polls one outbox, and sends what waits in it."""

    def __init__(
        self,
        store: Store,
        outbox: EventOutbox[Any, Payload],
        send: Callable[[Payload], Awaitable[str | None]],
        wait_s: Callable[[int], float],
        outcomes: Counter,
    ) -> None:
        """`send` returns why it failed, if it did. `wait_s` is the pause after so many failures."""
        self._store, self._outbox, self._send, self._wait_s, self._outcomes = (
            store,
            outbox,
            send,
            wait_s,
            outcomes,
        )
        self._noun = outbox.table.__name__.lower()
        self._warnings = ThrottledLog(log)
        self._busy: dict[int, asyncio.Task[None]] = {}
        self._not_before: dict[int, float] = {}
        # Not the loop's own threads, which ingest needs while these may be waiting for the database.
        self._thread = ThreadPoolExecutor(1, f"{self._noun}s")

    async def run(self, stopping: asyncio.Event, poll_s: float) -> None:
        """Poll for undelivered events until `stopping` is set."""
        async with AsyncExitStack() as stack, asyncio.TaskGroup() as tasks:
            stack.callback(self._thread.shutdown, wait=False, cancel_futures=True)
            while await background.pause(stopping, poll_s):
                self._busy = {number: task for number, task in self._busy.items() if not task.done()}
                for site, number in await self._due():
                    self._busy[number] = tasks.create_task(self._catch_up(site, number, stopping))

    async def _due(self) -> list[tuple[str, int]]:
        try:
            behind = await self._in_thread(self._outbox.behind, self._store)
        except Exception as error:  # noqa: BLE001 - it is logged, and the next round tries again
            self._warn(error)
            return []
        now = time.monotonic()
        return [
            (site, number)
            for site, number, failures in behind
            if number not in self._busy and (not failures or now >= self._not_before.get(number, 0))
        ]

    async def _catch_up(self, site: str, number: int, stopping: asyncio.Event) -> None:
        """One delivery at a time, until one fails or none is left."""
        try:
            while not stopping.is_set() and (
                found := await self._in_thread(self._outbox.next, self._store, site, number)
            ):
                name, events, payload = found
                if error := await self._send(payload):
                    return await self._in_thread(self._failed, site, number, name, error)
                await self._in_thread(self._delivered, site, number, name, events)
        except NotFoundError:
            pass  # the receiver has been deleted
        except Exception as error:  # noqa: BLE001 - one receiver's trouble must not stop the others
            self._warn(error)
            await background.pause(stopping, FAULT_PAUSE_S)

    async def _in_thread(self, work: Callable[[*Arguments], Result], *arguments: *Arguments) -> Result:
        return await asyncio.get_running_loop().run_in_executor(self._thread, work, *arguments)

    def _delivered(self, site: str, number: int, name: str, events: list[int]) -> None:
        with self._store.record(site) as opened:
            failures = self._outbox.note_success(opened, number, events[-1])
        self._outcomes.labels(site, name, "delivered").inc(len(events))
        if failures:
            log.info("%s %r works again", self._noun, name, extra={"site": site})

    def _failed(self, site: str, number: int, name: str, error: str) -> None:
        with self._store.record(site) as opened:
            failures, lost = self._outbox.note_failure(opened, number, error, self._store.clock.trusted())
        self._not_before[number] = time.monotonic() + self._wait_s(failures)
        self._outcomes.labels(site, name, "failed").inc()
        self._outcomes.labels(site, name, "given_up").inc(lost)
        if failures == 1:
            log.warning("%s %r will be retried: %s", self._noun, name, error, extra={"site": site})
        if lost:
            log.warning("%s %r gave up %d old events", self._noun, name, lost, extra={"site": site})

    def _warn(self, error: Exception) -> None:
        trace = not isinstance(error, UnavailableError)
        self._warnings.warning("%ss are waiting: %s", self._noun, error, trace=trace)
