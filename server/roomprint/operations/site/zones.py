"""Zones: named areas, optionally drawn as polygons."""

from dataclasses import replace
from typing import Annotated, Final

import shapely
from pydantic import AfterValidator, Field

from roomprint.operations.jobs import job_queue
from roomprint.operations.schema import ETag, Input, Output
from roomprint.operations.site import filters, floors, recorded_zones, renaming
from roomprint.operations.site.settings import settings_of
from roomprint.science.data import layout
from roomprint.science.tracking import motion
from roomprint.storage import etags
from roomprint.storage.models import Correction, Monitor, StoredSurvey, StoredZone
from roomprint.storage.store import OpenSite
from roomprint_shared.errors import ConflictError
from roomprint_shared.walks import Metres
from roomprint_shared.wire import Name

MAX_ZONES: Final = 10_000
# Wide enough to stay open when corners are rounded to the centimetre.
SLIT_M: Final = 0.03

Corners = list[Annotated[list[Metres], Field(min_length=2, max_length=2)]]


def _simple(corners: Corners) -> Corners:
    shape = shapely.Polygon(corners)
    if not shape.is_valid or shape.area == 0:
        raise ValueError("the outline must enclose an area without crossing or touching itself")
    return corners


Polygon = Annotated[Corners, Field(min_length=3, max_length=1_000), AfterValidator(_simple)]


class ZoneChange(Input):
    """The fields to set on a zone."""

    name: Name | None = Field(None, description="A new name. Surveys, maps and history follow it.")
    floor: Name | None = None
    polygon: Polygon | None = Field(None, description="Corners as [x, y], in metres.")
    capacity: int | None = Field(None, ge=1, le=1_000_000, description="How many it is meant to hold.")
    groups: list[Name] = Field([], max_length=32, description="The groups that it is in, such as a ward.")


class Merge(Input):
    """The zones to merge into another."""

    zones: list[Name] = Field(min_length=1, max_length=1_000, description="These become part of the zone.")


class ZoneInfo(Output):
    """A zone, with its corners as [x, y] in metres if it is drawn."""

    name: str
    floor: str | None
    polygon: Corners | None
    capacity: int | None
    groups: list[str]
    etag: ETag


class Doorways(Output):
    """Which zones a device can move between. Each pair is sorted by name."""

    doorways: list[list[str]] = Field(description="The pairs that are joined.")
    listed: bool = Field(description="Whether the site's settings list them. If not, all that touch are.")
    touching: list[list[str]] = Field(description="The pairs whose outlines touch.")


def ensure(site: OpenSite, name: str) -> StoredZone:
    """Find or create a zone."""
    return site.ensure(StoredZone, name, limit=MAX_ZONES)


def describe(row: StoredZone) -> ZoneInfo:
    """A zone as the API shows it."""
    return ZoneInfo(
        name=row.name,
        floor=row.floor,
        polygon=row.polygon,
        capacity=row.capacity,
        groups=row.groups,
        etag=etags.of(row),
    )


def listed(site: OpenSite) -> list[ZoneInfo]:
    """Every zone, by name."""
    return [describe(row) for row in site.all(StoredZone)]


def put(site: OpenSite, name: str, change: ZoneChange) -> ZoneInfo:
    """Create a zone, or change the fields given. A new outline or floor rebuilds the maps."""
    is_new, row = site.find(StoredZone, name) is None, ensure(site, name)
    before, given = describe(row), change.given()
    if "floor" in given:
        row.floor = change.floor and floors.ensure(site, change.floor).name
    if "polygon" in given:
        row.polygon = given["polygon"]
    if "capacity" in given:
        row.capacity = change.capacity
    if "groups" in given:
        row.groups = sorted(set(change.groups))
    if change.name and change.name != name:
        site.rename(row, change.name)
        _disown(site, change.name)
        _follow(site, name, change.name)
        renaming.follow_zone_in_maps(site, name, change.name)
        recorded_zones.rename(site, name, change.name)
    after = describe(row)
    if is_new or (after.floor, after.polygon) != (before.floor, before.polygon):
        job_queue.rebuild_maps(site)
    return after


def merge(site: OpenSite, name: str, request: Merge) -> ZoneInfo:
    """Make several zones one. Earlier map versions and history keep them apart."""
    parts = [site.named(StoredZone, part) for part in dict.fromkeys(request.zones) if part != name]
    if site.find(StoredZone, name) is None:
        _disown(site, name)
    whole = [zone for zone in (site.find(StoredZone, name), *parts) if zone]
    row = ensure(site, name)
    # The sum is the whole's capacity only if every part has one.
    row.capacity = sum(zone.capacity or 0 for zone in whole) if all(z.capacity for z in whole) else None
    row.groups = sorted({group for zone in whole for group in zone.groups})
    on_floors = {zone.floor for zone in (row, *parts) if zone.floor}
    if len(on_floors) > 1:
        raise ConflictError(f"zones on different floors cannot be merged: {', '.join(sorted(on_floors))}")
    row.floor = next(iter(on_floors), None)
    row.polygon = _outline([shapely.Polygon(zone.polygon) for zone in (row, *parts) if zone.polygon])
    for part in parts:
        _follow(site, part.name, name)
        recorded_zones.note_merge(site, part.name, name)
        site.db.delete(part)
    job_queue.rebuild_maps(site)
    return describe(row)


