"""Periodic work on stored data. In a cluster, only the leader does it."""

import math
from collections.abc import Callable, Sequence
from typing import Final

from roomprint.operations.history import counts, events, expiry
from roomprint.operations.ingest.config_cache import ConfigCache
from roomprint.operations.site.config import SiteConfig
from roomprint.operations.surveying import self_surveys, walks
from roomprint.operations.tracking import snapshots
from roomprint.operations.tracking.snapshots import EstimateSnapshot
from roomprint.science.tracking.monitors import DOWN_AFTER_S
from roomprint.storage.journal import Journal, Segment
from roomprint.storage.store import Store

PERIOD_S: Final = 2.0
EXPIRY_PERIOD_S: Final = 60.0


class Maintenance:
    """Expires old data, records counts and monitors' events, and ends walks and self-surveys."""

    def __init__(
        self,
        store: Store,
        journal: Journal,
        config_cache: ConfigCache,
        snapshots_of: Callable[[int], Sequence[EstimateSnapshot]],
        audit_days: float,
    ) -> None:
        self._audit_days = audit_days
        self._store, self._journal, self._config_cache, self._snapshots_of = (
            store,
            journal,
            config_cache,
            snapshots_of,
        )
        self._started = store.clock.steady()
        self._first_seen: dict[Segment, float] = {}
        self._expired = -math.inf
        self._counts: dict[int, tuple[frozenset[str], dict[str, counts.CountInfo]]] = {}

    def run(self) -> None:
        """Do whatever is due, for every site."""
        configs = list(self._config_cache.configs.values())
        expiry.erase(self._store, self._journal, seconds=PERIOD_S / 4)
        if self._store.clock.steady() - self._expired >= EXPIRY_PERIOD_S:
            self._expired = self._store.clock.steady()
            expiry.expire(self._store, self._journal, configs, self._audit_days, self._first_seen)
        for config in configs:
            self._maintain_site(config)

    def _maintain_site(self, config: SiteConfig) -> None:
        """Look first, and write only if there is something to write."""
        with self._store.read(config.name) as site:
            if self._counts.get(config.id, [None])[0] != frozenset(config.zones):
                self._counts[config.id] = frozenset(config.zones), counts.latest(site, math.inf)
            # After a start, a suspend or a step of the clock, monitors get a moment to show that they are up.
            running_s = min(self._store.clock.steady() - self._started, self._store.clock.undisturbed_s())
            announce = running_s > DOWN_AFTER_S and events.monitors_changed(site)
            surveys_due = walks.forgotten(site) or self_surveys.has_work(site)
        shown, written = self._snapshots_of(config.id), self._counts[config.id][1]
        listening = any(snapshot.listening for snapshot in shown)
        due = counts.due(snapshots.occupancy(shown, config, site.now), written, site.now) if listening else []
        if due or announce or surveys_due:
            with self._store.record(config.name) as site:
                counts.record(site, due)
                if announce:
                    events.announce_monitors(site)
                walks.close_forgotten(site)
                self_surveys.advance(site)
            written |= {count.zone: count for count in due}
