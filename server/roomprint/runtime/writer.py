"""Writing down what the door and the trackers have seen, off the threads that must not wait."""

import logging
from collections import deque
from collections.abc import Iterable
from typing import Final

from roomprint.operations.history import events
from roomprint.operations.site.config import Roster
from roomprint.operations.site.contacts import WRITE_EVERY_S, Contact, Contacts
from roomprint.operations.surveying import self_surveys, walks
from roomprint.operations.tracking.trackers import News
from roomprint.storage.models import Monitor
from roomprint.storage.store import Store
from roomprint_shared.errors import NotFoundError, UnavailableError
from roomprint_shared.wire import Health

log = logging.getLogger(__name__)

# Ticks with news, held while the database is away: some hours of a busy site.
MAX_UNWRITTEN: Final = 20_000


class Recorder:
    def __init__(self, store: Store) -> None:
        self._store = store
        self.unwritten: deque[News] = deque(maxlen=MAX_UNWRITTEN)
        self._written: Contacts = {}

    def write_news(self) -> None:
        while self.unwritten:
            news = self.unwritten[0]
            try:
                with self._store.record(news.site) as site:
                    if news.moves:
                        events.record_moves(site, news.moves)
                    if news.scans:
                        walks.add_carried_scans(site, news.scans)
                    if news.links:
                        self_surveys.add_links(site, news.links)
            except UnavailableError:
                raise  # it stays first in line
            except NotFoundError:
                pass  # the site has been deleted
            except Exception:
                log.exception("a tick of site %r could not be written down", news.site)
            self.unwritten.popleft()

    def write_contacts(self, rosters: Iterable[Roster], contacts: Contacts) -> None:
        """All of a site's at once, when any says something new or has waited long enough."""
        for roster in rosters:
            ids = {monitor.id for monitor in roster.monitors.values()}
            newer = {k: c for k, c in list(contacts.items()) if k[0] in ids and c is not self._written.get(k)}
            now = self._store.clock()
            if not any(_is_due(contact, self._written.get(key), now) for key, contact in newer.items()):
                continue
            with self._store.record(roster.name) as site:
                monitors = {monitor.id: monitor for monitor in site.all(Monitor)}
                for (number, radio), contact in newer.items():
                    if number not in monitors:
                        continue
                    stored = Contact.stored(row := monitors[number].radio(radio))
                    if stored and stored.time > contact.time:
                        continue
                    before = stored.health if stored else None
                    health = contact.health or before
                    if _for_roster(health) != _for_roster(before):
                        site.reconfigured()
                    row.last_contact, row.cadence_s = contact.time, contact.cadence_s
                    row.health = health.model_dump() if health else None
            self._written |= newer


def _is_due(contact: Contact, written: Contact | None, now: float) -> bool:
    if written is None or abs(now - written.time) >= WRITE_EVERY_S:
        return True
    before, after = (c.health and (c.health.mode, c.listening, c.health.problem) for c in (written, contact))
    return before != after or _for_roster(written.health) != _for_roster(contact.health)


def _for_roster(health: Health | None) -> object:
    return health and (set(health.addresses), set(health.channels), set(health.nearby_channels))
