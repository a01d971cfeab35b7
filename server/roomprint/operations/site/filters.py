"""Which devices and zones an alert rule or a webhook is about."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Annotated

from pydantic import AfterValidator, Field
from sqlalchemy import select

from roomprint.operations.schema import Input, Output
from roomprint.operations.site import groups
from roomprint.operations.site.tags import Tags, folded
from roomprint.storage.models import Alert, Condition, Device, Named, Rule, StoredZone, Webhook
from roomprint.storage.store import OpenSite
from roomprint_shared.errors import BadInputError
from roomprint_shared.tables.names import listed
from roomprint_shared.wire import Name

NameList = Annotated[list[Name], Field(max_length=1_000), AfterValidator(lambda names: sorted(set(names)))]


class FilterChange(Input):
    """A device matches by its name or by any tag, and a zone by its name or by any group."""

    devices: NameList = Field([], description="With no devices and no tags, every enrolled device matches.")
    tags: Tags = Field([], description="Case does not matter.")
    zones: NameList = Field([], description="With no zones and no groups, every zone matches.")
    groups: NameList = Field([], description="Groups of zones, or floors.")


class FilterInfo(Output):
    """A stored filter, under today's names."""

    devices: list[str]
    tags: list[str]
    zones: list[str]
    groups: list[str]
    warning: str | None = Field(description="Why it can never match, or misses part of what it names.")


def apply(site: OpenSite, row: Rule | Webhook, change: FilterChange) -> None:
    """Set the fields given. A name that is new to the filter must exist, since a typo would never match."""
    given = change.model_fields_set
    if "devices" in given:
        row.device_ids = ids_of(site, Device, "device", change.devices)
    if "tags" in given:
        row.tags = change.tags
    if "zones" in given:
        require_known("zone", change.zones, {*row.zones, *names_by_id(site, StoredZone).values()})
        row.zones = change.zones
    if "groups" in given:
        require_known("group or floor", change.groups, {*row.groups, *groups.listed(site)})
        row.groups = change.groups


def describe(site: OpenSite, row: Rule | Webhook, *other_warnings: str | None) -> FilterInfo:
    """A filter as the API gives it."""
    known = {*names_by_id(site, StoredZone).values()}, {*groups.listed(site)}
    gone = [name for name in row.zones if name not in known[0]] + [g for g in row.groups if g not in known[1]]
    warnings = (
        "No enrolled device matches it." if device_ids(site, row) == set() else None,
        f"The site no longer has {listed(gone)}." if gone else None,
        *other_warnings,
    )
    return FilterInfo(
        devices=[device.name for device in site.all(Device, Device.id.in_(row.device_ids))],
        tags=row.tags,
        zones=row.zones,
        groups=row.groups,
        warning=" ".join(filter(None, warnings)) or None,
    )


def devices_by_tag(site: OpenSite) -> dict[str, set[int]]:
    """The ids of the devices that have each tag, by its folded spelling."""
    found = defaultdict(set)
    for number, tags in site.db.execute(select(Device.id, Device.tags).filter_by(site_id=site.row.id)):
        for tag in tags:
            found[folded(tag)].add(number)
    return dict(found)


def device_ids(
    site: OpenSite, row: Rule | Webhook, by_tag: Mapping[str, set[int]] | None = None
) -> set[int] | None:
    """The ids of the devices that match, or None if the filter sets no limit. `by_tag` saves reading it."""
    if not (row.device_ids or row.tags):
        return None
    if by_tag is None:
        by_tag = devices_by_tag(site) if row.tags else {}
    named = site.db.scalars(select(Device.id).where(Device.id.in_(row.device_ids))) if row.device_ids else ()
    return set(named).union(*(by_tag.get(folded(tag), ()) for tag in row.tags))


def zone_names(site: OpenSite, row: Rule | Webhook) -> set[str] | None:
    """The names of the zones that match, or None if the filter sets no limit."""
    if not (row.zones or row.groups):
        return None
    members = groups.listed(site) if row.groups else {}
    return {*row.zones, *(zone for group in row.groups for zone in members.get(group, ()))}


def follow_zone(site: OpenSite, old: str, new: str) -> None:
    """Have filters follow a zone that is renamed, or merged into another."""
    for row in _filtered(site):
        row.zones = _renamed(row.zones, old, new)


def follow_floor(site: OpenSite, old: str, new: str) -> None:
    """Have filters and alerts follow a renamed floor. A group that shared its name stays in the filters."""
    is_still_a_group = old in groups.listed(site)
    for row in _filtered(site):
        if old in row.groups:
            row.groups = _renamed(row.groups, old, new) + [old] * is_still_a_group
    if is_still_a_group:
        return
    for alert in site.all(Alert, Alert.group == old):
        alert.group, alert.subject = new, group_subject(new)
    for condition in site.all(Condition, Condition.subject == group_subject(old)):
        if (
            site.last(
                Condition, Condition.rule_id == condition.rule_id, Condition.subject == group_subject(new)
            )
            is None
        ):
            condition.subject = group_subject(new)


def group_subject(group: str) -> str:
    """How a condition or an alert refers to a group, which has no id."""
    return f"group {group}"


def names_by_id(site: OpenSite, table: type[Named]) -> dict[int, str]:
    """The names of all of a site's rows of one kind."""
    rows = site.db.execute(select(table.id, table.name).where(table.site_id == site.row.id))
    return dict(rows.all())


def ids_of(site: OpenSite, table: type[Named], noun: str, names: Sequence[str]) -> list[int]:
    """The ids of the rows with these names, which must all exist."""
    ids = {name: number for number, name in names_by_id(site, table).items()}
    require_known(noun, names, ids)
    return [ids[name] for name in names]


def require_known(noun: str, names: Iterable[str], known: Collection[str]) -> None:
    """Refuse names that the site does not have."""
    if unknown := [name for name in names if name not in known]:
        raise BadInputError(f"the site has no {noun} {listed(unknown)}")


def _filtered(site: OpenSite) -> list[Rule | Webhook]:
    return [*site.all(Rule), *site.all(Webhook)]


def _renamed(names: list[str], old: str, new: str) -> list[str]:
    return sorted({new if name == old else name for name in names})
