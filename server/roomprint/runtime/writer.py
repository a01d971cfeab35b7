"""Writing down what ingest and the trackers have seen, off the threads that must not wait."""

import logging
from collections import deque
from collections.abc import Iterable
from typing import Final

from roomprint.operations.history import events
from roomprint.operations.site.config import SiteConfig
from roomprint.operations.site.contacts import WRITE_EVERY_S, Contact, Contacts
from roomprint.operations.surveying import self_surveys, walks
from roomprint.operations.tracking.trackers import TickChanges
from roomprint.storage.models import Monitor
from roomprint.storage.store import Store
from roomprint_shared.errors import NotFoundError, UnavailableError
from roomprint_shared.wire import Health

log = logging.getLogger(__name__)

# Ticks with changes, held while the database is away: some hours of a busy site.
MAX_UNWRITTEN: Final = 20_000


class BackgroundWriter:
    def __init__(self, store: Store) -> None:
        self._store = store
        self.unwritten: deque[TickChanges] = deque(maxlen=MAX_UNWRITTEN)
        self._written: Contacts = {}

    def write_ticks(self) -> None:
        while self.unwritten:
            changes = self.unwritten[0]
            try:
                with self._store.record(changes.site) as site:
                    if changes.moves:
                        events.record_moves(site, changes.moves)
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
        """All of a site's at once, when any says something new or has waited long enough."""
        for config in configs:
            ids = {monitor.id for monitor in config.monitors.values()}
            newer = {k: c for k, c in list(contacts.items()) if k[0] in ids and c is not self._written.get(k)}
            now = self._store.clock()
            if not any(_is_due(contact, self._written.get(key), now) for key, contact in newer.items()):
                continue
            with self._store.record(config.name) as site:
                monitors = {monitor.id: monitor for monitor in site.all(Monitor)}
                for (number, radio), contact in newer.items():
                    if number not in monitors:
                        continue
                    stored = Contact.stored(row := monitors[number].radio(radio))
                    if stored and stored.time > contact.time:
                        continue
                    before = stored.health if stored else None
                    health = contact.health or before
                    if _for_config(health) != _for_config(before):
                        site.reconfigured()
                    row.last_contact, row.cadence_s = contact.time, contact.cadence_s
                    row.health = health.model_dump() if health else None
            self._written |= newer


def _is_due(contact: Contact, written: Contact | None, now: float) -> bool:
    if written is None or abs(now - written.time) >= WRITE_EVERY_S:
        return True
    before, after = (c.health and (c.health.mode, c.listening, c.health.problem) for c in (written, contact))
    return before != after or _for_config(written.health) != _for_config(contact.health)


def _for_config(health: Health | None) -> object:
    return health and (set(health.addresses), set(health.channels), set(health.nearby_channels))
