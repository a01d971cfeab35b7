"""Other systems' nodes as monitors: they take no orders."""

from collections.abc import Sequence
from typing import Final
from uuid import uuid4

from pydantic import TypeAdapter

from roomprint.operations.site.config import SiteConfig
from roomprint.runtime.base import Runtime
from roomprint_shared.wire import MAX_BATCH_READINGS, Batch, Health, Name, Radio, Reading

NAME: Final = TypeAdapter[str](Name)
LISTENING: Final = Health(mode="capture", takes_orders=False)


async def admit(
    runtime: Runtime,
    config: SiteConfig,
    monitor: str,
    radio: Radio,
    readings: Sequence[Reading],
    health: Health = LISTENING,
    *,
    cadence_s: float,
    censored: bool,
) -> None:
    """A node cannot be told to idle, so what it hears meanwhile is dropped here."""
    if config.mode_of(monitor, radio, runtime.store.clock()) == "idle":
        readings, health = [], health.model_copy(update={"mode": "idle"})
    for start in range(0, max(len(readings), 1), MAX_BATCH_READINGS):
        part = list(readings[start : start + MAX_BATCH_READINGS])
        # The parsers have checked each field, and a failure here would put addresses into a traceback.
        batch = Batch.model_construct(
            monitor=monitor, radio=radio, batch=uuid4().hex, readings=part, health=health
        )
        await runtime.ingest.admit(config.name, batch, cadence_s=cadence_s, censored=censored)
