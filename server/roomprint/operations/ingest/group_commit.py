"""Acknowledging batches only once they are stored, at the cost of one commit for many."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from typing import Final

from roomprint.storage.journal import Entry
from roomprint_shared.errors import OverloadedError

# Several seconds of the most that one process can take, and some tens of megabytes.
MAX_WAITING_READINGS: Final = 250_000
# The least time from one commit's start to the next. Each costs as much as several batches.
COMMIT_GAP_S: Final = 0.008


class GroupCommit:
    """While one group of batches is being written, the next one gathers. Used from the event loop only."""

    def __init__(
        self, store: Callable[[list[Entry]], Awaitable[list[bool]]], backlog: Callable[[], int]
    ) -> None:
        """`backlog` says how many readings are stored, and still wait for their trackers."""
        self._store, self._backlog = store, backlog
        self._group: list[tuple[Entry, asyncio.Future[bool]]] = []
        self._waiting = 0
        self._next_commit = 0.0  # the soonest, in monotonic time
        self._writer: asyncio.Task[None] | None = None

    async def submit(self, entry: Entry) -> bool:
        """Wait until the entry is stored. Returns False if its batch id had been seen before."""
        # Heartbeats always get in, or a busy server would take its monitors for dead.
        if entry.readings and self._waiting + self._backlog() > MAX_WAITING_READINGS:
            raise OverloadedError(
                "the server has more readings than it can place; send this batch again soon"
            )
        stored = asyncio.get_running_loop().create_future()
        self._group.append((entry, stored))
        self._waiting += len(entry.readings)
        if self._writer is None or self._writer.done():
            self._writer = asyncio.create_task(self._write())
        # A client that hangs up must not cancel what the writer is about to answer.
        return bool(await asyncio.shield(stored))

    async def _write(self) -> None:
        while self._group:
            await asyncio.sleep(self._next_commit - time.monotonic())
            self._next_commit = time.monotonic() + COMMIT_GAP_S
            group, self._group = self._group, []
            count = sum(len(entry.readings) for entry, _ in group)
            try:
                fresh = await self._store([entry for entry, _ in group])
            except Exception as error:  # noqa: BLE001 - each waiting request raises it
                for _, stored in group:
                    stored.set_exception(error)
            else:
                for (_, stored), is_new in zip(group, fresh, strict=True):
                    stored.set_result(is_new)
            self._waiting -= count
