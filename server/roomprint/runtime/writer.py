"""Stores what ingest and the trackers produce, on a thread that may wait for the database."""

import logging
from collections import deque
from collections.abc import Iterable
from contextlib import suppress
from itertools import product
from typing import Final

from roomprint.operations.history import stays
from roomprint.operations.jobs import job_queue, map_sources
from roomprint.operations.site import devices
from roomprint.operations.site.claims import Claims
from roomprint.operations.site.config import Enrolled, SiteConfig
from roomprint.operations.site.contacts import WRITE_EVERY_S, Contact, Contacts
from roomprint.operations.surveying import self_surveys, walks
from roomprint.operations.tracking.trackers import TickChanges
from roomprint.storage.models import Monitor
from roomprint.storage.store import OpenSite, Store
from roomprint_shared.errors import NotFoundError, UnavailableError
from roomprint_shared.wire import RADIOS, Radio

log = logging.getLogger(__name__)

# Ticks with changes, held while the database is away: some hours of a busy site.
MAX_UNWRITTEN: Final = 20_000


class BackgroundWriter:
    """Stores ticks' changes and monitors' contacts, and holds them while the database is away."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self.unwritten: deque[TickChanges] = deque(maxlen=MAX_UNWRITTEN)
        self._written: Contacts = {}

    def write_ticks(self) -> None:
        """Store the waiting changes in order, one transaction each."""
        while self.unwritten:
            changes = self.unwritten[0]
            try:
                with self._store.record(changes.site) as site:
                    if changes.sightings:
                        stays.record_sightings(site, changes.sightings)
                    if changes.moves:
                        stays.record_moves(site, changes.moves)
                    if changes.pauses_s:
                        devices.record_pauses(site, changes.pauses_s)
                    if changes.scans:
                        walks.add_carried_scans(site, changes.scans)
                    if changes.links:
                        self_surveys.add_links(site, changes.links)
            except UnavailableError:
                raise  # it stays first in line
            except NotFoundError:
                pass  # the site has been deleted
            except Exception:
                log.exception("a tick of site %r could not be written down", changes.site)
            self.unwritten.popleft()

    def write_contacts(self, configs: Iterable[SiteConfig], contacts: Contacts) -> None:
        """Store all of a site's contacts at once, when any has changed or has waited long enough."""
        unwritten = {key: each for key, each in contacts.copy().items() if each is not self._written.get(key)}
        for config in configs if unwritten else ():
            keys = product((monitor.id for monitor in config.monitors.values()), RADIOS)
            newer = {key: unwritten[key] for key in keys if key in unwritten}
            now = self._store.clock()
            if not any(
                _is_due(contact, self._written.get(key), key[1], now) for key, contact in newer.items()
            ):
                continue
            # Not synced, since the monitors' next reports say it all again.
            with self._store.record(config.name, synced=False) as site:
                monitors = {monitor.id: monitor for monitor in site.all(Monitor)}
                is_first = any(
                    number in monitors and Contact.stored(monitors[number].radio(radio)) is None
                    for number, radio in newer
                )
                sources = _map_sources(site) if is_first else {}
                for (number, radio), contact in newer.items():
                    if number not in monitors:
                        continue
                    stored = Contact.stored(row := monitors[number].radio(radio))
                    if stored and contact.time < stored.time <= site.now:  # another replica has a newer one
                        continue
                    before = stored.health if stored else None
                    health = contact.health or before
                    if Claims.of(health, radio) != Claims.of(before, radio):
                        site.reconfigured()
                    row.last_contact, row.cadence_s = contact.time, contact.cadence_s
                    row.health = health.model_dump() if health else None
                # A monitor's first report on a radio says which maps are modelled from it.
                for radio, now_from in _map_sources(site).items() if is_first else ():
                    if now_from != sources[radio]:
                        job_queue.rebuild_maps(site, radio)
            self._written |= newer

    def write_first_heard(self, first_heard: set[tuple[str, Enrolled]]) -> None:
        """Record the devices heard for the first time, by site, and take them out of the set."""
        waiting = first_heard.copy()
        for name in {name for name, _ in waiting}:
            with suppress(NotFoundError), self._store.record(name) as site:
                devices.record_heard(site, [device for of_site, device in waiting if of_site == name])
        first_heard.difference_update(waiting)


def _map_sources(site: OpenSite) -> dict[Radio, list[str]]:
    return {
        radio: [monitor.name for monitor in map_sources.located_monitors(site, radio)]
        if map_sources.can_build(site, radio)
        else []
        for radio in RADIOS
    }


def _is_due(contact: Contact, written: Contact | None, radio: Radio, now: float) -> bool:
    if written is None or abs(now - written.time) >= WRITE_EVERY_S:
        return True
    before, after = (
        c.health and (c.health.mode, c.listening, c.health.problem, c.health.agent)
        for c in (written, contact)
    )
    return before != after or Claims.of(written.health, radio) != Claims.of(contact.health, radio)
