"""Monitors: where they stand, and how their radios are doing."""

import math
from collections.abc import Mapping, Sequence
from typing import Annotated, Final, Literal, Self

from pydantic import Field, model_validator

from roomprint.operations.jobs import job_queue
from roomprint.operations.schema import ETag, Input, Output
from roomprint.operations.site import agents, floors, installations, renaming, zones
from roomprint.operations.site.agents import AgentInfo
from roomprint.operations.site.claims import MAX_OWN_ADDRESSES, Claims
from roomprint.operations.site.config import SiteConfig
from roomprint.operations.site.contacts import Contact
from roomprint.operations.site.installations import Installation
from roomprint.operations.site.new_monitors import Learning
from roomprint.science.maps.links import Finding
from roomprint.storage import etags
from roomprint.storage.models import Monitor, MonitorRadio, StoredSurvey, StoredZone, Token
from roomprint.storage.store import OpenSite
from roomprint_shared.walks import Metres
from roomprint_shared.wire import RADIOS, Health, Mode, Name, Radio

MAX_MONITORS: Final = 5_000
# A smaller change of position is a better drawing of the same place.
MOVED_M: Final = 1.0

_ADVICE: Final[dict[Finding, tuple[str, str]]] = {
    "moved": (
        "the last self-survey found that it has moved",
        "put it back; or set its new position and walk the zones around it again",
    ),
    "deaf": ("the last self-survey found that it is deaf", "check its antenna, or replace its adapter"),
    "isolated": (
        "in the last self-survey it heard no other monitor, and none heard it",
        "check its antenna; if it is only far from the others, add a monitor between them",
    ),
}

Gain = Annotated[float, Field(ge=-30, le=30)]


class MonitorChange(Input):
    """The fields to set on a monitor. Positions are in metres."""

    zone: Name | None = Field(None, description="The room that it is in, which is created if need be.")
    floor: Name | None = None
    x: Metres | None = None
    y: Metres | None = None
    gains_db: dict[Radio, Gain] = Field({}, description="How much louder it reads than in the surveys.")
    changed: bool | None = Field(
        None,
        description="true: it was moved or replaced just now, so earlier surveys say nothing of it. "
        "false: this only corrects the drawing. Unset: true if, once surveyed, it moves over 1 m, "
        "to another floor, or out of a surveyed zone.",
    )
    changed_at: float | None = Field(None, ge=0, description="When that last happened; null if it never did.")

    @model_validator(mode="after")
    def _whole_position(self) -> Self:
        given = self.model_fields_set
        if ("x" in given) != ("y" in given) or (self.x is None) != (self.y is None):
            raise ValueError("give both x and y, or neither")
        return self


class RadioInfo(Output):
    """One radio of a monitor: what it was told to do, and what it last reported."""

    radio: Radio
    mode: Mode = Field(description="The mode that it should be in; `health.mode` is the one that it is in.")
    mode_until: float | None
    status: Literal["up", "down", "never seen"]
    listening: bool
    last_contact: float | None
    gain_db: float
    learned_gain_db: float = Field(0, description="How much louder still it reads, as learned from use.")
    learning: Learning | None = Field(None, description="While it is new, moved or replaced: the progress.")
    problem: str | None
    fix: str | None
    own_addresses: list[str] = Field(description="Those of `health.addresses` that are left out of counts.")
    channel_votes: list[int] = Field(description="Its vote on which Wi-Fi channels the site listens on.")
    health: Health | None


class MonitorInfo(Output):
    """A monitor, its zone, its position in metres, and its radios."""

    name: str
    hub: str | None = Field(description="The hub, such as Home Assistant, whose scanner it is.")
    label: str | None = Field(description="What that hub calls it today.")
    zone: str | None
    floor: str | None
    x: float | None
    y: float | None
    changed: float | None = Field(description="When it was last moved or replaced.")
    installation: Installation
    agent: AgentInfo | None = Field(description="Null unless it has reported with roomprint's own agent.")
    radios: list[RadioInfo]
    etag: ETag


def ensure(site: OpenSite, name: str) -> Monitor:
    """Find or create a monitor. A new one that surveys already name is marked as replaced."""
    if row := site.find(Monitor, name):
        return row
    return site.add(
        Monitor(
            name=name, changed=site.now_in_sequence(strictly_later=True) if is_surveyed(site, name) else None
        ),
        limit=MAX_MONITORS,
    )


def put(site: OpenSite, name: str, change: MonitorChange) -> Monitor:
    """Create a monitor, or change the fields given. A new zone or position rebuilds the maps."""
    row = ensure(site, name)
    zone, floor, x, y, _ = before = _place(row)
    if "zone" in change.model_fields_set and (change.zone or zone):
        row.zone = zones.ensure(site, change.zone).name if change.zone else ""
    if "floor" in change.model_fields_set:
        row.floor = change.floor and floors.ensure(site, change.floor).name
    if "x" in change.model_fields_set:
        row.x, row.y = change.x, change.y
    moved = bool(floor and row.floor and floor != row.floor)
    if zone and row.zone and zone != row.zone:
        # Otherwise the old name was more likely a slip, or taken from a node's own name.
        moved |= _is_surveyed_zone(site, zone)
    if x is not None and y is not None and row.x is not None and row.y is not None:
        moved |= math.dist((x, y), (row.x, row.y)) > MOVED_M
    if "changed_at" in change.model_fields_set:
        row.changed = change.changed_at and min(change.changed_at, site.now)
    elif (moved and is_surveyed(site, name)) if change.changed is None else change.changed:
        row.changed = site.now_in_sequence(strictly_later=True)
        for radio_row in row.radios:
            radio_row.gain_db = 0  # it was measured against surveys that no longer count
    for radio, gain_db in change.gains_db.items():
        row.radio(radio).gain_db = gain_db
    if _place(row) != before:
        job_queue.rebuild_maps(site)
    return row


