"""One server process: its storage, ingest and its background work, wired together."""

import asyncio
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import AsyncIterator, Callable, Iterable, Sequence
from contextlib import AbstractAsyncContextManager, AsyncExitStack, asynccontextmanager, suppress
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from roomprint.operations.access.audit import AuditBuffer
from roomprint.operations.access.sessions import Authenticator
from roomprint.operations.alerts import evaluation
from roomprint.operations.history.people import PeopleCache
from roomprint.operations.history.recorder import SAMPLE_EVERY_S, CountRecorder
from roomprint.operations.ingest.batches import Ingest
from roomprint.operations.ingest.config_cache import ConfigCache
from roomprint.operations.ingest.enrolment import Candidate
from roomprint.operations.ingest.group_commit import GroupCommit
from roomprint.operations.ingest.identities import key_days, pseudonyms_of
from roomprint.operations.jobs.runner import JobRunner, Runner
from roomprint.operations.maps import learning
from roomprint.operations.tracking import snapshots
from roomprint.operations.tracking.locating import ExplainedEstimate, as_corrected, explained
from roomprint.operations.tracking.map_cache import MapCache
from roomprint.operations.tracking.snapshots import EstimateSnapshot
from roomprint.runtime import maintenance
from roomprint.runtime.loops import Loop, looping
from roomprint.runtime.planners import planners
from roomprint.runtime.timekeeping import Timekeeper
from roomprint.runtime.writer import BackgroundWriter
from roomprint.science.tracking import Explanation
from roomprint.settings import ServerSettings
from roomprint.storage.clock import Clock
from roomprint.storage.data_folder import open_database, open_journal
from roomprint.storage.journal import Entry
from roomprint.storage.keys import KeyStore
from roomprint.storage.store import Store
from roomprint_shared.errors import NotFoundError, UnavailableError
from roomprint_shared.wire import RADIOS, Radio

# Something that one process runs on behalf of all, such as an integration.
Service = Callable[["Runtime"], AbstractAsyncContextManager[None]]


class TrackerLoad(NamedTuple):
    """How the trackers are keeping up."""

    backlog: int  # readings that wait for a tick
    delay_s: float | None  # from the arrival of the last tick's oldest batch to its estimate
    late: Counter[str]  # readings since the start, by site


