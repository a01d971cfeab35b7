"""Alert rules: what to look for, where, and when."""

from typing import Annotated, Final, Literal, NamedTuple

from pydantic import AfterValidator, Field, TypeAdapter, ValidationError
from sqlalchemy import delete, update

from roomprint.operations.alerts import alerts
from roomprint.operations.alerts.alerts import RuleKind
from roomprint.operations.history import events
from roomprint.operations.schema import ETag
from roomprint.operations.site import filters, groups
from roomprint.operations.site.filters import FilterChange, FilterInfo, NameList
from roomprint.operations.site.hours import WeeklyHours, is_within
from roomprint.operations.site.settings import settings_of
from roomprint.operations.site.times import time_zone_of
from roomprint.storage import etags
from roomprint.storage.models import Alert, Condition, Monitor, Notifier, Rule, StoredZone
from roomprint.storage.store import OpenSite
from roomprint_shared.errors import BadInputError
from roomprint_shared.tables.names import listed
from roomprint_shared.validation import explain
from roomprint_shared.wire import Name

# Every rule is evaluated every two seconds.
MAX_RULES: Final = 100
# The kinds that are not here have no default. A minute lets a group walk through a room, or a Pi restart.
DEFAULT_FOR_S: Final = {"entered": 0.0, "left": 0.0, "over_capacity": 60.0, "monitor_down": 60.0}
_WEEKLY_HOURS: Final = TypeAdapter[str](WeeklyHours)


def _hours(text: str) -> str:
    if (word := text.strip().lower()) in ("open", "closed"):
        return word
    try:
        return _WEEKLY_HOURS.validate_python(text)
    except ValidationError as error:
        raise ValueError(explain(error.errors()[0])) from None


class RuleChange(FilterChange):
    """The fields of a rule to set. Those left out keep their values."""

    name: Name | None = Field(None, description="A new name.")
    kind: RuleKind | None = Field(None, description="Needed to create it.")
    enabled: bool = True
    monitors: NameList = Field([], description="For `monitor_down`, besides the monitors in its zones.")
    for_s: float | None = Field(
        None, ge=0, le=366 * 86_400, description="How long it must last. `stayed` and `unseen` need this."
    )
    limit: int | None = Field(
        None, ge=0, le=1_000_000, description="For `over_capacity`. Unset: the zones' capacity."
    )
    hours: Annotated[str, AfterValidator(_hours)] | None = Field(
        None, description="Weekly hours, or `open` or `closed` by the site's opening hours. Unset: always."
    )
    notifiers: NameList | None = Field(None, description="Whom to tell. Unset: all of the site's notifiers.")


class RuleInfo(FilterInfo):
    """A rule, and how many of its alerts are open."""

    name: str
    kind: RuleKind
    enabled: bool
    monitors: list[str]
    for_s: float
    limit: int | None
    hours: str | None
    notifiers: list[str] | None
    open_alerts: int
    etag: ETag


class CountedPlace(NamedTuple):
    """A zone, or a group as a whole, with the most devices that it may hold."""

    subject: str
    column: Literal["zone", "group"]
    name: str
    zones: list[str]
    limit: int | None


def describe(site: OpenSite, row: Rule) -> RuleInfo:
    """A rule as the API gives it."""
    told = None if row.notifier_ids is None else site.all(Notifier, Notifier.id.in_(row.notifier_ids))
    own = ("name", "kind", "enabled", "monitors", "for_s", "limit", "hours")
    return RuleInfo(
        **filters.describe(site, row, *_warnings(site, row)).model_dump(),
        **{field: getattr(row, field) for field in own},
        notifiers=None if told is None else [notifier.name for notifier in told],
        open_alerts=site.count(Alert, Alert.rule_id == row.id, Alert.closed.is_(None)),
        etag=etags.of(row),
    )


