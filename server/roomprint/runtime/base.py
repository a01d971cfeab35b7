"""One server process: its storage, its door and its background work, wired together."""

import asyncio
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import AsyncIterator, Callable, Iterable, Sequence
from contextlib import AbstractAsyncContextManager, AsyncExitStack, asynccontextmanager
from functools import partial
from typing import NamedTuple

from roomprint.operations.ingest.batches import Door
from roomprint.operations.ingest.config_cache import Directory
from roomprint.operations.ingest.enrolment import Candidate
from roomprint.operations.ingest.group_commit import Intake
from roomprint.operations.ingest.identities import oldest_key_day, pseudonyms_of
from roomprint.operations.jobs.runner import JobRunner, Runner
from roomprint.operations.tracking import snapshots
from roomprint.operations.tracking.locating import ExplainedEstimate, explained
from roomprint.operations.tracking.map_cache import MapShelf
from roomprint.operations.tracking.snapshots import Board
from roomprint.runtime import maintenance
from roomprint.runtime.loops import Loop, looping
from roomprint.runtime.planners import planners
from roomprint.runtime.writer import Recorder
from roomprint.science.tracking import Explanation
from roomprint.settings import Settings
from roomprint.storage.data_folder import open_database, open_journal
from roomprint.storage.journal import Entry
from roomprint.storage.keys import KeyStore
from roomprint.storage.store import Clock, Store
from roomprint_shared.errors import NotFoundError
from roomprint_shared.wire import RADIOS, Radio

# Something that one process runs on behalf of all, such as an integration.
Service = Callable[["Runtime"], AbstractAsyncContextManager[None]]


class Pace(NamedTuple):
    """How the trackers are keeping up."""

    backlog: int  # readings that wait for a tick
    delay_s: float | None  # from the arrival of the last tick's oldest batch to its estimate
    late: Counter[str]  # readings since the start, by site


class Runtime(ABC):
    """The trackers are in this process (`SingleMachine`) or in workers (`roomprint.cluster`)."""

    def __init__(self, settings: Settings, keys: KeyStore, clock: Clock, runner: Runner) -> None:
        self.settings, self.keys = settings, keys
        self.store = Store(open_database(settings), clock)
        self.journal = open_journal(settings, self.store.database)
        self.directory = Directory(self.store, settings.admin_token)
        self.submit = Intake(self.pass_on, self.backlog).submit
        self.door = Door(self.store, self.directory, keys, self.submit)
        self.shelf = MapShelf(self.store)
        self.recorder = Recorder(self.store)
        self.jobs = JobRunner(self.store, planners(self.journal), runner)
        self.loops = [
            Loop("map building", 2.0, partial(self.jobs.drain, for_maps=True)),
            Loop("analysis", 2.0, partial(self.jobs.drain, for_maps=False)),
            Loop("refreshing", 1.0, self._refresh),
        ]
        self.store.on_change = partial(_wake, tuple(self.loops))
        self.directory.refresh()

    @abstractmethod
    async def pass_on(self, entries: list[Entry]) -> list[bool]:
        """Store entries for good and get them to their trackers. Says of each whether it is new."""

    @abstractmethod
    def boards(self, site: int) -> Sequence[Board]: ...

    @abstractmethod
    def backlog(self) -> int:
        """Readings that wait for a tick. Asked for every batch."""

    @abstractmethod
    def pace(self) -> Pace: ...

    @abstractmethod
    async def explain(self, site: int, radio: Radio, device: str) -> Explanation | None: ...

    @abstractmethod
    async def candidates(self, window: tuple[int, float]) -> list[Candidate]: ...

    @abstractmethod
    def running(self, services: Sequence[Service]) -> AbstractAsyncContextManager[None]:
        """All background work, for as long as the server serves."""

    async def estimate(self, site: str, name: str) -> ExplainedEstimate:
        """Where an enrolled device is now, and why."""
        roster = await self.directory.roster(site)
        key = roster.key_of_name.get(name)
        if key is None:
            raise NotFoundError(f"site {site!r} has no device {name!r}")
        shown = self.boards(roster.id)
        if (found := snapshots.find(shown, key)) is None:
            return explained(snapshots.unheard(shown, name, self.store.clock()), [], None)
        board, row = found
        why = await self.explain(roster.id, board.radio, key)
        return explained(board.described([row], roster)[0], board.estimates.runners_up(row), why)

    async def stop_counting_as_stranger(self, site: str, address: str) -> None:
        """Drop the pseudonyms of an address that was just enrolled or opted out."""
        roster, now = await self.directory.roster(site), self.store.clock()
        retired = pseudonyms_of([address], roster, self.keys, now)
        await self.submit(Entry(roster.id, "", RADIOS[0], now, retired=retired))

    def new_upkeep(self) -> Loop:
        return Loop(
            "upkeep",
            maintenance.PERIOD_S,
            maintenance.Upkeep(self.store, self.journal, self.directory, self.boards).run,
        )

    def write_contacts(self) -> None:
        self.recorder.write_contacts(self.directory.rosters.values(), self.door.contacts)

    def close(self) -> None:
        self.journal.database.close()
        self.store.database.close()

    @asynccontextmanager
    async def working(self) -> AsyncIterator[None]:
        """What every process does."""
        try:
            async with looping(self.loops):
                try:
                    yield
                finally:
                    self.jobs.stopping.set()
        finally:
            await asyncio.to_thread(self.close)

    @asynccontextmanager
    async def leading(self, services: Sequence[Service]) -> AsyncIterator[None]:
        """What only one does."""
        async with looping([self.new_upkeep()]), AsyncExitStack() as stack:
            for service in services:
                await stack.enter_async_context(service(self))
            yield

    def _refresh(self) -> None:
        self.door.forget_addresses()
        self.keys.destroy_before(oldest_key_day(self.store.clock()))
        self.directory.refresh()


def _wake(loops: Iterable[Loop]) -> None:
    for loop in loops:
        loop.wake()
