"""A tracker worker: it follows its share of the partitions, and takes over those of one that dies."""

import asyncio
import logging
import signal
import time
from contextlib import suppress
from typing import Final

import nats
from nats.aio.client import Client
from nats.aio.msg import Msg
from nats.aio.subscription import Subscription
from nats.js.api import ConsumerConfig, DeliverPolicy
from pydantic_core import from_json, to_json

from roomprint.operations.ingest.config_cache import ConfigCache
from roomprint.operations.tracking.map_cache import MapCache
from roomprint.operations.tracking.trackers import CATCH_UP_BYTES, TICK_S
from roomprint.runtime.base import TrackerLoad
from roomprint.runtime.cluster import bus, locks, messages
from roomprint.runtime.loops import Loop, looping
from roomprint.runtime.steady_trackers import SteadyTrackers
from roomprint.runtime.timekeeping import Timekeeper
from roomprint.runtime.writer import BackgroundWriter
from roomprint.settings import ServerSettings
from roomprint.storage.clock import Clock
from roomprint.storage.data_folder import open_database
from roomprint.storage.store import Store
from roomprint_shared.errors import UnavailableError

log = logging.getLogger(__name__)

# The recent past arrives in a rush. Should it never finish, tracking starts all the same after this long.
CATCH_UP_LIMIT_S: Final = 5.0
# The last owner of a partition may store a move after the new one has read the devices' zones. So the new one
# states them again after so many ticks, or the stored zones would stay wrong until the next move.
RESTATE_AT_TICKS: Final = (5, 20)


class Partition:
    """One share of the devices: its place in the stream, and its trackers."""

    def __init__(self, number: int, trackers: SteadyTrackers) -> None:
        self.number, self.trackers = number, trackers
        self.ticks = 0  # since the recent past was tracked again
        self._has_past = False
        self._taken = time.monotonic()
        self._sequence = 0
        self._subscriptions: list[Subscription] = []

    @property
    def is_ready(self) -> bool:
        """Whether the stream's recent readings have arrived, or have been waited for long enough."""
        return self._has_past or time.monotonic() - self._taken > CATCH_UP_LIMIT_S

    async def follow(self, client: Client) -> None:
        """From where it left off or, the first time, from the recent past."""
        await self.leave()
        streams = client.jetstream(timeout=bus.TIMEOUT_S)
        stored = (await streams.stream_info(bus.STREAM)).state
        if not 0 < self._sequence <= stored.last_seq:  # or the stream has been lost and begun anew
            self._sequence = stored.last_seq - int(
                stored.messages * min(1, CATCH_UP_BYTES / (stored.bytes or 1))
            )
        start = ConsumerConfig(
            deliver_policy=DeliverPolicy.BY_START_SEQUENCE, opt_start_seq=self._sequence + 1
        )
        readings = await streams.subscribe(
            f"{bus.READINGS}.{self.number}",
            stream=bus.STREAM,
            cb=self._receive,
            config=start,
            ordered_consumer=True,
        )
        self._subscriptions = [
            readings,
            await client.subscribe(f"{bus.EXPLAIN}.{self.number}", cb=self._explain),
        ]
        consumer = await readings.consumer_info()
        self._has_past |= not (
            consumer.num_pending or (consumer.delivered and consumer.delivered.consumer_seq)
        )

    async def leave(self) -> None:
        """Stop receiving this partition's readings and questions."""
        for subscription in self._subscriptions:
            with suppress(nats.errors.Error):
                await subscription.unsubscribe()
        self._subscriptions = []

    async def _receive(self, message: Msg) -> None:
        self._sequence = message.metadata.sequence.stream
        for entry in messages.entries_of(message.data):
            self.trackers.deliver(entry)
        self._has_past |= message.metadata.num_pending == 0

    async def _explain(self, question: Msg) -> None:
        await question.respond(to_json(self.trackers.explain(*from_json(question.data))))


