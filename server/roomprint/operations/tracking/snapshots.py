"""A tracker's last tick, as the answers that people ask for: estimates and counts."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Final, Literal

import numpy as np
from pydantic import Field
from typing_extensions import TypedDict

from roomprint.operations.ingest.identities import KIND_OF_PREFIX, Kind
from roomprint.operations.schema import Output
from roomprint.operations.site.config import SiteConfig
from roomprint.science.data.estimates import Estimates
from roomprint.science.data.fingerprints import Floats, Ints, Mask, Names
from roomprint.science.tracking import AWAY_AFTER_S, Tick
from roomprint.storage.journal import ENROLLED_PREFIX
from roomprint_shared.wire import Radio

State = Literal["present", "unsure", "stale", "away", "unavailable", "outside"]
# An unavailable device stays where it was last placed: an outage must not read as everyone leaving.
COUNTED: Final = ("present", "unsure", "stale", "unavailable")


class Estimate(TypedDict):
    """Where a device is. `zone` is the best guess even when `state` says that it is unsure."""

    device: str
    kind: Kind
    radio: Radio | None
    state: State
    zone: str | None
    floor: str | None
    x: float | None
    y: float | None
    confidence: float
    radius_m: float | None
    age_s: float | None
    time: float


class People(Output):
    """Estimated people. All are null unless head counts calibrate the zone and it was listened to."""

    people: float | None = Field(None, description="An estimate from the devices, by the zone's head counts.")
    people_low: float | None = Field(
        None, description="With the next, a range that holds eight times in ten."
    )
    people_high: float | None = None


class ZoneCount(People):
    """The devices in one zone, by kind."""

    zone: str
    floor: str | None
    devices: int = Field(description="The next three together. Devices, never people.")
    enrolled: int
    stable: int
    randomised: int = Field(description="One device may be behind several of these addresses.")
    unavailable: int = Field(description="Of the devices, those whose monitors are down.")


class Occupancy(Output):
    """Every zone's count at one moment."""

    time: float
    window_s: float = Field(description="A stranger counts until it has gone unheard for this long.")
    zones: list[ZoneCount]
    unplaced: int = Field(description="Devices that are heard, but in no zone.")


@dataclass(frozen=True, eq=False)
class EstimateSnapshot:
    """What one tracker shows. It never changes, so any thread may read it."""

    radio: Radio
    time: float
    listening: bool  # any monitor is
    devices: Sequence[str]
    estimates: Estimates
    state: Names
    age_s: Floats
    settled_zone: Names
    listened_zones: frozenset[str] = frozenset()

    @classmethod
    def of(cls, radio: Radio, tick: Tick) -> "EstimateSnapshot":
        """The parts of a tick that requests need."""
        listening = bool(tick.listening)
        return cls(
            radio,
            tick.time,
            listening,
            tick.devices,
            tick.estimates,
            tick.state,
            tick.age_s,
            tick.settled_zone,
            tick.listened_zones,
        )

    @cached_property
    def row_of(self) -> dict[str, int]:
        """Each device key's row in the arrays."""
        return {device: row for row, device in enumerate(self.devices)}

    @cached_property
    def keys(self) -> Names:
        """The device keys, shape (devices,)."""
        return np.array(self.devices, np.str_)

    @cached_property
    def prefixes(self) -> Names:
        """Each key's first letter, which gives its kind, shape (devices,)."""
        return self.keys.astype("U1")

    @cached_property
    def counted_in(self) -> tuple[list[str], Ints]:
        """The zones, "" for none among them; and for each device, the index of the one that it counts in."""
        zones = np.where(np.isin(self.state, COUNTED), self.estimates.zone, "")
        names, index = np.unique(zones, return_inverse=True)
        return names.tolist(), index

    def described(self, rows: Sequence[int], config: SiteConfig) -> list[Estimate]:
        """These rows as the API gives them, with enrolled devices under their names."""
        chosen = np.asarray(rows, dtype=int)
        found = self.estimates.take(chosen)
        keys = [self.devices[row] for row in rows]
        columns: dict[str, list[Any]] = {
            "device": [config.enrolled[key].name if key in config.enrolled else key for key in keys],
            "kind": [KIND_OF_PREFIX[key[0]] for key in keys],
            "state": self.state[chosen].tolist(),
            "age_s": rounded(self.age_s[chosen], 1),
            **place_columns(found),
        }
        same = {"radio": self.radio, "time": round(self.time, 3)}
        rows_of_values = zip(*columns.values(), strict=True)
        described: list[Any] = [dict(zip(columns, values, strict=True), **same) for values in rows_of_values]
        return described


def place_columns(estimates: Estimates) -> dict[str, list[Any]]:
    """Estimates as JSON has them: null where there is no answer."""
    return {
        "zone": [zone or None for zone in estimates.zone.tolist()],
        "floor": [floor or None for floor in estimates.floor.tolist()],
        "x": rounded(estimates.xy[:, 0], 2),
        "y": rounded(estimates.xy[:, 1], 2),
        "confidence": rounded(estimates.confidence, 3),
        "radius_m": rounded(estimates.radius_m, 1),
    }


def find(snapshots: Sequence[EstimateSnapshot], key: str) -> tuple[EstimateSnapshot, int] | None:
    """A device's row. If both radios hear it, that of the one that can place it, or else heard it last."""
    found = [(snapshot, snapshot.row_of[key]) for snapshot in snapshots if key in snapshot.row_of]
    return min(found, key=lambda at: _preference(*at), default=None)


