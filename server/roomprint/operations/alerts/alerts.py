"""Alerts: opening, acknowledging, closing and listing them. Each step is also stored as an event."""

from typing import Literal

from pydantic import Field

from roomprint.operations.alerts import messages
from roomprint.operations.history.events import EventKind
from roomprint.operations.schema import Cursor, ListQuery, OptionalUnixTime, Output, UnixTime, next_cursor
from roomprint.operations.site.times import Moment, time_zone_of, unix_time
from roomprint.storage.models import Alert, Device, Event
from roomprint.storage.store import OpenSite
from roomprint_shared.wire import Name

RuleKind = Literal["entered", "left", "stayed", "unseen", "over_capacity", "monitor_down"]
ClosedBecause = Literal["cleared", "by_hand", "no_longer_applies"]


class AlertInfo(Output):
    """One alert. Times are Unix seconds."""

    id: int
    rule: str
    kind: RuleKind
    state: Literal["open", "acknowledged", "closed"]
    message: str = Field(description="What was true when it opened, under today's names.")
    device: str | None
    zone: str | None
    group: str | None
    monitor: str | None
    since: UnixTime = Field(description="When its condition began.")
    opened: UnixTime
    acknowledged: OptionalUnixTime
    acknowledged_by: str | None
    closed: OptionalUnixTime
    closed_because: ClosedBecause | None


class AlertQuery(ListQuery):
    """Which alerts to list."""

    state: Literal["open", "closed"] | None = Field(None, description="`open` includes the acknowledged.")
    since: Moment | None = Field(None, description="Those that were open at this time or later.")
    until: Moment | None = Field(None, description="Those that opened before this time.")
    rule: Name | None = None
    device: Name | None = None
    zone: Name | None = None
    after: Cursor | None = Field(None, description="The `next` of the page before.")
    limit: int = Field(1_000, ge=1, le=10_000, description="A CSV file has every alert, whatever this is.")


class AlertPage(Output):
    """One page of alerts, newest first, with the cursor of the next."""

    alerts: list[AlertInfo]
    next: int | None


def describe(row: Alert) -> AlertInfo:
    """An alert as the API gives it."""
    stored = {field: getattr(row, field, None) for field in AlertInfo.model_fields}
    state = "closed" if row.closed else "acknowledged" if row.acknowledged else "open"
    device = row.device and row.device.name
    return AlertInfo.model_validate(stored | {"state": state, "message": messages.of(row), "device": device})


def page(site: OpenSite, query: AlertQuery) -> AlertPage:
    """The alerts that a query asks for."""
    found, time_zone = site.select(Alert).order_by(Alert.id.desc()), time_zone_of(site)
    if query.state:
        found = found.where(Alert.closed.is_(None) if query.state == "open" else Alert.closed.is_not(None))
    if query.since is not None:
        found = found.where(Alert.closed.is_(None) | (Alert.closed >= unix_time(query.since, time_zone)))
    if query.until is not None:
        found = found.where(Alert.opened < unix_time(query.until, time_zone))
    if query.device:
        found = found.where(Alert.device_id == site.named(Device, query.device).id)
    for column, name in ((Alert.rule, query.rule), (Alert.zone, query.zone)):
        if name:
            found = found.where(column == name)
    if query.after is not None:
        found = found.where(Alert.id < query.after)
    rows = site.db.scalars(found if query.format == "csv" else found.limit(query.limit)).all()
    return AlertPage(alerts=[describe(row) for row in rows], next=next_cursor(rows, query.limit))


def add(site: OpenSite, row: Alert) -> None:
    """Open an alert now."""
    row.opened = site.now
    _announce(site, site.add(row), "alert_opened")


def acknowledge(site: OpenSite, row: Alert, who: str) -> None:
    """Record that someone is dealing with an open alert. The first to say so stays on record."""
    if row.acknowledged is None and row.closed is None:
        row.acknowledged, row.acknowledged_by = site.now, who
        _announce(site, row, "alert_acknowledged")


def close(site: OpenSite, row: Alert, because: ClosedBecause) -> None:
    """Close an alert, unless it is closed already."""
    if row.closed is None:
        row.closed, row.closed_because = site.now, because
        _announce(site, row, "alert_closed")


def _announce(site: OpenSite, row: Alert, kind: EventKind) -> None:
    about = {"alert_id": row.id, "device_id": row.device_id, "zone": row.zone, "monitor": row.monitor}
    site.add(Event(key=f"a{row.id}-{kind}", time=site.now, kind=kind, radio="", **about))
