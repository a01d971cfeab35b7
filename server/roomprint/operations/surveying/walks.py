"""Walks: surveys while they are being recorded. Every mark and scan is stored as it arrives."""

import math
from collections.abc import Sequence
from typing import Final

from sqlalchemy import delete, select

from roomprint.operations.site import floors, modes, zones
from roomprint.operations.site.config import SiteConfig, device_key
from roomprint.operations.site.contacts import Contact
from roomprint.operations.surveying import coverage, kept_readings, surveys
from roomprint.science.data import survey as science
from roomprint.science.data.fingerprints import NOT_HEARD
from roomprint.science.data.walks import LONGEST_STAY_S, TimedScan, survey_of
from roomprint.science.tracking import WINDOW_S
from roomprint.storage.journal import Journal
from roomprint.storage.models import (
    Device,
    Floor,
    Json,
    Monitor,
    SelfSurvey,
    StoredSurvey,
    StoredWalk,
    StoredZone,
    WalkNote,
)
from roomprint.storage.store import OpenSite
from roomprint_shared import walks as wire
from roomprint_shared.errors import ConflictError, TooLargeError
from roomprint_shared.wire import is_possible

# A walk with no mark for this long is forgotten: it is stored as it stands, and monitors capture again.
FORGOTTEN_S: Final = 30 * 60.0
# Over five hours at a scan a second. Each mark has the whole walk read again, so it must stay modest.
MAX_NOTES: Final = 20_000
# The levels shown as being heard are at most this old.
RECENT_S: Final = 6.0


def start(site: OpenSite, request: wire.WalkStart, owner: str) -> StoredWalk:
    """Open a walk and switch its monitors' mode, unless another survey needs them."""
    device = site.named(Device, request.device) if request.device else None
    if request.floor:
        site.named(Floor, request.floor)
    if site.count(SelfSurvey, SelfSurvey.radio == request.radio, SelfSurvey.result.is_(None)):
        raise ConflictError("the monitors are surveying each other; start when they have finished")
    for other in site.all(StoredWalk, StoredWalk.open, StoredWalk.radio == request.radio):
        overlaps = None in (other.floor, request.floor) or other.floor == request.floor
        if (device and other.device is device) or (overlaps and other.carried != bool(device)):
            raise ConflictError(still_open(other))
    walk = site.add(
        StoredWalk(
            radio=request.radio,
            carried=bool(device),
            device=device,
            floor=request.floor,
            touched=site.now,
            owner=owner,
        )
    )
    _set_mode(site, walk)
    return walk


def still_open(walk: StoredWalk) -> str:
    """Why no other survey can start, for a caller who may not be the walk's owner."""
    return (
        f"walk {walk.id} is still open, and needs the monitors; whoever started it, or an admin, must finish "
        f"it first, or it ends {FORGOTTEN_S / 60:g} minutes after its last mark"
    )


def mark(site: OpenSite, number: int, request: wire.Mark, *, create: bool = True) -> StoredWalk:
    """Record where the surveyor is. A zone or floor that is new is created, or without `create` refused."""
    walk = _open(site, number)
    if not create:
        if site.db.get(WalkNote, (walk.id, "mark", request.id)):
            return walk  # a repeat of one that was taken before the plan changed
        for table, name in ((StoredZone, request.zone), (Floor, request.floor)):
            if name and site.find(table, name) is None:
                raise ConflictError(f"{name!r} has been renamed or deleted")
    zone = zones.ensure(site, request.zone) if request.zone else None
    floor = request.floor or (zone and zone.floor) or walk.floor
    if floor:
        floors.ensure(site, floor)
        if zone and zone.floor is None and zone.polygon is None:
            zone.floor = floor
    content = request.model_dump() | {"floor": floor or None}
    _note(site, walk, "mark", {request.id: (site.now - request.age, content)})
    walk.touched = site.now
    if not walk.carried:
        _keep_beaconing(site, walk)
    return walk