def listened_zones(snapshots: Sequence[EstimateSnapshot]) -> frozenset[str]:
    """The zones that some radio listens to. In a cluster, that takes all of the radio's partitions."""
    by_radio: dict[Radio, frozenset[str]] = {}
    for snapshot in snapshots:
        zones = snapshot.listened_zones if snapshot.listening else frozenset()
        by_radio[snapshot.radio] = by_radio.get(snapshot.radio, zones) & zones
    return frozenset[str]().union(*by_radio.values())


def unheard(snapshots: Sequence[EstimateSnapshot], name: str, now: float) -> Estimate:
    """The estimate of an enrolled device that no tracker knows."""
    state: State = "away" if any(snapshot.listening for snapshot in snapshots) else "unavailable"
    nothing: Any = dict.fromkeys(Estimate.__annotations__)
    estimate: Estimate = nothing | {
        "device": name,
        "kind": "enrolled",
        "state": state,
        "confidence": 0,
        "time": now,
    }
    return estimate


def unavailable_unlisted(snapshots: Sequence[EstimateSnapshot], config: SiteConfig) -> list[str]:
    """The names of the enrolled devices that no tracker knows, and that `unheard` calls unavailable."""
    if any(snapshot.listening for snapshot in snapshots):
        return []
    return sorted(device.name for key, device in config.enrolled.items() if find(snapshots, key) is None)


def page(
    snapshots: Sequence[EstimateSnapshot],
    config: SiteConfig,
    *,
    after: str,
    limit: int,
    zone: str | None,
    floor: str | None,
    kind: Kind | None,
) -> tuple[list[Estimate], str | None]:
    """Devices that are not away, in an order that lasts from one tick to the next; and the next cursor."""
    shown = []
    for snapshot, visible in zip(snapshots, _visible(snapshots, config), strict=True):
        visible &= snapshot.keys > after
        for labels, label in (
            (snapshot.estimates.zone, zone),
            (snapshot.estimates.floor, floor),
            (snapshot.prefixes, kind and kind[0]),
        ):
            if label is not None:
                visible &= labels == label
        shown.append(np.flatnonzero(visible))
    if not shown:
        return [], None
    keys = np.concatenate([snapshot.keys[rows] for snapshot, rows in zip(snapshots, shown, strict=True)])
    chosen = np.argsort(keys)[:limit]
    sources, rows = (
        np.repeat(np.arange(len(snapshots)), list(map(len, shown)))[chosen],
        np.concatenate(shown)[chosen],
    )
    described = [
        iter(snapshot.described(rows[sources == index].tolist(), config))
        for index, snapshot in enumerate(snapshots)
    ]
    cursor = str(keys[chosen[-1]]) if len(keys) > limit else None
    return [next(described[index]) for index in sources.tolist()], cursor


def occupancy(snapshots: Sequence[EstimateSnapshot], config: SiteConfig, now: float) -> Occupancy:
    """Count the devices in each zone, each device once and without fixtures."""
    fixtures = [key for key, device in config.enrolled.items() if device.fixture]
    tallies: dict[str, Counter[str]] = defaultdict(Counter)
    for snapshot, visible in zip(snapshots, _visible(snapshots, config), strict=True):
        visible[[snapshot.row_of[key] for key in fixtures if key in snapshot.row_of]] = False
        zones, zone_of = snapshot.counted_in
        groups = {"devices": visible, "unavailable": visible & (snapshot.state == "unavailable")}
        groups |= {kind: visible & (snapshot.prefixes == prefix) for prefix, kind in KIND_OF_PREFIX.items()}
        for group, members in groups.items():
            for zone, count in zip(zones, np.bincount(zone_of[members]).tolist(), strict=False):
                if count:
                    tallies[zone][group] += count
    counts = [
        ZoneCount(
            zone=zone,
            floor=config.zones.get(zone),
            **{key: tallies[zone][key] for key in ("devices", "unavailable", *KIND_OF_PREFIX.values())},
        )
        for zone in sorted({*config.zones, *tallies} - {""})
    ]
    time = max((snapshot.time for snapshot in snapshots), default=now)
    window_s = config.settings.away_after_s or AWAY_AFTER_S
    return Occupancy(time=time, window_s=window_s, zones=counts, unplaced=tallies[""]["devices"])


def _visible(snapshots: Sequence[EstimateSnapshot], config: SiteConfig) -> Iterator[Mask]:
    """For each snapshot, the rows to show: no device twice, none that is away, none just deleted."""
    for snapshot in snapshots:
        enrolled = np.flatnonzero(snapshot.prefixes == ENROLLED_PREFIX).tolist()
        hidden = [row for row in enrolled if snapshot.devices[row] not in config.enrolled]
        for other in snapshots:
            if other.radio != snapshot.radio:
                twice = snapshot.row_of.keys() & other.row_of.keys()
                hidden += [
                    snapshot.row_of[key]
                    for key in twice
                    if find(snapshots, key) != (snapshot, snapshot.row_of[key])
                ]
        visible = snapshot.state != "away"
        visible[hidden] = False
        yield visible


def _preference(snapshot: EstimateSnapshot, row: int) -> tuple[bool, bool, float]:
    return snapshot.state[row] == "away", not snapshot.estimates.confidence[row], float(snapshot.age_s[row])


def rounded(values: Floats, digits: int) -> list[float | None]:
    """Numbers as JSON has them: null where one is not finite."""
    cells = np.round(values.astype(float), digits).astype(object)
    cells[~np.isfinite(values)] = None
    return list(cells)
