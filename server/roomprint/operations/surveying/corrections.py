"""Corrections: a person's word that an enrolled device is, or was, in a zone.

Each is stored with its spots, which reach the trackers through the site config and so wait for no build.
Its rows go into the map only when another device bears it out, or it is plainly a room that the map lacks.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Final, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from roomprint.operations.jobs import job_queue
from roomprint.operations.schema import Input, Output
from roomprint.operations.site import renaming, zones
from roomprint.operations.site.config import SiteConfig, device_key, spots_of
from roomprint.operations.surveying import kept_readings, surveys
from roomprint.science.data.bands import on_reference_band
from roomprint.science.data.survey import Survey
from roomprint.science.maps.modelled import with_modelled_rows
from roomprint.science.tracking import STALE_AFTER_S, sharing
from roomprint.science.tracking.sharing import Places
from roomprint.science.tracking.spots import Spot, Stop, stops_in
from roomprint.storage import arrays
from roomprint.storage.journal import Journal
from roomprint.storage.map_rows import survey_of
from roomprint.storage.models import Correction, Device, Json, Map, Monitor, StoredSurvey, StoredZone
from roomprint.storage.store import OpenSite
from roomprint_shared.errors import BadInputError, ConflictError
from roomprint_shared.wire import Name, Radio

# With no span stated, a correction learns from at most this long, and with one from its last part.
RECENT_S: Final = 120.0
LONGEST_SPAN_S: Final = 15 * 60.0
# The client's clock may be this far ahead of the server's.
CLOCK_SLACK_S: Final = 60.0
# A span in which the device moved about gives this many spots, from its longest stops.
MAX_SPOTS: Final = 3
SHORTEST_STOP_ROWS: Final = 10
# Beyond this many, a site's least useful correction is deleted for each new one.
MAX_CORRECTIONS: Final = 300
# So a zone gets from corrections at most what two visits of a survey would give it.
MAX_IN_MAP_PER_ZONE: Final = 4

Reach = Literal["replaced", "device", "enrolled", "map"]


class CorrectionRequest(Input):
    """Where a device is now or, with `until`, where it was. Times are Unix seconds."""

    zone: Name = Field(description="A zone that the site lacks is created.")
    since: float | None = Field(None, gt=0, description="Unset: since it last moved, or two minutes ago.")
    until: float | None = Field(None, gt=0, description="Unset: it is still there.")

    @model_validator(mode="after")
    def _is_a_span(self) -> Self:
        if self.until is not None and (self.since is None or self.since >= self.until):
            raise ValueError("`until` needs an earlier `since`")
        return self


class CorrectionInfo(Output):
    """A correction, and what was learned from it."""

    id: int
    device: str = Field(description="A neutral label, if the device has been deleted.")
    zone: str
    radio: Radio
    created: float
    since: float = Field(description="The first of the readings that it learned from.")
    until: float = Field(description="The last of them.")
    fingerprints: int
    reach: Reach = Field(
        description="device: it applies to its own device. enrolled: also to other enrolled devices at the "
        "same spot. map: it is part of the map. replaced: a later correction says otherwise."
    )


@dataclass(frozen=True)
class CorrectionEvidence:
    """What a device's kept readings show. Finding that takes a moment, and needs no write transaction."""

    device_id: int
    radio: Radio
    zone: str
    live: bool
    stops: list[Stop]  # the present one first, or else the longest
    spots: list[Json]
    rows: Survey  # for the map
    new_to_map: bool


def learn(
    site: OpenSite, journal: Journal, config: SiteConfig, name: str, request: CorrectionRequest
) -> CorrectionEvidence:
    """Read the device's kept readings, and compare the places that they show with what is known."""
    device, zone = site.named(Device, name), _spelt_as_known(config, request.zone)
    if max(request.since or 0, request.until or 0) > site.now + CLOCK_SLACK_S:
        raise BadInputError("that span is in the future; times are Unix seconds")
    live, until = request.until is None, min(request.until or site.now, site.now)
    since = max(request.since or until - RECENT_S, until - LONGEST_SPAN_S)
    kept = kept_readings.read(journal, config, device_key(device.id), since, until, now=site.now)
    rows = kept.fingerprints
    if not len(rows) or (live and site.now - rows.time[-1] > STALE_AFTER_S):
        raise ConflictError(_why_nothing(device, config, request, site.now))
    stops = _chosen(stops_in(rows), live=live, stated=request.since is not None)
    spots = [Spot((0, 0), device_key(device.id), zone, stop.signature) for stop in stops]
    surveyed, occupied = _surveyed(site, kept.radio), _occupied(site, kept)
    stored = [
        {
            **spot.signature._asdict(),
            "contested": sharing.is_contested(spot, surveyed, occupied),
            "distinct": sharing.is_distinct(spot, surveyed, occupied),
        }
        for spot in spots
    ]
    new_to_map = kept.radio in config.maps and zone not in surveyed.zone
    rows = sharing.map_rows(stops[0], surveyed)
    return CorrectionEvidence(device.id, kept.radio, zone, live, stops, stored, rows, new_to_map)


