"""The floors, zones and monitors that storing a survey creates, and their removal when it is deleted.

An imported survey's summary has under "made" each such row as it was created, by kind and name.
"""

from collections import defaultdict
from collections.abc import Iterable
from typing import Final

from sqlalchemy import inspect, select

from roomprint.operations.site import floors, monitors, renaming, zones
from roomprint.operations.site.settings import settings_of
from roomprint.science.data.survey import Survey
from roomprint.storage import map_parts, models
from roomprint.storage.models import (
    Floor,
    Json,
    Map,
    Monitor,
    Named,
    StoredSurvey,
    StoredWalk,
    StoredZone,
    WalkNote,
)
from roomprint.storage.store import OpenSite

# Floors come last, since zones and monitors stand on them.
_TABLE_OF: Final[dict[str, type[Named]]] = {"zone": StoredZone, "monitor": Monitor, "floor": Floor}
# The server writes rows here for every zone or monitor, whether or not anybody uses it.
_AUTOMATIC: Final = (models.Count.__tablename__, models.MonitorRadio.__tablename__)


def create(site: OpenSite, row: StoredSurvey, survey: Survey) -> bool:
    """Create whatever the site lacks of what `survey`, the rows of `row`, names. True if it lacked any."""

    def missing(kind: str, names: Iterable[str]) -> list[str]:
        return sorted(set(names) - {each.name for each in site.all(_TABLE_OF[kind])})

    made: list[tuple[str, Named]] = []
    made += [("floor", floors.ensure(site, name)) for name in missing("floor", survey.distinct("floor"))]
    on_floors: defaultdict[str, list[str]] = defaultdict(list)
    for zone_name, floor in set(zip(survey.zone.tolist(), survey.floor.tolist(), strict=True)):
        on_floors[zone_name] += filter(None, [floor])
    for name in missing("zone", survey.distinct("zone")):
        made.append(("zone", zone := zones.ensure(site, name)))
        zone.floor = on_floors[name][0] if len(on_floors[name]) == 1 else None
    # Not `monitors.ensure`, which would take a monitor that a survey names for a replacement.
    for name in missing("monitor", survey.monitors):
        made.append(("monitor", site.add(Monitor(name=name), limit=monitors.MAX_MONITORS)))
    if row.source == "table":
        site.db.flush()
        _record(row, made)
    return bool(made)


def remove_unused(site: OpenSite, row: StoredSurvey) -> None:
    """Delete what only this survey created and nobody has used or edited since."""
    pinned = site.last(Map, Map.radio == row.radio, Map.active, Map.pinned)
    if pinned and any(origin["id"] == row.id for origin in map_parts.summary_of(pinned)["surveys"]):
        return  # that version stays live, and needs them
    others = site.all(StoredSurvey, StoredSurvey.id != row.id)
    for kind, table in _TABLE_OF.items():
        if not (as_created := row.summary.get("made", {}).get(kind)):
            continue
        unedited = {each.name: each for each in site.all(table) if _state(each) == as_created.get(each.name)}
        # A survey that was walked keeps them for good. Another import takes them over.
        for other in sorted(others, key=lambda other: other.source == "table"):
            shared = [
                (kind, unedited.pop(name)) for name in renaming.names_today(other, kind) & unedited.keys()
            ]
            if other.source == "table":
                _record(other, shared)
        for name in unedited.keys() - _in_use(site, kind):
            site.db.delete(unedited[name])
        site.db.flush()


def _record(row: StoredSurvey, rows: list[tuple[str, Named]]) -> None:
    if rows:
        made = {kind: dict(row.summary.get("made", {}).get(kind, {})) for kind in _TABLE_OF}
        for kind, each in rows:
            made[kind][each.name] = _state(each)
        row.summary = {**row.summary, "made": made}


def _state(row: Named) -> Json:
    """The columns that are set. The id tells the row from a later one of the same name."""
    keys = set(inspect(type(row)).column_attrs.keys()) - {"site_id", "name"}
    return {key: value for key in keys if (value := getattr(row, key)) not in (None, [])}


def _in_use(site: OpenSite, kind: str) -> set[str]:
    """The names that anything but a survey refers to: tokens, history, settings, open walks and so on."""
    target = _TABLE_OF[kind]
    used: set[str] = set()
    for table in models.Base.metadata.tables.values():
        if table.name in _AUTOMATIC:
            continue
        if kind in table.c and "site_id" in table.c:
            used.update(
                site.db.scalars(select(table.c[kind]).distinct().where(table.c.site_id == site.row.id))
            )
        for key in table.foreign_keys:
            if key.column.table.name == target.__tablename__:
                referred = select(target.name).where(
                    target.site_id == site.row.id, target.id.in_(select(key.parent))
                )
                used.update(site.db.scalars(referred))
    open_walks = [walk.id for walk in site.all(StoredWalk, StoredWalk.open)]
    marks = select(WalkNote.content).where(WalkNote.walk_id.in_(open_walks), WalkNote.kind == "mark")
    used.update(mark.get(kind) or "" for mark in site.db.scalars(marks))
    if kind == "zone":
        used.update(name for doorway in settings_of(site.row).doorways for name in doorway)
    elif kind == "monitor":
        for monitor in site.all(Monitor):
            if any(
                radio.last_contact or radio.gain_db or radio.mode != "capture" for radio in monitor.radios
            ):
                used.add(monitor.name)
    return used
