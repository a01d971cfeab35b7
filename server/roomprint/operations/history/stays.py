"""Stays: an enrolled device in one zone, from first to last heard there. Each move also makes events."""

from collections.abc import Iterator, Sequence
from typing import Any, Final, Literal

from pydantic import Field
from sqlalchemy import Select, select
from sqlalchemy.orm import aliased

from roomprint.operations.history import spans
from roomprint.operations.history.spans import PagedSpan
from roomprint.operations.schema import OptionalUnixTime, Output, UnixTime, next_cursor
from roomprint.operations.site import recorded_zones
from roomprint.operations.tracking.sightings import Move, Report, Sighting
from roomprint.storage.journal import ENROLLED_PREFIX
from roomprint.storage.models import Device, Event, StoredStay
from roomprint.storage.store import OpenSite
from roomprint_shared.wire import Name

EndedBy = Literal["moved", "silence", "outage"]

_ANY_ID: Final = 2**62


class StayQuery(PagedSpan):
    """The stays that overlap a span, optionally of one device."""

    device: Name | None = None


class StayInfo(Output):
    """One stay. Times are Unix seconds."""

    id: int
    device: str
    zone: str
    start: UnixTime
    end: OptionalUnixTime = Field(description="When it was last heard there; null while the stay lasts.")
    ended_by: EndedBy | None
    destination: str | None = Field(description="The zone that it moved to.")
    since: UnixTime = Field(description="The start, cut to the span.")
    until: UnixTime = Field(description="The end, or the present, cut to the span.")
    seconds: float = Field(description="From `since` to `until`.")


class StayPage(Output):
    """One page of stays, with the cursor of the next."""

    stays: list[StayInfo]
    next: int | None


def page(site: OpenSite, query: StayQuery) -> StayPage:
    """The stays that a query asks for."""
    since, until = query.times(site)
    rows = query.page_of(site, StoredStay, _parts(site, query, since, until))
    zones = recorded_zones.names(site)
    named = select(Device.id, Device.name).where(Device.id.in_({row.device_id for row in rows}))
    devices = dict(site.db.execute(named).all())

    def described(row: StoredStay) -> StayInfo:
        first, end = max(row.start, since or 0), site.now if row.end is None else row.end
        last = max(first, end if until is None else min(end, until))
        return StayInfo.model_validate(
            vars(row)
            | {"device": devices[row.device_id], "zone": zones[row.zone_id]}
            | {"destination": zones.get(row.destination_id or 0)}
            | {"since": first, "until": last, "seconds": round(last - first, 3)}
        )

    # A device may have been deleted between the two queries.
    stays = [described(row) for row in rows if row.device_id in devices]
    return StayPage(stays=stays, next=next_cursor(rows, query.limit))


def latest(site: OpenSite, *of_devices: Any) -> dict[int, StoredStay]:
    """The newest stay of each device that meets the conditions, by its id. It lasts if its `end` is None."""
    rows = site.db.scalars(select(StoredStay).where(StoredStay.id.in_(_last_ids(site, of_devices, _ANY_ID))))
    return {row.device_id: row for row in rows}


def record_moves(site: OpenSite, moves: Sequence[Move]) -> None:
    """Events follow from the stored zone, so a move told twice, or after a restart, makes none twice."""
    zone_ids = recorded_zones.ensure(site, (move.zone for move in moves if move.zone))
    for move, device, stay in _with_rows(site, moves):
        if move.zone == device.zone:
            continue
        if move.zone is None and move.radio != device.radio:  # the other radio still has it
            continue
        if move.time < device.moved <= site.now:  # told late, by a worker that has lost the device
            continue
        device.moves, device.moved = device.moves + 1, move.time
        destination = zone_ids.get(move.zone or "")
        if stay and stay.end is None:
            _end(stay, device, move.last_heard, "silence" if move.away else "moved")
            stay.destination_id = destination
        if device.zone:
            why = {"reason": stay.ended_by, "last_heard": stay.end} if stay else {"reason": "outage"}
            _add_event(site, move, device, "leave", zone=device.zone, destination_id=destination, **why)
        if destination:
            _add_event(site, move, device, "enter", zone=move.zone)
            _begin(site, device, move.zone or "", move.first_heard or move.time, stay)
        device.zone, device.radio = move.zone, move.radio


