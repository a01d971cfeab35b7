"""Makes monitors of a hub's scanners, and zones and floors of the areas and floors that they are in.

Only what has changed at the hub since its last inventory is applied, so an admin's edits stay. A hub renames
and deletes only the zones and floors that it made.
"""

from collections.abc import Mapping
from itertools import count
from typing import Final, Self, TypeVar

from pydantic import Field, model_validator
from sqlalchemy import select

from roomprint.operations.schema import Input, Output
from roomprint.operations.site import floors, monitors, zones
from roomprint.operations.site.floors import FloorChange
from roomprint.operations.site.monitors import MonitorChange
from roomprint.operations.site.zones import ZoneChange
from roomprint.operations.surveying import corrections
from roomprint.storage.models import Correction, Floor, HubMonitor, HubPlace, Monitor, StoredZone, Token
from roomprint.storage.store import OpenSite
from roomprint_shared.tables.names import respelled
from roomprint_shared.wire import Name

# Far more than a home has, and few enough that one inventory is a short transaction.
MAX_SCANNERS: Final = 250
MAX_PLACES: Final = 1_000

Place = TypeVar("Place", StoredZone, Floor)


class HubScanner(Input):
    """One of a hub's receivers."""

    name: Name
    area: Name | None = Field(None, description="A key of `areas`.")


class HubArea(Input):
    """One of a hub's rooms."""

    name: Name
    floor: Name | None = Field(None, description="A key of `floors`.")


class Inventory(Input):
    """All that a hub has. The keys are its own ids, which stay the same when names change."""

    scanners: dict[Name, HubScanner] = Field(max_length=MAX_SCANNERS)
    areas: dict[Name, HubArea] = Field({}, max_length=MAX_PLACES)
    floors: dict[Name, Name] = Field({}, max_length=MAX_PLACES, description="Their names.")

    @model_validator(mode="after")
    def _keys_are_listed(self) -> Self:
        if any(each.area not in (None, *self.areas) for each in self.scanners.values()):
            raise ValueError("a scanner is in an area that is not listed")
        if any(each.floor not in (None, *self.floors) for each in self.areas.values()):
            raise ValueError("an area is on a floor that is not listed")
        return self


class HubMonitors(Output):
    """The monitor that each scanner reports as, by the scanner's key."""

    monitors: dict[str, str]


def apply(site: OpenSite, hub: str, owner: str, inventory: Inventory) -> HubMonitors:
    """Bring the site up to date with a hub. `owner` is whose its corrections are."""
    places = _PlaceLinks(site, hub, inventory)
    places.follow_names()
    links = {link.key: link for link in site.all(HubMonitor, HubMonitor.hub == hub)}
    for key in links.keys() - inventory.scanners.keys():
        _retire(site, links.pop(key), places)
    for key, scanner in inventory.scanners.items():
        if key not in links:
            monitor = _monitor_for(site, scanner.name)
            links[key] = site.add(HubMonitor(hub=hub, key=key, monitor=monitor, label=scanner.name))
        link = links[key]
        link.label = scanner.name
        if scanner.area != link.area:
            zone = places.ensure_zone(scanner.area).name if scanner.area else None
            monitors.put(site, link.monitor.name, MonitorChange(zone=zone))
            link.area = scanner.area
    places.link_namesakes(owner)
    places.drop_unused()
    places.follow_floors()
    return HubMonitors(monitors={key: link.monitor.name for key, link in links.items()})


def _monitor_for(site: OpenSite, name: str) -> Monitor:
    """A new monitor, or one of this name that was planned or surveyed and that nothing speaks for yet."""
    numbers = count(2)
    candidate = name
    while (row := site.find(Monitor, candidate)) and _is_spoken_for(site, row):
        candidate = f"{name[:120]} ({next(numbers)})"
    return monitors.ensure(site, candidate)


def _is_spoken_for(site: OpenSite, monitor: Monitor) -> bool:
    return bool(
        any(radio.last_contact for radio in monitor.radios)
        or site.count(HubMonitor, HubMonitor.monitor_id == monitor.id)
        or site.db.scalar(select(Token.id).filter_by(monitor_id=monitor.id).limit(1))
    )


def _retire(site: OpenSite, link: HubMonitor, places: "_PlaceLinks") -> None:
    """Delete a removed scanner's monitor. One that a person has placed or surveyed stays, as down."""
    monitor, zone = link.monitor, places.find(StoredZone, link.area)
    is_placed = monitor.x is not None or (monitor.zone or None) != (zone.name if zone else None)
    if not is_placed and not monitors.is_surveyed(site, monitor.name):
        site.db.delete(link)
        site.db.flush()
        monitors.delete(site, monitor.name)


