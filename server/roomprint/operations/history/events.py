"""Events: enrolled devices entering and leaving zones, and monitors going down and coming back."""

from collections.abc import Sequence
from typing import Any, Literal

from pydantic import Field
from sqlalchemy import func, select

from roomprint.operations.schema import Cursor, Input, Output, next_cursor
from roomprint.operations.site.contacts import Contact
from roomprint.operations.tracking.trackers import Move
from roomprint.storage.journal import ENROLLED_PREFIX
from roomprint.storage.models import Device, Event, Monitor
from roomprint.storage.store import OpenSite
from roomprint_shared.wire import Name, Radio

EventKind = Literal["enter", "leave", "monitor_down", "monitor_up"]


class Span(Input):
    """Which part of a history. Times are Unix seconds."""

    since: float = Field(0, description="From this time on.")
    until: float | None = Field(None, description="Up to, and without, this time.")
    zone: Name | None = None
    after: Cursor | None = Field(None, description="The `next` of the page before.")
    limit: int = Field(1_000, ge=1, le=10_000)
    order: Literal["oldest", "newest"] = "oldest"

    def rows(self, site: OpenSite, table: Any, *conditions: Any) -> Sequence[Any]:
        """One page of a table that has `id`, `time` and `zone`, in the order that it was written."""
        query = site.select(table, table.time >= self.since, *conditions)
        if self.until is not None:
            query = query.where(table.time < self.until)
        if self.zone is not None:
            query = query.where(table.zone == self.zone)
        forwards = self.order == "oldest"
        if self.after is not None:
            query = query.where(table.id > self.after if forwards else table.id < self.after)
        return site.db.scalars(
            query.order_by(table.id if forwards else table.id.desc()).limit(self.limit)
        ).all()


class EventQuery(Span):
    """A span of the events, optionally of one device or kind."""

    device: Name | None = None
    kind: EventKind | None = None


class EventInfo(Output):
    """One event. Ids give the order; `time` is in Unix seconds."""

    id: int
    time: float
    kind: EventKind
    radio: Radio
    device: str | None
    zone: str | None
    monitor: str | None


class EventPage(Output):
    """One page of events, with the cursor of the next."""

    events: list[EventInfo]
    next: int | None


def page(site: OpenSite, query: EventQuery) -> EventPage:
    """The events that a query asks for."""
    conditions = [Event.kind == query.kind] if query.kind else []
    if query.device:
        conditions.append(Event.device_id == site.named(Device, query.device).id)
    rows = query.rows(site, Event, *conditions)
    events = [
        EventInfo.model_validate({**vars(row), "device": row.device and row.device.name}) for row in rows
    ]
    return EventPage(events=events, next=next_cursor(rows, query.limit))


def last_id(site: OpenSite) -> int:
    """The id of the site's newest event, or 0."""
    return site.db.scalar(select(func.max(Event.id)).where(Event.site_id == site.row.id)) or 0


def record_moves(site: OpenSite, moves: Sequence[Move]) -> None:
    """Events follow from the stored zone, so a move told twice, or after a restart, makes none twice."""
    ids = {move.device: int(move.device[1:]) for move in moves if move.device[0] == ENROLLED_PREFIX}
    devices = {row.id: row for row in site.all(Device, Device.id.in_(ids.values()))}
    for move in moves:
        device = devices.get(ids.get(move.device, 0))
        if device is None or move.zone == device.zone:
            continue
        if move.zone is None and move.radio != device.radio:  # the other radio still has it
            continue
        if move.time < device.moved <= site.now:  # told late, by a worker that has lost the device
            continue
        device.moves, device.moved = device.moves + 1, move.time
        for kind, zone in (("leave", device.zone), ("enter", move.zone)):
            if zone:
                key = f"{move.device}-{device.moves}-{kind}"
                site.db.add(
                    Event(
                        site_id=site.row.id,
                        key=key,
                        time=move.time,
                        kind=kind,
                        radio=move.radio,
                        device=device,
                        zone=zone,
                    )
                )
        device.zone, device.radio = move.zone, move.radio


def monitors_changed(site: OpenSite) -> list[tuple[Monitor, Radio, bool]]:
    """The radios that are up, or down, and were last announced as the other."""
    changed = []
    for monitor in site.all(Monitor):
        for row in monitor.radios:
            if (contact := Contact.stored(row)) and (
                up := contact.is_up(site.now) and not contact.deaf
            ) != row.up:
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
