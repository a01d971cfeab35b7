"""A site's setup: its zones and what has been decided about its surveys. Each version records one."""

from collections.abc import Callable
from typing import Self

import numpy as np
from pydantic import BaseModel

from roomprint.operations.maps.inputs import MapInputs
from roomprint.operations.site import renaming
from roomprint.operations.site.settings import settings_of
from roomprint.operations.site.zones import Corners
from roomprint.science.data.fingerprints import any_heard
from roomprint.science.data.layout import Renaming
from roomprint.science.data.relabelling import RowLabel
from roomprint.science.data.survey import Survey
from roomprint.storage import arrays, map_parts
from roomprint.storage.models import Correction, Floor, Json, Map, Monitor, StoredSurvey, StoredZone
from roomprint.storage.store import OpenSite


class ZoneSetup(BaseModel):
    """A zone's floor, and its corners in metres. Its capacity and groups matter only if it comes back."""

    floor: str | None = None
    polygon: Corners | None = None
    capacity: int | None = None
    groups: list[str] = []


class SurveySetup(BaseModel):
    """What has been decided about one survey."""

    enabled: bool = True
    excluded_rows: list[int] = []
    relabelled_rows: list[RowLabel] = []
    zones: dict[str, str] = {}  # by stored label
    by_position: list[str] = []  # the labels that only rows without a position keep

    @classmethod
    def of(cls, row: StoredSurvey) -> Self:
        """As it stands today."""
        return cls(
            enabled=row.enabled,
            excluded_rows=row.excluded_rows,
            relabelled_rows=renaming.row_labels(row),
            zones={label: renaming.of(row).of_zone(label) for label in row.summary["zones"]},
            by_position=row.renamed.get("by_position", []),
        )

    @property
    def named_zones(self) -> set[str]:
        """The zones that its rows are labelled with."""
        return {*self.zones.values(), *(label.zone for label in self.relabelled_rows if label.zone)}

    def renamed(self, of_zone: Callable[[str], str], of_floor: Callable[[str], str]) -> Self:
        """A copy with new names for its zones, and for the floors of its relabelled rows."""
        zones = {label: of_zone(name) for label, name in self.zones.items()}
        labels = [label.renamed(of_zone, of_floor) for label in self.relabelled_rows]
        return self.model_copy(update={"zones": zones, "relabelled_rows": labels})


class Setup(BaseModel):
    """What going back to a version restores. Surveys and corrections are by id, and the rest by name."""

    zones: dict[str, ZoneSetup]
    doorways: list[tuple[str, str]]
    surveys: dict[int, SurveySetup]
    monitor_zones: dict[str, str | None] = {}
    correction_zones: dict[int, str] = {}
    scales: dict[str, Json | None] = {}  # of floors' pictures; these are only compared
    inferred: bool = False  # from the version's rows and layout, which lack the zones that had neither

    @classmethod
    def today(cls, site: OpenSite) -> Self:
        """As the site now stands."""
        return cls(
            zones={
                row.name: ZoneSetup.model_validate(row, from_attributes=True) for row in site.all(StoredZone)
            },
            doorways=[(one, other) for one, other in settings_of(site.row).doorways],
            surveys={row.id: SurveySetup.of(row) for row in site.all(StoredSurvey)},
            monitor_zones={row.name: row.zone for row in site.all(Monitor)},
            correction_zones={row.id: row.zone for row in site.all(Correction)},
            scales={row.name: row.scale for row in site.all(Floor)},
        )

    @classmethod
    def of(cls, site: OpenSite, version: Map) -> "Setup":
        """As it stood when a version was built, with today's names for what has been renamed since."""
        stored = map_parts.setup_of(version)
        then = cls.model_validate(stored) if stored else _inferred(site, version)
        return then._renamed(renaming.of(version))

    def stored(self) -> Json:
        """As a version stores it."""
        return self.model_dump(mode="json", exclude_defaults=True)

    def _renamed(self, names: Renaming) -> "Setup":
        zones = {
            names.of_zone(name): zone.model_copy(update={"floor": zone.floor and names.of_floor(zone.floor)})
            for name, zone in self.zones.items()
        }

        def today(name: str) -> str:
            """A deleted zone's rows must not go to another zone that has taken its name."""
            return "" if name not in self.zones and names.of_zone(name) in zones else names.of_zone(name)

        return Setup(
            zones=zones,
            doorways=[(today(one), today(other)) for one, other in self.doorways],
            surveys={number: each.renamed(today, names.of_floor) for number, each in self.surveys.items()},
            monitor_zones={monitor: zone and today(zone) for monitor, zone in self.monitor_zones.items()},
            correction_zones={number: today(zone) for number, zone in self.correction_zones.items()},
            scales={names.of_floor(floor): scale for floor, scale in self.scales.items()},
            inferred=self.inferred,
        )


def _inferred(site: OpenSite, version: Map) -> Setup:
    """For a version of format 1, which recorded no setup."""
    then = MapInputs.of(version, as_named_then=True)
    zones = {}
    for name in then.survey.distinct("zone"):
        on_floors = then.survey.take(then.survey.zone == name).distinct("floor")
        zones[name] = ZoneSetup(floor=on_floors[0] if len(on_floors) == 1 else None)
    for zone in then.layout.zones:
        zones[zone.name] = ZoneSetup(floor=zone.floor or None, polygon=list(map(list, zone.polygon)))
    zones |= {name: ZoneSetup() for doorway in then.layout.doorways for name in doorway if name not in zones}
    offsets = {origin["id"]: origin["offset"] for origin in then.surveys}
    surveys = {
        row.id: _as_used(arrays.unpack(row.arrays), then.rows_of({row.id}), offsets[row.id])
        for row in site.all(StoredSurvey, StoredSurvey.id.in_(offsets))
    }
    return Setup(zones=zones, doorways=list(then.layout.doorways), surveys=surveys, inferred=True)


def _as_used(stored: Survey, used: Survey, offset: int) -> SurveySetup:
    """What was decided about a survey, from the rows of it that a version has."""
    _, in_stored, in_used = np.intersect1d(stored.row, used.row - offset, return_indices=True)
    names = dict(zip(stored.zone[in_stored].tolist(), used.zone[in_used].tolist(), strict=True))
    # A row that only a since-moved monitor heard is missing too, and was not excluded.
    missing = any_heard(stored.levels_at(used.monitors)) & ~np.isin(stored.row, used.row - offset)
    return SurveySetup(
        excluded_rows=sorted(stored.row[missing].tolist()),
        zones={label: names.get(label) or label for label in stored.distinct("zone")},
    )
