"""Events: enrolled devices entering and leaving zones, monitors going down and up, and alerts."""

from typing import Literal

from pydantic import Field
from sqlalchemy import func, select

from roomprint.operations.history import spans
from roomprint.operations.history.spans import PagedSpan
from roomprint.operations.history.stays import EndedBy
from roomprint.operations.schema import OptionalUnixTime, Output, UnixTime, next_cursor
from roomprint.operations.site.contacts import Contact
from roomprint.storage.models import Device, Event, Monitor
from roomprint.storage.store import OpenSite
from roomprint_shared.wire import Name, Radio

EventKind = Literal[
    "enter", "leave", "monitor_down", "monitor_up", "alert_opened", "alert_acknowledged", "alert_closed"
]


class EventQuery(PagedSpan):
    """A span of the events, optionally of one device or kind."""

    device: Name | None = None
    kind: EventKind | None = None


class EventInfo(Output):
    """One event. Ids give the order; `time` is in Unix seconds."""

    id: int
    time: UnixTime
    kind: EventKind
    radio: Radio | None = Field(description="Null for an alert's events.")
    device: str | None
    zone: str | None
    monitor: str | None
    reason: EndedBy | None = Field(None, description="Of a leave: why the stay ended.")
    destination: str | None = Field(None, description="Of a leave: the zone that the device went to.")
    last_heard: OptionalUnixTime = Field(None, description="Of a leave: when it was last heard in the zone.")
    alert_id: int | None = None

    @classmethod
    def of(cls, row: Event) -> "EventInfo":
        """A stored event."""
        names = {
            "device": row.device and row.device.name,
            "destination": row.destination and row.destination.name,
        }
        return cls.model_validate(vars(row) | names | {"radio": row.radio or None})


class EventPage(Output):
    """One page of events, with the cursor of the next."""

    events: list[EventInfo]
    next: int | None


def page(site: OpenSite, query: EventQuery) -> EventPage:
    """The events that a query asks for."""
    zones = query.zones(site)
    # Each part is led by the narrowest index. `concat` keeps the planner off the others.
    kind = Event.kind.concat("") if query.device or zones else Event.kind
    filters = [
        *spans.within(site, Event.time, *query.times(site)),
        *([kind == query.kind] if query.kind else []),
    ]
    if query.device:
        in_zones = [Event.zone.in_(zones)] if zones else []
        parts = [[Event.device_id == site.named(Device, query.device).id, *in_zones]]
    else:
        mine = Event.site_id == site.row.id
        parts = [[mine, Event.zone == zone] for zone in zones] if zones else [[mine]]
    rows = query.page_of(site, Event, [[*part, *filters] for part in parts])
    return EventPage(events=[EventInfo.of(row) for row in rows], next=next_cursor(rows, query.limit))


def last_id(site: OpenSite) -> int:
    """The id of the site's newest event, or 0."""
    return site.db.scalar(select(func.max(Event.id)).where(Event.site_id == site.row.id)) or 0


def monitors_changed(site: OpenSite) -> list[tuple[Monitor, Radio, bool]]:
    """The radios that are up, or down, and were last announced as the other."""
    changed = []
    for monitor in site.all(Monitor):
        for row in monitor.radios:
            if (contact := Contact.stored(row)) and (up := contact.is_working(site.now)) != row.up:
                changed.append((monitor, row.radio, up))
    return changed


def announce_monitors(site: OpenSite) -> None:
    """Store an event for each radio that has gone down or come back."""
    for monitor, radio, up in monitors_changed(site):
        row = monitor.radio(radio)
        if row.up is not None or not up:  # a first contact is no comeback
            kind = "monitor_up" if up else "monitor_down"
            key = f"m{monitor.id}-{radio}-{site.now}-{kind}"
            site.add(Event(key=key, time=site.now, kind=kind, radio=radio, monitor=monitor.name))
        row.up = up
        site.reconfigured()