class Worker:
    """The process of `roomprint work`."""

    _nats: Client
    _loop: asyncio.AbstractEventLoop

    def __init__(self, settings: ServerSettings) -> None:
        bus.require_shared_database(settings)
        self._settings = settings
        database = open_database(settings)
        self._store = Store(database, Clock(database.time))
        self._timekeeper = Timekeeper(self._store)
        self._config_cache = ConfigCache(self._store, None)
        self._config_cache.refresh()
        self._map_cache = MapCache(self._store)
        self._writer = BackgroundWriter(self._store)
        self._recording = Loop("recording", TICK_S, self._writer.write_ticks)
        self._shares = locks.LockShare(self._store.database, locks.PARTITION, settings.partitions)
        self._partitions: dict[int, Partition] = {}
        self._followed: set[int] = set()

    async def run(self) -> None:
        """Until told to stop."""
        self._loop, stop = asyncio.get_running_loop(), asyncio.Event()
        for number in (signal.SIGTERM, signal.SIGINT):
            self._loop.add_signal_handler(number, stop.set)
        loops = [
            Loop("refreshing", 0.5, self._config_cache.refresh),
            Loop("timekeeping", 1.0, self._timekeeper.run),
            Loop("tracking", TICK_S, self._track),
            self._recording,
        ]
        async with bus.connected(self._settings, self._reconnected) as self._nats, looping(loops):
            while not stop.is_set():
                # In an outage it tracks on with what it has; the loops say what is wrong.
                with suppress(UnavailableError):
                    await self._take(await asyncio.to_thread(self._shares.claim, set(self._partitions)))
                with suppress(TimeoutError):
                    await asyncio.wait_for(stop.wait(), TICK_S)
        self._shares.close()

    async def _reconnected(self) -> None:
        self._followed.clear()  # a restarted NATS has forgotten its consumers

    async def _take(self, numbers: set[int]) -> None:
        before = self._partitions
        self._partitions = {number: before.get(number) or self._partition(number) for number in numbers}
        if numbers != before.keys():
            log.info("tracking partitions %s", sorted(numbers))
        self._followed &= numbers
        for number in before.keys() - numbers:
            await before[number].leave()
        for number in numbers - self._followed:
            with bus.outages_named():
                await self._partitions[number].follow(self._nats)
            self._followed.add(number)

    def _partition(self, number: int) -> Partition:
        count = self._settings.partitions
        trackers = SteadyTrackers(
            self._store,
            self._map_cache,
            shares=count,
            owns=lambda device: bus.partition_of(device, count) == number,
        )
        return Partition(number, trackers)

    def _track(self) -> None:
        partitions = [partition for partition in self._partitions.values() if partition.is_ready]
        backlog = sum(partition.trackers.backlog() for partition in partitions if partition.ticks)
        for partition in partitions:
            trackers, configs = partition.trackers, list(self._config_cache.configs.values())
            if not partition.ticks:
                self._writer.unwritten += trackers.catch_up(configs, self._store.clock())
            self._writer.unwritten += trackers.step(configs, self._store.clock())
            partition.ticks += 1
            if partition.ticks in RESTATE_AT_TICKS:
                self._writer.unwritten += trackers.restated(configs, self._store.clock())
            packed = messages.pack_snapshots(
                trackers.labelled, TrackerLoad(backlog, trackers.delay_s, trackers.late)
            )
            asyncio.run_coroutine_threadsafe(self._show(partition.number, packed), self._loop)
        self._recording.wake()

    async def _show(self, number: int, packed: bytes) -> None:
        try:
            await self._nats.publish(f"{bus.SNAPSHOTS}.{number}", packed)
        except nats.errors.MaxPayloadError:
            log.error("a partition's estimates take %d bytes; raise max_payload in NATS", len(packed))
        except nats.errors.Error:
            pass  # NATS is away, and the next tick's will be newer