def put(site: OpenSite, name: str, change: RuleChange) -> RuleInfo:
    """Create a rule, or change the fields given. Moves from before that time open no alert."""
    row, given = site.find(Rule, name), change.model_fields_set
    if row is None:
        if change.kind is None:
            raise BadInputError("a new rule needs a kind, such as left or unseen")
        row = site.add(Rule(name=name, kind="", for_s=0, last_event=0), limit=MAX_RULES)
    kind, enabled = change.kind or row.kind, change.enabled if "enabled" in given else row.enabled
    if "for_s" in given or kind != row.kind:
        row.for_s = _duration(kind, change.for_s)
    if (kind, enabled) != (row.kind, row.enabled):
        _start_afresh(site, row)
    row.kind, row.enabled = kind, enabled
    filters.apply(site, row, change)
    if "monitors" in given:
        known = filters.names_by_id(site, Monitor).values()
        filters.require_known("monitor", change.monitors, {*row.monitors, *known})
    for field in given & {"monitors", "limit", "hours"}:
        setattr(row, field, getattr(change, field))
    if "notifiers" in given:
        names = change.notifiers
        row.notifier_ids = None if names is None else filters.ids_of(site, Notifier, "notifier", names)
    _require_fitting(row)
    if change.name and change.name != name:
        site.rename(row, change.name)
        site.db.execute(update(Alert).where(Alert.rule_id == row.id).values(rule=change.name))
    return describe(site, row)


def remove(site: OpenSite, name: str) -> None:
    """Delete a rule. Its alerts are closed, and stay in the history."""
    row = site.named(Rule, name)
    _start_afresh(site, row)
    site.db.flush()
    site.db.delete(row)


def is_in_force(site: OpenSite, row: Rule, moment: float) -> bool:
    """Whether a Unix time is within the rule's hours."""
    hours = settings_of(site.row).opening_hours if row.hours in ("open", "closed") else row.hours
    return is_within(hours, time_zone_of(site), moment) != (row.hours == "closed")


def places_counted(site: OpenSite, row: Rule) -> list[CountedPlace]:
    """What an `over_capacity` rule counts. If it names nothing, that is each zone that has a limit."""
    zones = {zone.name: zone for zone in site.all(StoredZone)}
    members = groups.listed(site) if row.groups else {}

    def limit_of(names: list[str]) -> int | None:
        capacities = [zones[name].capacity or 0 for name in names]
        return row.limit if row.limit is not None else sum(capacities) if all(capacities) else None

    single = (
        row.zones if row.zones or row.groups else [name for name in zones if limit_of([name]) is not None]
    )
    return [
        CountedPlace(f"zone {zones[name].id}", "zone", name, [name], limit_of([name]))
        for name in single
        if name in zones
    ] + [
        CountedPlace(filters.group_subject(name), "group", name, members[name], limit_of(members[name]))
        for name in row.groups
        if name in members
    ]


def _start_afresh(site: OpenSite, row: Rule) -> None:
    for alert in site.all(Alert, Alert.rule_id == row.id, Alert.closed.is_(None)):
        alerts.close(site, alert, "no_longer_applies")
    site.db.execute(delete(Condition).where(Condition.rule_id == row.id))
    row.last_event = events.last_id(site)


def _duration(kind: str, given_s: float | None) -> float:
    if kind in DEFAULT_FOR_S:
        return DEFAULT_FOR_S[kind] if given_s is None else given_s
    if not given_s:
        raise BadInputError(f"a rule of the kind {kind!r} needs a time: say for how long")
    return given_s


def _require_fitting(row: Rule) -> None:
    """Refuse a field that the rule's kind would ignore."""
    names_devices = bool(row.device_ids or row.tags)
    if row.kind == "monitor_down" and names_devices:
        raise BadInputError("a rule about monitors cannot name devices or tags")
    if row.kind != "monitor_down" and row.monitors:
        raise BadInputError("only a rule about monitors that are down can name monitors")
    if row.kind != "over_capacity" and row.limit is not None:
        raise BadInputError("only a rule about capacity can have a limit")
    if row.kind == "over_capacity" and names_devices and row.limit is None:
        raise BadInputError("a rule that counts only some devices needs a limit of its own")


def _warnings(site: OpenSite, row: Rule) -> list[str]:
    warnings = []
    if row.hours == "closed" and settings_of(site.row).opening_hours is None:
        warnings.append("The site has no opening hours, so it is never closed.")
    if gone := set(row.monitors).difference(filters.names_by_id(site, Monitor).values()):
        warnings.append(f"The site no longer has {listed(sorted(gone))}.")
    if row.notifier_ids and not site.count(Notifier, Notifier.id.in_(row.notifier_ids)):
        warnings.append("Its notifiers have been deleted.")
    if row.kind == "over_capacity":
        counted = places_counted(site, row)
        if unknown := [place.name for place in counted if place.limit is None]:
            warnings.append(f"No capacity is known for {listed(unknown)}. Set each zone's, or give a limit.")
        elif not counted:
            warnings.append("None of its zones has a capacity. Set one, or give a limit.")
    return warnings
