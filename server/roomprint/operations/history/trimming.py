"""Deleting history that is past its retention, and packing stays, in steps too small to hold up a writer."""

import math
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any, Final

from sqlalchemy import Double, delete, literal, select, update

from roomprint.operations.history import counts, people, stay_packs
from roomprint.operations.history.periods import LENGTHS_S, MINUTES_KEPT_S
from roomprint.operations.ingest.identities import DAY_S
from roomprint.operations.site.config import SiteConfig
from roomprint.storage.models import (
    Alert,
    Count,
    Device,
    Event,
    HeadCount,
    ListeningSpan,
    Period,
    StoredStay,
)
from roomprint.storage.models.history import block_of
from roomprint.storage.store import Store
from roomprint_shared.errors import NotFoundError

# Each round rewrites the same few pages of every index, so fewer rounds spare an SD card.
EVERY_S: Final = 3_600.0
# A step of so many rows takes some tens of milliseconds.
STEP_ROWS: Final = 2_000
# Python's locks are not fair, so a waiting writer gets its turn only if there is a pause.
PAUSE_S: Final = 0.002


class Trimmer:
    """Goes through each site once an hour, and at once when its retention changes."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._done: dict[int, tuple[float, float]] = {}  # by site: the retention in days, and the oldest kept
        self._under_way: dict[int, tuple[float, Iterator[None]]] = {}

    def run(self, configs: Iterable[SiteConfig], *, seconds: float) -> None:
        """Work for about so long, and go on from there at the next call."""
        deadline = time.monotonic() + seconds
        for config in configs:
            days = config.settings.retention.history_days
            oldest = self._store.clock.trusted() - DAY_S * days
            done_days, done_oldest = self._done.get(config.id, (days, -math.inf))
            # Taken out while it runs, so that after an error it starts again.
            begun_days, steps = self._under_way.pop(config.id, (None, None))
            if steps is None and done_days == days and abs(oldest - done_oldest) < EVERY_S:
                continue
            if steps is None or begun_days != days:  # a retention that was raised again must delete no more
                steps = self._steps(config, oldest)
            with suppress(NotFoundError):  # the site has just been deleted
                for _ in steps:
                    if time.monotonic() > deadline:
                        self._under_way[config.id] = days, steps
                        break
                    time.sleep(PAUSE_S)
                else:
                    self._done[config.id] = days, oldest

    def _steps(self, config: SiteConfig, oldest: float) -> Iterator[None]:
        store = self._store
        with store.read(config.name) as site:
            # A count lasts until its zone's next row, so the last of the old ones may still hold.
            lasting = [
                row.id for row in counts.latest(site, oldest) if row.enrolled + row.stable + row.randomised
            ]
        yield from self._delete_logged(config, Event.time, oldest)
        yield from self._delete_logged(config, StoredStay.start, oldest, StoredStay.end < oldest)
        yield from self._delete_logged(config, Count.time, oldest, Count.id.not_in(lasting))
        for length_s in LENGTHS_S:
            cut = max(oldest, store.clock.trusted() - MINUTES_KEPT_S) if length_s == LENGTHS_S[-1] else oldest
            old = Period.length_s == length_s, Period.start <= int(cut) - length_s
            # In the index's order, or PostgreSQL would read the whole table to find that none is old.
            yield from self._delete(config, Period, *old, limit=STEP_ROWS // 4, order=Period.start)
        yield from self._delete(config, ListeningSpan, ListeningSpan.end < oldest)
        yield from self._delete(config, Alert, Alert.closed < oldest)
        # Those that calibrate a zone stay, as surveys do.
        yield from self._delete(config, HeadCount, HeadCount.time < oldest, ~people.among_newest(config.id))
        with store.record(config.name) as site:
            unseen = Device.site_id == config.id, Device.last_seen < oldest
            site.db.execute(update(Device).where(*unseen).values(last_seen=None, last_zone=None))
            longer = ListeningSpan.site_id == config.id, ListeningSpan.start < oldest
            site.db.execute(update(ListeningSpan).where(*longer).values(start=oldest))
        while store.database.shrink():
            yield
        while True:
            with store.record(config.name) as site:
                if not stay_packs.pack_some(site, 10 * STEP_ROWS):
                    return
            yield

    def _delete_logged(self, config: SiteConfig, time: Any, oldest: float, *also: Any) -> Iterator[None]:
        in_old_blocks = block_of(time) <= block_of(literal(oldest, Double))
        return self._delete(config, time.class_, in_old_blocks, time < oldest, *also, order=block_of(time))

    def _delete(
        self, config: SiteConfig, table: Any, *conditions: Any, limit: int = STEP_ROWS, order: Any = None
    ) -> Iterator[None]:
        """The rows are found before the write lock is taken."""
        old = select(table.id).where(table.site_id == config.id, *conditions).order_by(order).limit(limit)
        while True:
            with self._store.database.reading() as db:
                ids = db.scalars(old).all()
            if not ids:
                return
            if table is StoredStay:
                with self._store.record(config.name) as site:
                    stay_packs.delete_stays(site, ids)
            else:
                with self._store.database.writing() as db:
                    db.connection().execute(delete(table).where(table.id.in_(ids)))
            yield
