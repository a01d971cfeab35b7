"""An API replica. It keeps nothing that another could not take over."""

import asyncio
import logging
import time
from collections import Counter
from collections.abc import AsyncIterator, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from typing import Final

import nats
from nats.aio.client import Client
from nats.aio.msg import Msg
from pydantic import TypeAdapter
from pydantic_core import from_json, to_json
from typing_extensions import override

from roomprint.operations.ingest.enrolment import Candidate, loudest
from roomprint.operations.jobs import child_process
from roomprint.operations.tracking.snapshots import EstimateSnapshot
from roomprint.runtime.base import Runtime, Service, TrackerLoad
from roomprint.runtime.cluster import bus, locks, messages
from roomprint.runtime.cluster.keys import SharedKeys
from roomprint.runtime.loops import Loop
from roomprint.science.tracking import Explanation
from roomprint.settings import ServerSettings
from roomprint.storage.journal import Entry
from roomprint_shared.errors import UnavailableError
from roomprint_shared.wire import Radio

log = logging.getLogger(__name__)

# How long other processes get to answer a question that the caller can do without.
ASK_S: Final = 0.3

_CANDIDATES: Final = TypeAdapter(list[Candidate])
_EXPLANATION: Final = TypeAdapter[Explanation | None](Explanation | None)


class Replica(Runtime):
    """Serves the API, publishes readings to the workers, and holds their latest estimates."""

    _nats: Client

    def __init__(self, settings: ServerSettings) -> None:
        bus.require_shared_database(settings)
        self._keys, self._has_stream = SharedKeys(), True
        self._shown: dict[int, messages.PartitionState] = {}
        super().__init__(settings, self._keys, None, child_process.run)
        self.store.database.occupy(alone=False)
        self.loops.append(Loop("recording", 1.0, self.write_contacts))

    @override
    async def pass_on(self, entries: list[Entry]) -> list[bool]:
        """The batch ids commit only once every part is in the stream, so a batch that fails is new again."""
        loop = asyncio.get_running_loop()

        def publish() -> None:
            parts = list(messages.split(entries, self.settings.partitions))
            asyncio.run_coroutine_threadsafe(self._publish(parts), loop).result()

        return await asyncio.to_thread(self.journal.append, entries, publish)

    @override
    def snapshots(self, site: int) -> Sequence[EstimateSnapshot]:
        if len(self._shown) < self.settings.partitions:
            raise UnavailableError("not every partition has a worker yet; start `roomprint work`")
        current = (s.snapshots if s.is_current else s.orphaned for s in list(self._shown.values()))
        return [snapshot for snapshots in current for own, snapshot in snapshots if own == site]

    @override
    def load(self) -> TrackerLoad:
        loads = self._current_loads()
        delay_s = max((load.delay_s for load in loads if load.delay_s is not None), default=None)
        return TrackerLoad(self.backlog(), delay_s, sum((load.late for load in loads), Counter()))

    @override
    def backlog(self) -> int:
        return max((load.backlog for load in self._current_loads()), default=0)

    @override
    async def explain(self, site: int, radio: Radio, device: str) -> Explanation | None:
        subject = f"{bus.EXPLAIN}.{bus.partition_of(device, self.settings.partitions)}"
        try:
            answer = await self._nats.request(subject, to_json((site, radio, device)), timeout=ASK_S)
        except nats.errors.Error:
            return None
        return _EXPLANATION.validate_json(answer.data)

    @override
    async def candidates(self, window: tuple[int, float]) -> list[Candidate]:
        """A monitor's batches may have gone to any replica, so all are asked."""
        found: list[Candidate] = []

        async def gather(answer: Msg) -> None:
            found.extend(_CANDIDATES.validate_json(answer.data))

        with bus.outages_named():
            answers = await self._nats.subscribe(self._nats.new_inbox(), cb=gather)
            await self._nats.publish(bus.CANDIDATES, to_json(window), reply=answers.subject)
            await asyncio.sleep(ASK_S)
            await answers.unsubscribe()
        return loudest(found)

    @override
    @asynccontextmanager
    async def running(self, services: Sequence[Service]) -> AsyncIterator[None]:
        async with bus.connected(self.settings, self._reconnected) as self._nats, self.working():
            await self._nats.subscribe(f"{bus.SNAPSHOTS}.*", cb=self._receive_snapshots)
            await self._nats.subscribe(bus.CANDIDATES, cb=self._tell_candidates)
            await self._set_up_nats()
            duty = asyncio.create_task(self._stand_for_leader(services))
            try:
                yield
            finally:
                duty.cancel()
                with suppress(asyncio.CancelledError):
                    await duty

    def _current_loads(self) -> list[TrackerLoad]:
        return [state.load for state in list(self._shown.values()) if state.is_current]

    async def _publish(self, parts: list[tuple[int, bytes]]) -> None:
        streams = self._nats.jetstream(timeout=bus.TIMEOUT_S)
        with bus.outages_named():
            await asyncio.gather(
                *(streams.publish(f"{bus.READINGS}.{number}", data) for number, data in parts)
            )

    async def _receive_snapshots(self, message: Msg) -> None:
        self._shown[int(message.subject.rpartition(".")[2])] = messages.PartitionState(
            time.monotonic(), message.data
        )

    async def _tell_candidates(self, question: Msg) -> None:
        await question.respond(
            _CANDIDATES.dump_json(self.ingest.candidates.of(tuple(from_json(question.data))))
        )

    async def _reconnected(self) -> None:
        """NATS may have come back with nothing."""
        self._has_stream = False
        self._keys.doubt()

    async def _set_up_nats(self) -> None:
        with bus.outages_named():
            if not self._has_stream:
                await bus.ensure_stream(self._nats, self.settings.partitions)
                self._has_stream = True
            await self._keys.fetch(self._nats.jetstream(timeout=bus.TIMEOUT_S), self.store.clock())

    async def _stand_for_leader(self, services: Sequence[Service]) -> None:
        """Lead for as long as the lock is ours, and keep the keys current either way."""
        lock = locks.LockShare(self.store.database, locks.LEADER, 1)
        while True:
            try:
                async with AsyncExitStack() as duties:
                    duties.callback(lock.close)
                    is_leader = False
                    while True:
                        with suppress(UnavailableError):
                            await self._set_up_nats()
                        if await asyncio.to_thread(lock.claim) and not is_leader:
                            is_leader = True
                            await duties.enter_async_context(self.leading(services))
                            log.info("this replica now runs maintenance and the integrations")
                        await asyncio.sleep(1)
            except UnavailableError:
                pass  # the lock went with the connection, and the other loops report the outage
            except Exception:
                log.exception("leading failed, and will be tried again")
            await asyncio.sleep(1)
