"""What enrolled devices' stays add up to: the time that they spend in zones, and their moves between them."""

from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import Field
from sqlalchemy import select

from roomprint.operations.history import stay_packs
from roomprint.operations.history.periods import Extent
from roomprint.operations.schema import Output, UnixTime
from roomprint.operations.site import hours, recorded_zones
from roomprint.operations.site.settings import settings_of
from roomprint.operations.site.times import time_zone_of
from roomprint.science.data.fingerprints import Floats, Ints, Mask
from roomprint.storage.models import Device
from roomprint.storage.store import OpenSite
from roomprint_shared.wire import Name


class FlowQuery(Extent):
    """Which stays to add up."""

    device: Name | None = None
    open_only: bool = Field(False, description="Only within the site's opening hours.")


class DwellQuery(FlowQuery):
    """Which stays to add up, and by what."""

    by: Literal["zone", "device", "both"] = "both"


class Dwell(Output):
    """The stays in one zone, of one device, or both. Each is cut to the span."""

    zone: str | None
    device: str | None
    stays: int
    seconds: float = Field(description="All of them together.")
    mean_s: float
    median_s: float
    longest_s: float
    last: UnixTime = Field(description="When the last of them ended, or the span did.")


class Dwells(Output):
    """Dwell times, the longest total first. Times are Unix seconds."""

    since: float
    until: float
    dwell: list[Dwell]


class Flow(Output):
    """The moves straight from one zone into another. None is counted across an absence or an outage."""

    origin: str
    destination: str
    moves: int
    devices: int = Field(description="How many different ones made them.")


class Flows(Output):
    """Flows, the commonest first. Times are Unix seconds."""

    since: float
    until: float
    flows: list[Flow]


class SpanStays:
    """The stays that overlap a query's span, read once for either answer."""

    def __init__(self, site: OpenSite, query: FlowQuery) -> None:
        self._since, until = query.extent(site)
        self._until = max(self._since, min(until, site.now))
        device_id = None if query.device is None else site.named(Device, query.device).id
        self._stays, self._device_ids = stay_packs.read(site, self._since, until, device_id)
        self._zones, asked = recorded_zones.names(site), query.zones(site)
        self._asked = None if asked is None else [n for n, name in self._zones.items() if name in asked]
        named = select(Device.id, Device.name).where(Device.site_id == site.row.id)
        self._devices = dict(site.db.execute(named).all())
        self._open: Floats | None = None
        if query.open_only and (opening_hours := settings_of(site.row).opening_hours):
            spans = hours.spans_within(opening_hours, time_zone_of(site), self._since, self._until)
            self._open = np.array(spans or [(0, 0)], float)

    def dwell(self, by: Literal["zone", "device", "both"]) -> Dwells:
        """The time spent in each zone, by each device, or by each device in each zone."""
        start, end = (self._stays[edge].clip(self._since, self._until) for edge in ("start", "end"))
        seconds, chosen = end - start, self._is_asked("zone_id")
        if self._open is not None:
            seconds = self._open_seconds_until(end) - self._open_seconds_until(start)
            chosen &= (seconds > 0) | self._is_open(start)
        zone_ids, device_ids = self._stays["zone_id"][chosen], self._device_ids[chosen]
        group, (zones, devices) = _grouped(zone_ids * (by != "device"), device_ids * (by != "zone"))
        seconds, counts, last = seconds[chosen], np.bincount(group), np.zeros(len(zones))
        np.maximum.at(last, group, end[chosen])
        # One sort orders the groups and, within each, the lengths in tenths of a second.
        lengths = (np.sort(group << 40 | (10 * seconds).round().astype(np.int64)) & (2**40 - 1)) / 10
        firsts, totals = np.cumsum(counts) - counts, np.bincount(group, seconds)
        columns: dict[str, Any] = {
            "zone": map(self._zones.get, zones.tolist()),
            "device": map(self._devices.get, devices.tolist()),
            "stays": counts.tolist(),
            "seconds": totals.round(1).tolist(),
            "mean_s": (totals / counts).round(1).tolist(),
            "median_s": ((lengths[firsts + (counts - 1) // 2] + lengths[firsts + counts // 2]) / 2)
            .round(1)
            .tolist(),
            "longest_s": lengths[firsts + counts - 1].tolist(),
            "last": last.tolist(),
        }
        rows = [dict(zip(columns, values, strict=True)) for values in zip(*columns.values(), strict=True)]
        rows.sort(key=lambda row: (-row["seconds"], row["zone"] or "", row["device"] or ""))
        return Dwells.model_validate({"since": self._since, "until": self._until, "dwell": rows})

    def flows(self) -> Flows:
        """The moves into, out of and among the zones that were asked for."""
        stays = self._stays
        chosen = (stays["destination_id"] > 0) & (stays["end"] <= self._until)
        chosen &= self._is_asked("zone_id") | self._is_asked("destination_id")
        if self._open is not None:
            chosen &= self._is_open(stays["end"])
        group, (origins, destinations) = _grouped(stays["zone_id"][chosen], stays["destination_id"][chosen])
        _, (group_of_pair, _) = _grouped(group, self._device_ids[chosen])
        columns = origins, destinations, np.bincount(group), np.bincount(group_of_pair)
        flows = [
            Flow(
                origin=self._zones[origin], destination=self._zones[destination], moves=moves, devices=devices
            )
            for origin, destination, moves, devices in zip(*(each.tolist() for each in columns), strict=True)
        ]
        flows.sort(key=lambda flow: (-flow.moves, flow.origin, flow.destination))
        return Flows(since=self._since, until=self._until, flows=flows)

    def _is_asked(self, column: str) -> Mask:
        return (
            np.ones(len(self._stays), bool)
            if self._asked is None
            else np.isin(self._stays[column], self._asked)
        )

    def _is_open(self, times: Floats) -> Mask:
        assert self._open is not None
        return np.asarray(np.searchsorted(self._open.ravel(), times, side="right") % 2 == 1)

    def _open_seconds_until(self, times: Floats) -> Floats:
        assert self._open is not None
        closed_at = np.cumsum(self._open[:, 1] - self._open[:, 0])
        return np.asarray(np.interp(times, self._open.ravel(), np.append(0, np.repeat(closed_at, 2)[:-1])))


def _grouped(one: NDArray[Any], other: NDArray[Any]) -> tuple[Ints, tuple[Ints, Ints]]:
    """Each row's group, numbered from 0, and each group's two values."""
    width = int(other.max(initial=0)) + 1
    keys = one.astype(np.int64) * width + other
    if keys.max(initial=0) < 10 * len(keys):  # counting is several times faster than sorting
        is_used = np.bincount(keys) > 0
        distinct, group = np.flatnonzero(is_used), (np.cumsum(is_used) - 1)[keys]
    else:
        distinct, group = np.unique(keys, return_inverse=True)
    return group, np.divmod(distinct, width)
