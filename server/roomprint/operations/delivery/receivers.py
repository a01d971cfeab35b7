"""What webhooks and notifiers share. Each is a cursor into its site's stored events."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Final, Generic, TypeVar

from pydantic import Field
from pydantic_core import to_json
from sqlalchemy import ColumnElement, exists, select

from roomprint.operations.alerts import alerts
from roomprint.operations.history import events
from roomprint.operations.schema import Output
from roomprint.storage.models import Alert, Event, Receiver, Site
from roomprint.storage.store import OpenSite, Store

# A receiver may be down overnight. After a day its events are history, which GET /events still has.
GIVE_UP_AFTER_S: Final = 24 * 3600

Row = TypeVar("Row", bound=Receiver)
Payload = TypeVar("Payload")


class DeliveryState(Output):
    """How a receiver's deliveries are going."""

    waiting: int = Field(description="Events not yet delivered.")
    failures: int = Field(description="Attempts that have failed in a row.")
    error: str | None = Field(description="Why the last one did.")


class TestOutcome(Output):
    """What became of a test message."""

    delivered: bool
    error: str | None

    @classmethod
    def of(cls, error: str | None) -> "TestOutcome":
        """The outcome of an attempt that failed in this way, or did not fail."""
        return cls(delivered=error is None, error=error)


@dataclass(frozen=True)
class EventOutbox(Generic[Row, Payload]):
    """The events that wait for one kind of receiver."""

    table: type[Row]
    concerns: ColumnElement[bool]  # the events that any receiver of this kind might want
    wanted: Callable[[OpenSite, Row], ColumnElement[bool]]  # those that one of them does
    pack: Callable[[OpenSite, Row, Sequence[Event]], Payload]
    at_once: int  # events in one delivery

    def state(self, site: OpenSite, row: Row) -> DeliveryState:
        """How many events wait for a receiver, and why."""
        waiting = site.count(Event, self._waiting(site, row))
        return DeliveryState(waiting=waiting, failures=row.failures, error=row.error)

    def behind(self, store: Store) -> list[tuple[str, int, int]]:
        """The site, id and failures of each receiver that has not seen all of its site's events."""
        table = self.table
        unseen = exists().where(Event.site_id == table.site_id, Event.id > table.delivered, self.concerns)
        query = select(Site.name, table.id, table.failures).join_from(table, Site).where(unseen)
        with store.database.reading() as db:
            return [(site, number, failures) for site, number, failures in db.execute(query)]

    def next(self, store: Store, site_name: str, number: int) -> tuple[str, list[int], Payload] | None:
        """A receiver's name, the ids of its next events, and what to send of them.

        It is read afresh for each attempt, so that nothing is sent of a device that has been deleted since.
        """
        with store.read(site_name) as site:
            row = site.numbered(self.table, number)
            query = site.select(Event, self._waiting(site, row)).order_by(Event.id).limit(self.at_once)
            if found := site.db.scalars(query).all():
                return row.name, [event.id for event in found], self.pack(site, row, found)
            if site.last(Event, Event.id > row.delivered, self.concerns) is None:
                return None
        with store.record(site_name) as site:  # it wants none of the new events
            row = site.numbered(self.table, number)
            if site.last(Event, self._waiting(site, row)) is None:
                row.delivered, row.failures = max(row.delivered, events.last_id(site)), 0
        return None

    def note_success(self, site: OpenSite, number: int, event: int) -> int:
        """Move a receiver past this event. Returns how many attempts had failed before it."""
        row = site.numbered(self.table, number)
        failures = row.failures
        row.delivered, row.failures, row.error = max(row.delivered, event), 0, None
        return failures

    def note_failure(self, site: OpenSite, number: int, error: str, trusted_now: float) -> tuple[int, int]:
        """Returns the failures in a row, and how many events were given up for their age."""
        row = site.numbered(self.table, number)
        row.failures, row.error = row.failures + 1, error
        recent = site.select(Event, self._waiting(site, row), Event.time >= trusted_now - GIVE_UP_AFTER_S)
        first_kept = site.db.scalar(recent.order_by(Event.id).limit(1))
        last_lost = first_kept.id - 1 if first_kept else events.last_id(site)
        lost = site.count(Event, self._waiting(site, row), Event.id <= last_lost)
        row.delivered = max(row.delivered, last_lost)
        return row.failures, lost

    def _waiting(self, site: OpenSite, row: Row) -> ColumnElement[bool]:
        return (Event.id > row.delivered) & self.concerns & self.wanted(site, row)


def event_json(site: OpenSite, event: Event) -> bytes:
    """An event as webhooks and MQTT get it: with its site's name, and with its alert as that now stands."""
    told = {"site": site.row.name, **events.EventInfo.of(event).model_dump()}
    if event.alert_id and (alert := site.db.get(Alert, event.alert_id)):
        told["alert"] = alerts.describe(alert)
    return to_json(told)