def add(site: OpenSite, learned: CorrectionEvidence, owner: str) -> Correction:
    """Store a correction, with its zone if that is new."""
    site.numbered(Device, learned.device_id)
    in_map, siblings = _in_map(site), site.all(Correction, Correction.zone == learned.zone)
    made_zone = site.find(StoredZone, learned.zone) is None or any(row.made_zone for row in siblings)
    zones.ensure(site, learned.zone)
    times = np.concatenate([stop.rows.time for stop in learned.stops])
    row = site.add(
        Correction(
            radio=learned.radio,
            device_id=learned.device_id,
            zone=learned.zone,
            owner=owner,
            created=site.now_in_sequence(),
            since=float(times.min()),
            until=min(float(times.max()), site.now),
            live=learned.live,
            fingerprints=len(times),
            spots=learned.spots,
            arrays=arrays.pack(learned.rows),
            made_zone=made_zone,
            new_to_map=learned.new_to_map or any(r.new_to_map and r.radio == learned.radio for r in siblings),
        )
    )
    for earlier in siblings:  # said twice during one stop, it must not need undoing twice
        if (
            row.live
            and earlier.live
            and earlier.device_id == row.device_id
            and row.since <= earlier.until <= row.until
        ):
            site.db.delete(earlier)
    _make_room(site, row)
    _review(site, in_map)
    return row


def undo(site: OpenSite, row: Correction) -> None:
    """Delete a correction, and a zone that corrections created if nothing else has used it since."""
    in_map = _in_map(site)
    site.db.delete(row)
    site.db.flush()
    zone = site.find(StoredZone, row.zone)
    if row.made_zone and zone and not zone.floor and is_unused(site, zone):
        zones.delete(site, row.zone)
    _review(site, in_map)


def listed(site: OpenSite, device: str | None = None) -> list[CorrectionInfo]:
    """The corrections of one device or of all, the oldest first."""
    own = [Correction.device_id == site.named(Device, device).id] if device else []
    return [describe(site, row) for row in site.all(Correction, *own)]


def describe(site: OpenSite, row: Correction) -> CorrectionInfo:
    """A correction as the API shows it."""
    device = site.db.get(Device, row.device_id)
    columns = {key: getattr(row, key) for key in CorrectionInfo.model_fields.keys() - {"device", "reach"}}
    return CorrectionInfo(
        device=device.name if device else f"deleted-{row.device_id}", reach=_reach(row), **columns
    )


def map_rows(site: OpenSite, radio: Radio) -> list[tuple[Correction, Survey]]:
    """The corrections that are part of the map, each with its labelled rows. Those are all numbered 0."""
    floors = {zone.name: zone.floor or "" for zone in site.all(StoredZone)}
    found = []
    for row in site.all(Correction, Correction.radio == radio, Correction.in_map):
        rows = arrays.unpack(row.arrays)
        labels = {"zone": row.zone, "floor": floors.get(row.zone, ""), "device": device_key(row.device_id)}
        found.append((row, Survey.from_levels(rows.monitors, rows.rssi, time=rows.time, row=0, **labels)))
    return found


def _spelt_as_known(config: SiteConfig, zone: str) -> str:
    """A phone's keyboard capitalises a name, and that must not make a second zone."""
    alike = [name for name in config.zones if name.casefold() == zone.casefold()]
    return alike[0] if len(alike) == 1 else zone


def _why_nothing(device: Device, config: SiteConfig, request: CorrectionRequest, now: float) -> str:
    if request.until is None:
        return (
            f"no monitor has heard {device.name!r} in the last minute, so there is nothing to learn from; "
            "wake the device and try again"
        )
    days = config.settings.retention.enrolled_days
    if request.until < now - days * 86_400:
        return f"readings are kept for {days:g} days, so none is left from that span"
    part = f"the last {LONGEST_SPAN_S / 60:g} minutes of " * (
        request.until - (request.since or 0) > LONGEST_SPAN_S
    )
    return (
        f"no reading of {device.name!r} was kept from {part}that span, so there is nothing to learn from; "
        "it was not heard then, or not yet enrolled"
    )