def backfill(site: OpenSite, journal: Journal, config: SiteConfig, number: int, request: wire.Mark) -> None:
    """Give a backdated mark of a carried device the readings that were kept from before its first scan."""
    walk, since = _open(site, number), site.now - request.age
    if walk.device_id is None or request.kind == "pause" or request.age < WINDOW_S:
        return
    times = select(WalkNote.time).filter_by(walk_id=walk.id, kind="scan").where(WalkNote.time >= since)
    scanned = {math.ceil(time) for time in site.db.scalars(times)}
    until = min(site.now, since + min(request.seconds or math.inf, LONGEST_STAY_S))
    if min(scanned, default=math.inf) <= since + WINDOW_S and max(scanned) >= until - WINDOW_S:
        return  # the walk was recording all along
    kept = kept_readings.read(
        journal, config, device_key(walk.device_id), since, until, now=site.now, radio=walk.radio
    )
    rows = kept.fingerprints
    scans = (
        TimedScan(
            time,
            WINDOW_S,
            "",
            {m: dbm for m, dbm in zip(rows.monitors, levels, strict=True) if not math.isnan(dbm)},
        )
        for time, levels in zip(rows.time.tolist(), rows.rssi.astype(float).round(1).tolist(), strict=True)
        if time not in scanned
    )
    add_carried_scans(site, [(walk.id, scan) for scan in scans])


def set_taken_back(site: OpenSite, number: int, mark_id: str, *, taken_back: bool) -> None:
    """Take a mark back, or put it back. An unknown mark is ignored."""
    if note := site.db.get(WalkNote, (_open(site, number).id, "mark", mark_id)):
        note.content = {**note.content, "taken_back": taken_back}


def add_scans(site: OpenSite, number: int, request: wire.Scans) -> StoredWalk:
    """A monitor that a scan lacks was not heard if it was beaconing, and otherwise took no part."""
    walk = _open(site, number)
    if walk.carried:
        raise ConflictError("this walk is recorded by the monitors, from the device that is carried")
    beaconing = {monitor.name: _is_beaconing(monitor, walk, site.now) for monitor in site.all(Monitor)}
    silent = {name: NOT_HEARD for name, is_on in beaconing.items() if is_on}
    scans = {}
    for scan in request.scans:
        rssi = silent | {
            name: dbm for name, dbm in scan.rssi.items() if name in beaconing and is_possible(dbm)
        }
        scans[scan.id] = TimedScan(site.now - scan.age, 0, request.surveyor, rssi, scan.channel or 0)
    _note(site, walk, "scan", {key: _stored(scan) for key, scan in scans.items()})
    return walk


def add_carried_scans(site: OpenSite, scans: Sequence[tuple[int, TimedScan]]) -> None:
    """Store (walk id, scan) pairs that the monitors made of carried devices."""
    for walk in site.all(StoredWalk, StoredWalk.open):
        own = {f"{scan.time:.1f}": _stored(scan) for number, scan in scans if number == walk.id}
        if own and len(_keys(site, walk, "scan")) + len(own) <= MAX_NOTES:
            _note(site, walk, "scan", own)


def finish(site: OpenSite, number: int) -> StoredWalk:
    """Store a walk as a survey and close it. A finished walk is returned as it is."""
    walk = site.numbered(StoredWalk, number)
    if not walk.open:
        return walk
    recorded = _recorded(site, walk)[0]
    if not len(recorded):
        raise ConflictError(
            "nothing was heard at a marked place, so there is no survey; go on, or delete the walk"
        )
    source: surveys.Source = "carried" if walk.carried else "walk"
    table = surveys.EncodedSurvey.of(recorded)
    walk.survey_id = surveys.add(site, walk.radio, table, name=f"walk {walk.id}", source=source).id
    _close(site, walk)
    return walk


