"""What is known of a site without a survey: zones' polygons and monitors' places, in metres."""

from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Final

import numpy as np
import shapely

from roomprint.science.data.fingerprints import Floats, Names
from roomprint.science.data.survey import Survey

Point = tuple[float, float]

# Rooms are drawn up to their walls, so zones this far apart are neighbours when they are merged.
WALL_M: Final = 0.6


@dataclass(frozen=True)
class Renaming:
    """New names for some zones and floors, by their old ones."""

    zone: Mapping[str, str] = field(default_factory=dict)
    floor: Mapping[str, str] = field(default_factory=dict)

    def of_zone(self, name: str) -> str:
        """The zone's new name, or its old one if it has not been renamed."""
        return self.zone.get(name, name)

    def of_floor(self, name: str) -> str:
        """The floor's new name, or its old one if it has not been renamed."""
        return self.floor.get(name, name)

    def labels(self, zone: Names, floor: Names) -> dict[str, Names]:
        """Renamed copies of two (rows,) arrays, under the keys "zone" and "floor"."""

        def each(rename: Callable[[str], str], names: Names) -> Names:
            distinct, which = np.unique(names, return_inverse=True)
            return np.array(list(map(rename, distinct.tolist())), np.str_)[which]

        return {"zone": each(self.of_zone, zone), "floor": each(self.of_floor, floor)}

    def survey(self, survey: Survey) -> Survey:
        """A copy of the survey with the new names."""
        labels = self.labels(survey.zone, survey.floor)
        return replace(survey, zone=labels["zone"], floor=labels["floor"])

    def layout(self, layout: "Layout") -> "Layout":
        """A copy of the layout with the new names, in its doorways too."""
        return Layout(
            tuple(replace(z, name=self.of_zone(z.name), floor=self.of_floor(z.floor)) for z in layout.zones),
            tuple(replace(monitor, floor=self.of_floor(monitor.floor)) for monitor in layout.monitors),
            tuple((self.of_zone(one), self.of_zone(other)) for one, other in layout.doorways),
            tuple(
                replace(each, zone=self.of_zone(each.zone), floor=self.of_floor(each.floor))
                for each in layout.monitor_zones
            ),
            layout.links,
        )


@dataclass(frozen=True)
class Zone:
    """A named polygon on one floor, with corners as (x, y) in metres."""

    name: str
    floor: str  # "" on a site without floors
    polygon: tuple[Point, ...]

    @property
    def shape(self) -> shapely.Polygon:
        """The polygon as a shapely geometry."""
        return shapely.Polygon(self.polygon)


@dataclass(frozen=True)
class Placement:
    """Where one monitor is, in metres on its floor."""

    monitor: str
    floor: str
    x: float
    y: float


@dataclass(frozen=True)
class MonitorZone:
    """The zone that one monitor is said to be in."""

    monitor: str
    zone: str  # "" if it is said to be in none, as when its zone has been deleted
    floor: str = ""


@dataclass(frozen=True)
class Layout:
    """A site's drawn zones, doorways, and what is known of its monitors. Any of them may be missing."""

    zones: tuple[Zone, ...] = ()
    monitors: tuple[Placement, ...] = ()
    # Pairs of zones with a door or stairs between them. Empty: zones that touch are connected.
    doorways: tuple[tuple[str, str], ...] = ()
    monitor_zones: tuple[MonitorZone, ...] = ()
    links: tuple[tuple[str, str, float], ...] = ()  # a self-survey's: sender, listener and dBm

    @property
    def monitor_names(self) -> tuple[str, ...]:
        """The monitors that have a zone or a position, sorted."""
        return tuple(sorted({at.monitor for at in self.monitors} | {at.monitor for at in self.monitor_zones}))

    def among(self, monitors: Collection[str]) -> "Layout":
        """A copy that knows of these monitors only."""
        return replace(
            self,
            monitors=tuple(each for each in self.monitors if each.monitor in monitors),
            monitor_zones=tuple(each for each in self.monitor_zones if each.monitor in monitors),
            links=tuple(link for link in self.links if link[0] in monitors and link[1] in monitors),
        )

    def zones_at(self, floor: Names, xy: Floats) -> Names:
        """The zone around each position, the smallest where they nest; "" outside them all.

        A position with no floor can be placed only while every zone is on the same floor.
        """
        one_floor = len({zone.floor for zone in self.zones}) == 1
        found = np.full(len(xy), "", dtype=object)
        for zone in sorted(self.zones, key=lambda zone: -zone.shape.area):
            on_floor = (floor == zone.floor) | (one_floor & ((floor == "") | (zone.floor == "")))
            found[on_floor & shapely.intersects_xy(zone.shape, xy[:, 0], xy[:, 1])] = zone.name
        return found.astype(np.str_)

    def label(self, survey: Survey) -> Survey:
        """Give rows with a position and no zone the zone that they stand in."""
        drawn = self.zones_at(survey.floor, survey.xy)
        return replace(survey, zone=np.where(survey.has_zone, survey.zone, drawn))


def joined_outline(shapes: Iterable[shapely.Polygon]) -> shapely.Polygon | None:
    """One polygon around zones that adjoin, with the walls between them; None if they do not adjoin."""
    grown = shapely.union_all([shape.buffer(WALL_M / 2, join_style="mitre") for shape in shapes])
    whole = grown.buffer(-WALL_M / 2, join_style="mitre").simplify(0.01)
    return whole if isinstance(whole, shapely.Polygon) and not whole.is_empty else None