class _PlaceLinks:
    """The links from one hub's areas and floors to the site's zones and floors."""

    def __init__(self, site: OpenSite, hub: str, inventory: Inventory) -> None:
        self._site, self._hub, self._areas = site, hub, inventory.areas
        self._names: Mapping[str, Mapping[str, str]] = {
            StoredZone.__tablename__: {key: area.name for key, area in inventory.areas.items()},
            Floor.__tablename__: inventory.floors,
        }
        self._links = {(link.kind, link.key): link for link in site.all(HubPlace, HubPlace.hub == hub)}

    def find(self, table: type[Place], key: str | None) -> Place | None:
        """The zone or floor that stands for this key, unless it has been deleted or merged into another."""
        link = self._links.get((table.__tablename__, key or ""))
        return self._site.last(table, table.id == link.row_id) if link else None

    def follow_names(self) -> None:
        """Rename what the hub made and has renamed. A name that is taken waits for a later inventory."""
        for link, floor in self._linked(Floor):
            if name := self._new_name(link, Floor):
                floors.put(self._site, floor.name, FloorChange(name=name))
        for link, zone in self._linked(StoredZone):
            if name := self._new_name(link, StoredZone):
                zones.put(self._site, zone.name, ZoneChange(name=name))

    def ensure_zone(self, key: str) -> StoredZone:
        """The zone of an area, made if the site has none of its name."""
        if zone := self.find(StoredZone, key) or self._link_namesake(StoredZone, key):
            return zone
        return self._link(key, zones.ensure(self._site, self._areas[key].name), made=True)

    def link_namesakes(self, owner: str) -> None:
        """Link the areas that have no scanner, but a zone of their name from a survey or a correction."""
        for key in self._areas:
            if not self.find(StoredZone, key) and (zone := self._link_namesake(StoredZone, key)):
                own = (Correction.zone == zone.name, Correction.made_zone, Correction.owner == owner)
                self._links[zone.__tablename__, key].made = bool(self._site.count(Correction, *own))

    def drop_unused(self) -> None:
        """Delete the hub's zones that can no longer be the answer, or they would read as empty for ever."""
        for link, zone in self._linked(StoredZone):
            if link.made and not (zone.capacity or zone.groups) and corrections.is_unused(self._site, zone):
                zones.delete(self._site, zone.name)

    def follow_floors(self) -> None:
        """Put zones on their areas' floors. A drawn zone stays, since its outline is on one floor's plan."""
        for link, zone in self._linked(StoredZone):
            area = self._areas.get(link.key)
            if area and area.floor != link.floor:
                link.floor = area.floor
                if not zone.polygon and (link.made or not zone.floor):
                    floor = self._ensure_floor(area.floor).name if area.floor else None
                    zones.put(self._site, zone.name, ZoneChange(floor=floor))

    def _ensure_floor(self, key: str) -> Floor:
        if floor := self.find(Floor, key) or self._link_namesake(Floor, key):
            return floor
        return self._link(key, floors.ensure(self._site, self._names[Floor.__tablename__][key]), made=True)

    def _linked(self, table: type[Place]) -> list[tuple[HubPlace, Place]]:
        links = (link for link in self._links.values() if link.kind == table.__tablename__)
        return [(link, row) for link in links if (row := self.find(table, link.key))]

    def _new_name(self, link: HubPlace, table: type[Place]) -> str | None:
        name = self._names[link.kind].get(link.key, link.name)
        if not link.made or name == link.name or self._site.find(table, name):
            return None
        link.name = name
        return name

    def _link_namesake(self, table: type[Place], key: str) -> Place | None:
        name = self._names[table.__tablename__][key]
        known = self._site.db.scalars(select(table.name).filter_by(site_id=self._site.row.id))
        row = self._site.find(table, respelled([name], known)[name])
        return self._link(key, row, made=False) if row else None

    def _link(self, key: str, row: Place, *, made: bool) -> Place:
        kind = row.__tablename__
        link = self._links.setdefault((kind, key), HubPlace(hub=self._hub, kind=kind, key=key))
        link.row_id, link.made, link.name, link.floor = row.id, made, self._names[kind][key], None
        self._site.add(link)
        return row
