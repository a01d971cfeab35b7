"""Other systems' nodes as monitors: they spell names their own way, and take no orders."""

from collections.abc import Iterable, Sequence
from typing import Final
from uuid import uuid4

from pydantic import TypeAdapter

from roomprint.operations.site.config import SiteConfig
from roomprint.runtime.base import Runtime
from roomprint_shared.wire import MAX_BATCH_READINGS, Batch, Health, Name, Radio, Reading

NAME: Final = TypeAdapter[str](Name)
LISTENING: Final = Health(mode="capture", takes_orders=False)


class Spellings:
    """FIND3 and ESPresense lower-case names, and ESPresense writes `_` for a space."""

    def __init__(self, known: Iterable[str]) -> None:
        self._known = set(known)
        self._by_folded = {_folded(name): name for name in sorted(self._known, reverse=True)}

    def find(self, name: str) -> str | None:
        """The known name that a peer means by this spelling, if any."""
        return name if name in self._known else self._by_folded.get(_folded(name))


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


def _folded(name: str) -> str:
    return name.casefold().replace(" ", "_")