def delete(site: OpenSite, name: str) -> None:
    """Delete a zone. Its survey rows take the zone drawn around them, until this name is used again."""
    site.db.delete(site.named(StoredZone, name))
    _follow_in_doorways(site, name, "")
    _follow_in_monitors(site, name, "")
    job_queue.rebuild_maps(site)


def doorways(site: OpenSite) -> Doorways:
    """The pairs of zones that the tracker takes to be joined, and those that touch."""

    def pairs(drawing: layout.Layout) -> list[list[str]]:
        return sorted(sorted(pair) for pair in motion.doorways(drawing) if len(pair) == 2)

    drawing = layout_of(site)
    touching = pairs(replace(drawing, doorways=()))
    return Doorways(doorways=pairs(drawing), listed=bool(drawing.doorways), touching=touching)


def layout_of(site: OpenSite) -> layout.Layout:
    """The drawn zones, doorways and monitors' places, for building a map."""
    floor_of = {zone.name: zone.floor for zone in site.all(StoredZone)}
    return layout.Layout(
        zones=tuple(
            layout.Zone(zone.name, zone.floor or "", tuple((x, y) for x, y in zone.polygon))
            for zone in site.all(StoredZone)
            if zone.polygon
        ),
        monitors=tuple(
            layout.Placement(monitor.name, monitor.floor or "", monitor.x, monitor.y)
            for monitor in site.all(Monitor)
            if monitor.x is not None and monitor.y is not None
        ),
        doorways=tuple((one, other) for one, other in settings_of(site.row).doorways),
        monitor_zones=tuple(
            layout.MonitorZone(monitor.name, monitor.zone, monitor.floor or floor_of.get(monitor.zone) or "")
            for monitor in site.all(Monitor)
            if monitor.zone is not None
        ),
    )


def _outline(shapes: list[shapely.Polygon]) -> Corners | None:
    if not shapes:
        return None
    if (whole := layout.joined_outline(shapes)) is None:
        raise ConflictError("these zones do not touch, so no one polygon outlines them; reshape one first")
    for hole in whole.interiors:
        whole = _slit(whole, shapely.Polygon(hole))
    return [[round(x, 3), round(y, 3)] for x, y in whole.exterior.coords[:-1]]


def _slit(shape: shapely.Polygon, hole: shapely.Polygon) -> shapely.Polygon:
    """Cut through from a hole to the next boundary, since an outline has no holes and must not fill one."""
    inside = hole.buffer(-2 * SLIT_M).representative_point()
    left = inside.x + SLIT_M / 3  # off the round numbers at which surveys put their points
    strip = shapely.box(left, inside.y, left + SLIT_M, shape.bounds[3] + 1)
    cuts = [cut for cut in shapely.get_parts(shape & strip) if cut.area and cut.dwithin(hole, 1e-6)]
    # The last that starts at the hole cannot end at it too, and so leaves the shape in one piece.
    last = max(cuts, key=lambda cut: cut.bounds[3])
    opened: shapely.Polygon = shape - last.buffer(1e-6, join_style="mitre")
    return opened


def _disown(site: OpenSite, name: str) -> None:
    """Remove this label from survey rows, so that a zone taking the name gets no deleted zone's rows."""
    renaming.follow(site, StoredSurvey, "zone", name, "")
    for correction in site.all(Correction, Correction.zone == name):
        site.db.delete(correction)


def _follow(site: OpenSite, old: str, new: str) -> None:
    renaming.follow(site, StoredSurvey, "zone", old, new)
    renaming.in_open_walks(site, "zone", old, new)
    _follow_in_doorways(site, old, new)
    _follow_in_monitors(site, old, new)
    filters.follow_zone(site, old, new)
    for correction in site.all(Correction, Correction.zone == old):
        correction.zone = new


def _follow_in_monitors(site: OpenSite, old: str, new: str) -> None:
    for monitor in site.all(Monitor, Monitor.zone == old):
        monitor.zone = new


def _follow_in_doorways(site: OpenSite, old: str, new: str) -> None:
    if doorways := settings_of(site.row).doorways:
        pairs = ([new if name == old else name for name in pair] for pair in doorways)
        site.row.settings = {**site.row.settings, "doorways": [p for p in pairs if all(p) and p[0] != p[1]]}
