"""What enrolled devices' stays add up to: the time that they spend in zones, and their moves between them."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray
from pydantic import Field
from sqlalchemy import select

from roomprint.operations.history import stay_packs
from roomprint.operations.history.periods import Extent
from roomprint.operations.history.tables import AnswerTable, Column, floats, integers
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


class _Visits(NamedTuple):
    """Stays, with a row for one or for several of the same device in the same zone."""

    zone_ids: NDArray[Any]
    device_ids: Ints
    stays: NDArray[Any]
    seconds: Floats
    last: Floats
    tenths: NDArray[Any]  # the length of each stay, in the order of the rows


class SpanStays:
    """The stays that overlap a query's span, read once for either answer."""

    def __init__(self, site: OpenSite, query: FlowQuery) -> None:
        self._since, until = query.extent(site)
        self._until = max(self._since, min(until, site.now))
        self._span = {"since": float(self._since), "until": float(self._until)}
        self._open: Floats | None = None
        if query.open_only and (opening_hours := settings_of(site.row).opening_hours):
            spans = hours.spans_within(opening_hours, time_zone_of(site), self._since, self._until)
            self._open = np.array(spans or [(0, 0)], float)
        device_id = None if query.device is None else site.named(Device, query.device).id
        self._summed, self._single = stay_packs.read(site, self._since, until, device_id, self._open)
        self._zones, asked = recorded_zones.names(site), query.zones(site)
        self._asked = None if asked is None else [n for n, name in self._zones.items() if name in asked]
        named = select(Device.id, Device.name).where(Device.site_id == site.row.id)
        self._devices = dict(site.db.execute(named).all())

    def dwell(self, by: Literal["zone", "device", "both"]) -> AnswerTable[Dwell]:
        """`Dwells`: the time spent in each zone, by each device, or by each device in each zone."""
        visits = self._visits
        group, (zones, devices) = _grouped(
            visits.zone_ids * (by != "device"), visits.device_ids * (by != "zone")
        )
        counts, totals = np.bincount(group, visits.stays).astype(np.int64), np.bincount(group, visits.seconds)
        last = np.zeros(len(zones))
        np.maximum.at(last, group, visits.last)
        lower, upper, longest = _ranked(visits.tenths, group, visits.stays, counts) / 10
        columns = {
            "zone": _named(zones, self._zones),
            "device": _named(devices, self._devices),
            "stays": integers(counts),
            "seconds": floats(totals, 1),
            "mean_s": floats(totals / counts, 1),
            "median_s": floats((lower + upper) / 2, 1),
            "longest_s": floats(longest),
            "last": floats(last),
        }
        return AnswerTable(Dwell, _sorted(columns, "seconds", "zone", "device"), self._span)

    def flows(self) -> AnswerTable[Flow]:
        """`Flows`: the moves into, out of and among the zones that were asked for."""
        (sums, sum_device_ids, _), (stays, device_ids) = self._summed, self._single
        within = stays["end"] <= self._until
        if self._open is not None:
            within &= self._is_open(stays["end"])
        rows = np.flatnonzero(within)
        origin, destination = (
            np.append(sums[key], stays[key][rows]) for key in ("zone_id", "destination_id")
        )
        moves = np.append(sums["stays"], np.ones(len(rows)))
        device = np.append(sum_device_ids, device_ids[rows])
        chosen = (destination > 0) & (self._is_asked(origin) | self._is_asked(destination))
        group, (origins, destinations) = _grouped(origin[chosen], destination[chosen])
        _, (group_of_pair, _) = _grouped(group, device[chosen])
        columns = {
            "origin": _named(origins, self._zones),
            "destination": _named(destinations, self._zones),
            "moves": integers(np.bincount(group, moves[chosen])),
            "devices": integers(np.bincount(group_of_pair)),
        }
        return AnswerTable(Flow, _sorted(columns, "moves", "origin", "destination"), self._span)

    @cached_property
    def _visits(self) -> _Visits:
        """Those in the zones that were asked for, cut to the span and the opening hours."""
        (sums, sum_device_ids, tenths), (stays, device_ids) = self._summed, self._single
        if self._asked is not None:
            asked = self._is_asked(sums["zone_id"])
            tenths = tenths[asked.repeat(sums["stays"])]
            sums, sum_device_ids = sums[asked], sum_device_ids[asked]
        chosen = self._is_asked(stays["zone_id"])
        start, end = (stays[edge].clip(self._since, self._until) for edge in ("start", "end"))
        seconds = self._open_seconds_until(end) - self._open_seconds_until(start)
        if self._open is not None:  # one that ends just as an opening begins has only its move within it
            chosen[seconds == 0] &= self._is_open(start[seconds == 0])
        rows = np.flatnonzero(chosen)
        seconds, end = seconds[rows], end[rows]
        return _Visits(
            np.append(sums["zone_id"], stays["zone_id"][rows]),
            np.append(sum_device_ids, device_ids[rows]),
            np.append(sums["stays"], np.ones(len(rows), np.int64)),
            np.append(sums["seconds"], seconds),
            np.append(sums["last"], end),
            np.append(tenths, stay_packs.in_tenths(seconds)),
        )

    def _is_asked(self, zone_ids: NDArray[Any]) -> Mask:
        return np.ones(len(zone_ids), bool) if self._asked is None else np.isin(zone_ids, self._asked)

    def _is_open(self, times: Floats) -> Mask:
        assert self._open is not None
        return np.asarray(np.searchsorted(self._open.ravel(), times, side="right") & 1, bool)

    def _open_seconds_until(self, times: Floats) -> Floats:
        if self._open is None:
            return times
        closed_at = np.cumsum(self._open[:, 1] - self._open[:, 0])
        return np.asarray(np.interp(times, self._open.ravel(), np.append(0, np.repeat(closed_at, 2)[:-1])))


def _ranked(values: NDArray[Any], group: Ints, sizes: NDArray[Any], counts: Ints) -> Floats:
    """Each group's two middle values and its highest, shape (3, groups).

    The values come in runs, each with its `group` and size. `counts` is how many values each group has.
    """
    # One sort orders the groups and, within each, the values. It is twice as fast if both fit in 32 bits.
    scale = int(values.max(initial=0)) + 1
    keys = (group * scale).astype(np.min_scalar_type(max(scale * len(counts), 2**16))).repeat(sizes)
    np.add(keys, values, out=keys, casting="unsafe")
    keys.sort()
    ranks = np.cumsum(counts) - counts + [(counts - 1) // 2, counts // 2, counts - 1]
    return np.asarray(keys[ranks] % scale, float)


def _named(ids: Ints, names: Mapping[int, str]) -> Column:
    """A column of the names of these ids, with its values in order."""
    distinct, indices = np.unique(ids, return_inverse=True)
    found = [names.get(number) for number in distinct.tolist()]
    order = sorted(range(len(found)), key=lambda index: found[index] or "")
    return Column([found[index] for index in order], np.argsort(order)[indices])


def _sorted(columns: dict[str, Column], falling: str, *rising: str) -> dict[str, Column]:
    """With the rows in the order of these columns, whose values must be in order."""
    order = np.lexsort([*(columns[name].indices for name in reversed(rising)), -columns[falling].indices])
    return {name: Column(values, indices[order]) for name, (values, indices) in columns.items()}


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
