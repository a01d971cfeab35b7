"""The whole server in one process, with no service to install."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress

from typing_extensions import override

from roomprint.operations.ingest.enrolment import Candidate
from roomprint.operations.ingest.identities import DAY_S, pseudonyms_of
from roomprint.operations.jobs import child_process
from roomprint.operations.jobs.runner import Runner
from roomprint.operations.tracking.snapshots import EstimateSnapshot
from roomprint.operations.tracking.trackers import CATCH_UP_BYTES, TICK_S
from roomprint.runtime.base import Runtime, Service, TrackerLoad
from roomprint.runtime.loops import Loop
from roomprint.runtime.steady_trackers import SteadyTrackers
from roomprint.science.tracking import AWAY_AFTER_S, Explanation
from roomprint.settings import ServerSettings
from roomprint.storage.clock import Clock
from roomprint.storage.data_folder import lock_folder
from roomprint.storage.journal import Entry
from roomprint.storage.keys import KeyFolder
from roomprint_shared.errors import UnavailableError
from roomprint_shared.wire import Radio


class SingleMachine(Runtime):
    """A server whose trackers run on a thread of its own process."""

    def __init__(
        self, settings: ServerSettings, clock: Clock | None = None, runner: Runner = child_process.run
    ) -> None:
        self._folder_lock = lock_folder(settings.data)
        super().__init__(settings, KeyFolder(settings.data / "keys"), clock or Clock(), runner)
        self.store.database.occupy(alone=True)
        self.store.database.allow_shrinking()
        self._trackers = SteadyTrackers(self.store, self.map_cache)
        self._recording = Loop("recording", TICK_S, self._record)
        self.loops += [Loop("tracking", TICK_S, self._track), self._recording]

    @override
    async def pass_on(self, entries: list[Entry]) -> list[bool]:
        fresh = await asyncio.to_thread(self.journal.append, entries)
        for entry in entries:
            self._trackers.deliver(entry)
        return fresh

    @override
    def snapshots(self, site: int) -> Sequence[EstimateSnapshot]:
        return self._trackers.labelled.get(site, [])

    @override
    def backlog(self) -> int:
        return self._trackers.backlog()

    @override
    def load(self) -> TrackerLoad:
        return TrackerLoad(self.backlog(), self._trackers.delay_s, self._trackers.late.copy())

    @override
    async def explain(self, site: int, radio: Radio, device: str) -> Explanation | None:
        return self._trackers.explain(site, radio, device)

    @override
    async def candidates(self, window: tuple[int, float]) -> list[Candidate]:
        return self.ingest.candidates.of(window)

    @override
    @asynccontextmanager
    async def running(self, services: Sequence[Service]) -> AsyncIterator[None]:
        await asyncio.to_thread(self.catch_up)
        async with self.working(), self.leading(services):
            yield

    def catch_up(self) -> None:
        """Track the journal's last minutes again, so that devices are placed as soon as the server starts."""
        now, configs = self.store.clock(), list(self.config_cache.configs.values())
        since = now - AWAY_AFTER_S
        for config in configs:
            # Nothing stored links a stranger's pseudonyms of two days, so yesterday's would count twice.
            strangers = self.journal.newest(
                config.id, "strangers", max(since, now // DAY_S * DAY_S), now, CATCH_UP_BYTES
            )
            no_strangers = set(pseudonyms_of(config.listed_addresses, config, self.keys, now))
            for entry in (
                *self.journal.newest(config.id, "enrolled", since, now, CATCH_UP_BYTES),
                *strangers,
            ):
                entry.readings = [reading for reading in entry.readings if reading[0] not in no_strangers]
                self._trackers.deliver(entry)
        self.writer.unwritten += self._trackers.catch_up(configs, now)

    @override
    def close(self) -> None:
        with suppress(UnavailableError):  # history then ends up to a minute early, as after a crash
            self.writer.unwritten += self._trackers.unreported(
                self.config_cache.configs.values(), self.store.clock()
            )
            self.writer.write_ticks()
            if self.recorder:
                self.recorder.write_all()
        super().close()
        self._folder_lock.release()

    def _track(self) -> None:
        if changes := self._trackers.step(self.config_cache.configs.values(), self.store.clock()):
            self.writer.unwritten += changes
            self._recording.wake()

    def _record(self) -> None:
        self.writer.write_ticks()
        self.write_contacts()
