"""What rules are checked against: a site's devices, its moves and counts, and when it was listened to."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Final, NamedTuple

from sqlalchemy import select

from roomprint.operations.history import gaps
from roomprint.operations.site import filters
from roomprint.operations.site.config import SiteConfig, device_key
from roomprint.operations.tracking import snapshots
from roomprint.operations.tracking.snapshots import EstimateSnapshot
from roomprint.science.tracking.monitors import DOWN_AFTER_S
from roomprint.storage.models import Device, Event, StoredZone
from roomprint.storage.store import OpenSite
from roomprint_shared.wire import RADIOS, Radio

# Stands for a zone's name where any monitor will do, as for a device that has never been placed.
ANYWHERE: Final = ""


class Whereabouts(NamedTuple):
    """The columns of `Device` that say where it is and was."""

    id: int
    zone: str | None
    radio: Radio | None
    moved: float
    last_zone: str | None
    last_seen: float | None


class StoredMove(NamedTuple):
    """One move, from its leave and enter events. None is no zone."""

    event: int
    time: float
    device_id: int
    origin: str | None
    destination: str | None


class UnbrokenListening:
    """For how long this process has seen each radio listen to each zone. Times are steady seconds."""

    def __init__(self) -> None:
        self._spans: dict[tuple[Radio, str], tuple[float, float]] = {}
        self._now = -math.inf

    def observe(self, shown: Sequence[EstimateSnapshot], now: float) -> None:
        """Extend the spans of the zones that are listened to. A late report or two is no break."""
        self._spans = {key: span for key, span in self._spans.items() if now - span[1] <= DOWN_AFTER_S}
        self._now = now
        for radio in RADIOS:
            own = [snapshot for snapshot in shown if snapshot.radio == radio]
            if own and all(snapshot.listening for snapshot in own):
                for zone in (ANYWHERE, *snapshots.listened_zones(own)):
                    self._spans[radio, zone] = self._spans.get((radio, zone), (now,))[0], now

    def seconds(self, zone: str, radio: Radio | None = None) -> float:
        """Minus infinity if it is not listened to now. Without a radio, either will do."""
        spans = filter(None, (self._spans.get((each, zone)) for each in ([radio] if radio else RADIOS)))
        return max((last - first for first, last in spans if last == self._now), default=-math.inf)


@dataclass
class SiteFacts:
    """One site at one moment. Each part is read when a rule first needs it."""

    site: OpenSite
    config: SiteConfig
    shown: Sequence[EstimateSnapshot]
    listening: UnbrokenListening
    running_s: float  # since evaluation began in this process, or the clock was last disturbed
    _gaps: dict[str, tuple[float, list[gaps.Gap]]] = field(default_factory=dict)

    @cached_property
    def devices(self) -> dict[int, Whereabouts]:
        """Every enrolled device, by id."""
        columns = select(*(getattr(Device, name) for name in Whereabouts._fields))
        rows = self.site.db.execute(columns.where(Device.site_id == self.site.row.id))
        return {row.id: Whereabouts(*row) for row in rows}

    @cached_property
    def devices_by_tag(self) -> dict[str, set[int]]:
        """The ids of the devices that have each tag."""
        return filters.devices_by_tag(self.site)

    @cached_property
    def zones(self) -> set[str]:
        """The site's zones. The config may not yet have one that was just renamed."""
        return set(filters.names_by_id(self.site, StoredZone).values())

    @cached_property
    def counts(self) -> dict[str, int]:
        """The devices in each zone, strangers included."""
        return {
            each.zone: each.devices
            for each in snapshots.occupancy(self.shown, self.config, self.site.now).zones
        }

    @cached_property
    def unlistened(self) -> int:
        """How many zones are not listened to."""
        return sum(self.listening.seconds(zone) < 0 for zone in self.zones)

    def moves_after(self, event: int) -> list[StoredMove]:
        """The moves since the event with this id, in order."""
        moves: list[StoredMove] = []
        for row in self.site.all(Event, Event.id > event, Event.kind.in_(("enter", "leave"))):
            # A leave names its destination, so the enter that follows it says nothing more.
            if (
                row.kind == "enter"
                and moves
                and moves[-1].device_id == row.device_id
                and moves[-1].destination == row.zone
            ):
                moves[-1] = moves[-1]._replace(event=row.id)
                continue
            zones = (
                (None, row.zone)
                if row.kind == "enter"
                else (row.zone, row.destination.name if row.destination else None)
            )
            moves.append(StoredMove(row.id, row.time, row.device_id or 0, *zones))
        return moves

    def silence_s(self, device_id: int) -> float:
        """How long ago the trackers last heard a device on any radio. Infinite if they do not know."""
        key = device_key(device_id)
        ages = (
            self.site.now - each.time + each.age_s[each.row_of[key]]
            for each in self.shown
            if key in each.row_of
        )
        return float(min(filter(math.isfinite, ages), default=math.inf))

    def is_unavailable(self, device_id: int) -> bool:
        """Whether the monitors that would hear a device are down."""
        found = snapshots.find(self.shown, device_key(device_id))
        return found is not None and bool(found[0].state[found[1]] == "unavailable")

    def listened_s(self, zone: str, since: float, until: float) -> float:
        """The part of a span of Unix seconds in which a zone was listened to."""
        if zone == ANYWHERE:  # history has no record of that
            return min(until - since, self.listening.seconds(ANYWHERE))
        if zone not in self._gaps or since < self._gaps[zone][0]:
            self._gaps[zone] = since, gaps.between(self.site, [zone], since, self.site.now)
        return (
            until
            - since
            - sum(max(0, min(gap.end, until) - max(gap.start, since)) for gap in self._gaps[zone][1])
        )