def _chosen(found: list[Stop], *, live: bool, stated: bool) -> list[Stop]:
    """The present stop first, and then the longest others in a stated span."""
    present = [found.pop()] if live else []
    longest = sorted(found, key=lambda stop: len(stop.rows), reverse=True) if stated else []
    stops = [*present, *longest]
    return [stops[0], *(stop for stop in stops[1:MAX_SPOTS] if len(stop.rows) >= SHORTEST_STOP_ROWS)]


def _surveyed(site: OpenSite, radio: Radio) -> Places:
    active = site.last(Map, Map.radio == radio, Map.active)
    if active is None:
        return Places.of(Survey.empty())
    layout = zones.layout_of(site)
    survey = layout.label(renaming.of(active).survey(survey_of(active)))
    return Places.of(with_modelled_rows(on_reference_band(survey), layout))


def _occupied(site: OpenSite, kept: kept_readings.Kept) -> Places:
    zone_of = {device_key(row.id): row.zone for row in site.all(Device, Device.zone.is_not(None))}
    keys, monitors = [key for key in kept.others if key in zone_of], kept.fingerprints.monitors
    levels = np.array([[kept.others[key][name] for name in monitors] for key in keys])
    return Places(
        monitors, levels.reshape(len(keys), len(monitors)), np.array([zone_of[key] for key in keys], np.str_)
    )


def _reach(row: Correction) -> Reach:
    if all(spot["replaced"] for spot in row.spots):
        return "replaced"
    return "map" if row.in_map else "enrolled" if any(spot["shared"] for spot in row.spots) else "device"


def _in_map(site: OpenSite) -> set[tuple[Radio, int]]:
    return {(row.radio, row.id) for row in site.all(Correction, Correction.in_map)}


def _review(site: OpenSite, in_map_before: set[tuple[Radio, int]]) -> None:
    """Work out again how far each correction reaches, and rebuild a map whose rows that changes."""
    rows = site.all(Correction)
    for radio in {row.radio for row in rows}:
        _review_radio([row for row in rows if row.radio == radio], site.all(Monitor))
    for radio in {radio for radio, _ in in_map_before ^ _in_map(site)}:
        job_queue.rebuild_maps(site, radio)


def _review_radio(rows: Sequence[Correction], monitors: Sequence[Monitor]) -> None:
    relations = sharing.relations([spot for row in rows for spot in spots_of(row, monitors)])
    verdicts = zip(*(column.tolist() for column in relations), strict=True)
    for row in rows:
        row.spots = [
            spot
            | {
                "replaced": replaced,
                "confirmed": confirmed,
                "shared": not (replaced or disputed) and (confirmed or not spot["contested"]),
            }
            for spot, (replaced, confirmed, disputed) in zip(row.spots, verdicts, strict=False)
        ]
    devices_in = Counter(zone for zone, _ in {(r.zone, r.device_id) for r in rows if r.spots[0]["shared"]})
    taken: Counter[str] = Counter()
    for row in rows:
        spot = row.spots[0]
        founds_zone = row.new_to_map and (spot["distinct"] or devices_in[row.zone] > 1)
        earned = spot["shared"] and (spot["confirmed"] or founds_zone)
        # The earliest keep their places, so that a zone's later corrections build no more versions.
        row.in_map = earned and taken[row.zone] < MAX_IN_MAP_PER_ZONE
        taken[row.zone] += row.in_map


def _make_room(site: OpenSite, newest: Correction) -> None:
    """The first to go has no effect; then it is the oldest of the device and zone that have the most."""
    rows = site.all(Correction, Correction.id != newest.id)
    if len(rows) < MAX_CORRECTIONS:
        return
    devices, names = {row.id for row in site.all(Device)}, {row.name for row in site.all(StoredZone)}
    alike = Counter((row.device_id, row.zone) for row in rows)

    def worth(row: Correction) -> tuple[bool, bool, int]:
        reach = _reach(row)
        idle = (
            reach == "replaced"
            or row.zone not in names
            or (reach == "device" and row.device_id not in devices)
        )
        return not idle, row.in_map, -alike[row.device_id, row.zone]

    site.db.delete(min(rows, key=worth))


def is_unused(site: OpenSite, zone: StoredZone) -> bool:
    """Whether a zone has no outline, correction, monitor or survey, so that it can never be the answer."""
    name = zone.name
    if zone.polygon or site.count(Correction, Correction.zone == name):
        return False
    if site.count(Monitor, Monitor.zone == name):
        return False
    return not any(name in surveys.describe(row).zones for row in site.all(StoredSurvey))
