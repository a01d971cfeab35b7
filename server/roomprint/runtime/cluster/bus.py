"""The connection to NATS, and the names used on it."""

import logging
import zlib
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress
from typing import Final

import nats
from nats.aio.client import Client
from nats.js.api import StreamConfig

from roomprint.science.tracking import AWAY_AFTER_S
from roomprint.settings import ServerSettings
from roomprint_shared.errors import BadInputError, ConflictError, UnavailableError
from roomprint_shared.retrying import ThrottledLog

log = logging.getLogger(__name__)

STREAM: Final = "roomprint-readings"
# All but the last are followed by a partition's number. Only readings are stored.
READINGS: Final = "roomprint.readings"
SNAPSHOTS: Final = "roomprint.snapshots"
EXPLAIN: Final = "roomprint.explain"
CANDIDATES: Final = "roomprint.candidates"
# All that a worker needs in order to take over. History is in PostgreSQL.
STREAM_KEPT_S: Final = AWAY_AFTER_S
TIMEOUT_S: Final = 3.0


def partition_of(device: str, partitions: int) -> int:
    """The partition that tracks a device key. It is the same in every process."""
    return zlib.crc32(device.encode()) % partitions


def require_shared_database(settings: ServerSettings) -> None:
    """Refuse settings that name only one of NATS and PostgreSQL."""
    if not (settings.database_url and settings.nats_url):
        raise BadInputError("several machines need both ROOMPRINT_NATS_URL and ROOMPRINT_DATABASE_URL")


@contextmanager
def outages_named() -> Iterator[None]:
    """Raise NATS's errors as `UnavailableError`, which tells a client to try again."""
    try:
        yield
    except (nats.errors.Error, OSError) as error:
        raise UnavailableError(f"NATS cannot be used: {error or type(error).__name__}") from error


@asynccontextmanager
async def connected(
    settings: ServerSettings, reconnected: Callable[[], Awaitable[None]] | None = None
) -> AsyncIterator[Client]:
    """Waits for NATS, and finds it again whenever it goes."""
    assert settings.nats_url
    warnings = ThrottledLog(log)

    async def warn(error: Exception) -> None:
        warnings.warning("NATS: %s", str(error) or type(error).__name__, kind=type(error).__name__)

    client = await nats.connect(
        settings.nats_url.get_secret_value().split(","),
        max_reconnect_attempts=-1,
        reconnect_time_wait=0.5,
        # A server that has vanished without a word is given up after some seconds, and not minutes.
        ping_interval=2,
        pending_size=0,  # nothing is buffered: a snapshot would be stale, and a batch is sent again
        error_cb=warn,
        reconnected_cb=reconnected,
    )
    try:
        with outages_named():
            await ensure_stream(client, settings.partitions)
        yield client
    finally:
        with suppress(nats.errors.Error, OSError):
            await client.close()


async def ensure_stream(client: Client, partitions: int) -> None:
    """Create the readings stream if it is missing. Refuses one with another number of partitions."""
    streams = client.jetstream(timeout=TIMEOUT_S)
    subjects = [f"{READINGS}.{partition}" for partition in range(partitions)]
    try:
        found = (await streams.stream_info(STREAM)).config.subjects or []
    except nats.js.errors.NotFoundError:
        await streams.add_stream(StreamConfig(name=STREAM, subjects=subjects, max_age=STREAM_KEPT_S))
        return
    if len(found) != partitions:
        raise ConflictError(
            f"the cluster has {len(found)} partitions and ROOMPRINT_PARTITIONS says {partitions}; "
            f"to change it, stop everything and delete the stream {STREAM}"
        )