def delete(site: OpenSite, name: str) -> None:
    """Delete a monitor and its token. Surveys keep its column, and maps are built without it."""
    site.db.delete(site.named(Monitor, name))
    job_queue.rebuild_maps(site)


def describe(
    row: Monitor,
    config: SiteConfig,
    contacts: Mapping[tuple[int, Radio], Contact],
    findings: Mapping[tuple[str, Radio], Finding],
    now: float,
    credentials: Sequence[Token] = (),
    learning: Mapping[tuple[str, Radio], Learning] | None = None,
) -> MonitorInfo:
    """A monitor as the API shows it. `contacts` are this process's, and may be newer than those stored."""
    radios, latest = [], []
    # A radio's first contact is written down a moment after it is made.
    unwritten = {radio for radio in RADIOS if (row.id, radio) in contacts} - {r.radio for r in row.radios}
    for stored in (
        *row.radios,
        *(MonitorRadio(radio=r, mode="capture", gain_db=0) for r in sorted(unwritten)),
    ):
        known = filter(None, (contacts.get((row.id, stored.radio)), Contact.stored(stored)))
        contact = max(known, key=lambda contact: contact.time, default=None)
        latest.append(contact)
        info = _radio_info(stored, config.mode_of(row.name, stored.radio, now), contact, now)
        if info.problem is None and (finding := findings.get((row.name, stored.radio))):
            info.problem, info.fix = _ADVICE[finding]
        info.learning = (learning or {}).get((row.name, stored.radio))
        if fit := config.usable_fits.get(stored.radio):
            info.learned_gain_db = fit.gains_db.get(row.name, 0)
        radios.append(info)
    last_contact = max((info.last_contact for info in radios if info.last_contact), default=None)
    installation = installations.describe(row, credentials, last_contact, now)
    for info in radios:
        if installation.problem and info.status == "down":
            info.problem, info.fix = installation.problem, installation.fix
    return MonitorInfo(
        name=row.name,
        hub=config.hub_of_monitor.get(row.name),
        label=config.monitor_labels.get(row.name),
        zone=row.zone or None,
        floor=row.floor,
        x=row.x,
        y=row.y,
        changed=row.changed,
        installation=installation,
        agent=agents.describe(filter(None, latest)),
        radios=radios,
        etag=etags.of(row),
    )


def _place(row: Monitor) -> tuple[str | None, str | None, float | None, float | None, float | None]:
    return row.zone or None, row.floor, row.x, row.y, row.changed


def _is_surveyed_zone(site: OpenSite, name: str) -> bool:
    """Whether a survey names the zone, or may have positions in its outline."""
    if (zone := site.find(StoredZone, name)) and zone.polygon:
        return True
    return any(name in renaming.names_today(row, "zone") for row in site.all(StoredSurvey))


def is_surveyed(site: OpenSite, name: str) -> bool:
    """Whether any survey names it. If none does, a new position does not count as a move."""
    return any(name in survey.summary["monitors"] for survey in site.all(StoredSurvey))


def _radio_info(row: MonitorRadio, mode: Mode, contact: Contact | None, now: float) -> RadioInfo:
    health = contact.health if contact else None
    up = contact is not None and contact.is_up(now)
    problem, fix = (health.problem, health.fix) if health else (None, None)
    claims = Claims.of(health, row.radio)
    if claims.ignored_addresses and problem is None:
        problem = (
            f"it may call up to {MAX_OWN_ADDRESSES[row.radio]} MAC addresses its own, "
            f"so these are still counted: {', '.join(claims.ignored_addresses)}"
        )
        fix = "opt them out if they are its adapters; if they are not, revoke its token"
    if contact and not up:
        problem = f"nothing has come from it for {now - contact.time:.0f} s"
        fix = (
            "check its power and network" + ", then run `roomprint-agent doctor` on it" * contact.takes_orders
        )
    if mode == "beacon" and contact and contact.cannot_beacon:
        mode = "capture"
    return RadioInfo(
        radio=row.radio,
        mode=mode,
        mode_until=row.mode_until if mode == row.mode else None,
        status="never seen" if contact is None else "up" if up else "down",
        listening=up and contact is not None and contact.listening,
        last_contact=contact.time if contact else None,
        gain_db=row.gain_db,
        problem=problem,
        fix=fix,
        own_addresses=claims.addresses,
        channel_votes=claims.channel_votes,
        health=health,
    )