def calibration_rows(site: OpenSite, number: int) -> science.Survey:
    """What a carried device has recorded, for learning gains from instead of storing."""
    walk = _open(site, number)
    recorded = zones.layout_of(site).label(_recorded(site, walk)[0])
    if not (walk.carried and len(recorded)):
        raise ConflictError("gains are learned from an enrolled device, carried through marked places")
    return recorded


def discard(site: OpenSite, number: int) -> None:
    """Delete an open walk and release its monitors."""
    walk = _open(site, number)
    _close(site, walk)
    site.db.delete(walk)


def forgotten(site: OpenSite) -> Sequence[StoredWalk]:
    """The open walks that have had no mark for `FORGOTTEN_S`."""
    return site.all(StoredWalk, StoredWalk.open, StoredWalk.touched < site.now - FORGOTTEN_S)


def close_forgotten(site: OpenSite) -> None:
    """Finish the forgotten walks that recorded something, and discard the others."""
    for walk in forgotten(site):
        (finish if len(_recorded(site, walk)[0]) else discard)(site, walk.id)


def listed(site: OpenSite, walks: Sequence[StoredWalk], config: SiteConfig) -> list[wire.Walk]:
    """Walks as the API shows them. Finished ones all have the coverage of the stored surveys."""
    stored = {
        radio: coverage.by_zone(site, radio) for radio in {walk.radio for walk in walks if not walk.open}
    }
    return [describe(site, walk, config, None if walk.open else stored[walk.radio]) for walk in walks]


def describe(
    site: OpenSite, walk: StoredWalk, config: SiteConfig, covered: list[wire.ZoneCoverage] | None = None
) -> wire.Walk:
    """A walk as the API shows it, with its coverage so far, unless that is given."""
    recorded, marks, scans = _recorded(site, walk) if walk.open else (science.Survey.empty(), [], [])
    recent = [scan for scan in scans[-3:] if site.now - scan.time <= RECENT_S]
    return wire.Walk(
        id=walk.id,
        radio=walk.radio,
        device=walk.device.name if walk.device else None,
        state="open" if walk.open else "finished",
        survey=walk.survey_id,
        fingerprints=len(recorded) if walk.open else _stored_count(site, walk),
        marks=[mark.model_copy(update={"age": max(0, site.now - time)}) for time, mark in marks],
        beacons=_beacons(site, walk, config) if walk.open and not walk.carried else [],
        heard={name: dbm for scan in recent for name, dbm in scan.rssi.items() if math.isfinite(dbm)},
        zones=coverage.by_zone(site, walk.radio, [recorded]) if covered is None else covered,
        points=coverage.points_of(recorded) if walk.open else [],
    )


def _open(site: OpenSite, number: int) -> StoredWalk:
    walk = site.numbered(StoredWalk, number)
    if not walk.open:
        raise ConflictError(f"walk {number} is finished; start another")
    return walk


def _close(site: OpenSite, walk: StoredWalk) -> None:
    walk.open = False
    site.db.execute(delete(WalkNote).where(WalkNote.walk_id == walk.id))
    site.reconfigured()
    if not walk.carried:
        for monitor in _monitors(site, walk):
            if monitor.radio(walk.radio).mode == "beacon":
                monitor.radio(walk.radio).mode = "capture"
        for other in site.all(
            StoredWalk, StoredWalk.open, StoredWalk.radio == walk.radio, ~StoredWalk.carried
        ):
            _set_mode(site, other)


def _set_mode(site: OpenSite, walk: StoredWalk) -> None:
    """A monitor that the operator has idled stays so."""
    for monitor in _monitors(site, walk):
        row = monitor.radio(walk.radio)
        if row.mode != "idle" or (row.mode_until or math.inf) < site.now:
            row.mode, row.mode_until = (
                "capture" if walk.carried else "beacon",
                site.now + 60 * modes.BEACON_MINUTES,
            )
    site.reconfigured()