class Runtime(ABC):
    """A server process. Its trackers run inside it (`SingleMachine`) or in workers (`Replica`)."""

    def __init__(self, settings: ServerSettings, keys: KeyStore, clock: Clock | None, runner: Runner) -> None:
        """With no `clock`, it follows PostgreSQL's."""
        self.settings, self.keys = settings, keys
        database = open_database(settings)
        self.store = Store(database, clock or Clock(database.time))
        self._timekeeper = Timekeeper(self.store, self._follow_step)
        self.journal = open_journal(settings, self.store.database)
        self.config_cache = ConfigCache(self.store, settings.admin_token)
        self.audit_buffer = AuditBuffer(self.store)
        self.authenticator = Authenticator(self.store, self.audit_buffer)
        self.submit = GroupCommit(self.pass_on, self.backlog).submit
        self.ingest = Ingest(self.store, self.config_cache, keys, self.submit)
        self.map_cache = MapCache(self.store)
        self.people = PeopleCache(self.store)
        self.writer = BackgroundWriter(self.store)
        self.recorder: CountRecorder | None = None  # on the leader
        self.jobs = JobRunner(self.store, planners(self.journal, runner), runner)
        self._runner = runner
        self.loops = [
            Loop("map building", 2.0, partial(self.jobs.drain, for_maps=True)),
            Loop("analysis", 2.0, partial(self.jobs.drain, for_maps=False)),
            Loop("refreshing", 1.0, self._refresh),
            Loop("auditing", 1.0, self.audit_buffer.write),
        ]
        self.store.on_change = partial(_wake, tuple(self.loops))
        self.config_cache.refresh()

    @abstractmethod
    async def pass_on(self, entries: list[Entry]) -> list[bool]:
        """Store entries durably and send them to their trackers. Returns whether each was new."""

    @abstractmethod
    def snapshots(self, site: int) -> Sequence[EstimateSnapshot]:
        """The latest estimates of the site with this id, from each of its trackers."""

    @abstractmethod
    def backlog(self) -> int:
        """How many readings wait for a tick. It is called for every batch, so it must be cheap."""

    @abstractmethod
    def load(self) -> TrackerLoad:
        """The trackers' backlog, delay and late readings, for the metrics."""

    @abstractmethod
    async def explain(self, site: int, radio: Radio, device: str) -> Explanation | None:
        """What each monitor heard of a device key in the last tick, or None if that is unknown."""

    @abstractmethod
    async def candidates(self, window: tuple[int, float]) -> list[Candidate]:
        """The loudest strangers of an enrolment window, given as its monitor's id and its end."""

    @abstractmethod
    def running(self, services: Sequence[Service]) -> AbstractAsyncContextManager[None]:
        """All background work, for as long as the server serves."""

    def snapshots_if_any(self, site: int) -> Sequence[EstimateSnapshot]:
        """As `snapshots`, but a cluster that lacks a worker has none, as if no monitor were listening."""
        try:
            return self.snapshots(site)
        except UnavailableError:
            return []

    async def estimate(self, site: str, name: str) -> ExplainedEstimate:
        """Where an enrolled device is now, and why."""
        config = await self.config_cache.config(site)
        key = config.key_of_name.get(name)
        if key is None:
            raise NotFoundError(f"site {site!r} has no device {name!r}")
        shown = self.snapshots(config.id)
        if (found := snapshots.find(shown, key)) is None:
            unheard = snapshots.unheard(shown, name, self.store.clock())
            return explained(unheard, [], None, never_heard=not config.enrolled[key].heard)
        snapshot, row = found
        why = await self.explain(config.id, snapshot.radio, key)
        basics, runners_up = snapshot.described([row], config)[0], snapshot.estimates.runners_up(row)
        return explained(*as_corrected(basics, runners_up, config.corrected.get(key)), why)

    async def stop_counting_as_stranger(self, site: str, *addresses: str) -> None:
        """Drop the pseudonyms of addresses that were just enrolled or opted out."""
        config, now = await self.config_cache.config(site), self.store.clock()
        retired = pseudonyms_of(addresses, config, self.keys, now)
        await self.submit(Entry(config.id, "", RADIOS[0], now, retired=retired))

    def new_maintenance(self) -> Loop:
        """A maintenance loop that has not been started."""
        return Loop(
            "maintenance",
            maintenance.PERIOD_S,
            maintenance.Maintenance(
                self.store, self.journal, self.config_cache, self.settings.audit_days
            ).run,
        )

    def new_counting(self) -> Loop:
        """A loop that records the zones' counts and gaps, and has not been started."""
        self.recorder = recorder = CountRecorder(self.store, self.snapshots_if_any)
        return Loop("counting", SAMPLE_EVERY_S, lambda: recorder.run(self.config_cache.configs.values()))

    def new_alerting(self) -> Loop:
        """A loop that evaluates the alert rules, and has not been started."""
        evaluator = evaluation.RuleEvaluator(self.store, self.snapshots_if_any)
        return Loop(
            "alerting", evaluation.PERIOD_S, lambda: evaluator.run(self.config_cache.configs.values())
        )

    def new_learning(self) -> Loop:
        """A loop that learns from use, and has not been started."""
        learner = learning.Learner(self.store, self.journal, self._runner, self.jobs.stopping)

        def run() -> None:
            self.config_cache.refresh()  # so that it sees its own last fit
            learner.run(self.config_cache.configs.values())

        return Loop("learning", learning.PERIOD_S, run)

    def write_contacts(self) -> None:
        """Store the monitors' latest contacts, where that is due."""
        self.writer.write_contacts(self.config_cache.configs.values(), self.ingest.contacts)
        self.writer.write_first_heard(self.ingest.first_heard)
        self.ingest.batteries.write(self.store)

    def close(self) -> None:
        """Write the waiting audit entries, and close the databases."""
        with suppress(UnavailableError):  # the server must stop even while its database is away
            self.audit_buffer.write(counts=True)
        self.journal.close()
        self.store.database.close()

    @asynccontextmanager
    async def working(self) -> AsyncIterator[None]:
        """Run the loops that every process has, and close the databases afterwards."""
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
        """Run counting, maintenance, alerts, learning and integrations; in a cluster, only on the leader."""
        async with (
            looping([self.new_counting(), self.new_maintenance(), self.new_alerting(), self.new_learning()]),
            AsyncExitStack() as stack,
        ):
            for service in services:
                await stack.enter_async_context(service(self))
            yield

    def _refresh(self) -> None:
        self.ingest.forget_addresses()
        self.keys.keep_only(key_days(self.store.clock()))
        self._timekeeper.run()
        self.config_cache.refresh()
        self.people.refresh(self.config_cache.configs.values())

    def _follow_step(self, seconds: float) -> None:
        self.journal.check_segments_again()
        contacts, now = self.ingest.contacts, self.store.clock()
        for key, contact in contacts.copy().items():
            contacts[key] = replace(contact, time=min(contact.time + seconds, now))


def _wake(loops: Iterable[Loop]) -> None:
    for loop in loops:
        loop.wake()
