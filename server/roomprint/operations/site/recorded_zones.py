"""The numbers by which history refers to zones. They go by name, so a zone that comes back has its past."""

from collections.abc import Iterable, Mapping
from itertools import count

from sqlalchemy import select, update

from roomprint.storage.models import Alert, Condition, Count, Device, Event, RecordedZone
from roomprint.storage.store import OpenSite


def ids(site: OpenSite) -> dict[str, int]:
    """The id of every zone that history knows, by name."""
    rows = site.db.execute(
        select(RecordedZone.name, RecordedZone.id).where(RecordedZone.site_id == site.row.id)
    )
    return {name: number for name, number in rows if name is not None}


def names(site: OpenSite) -> dict[int, str]:
    """The name of every zone that history knows, by id."""
    return {number: name for name, number in ids(site).items()}


def ensure(site: OpenSite, zones: Iterable[str]) -> dict[str, int]:
    """The ids of these zones, made if need be."""
    wanted = list(dict.fromkeys(zones))
    known = {row.name: row for row in site.all(RecordedZone, RecordedZone.name.in_(wanted))}
    return {name: (known.get(name) or site.add(RecordedZone(name=name))).id for name in wanted}


def together(site: OpenSite, zone_ids: Iterable[int]) -> int | None:
    """The id of these zones taken together, or with no zones of the whole site; None if there is none."""
    row = site.last(RecordedZone, RecordedZone.members == _members(zone_ids))
    return row.id if row else None


def totals(site: OpenSite, ids: Mapping[str, int], groups: Mapping[str, list[str]]) -> dict[int, list[str]]:
    """The zones of the whole site and of each group, by the id of them together, which is made if need be."""
    members = {_members(ids[name] for name in zones): zones for zones in groups.values()} | {"": list(ids)}
    known = {row.members: row for row in site.all(RecordedZone, RecordedZone.members.is_not(None))}
    return {
        (known.get(key) or site.add(RecordedZone(members=key))).id: zones for key, zones in members.items()
    }


def rename(site: OpenSite, old: str, new: str) -> None:
    """Rename a zone in history. A deleted zone that had the new name gets a number, so the two stay apart."""
    taken = ids(site)
    if new in taken and old in taken:
        rename(site, new, next(name for n in count(2) if (name := f"{new[:120]} ({n})") not in taken))
    of_alerts = Alert.zone, Alert.destination, Condition.zone
    for column in (*of_alerts, Event.zone, Count.zone, Device.zone, Device.last_zone, RecordedZone.name):
        mine = column.class_.site_id == site.row.id
        site.db.execute(update(column.class_).where(mine, column == old).values({column: new}))


def note_merge(site: OpenSite, part: str, whole: str) -> None:
    """History keeps the two apart, but the moves that were learned in the part now count for the whole."""
    if row := site.last(RecordedZone, RecordedZone.name == part):
        row.merged_into = ensure(site, [whole])[whole]


def _members(zone_ids: Iterable[int]) -> str:
    return ",".join(map(str, sorted(zone_ids)))
