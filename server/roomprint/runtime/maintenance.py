"""Periodic work on stored data. In a cluster, only the leader does it."""

import math
import time
from itertools import takewhile
from typing import Final

from sqlalchemy import select

from roomprint.operations.history import events, expiry
from roomprint.operations.history.trimming import Trimmer
from roomprint.operations.ingest.config_cache import ConfigCache
from roomprint.operations.site import rollouts
from roomprint.operations.site.config import SiteConfig
from roomprint.operations.site.contacts import Contact
from roomprint.operations.surveying import self_surveys, walks
from roomprint.science.tracking.monitors import DOWN_AFTER_S
from roomprint.storage.journal import Journal, Segment
from roomprint.storage.models import Monitor, MonitorRadio, StoredWalk
from roomprint.storage.store import Store

PERIOD_S: Final = 2.0
EXPIRY_PERIOD_S: Final = 60.0


class Maintenance:
    """Expires old data, records monitors' events, advances rollouts, and ends walks and self-surveys."""

    def __init__(
        self,
        store: Store,
        journal: Journal,
        config_cache: ConfigCache,
        audit_days: float,
    ) -> None:
        self._audit_days = audit_days
        self._store, self._journal, self._config_cache = store, journal, config_cache
        self._started = store.clock.steady()
        self._first_seen: dict[Segment, float] = {}
        self._expired = -math.inf
        self._trimmer = Trimmer(store)

    def run(self) -> None:
        """Do whatever is due, for every site."""
        configs = list(self._config_cache.configs.values())
        expiry.erase(self._store, self._journal, seconds=PERIOD_S / 4)
        if self._store.clock.steady() - self._expired >= EXPIRY_PERIOD_S:
            self._expired = self._store.clock.steady()
            expiry.expire(self._store, self._journal, configs, self._audit_days, self._first_seen)
        # After a start every site is due at once, and the last ones can wait for a later round.
        deadline = time.monotonic() + PERIOD_S / 4
        self._trimmer.run(takewhile(lambda _: time.monotonic() < deadline, configs), seconds=PERIOD_S / 4)
        busy = self._busy_sites()
        for config in configs:
            if config.id in busy or config.self_surveys or config.settings.self_survey_hours is not None:
                self._maintain_site(config)

    def _busy_sites(self) -> set[int]:
        """The ids of those with a rollout, an open walk, or a monitor that has gone down or come back."""
        with self._store.database.reading() as db:
            radios = db.execute(select(Monitor.site_id, MonitorRadio).join(Monitor.radios))
            now = self._store.clock()
            changed = {
                site
                for site, row in radios
                if (contact := Contact.stored(row)) and contact.is_working(now) != row.up
            }
            walking = db.scalars(select(StoredWalk.site_id).where(StoredWalk.open))
            return changed.union(walking, rollouts.sites_running(db))

    def _maintain_site(self, config: SiteConfig) -> None:
        """Look first, and write only if there is something to write."""
        with self._store.read(config.name) as site:
            # After a start, a suspend or a step of the clock, monitors get a moment to show that they are up.
            running_s = min(self._store.clock.steady() - self._started, self._store.clock.undisturbed_s())
            announce = running_s > DOWN_AFTER_S and events.monitors_changed(site)
            surveys_due = walks.forgotten(site) or self_surveys.has_work(site)
            rolling_out = running_s > DOWN_AFTER_S and rollouts.is_running(site)
        if announce or surveys_due or rolling_out:
            with self._store.record(config.name) as site:
                if announce:
                    events.announce_monitors(site)
                if rolling_out:
                    rollouts.advance(site, running_s)
                walks.close_forgotten(site)
                self_surveys.advance(site)
