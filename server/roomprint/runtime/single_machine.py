"""The whole server in one process, with no service to install."""

import asyncio
import time
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager

from roomprint.operations.ingest.enrolment import Candidate
from roomprint.operations.ingest.identities import DAY_S, pseudonyms_of
from roomprint.operations.jobs import child_process
from roomprint.operations.jobs.runner import Runner
from roomprint.operations.tracking.snapshots import Board
from roomprint.operations.tracking.trackers import CATCH_UP_BYTES, TICK_S, Trackers
from roomprint.runtime.base import Pace, Runtime, Service
from roomprint.runtime.loops import Loop
from roomprint.science.tracking import AWAY_AFTER_S, Explanation
from roomprint.settings import Settings
from roomprint.storage.data_folder import lock_folder
from roomprint.storage.journal import Entry
from roomprint.storage.keys import KeyFolder
from roomprint.storage.store import Clock
from roomprint_shared.wire import Radio


class SingleMachine(Runtime):
    def __init__(
        self, settings: Settings, clock: Clock = time.time, runner: Runner = child_process.run
    ) -> None:
        self._folder_lock = lock_folder(settings.data)
        super().__init__(settings, KeyFolder(settings.data / "keys"), clock, runner)
        self.store.database.occupy(alone=True)
        self._trackers = Trackers(self.store, self.shelf)
        self._recording = Loop("recording", TICK_S, self._record)
        self.loops += [Loop("tracking", TICK_S, self._track), self._recording]

    async def pass_on(self, entries: list[Entry]) -> list[bool]:
        fresh = await asyncio.to_thread(self.journal.append, entries)
        for entry in entries:
            self._trackers.deliver(entry)
        return fresh

    def boards(self, site: int) -> Sequence[Board]:
        return self._trackers.boards.get(site, [])

    def backlog(self) -> int:
        return self._trackers.backlog()

    def pace(self) -> Pace:
        return Pace(self.backlog(), self._trackers.delay_s, self._trackers.late)

    async def explain(self, site: int, radio: Radio, device: str) -> Explanation | None:
        return self._trackers.explain(site, radio, device)

    async def candidates(self, window: tuple[int, float]) -> list[Candidate]:
        return self.door.candidates.of(window)

    @asynccontextmanager
    async def running(self, services: Sequence[Service]) -> AsyncIterator[None]:
        await asyncio.to_thread(self.catch_up)
        async with self.working(), self.leading(services):
            yield

    def catch_up(self) -> None:
        now, rosters = self.store.clock(), list(self.directory.rosters.values())
        since = now - AWAY_AFTER_S
        for roster in rosters:
            # Nothing stored links a stranger's pseudonyms of two days, so yesterday's would count twice.
            strangers = self.journal.newest(
                roster.id, "strangers", max(since, now // DAY_S * DAY_S), CATCH_UP_BYTES
            )
            no_strangers = set(
                pseudonyms_of([*roster.opted_out, *roster.key_of_address], roster, self.keys, now)
            )
            for entry in (*self.journal.newest(roster.id, "enrolled", since, CATCH_UP_BYTES), *strangers):
                entry.readings = [reading for reading in entry.readings if reading[0] not in no_strangers]
                self._trackers.deliver(entry)
        self.recorder.unwritten += self._trackers.catch_up(rosters, now)

    def close(self) -> None:
        super().close()
        self._folder_lock.close()

    def _track(self) -> None:
        if news := self._trackers.step(self.directory.rosters.values(), self.store.clock()):
            self.recorder.unwritten += news
            self._recording.wake()

    def _record(self) -> None:
        self.recorder.write_news()
        self.write_contacts()