def record_sightings(site: OpenSite, sightings: Sequence[Sighting]) -> None:
    """Note when devices were last heard, end the stays that an outage has cut, and resume those it had."""
    for sighting, device, stay in _with_rows(site, sightings):
        heard = sighting.last_heard
        if sighting.lost:
            # After a restart, an outage from before the stay began may be told again.
            if stay and stay.end is None and sighting.radio == device.radio and sighting.time >= stay.start:
                _end(stay, device, heard, "outage")
        elif heard and sighting.zone == device.zone:
            if device.zone and (stay is None or (stay.end and not heard <= stay.end <= site.now)):
                _begin(site, device, device.zone, sighting.first_heard or heard, stay)
            if device.zone or not device.last_zone:
                _seen(site, device, heard)


def _with_rows(
    site: OpenSite, reports: Sequence[Report]
) -> Iterator[tuple[Report, Device, StoredStay | None]]:
    """Each report of a device that still exists, with the device's newest stay."""
    ids = [int(report.device.removeprefix(ENROLLED_PREFIX)) for report in reports]
    devices = {row.id: row for row in site.all(Device, Device.id.in_(ids))}
    stays, met = latest(site, Device.id.in_(ids)), set()
    for report, number in zip(reports, ids, strict=True):
        if number in met:  # both radios report it, and the first may have begun a stay
            stays |= latest(site, Device.id == number)
        if number in devices:
            met.add(number)
            yield report, devices[number], stays.get(number)


def _begin(site: OpenSite, device: Device, zone: str, start: float, before: StoredStay | None) -> None:
    if before and before.end and before.end <= site.now:  # it is later only if the clock has gone back
        start = max(start, before.end)
    site.add(StoredStay(device_id=device.id, zone_id=recorded_zones.ensure(site, [zone])[zone], start=start))
    device.last_zone, device.last_seen = zone, start


def _end(stay: StoredStay, device: Device, last_heard: float | None, why: EndedBy) -> None:
    device.last_seen = stay.end = max(stay.start, last_heard or device.last_seen or 0)
    stay.ended_by = why


def _seen(site: OpenSite, device: Device, time: float) -> None:
    if not time <= (device.last_seen or 0) <= site.now:
        device.last_seen = time


def _add_event(site: OpenSite, move: Move, device: Device, kind: str, **fields: Any) -> None:
    key = f"{move.device}-{device.moves}-{kind}"
    site.add(Event(key=key, time=move.time, kind=kind, radio=move.radio, device=device, **fields))


def _last_ids(site: OpenSite, of_devices: Sequence[Any], below: int) -> Select[int]:
    """Each device's highest stay id below an id."""
    stay = aliased(StoredStay)
    own = select(stay.id).where(stay.device_id == Device.id, stay.id < below).order_by(stay.id.desc())
    return select(own.limit(1).scalar_subquery()).where(Device.site_id == site.row.id, *of_devices)


def _parts(site: OpenSite, query: StayQuery, since: float | None, until: float | None) -> list[list[Any]]:
    zones, ids = query.zones(site), recorded_zones.ids(site)
    zone_ids = [ids[name] for name in zones or () if name in ids]
    # "+ 0" keeps the planner on the index of the device, or of the ids.
    filters = [] if zones is None else [(StoredStay.zone_id + 0).in_(zone_ids)]
    of_devices = (
        [] if query.device is None else [Device.id == (device := site.named(Device, query.device).id)]
    )
    if of_devices:
        parts: list[list[Any]] = [[StoredStay.device_id == device, *filters]]
    else:
        parts = (
            [[StoredStay.site_id == site.row.id]]
            if zones is None
            else [[StoredStay.zone_id == n] for n in zone_ids]
        )
    if since:
        # A device is in one zone at a time, so of its stays before `first` only the last can reach the span.
        first = spans.first_id(site, StoredStay.start, since) or _ANY_ID
        earlier = [StoredStay.id.in_(site.db.scalars(_last_ids(site, of_devices, first)).all()), *filters]
        reaches = StoredStay.end.is_(None) | (StoredStay.end > since) | (StoredStay.start >= since)
        parts = [[*earlier, reaches]] + [[*part, StoredStay.id >= first, reaches] for part in parts]
    before = spans.within(site, StoredStay.start, None, until)
    return [[*part, *before] for part in parts]