def _keep_beaconing(site: OpenSite, walk: StoredWalk) -> None:
    for monitor in _monitors(site, walk):
        row = monitor.radio(walk.radio)
        if row.mode == "beacon" and (row.mode_until or 0) < site.now + FORGOTTEN_S:
            row.mode_until = site.now + 60 * modes.BEACON_MINUTES
            site.reconfigured()


def _monitors(site: OpenSite, walk: StoredWalk) -> list[Monitor]:
    return [
        monitor for monitor in site.all(Monitor) if walk.floor is None or monitor.floor in (None, walk.floor)
    ]


def _is_beaconing(monitor: Monitor, walk: StoredWalk, now: float) -> bool:
    contact = next((Contact.stored(row) for row in monitor.radios if row.radio == walk.radio), None)
    return bool(contact and contact.is_up(now) and contact.health and contact.health.mode == "beacon")


def _beacons(site: OpenSite, walk: StoredWalk, config: SiteConfig) -> list[wire.Beacon]:
    def has_the_radio(monitor: Monitor) -> bool:
        seen = [row.radio for row in monitor.radios if row.last_contact]
        return walk.radio in seen or not seen

    return [
        wire.Beacon(
            monitor=monitor.name,
            address=config.beacon_of(monitor.name, walk.radio),
            channel=config.channels[0] if walk.radio == "wifi" else None,
            beaconing=_is_beaconing(monitor, walk, site.now),
        )
        for monitor in _monitors(site, walk)
        if monitor.name in config.monitors and has_the_radio(monitor)
    ]


def _stored(scan: TimedScan) -> tuple[float, Json]:
    rssi = {name: dbm if math.isfinite(dbm) else None for name, dbm in scan.rssi.items()}
    return scan.time, {"span_s": scan.span_s, "device": scan.device, "rssi": rssi, "channel": scan.channel}


def _keys(site: OpenSite, walk: StoredWalk, kind: str) -> set[str]:
    return set(site.db.scalars(select(WalkNote.key).filter_by(walk_id=walk.id, kind=kind)))


def _note(site: OpenSite, walk: StoredWalk, kind: str, notes: dict[str, tuple[float, Json]]) -> None:
    known = _keys(site, walk, kind)
    if len(known | notes.keys()) > MAX_NOTES:
        raise TooLargeError(f"a walk has at most {MAX_NOTES:,} {kind}s; finish this one and start another")
    site.db.add_all(
        WalkNote(walk_id=walk.id, kind=kind, key=key, time=time, content=content)
        for key, (time, content) in notes.items()
        if key not in known
    )


def _recorded(
    site: OpenSite, walk: StoredWalk
) -> tuple[science.Survey, list[tuple[float, wire.Mark]], list[TimedScan]]:
    """The survey so far, the marks that stand, and all scans."""
    columns = select(WalkNote.kind, WalkNote.time, WalkNote.content)
    notes = site.db.execute(columns.filter_by(walk_id=walk.id).order_by(WalkNote.time, WalkNote.key)).all()
    taken_back = {content["id"] for _, _, content in notes if content.get("taken_back")}
    # A mark that was taken back acts as a pause, or its scans would be credited to the mark before.
    marks = [
        (
            time,
            wire.Mark(id=content["id"], kind="pause")
            if content["id"] in taken_back
            else wire.Mark(**content),
        )
        for kind, time, content in notes
        if kind == "mark"
    ]
    scans = []
    for kind, time, content in notes:
        if kind == "scan":
            rssi = {name: NOT_HEARD if dbm is None else dbm for name, dbm in content["rssi"].items()}
            device = walk.device.name if walk.device else content["device"]
            scans.append(TimedScan(time, content["span_s"], device, rssi, content["channel"]))
    return survey_of(marks, scans), [(time, mark) for time, mark in marks if mark.id not in taken_back], scans


def _stored_count(site: OpenSite, walk: StoredWalk) -> int:
    return surveys.describe(site.numbered(StoredSurvey, walk.survey_id or 0)).fingerprints
