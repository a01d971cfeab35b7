"""How two maps differ on the same recording.

A tick takes hardly longer over a hundred devices than over one. So a long recording is cut into hours, which
are played side by side, each with devices of its own.
"""

import heapq
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from itertools import compress, groupby, repeat
from typing import Final, NamedTuple

import numpy as np

from roomprint.science.data.fingerprints import Readings
from roomprint.science.maps.radio_map import RadioMap
from roomprint.science.parameters import AWAY_AFTER_S
from roomprint.science.progress import Progress, part_of
from roomprint.science.tracking.replay import track
from roomprint.science.tracking.ticks import Tick

HOUR_S: Final = 3600
LEAD_IN_S: Final = AWAY_AFTER_S  # so that an hour begins with every device that is present


class Hour(NamedTuple):
    """The readings of the hour that ends at a whole second, and of the lead-in before it."""

    end: int
    readings: Readings


@dataclass
class Differences:
    """Sums over every second of every device. Each list has the first map's, and then the second's."""

    seconds: Counter[tuple[str, str]] = field(default_factory=Counter)  # by the zone on each; "" is none
    zone_changes: list[int] = field(default_factory=lambda: [0, 0])
    confidence: list[float] = field(default_factory=lambda: [0.0, 0.0])


def with_hours(
    so_far: Differences,
    maps: tuple[RadioMap, RadioMap],
    hours: Sequence[Hour],
    gains: Mapping[str, float],
    progress: Progress,
) -> Differences:
    """The differences so far, with these hours added. The maps learn nothing from them."""
    # A monitor that has no reading in an hour may have been down, and must not count as silent in it.
    by_monitors = defaultdict(list)
    for hour in hours:
        by_monitors[frozenset(hour.readings.monitor.tolist())].append(hour)
    for number, alike in enumerate(by_monitors.values()):
        readings = _side_by_side(alike)
        tracks = [track(each, readings, gains, learn=False, until=HOUR_S) for each in maps]
        _add(so_far, tracks, part_of(progress, number / len(by_monitors), (number + 1) / len(by_monitors)))
    return so_far


def _side_by_side(hours: Sequence[Hour]) -> Readings:
    """As one recording, in which every hour begins at time 0."""
    shifted = [
        replace(own, time=own.time - (end - HOUR_S), device=np.char.add(f"{number} ", own.device))
        for number, (end, own) in enumerate(hours)
    ]
    columns = [np.concatenate([getattr(own, each.name) for own in shifted]) for each in fields(Readings)]
    order = columns[0].argsort(kind="stable")
    return Readings(*(column[order] for column in columns))


def _add(so_far: Differences, tracks: Sequence[Iterator[Tick]], progress: Progress) -> None:
    settled: list[dict[str, str]] = [{}, {}]
    # A track skips the seconds in which its map has nobody present, and those need not be the same.
    merged = heapq.merge(*(zip(ticks, repeat(side)) for side, ticks in enumerate(tracks)), key=_time)
    for time, ticks in groupby(merged, key=_time):
        progress("replaying readings", max(time, 0) / HOUR_S)
        zones: list[dict[str, str]] = [{}, {}]
        for tick, side in ticks:
            entered = tick.settled_zone.tolist()
            now = dict(compress(zip(tick.devices, entered, strict=True), entered))
            if time > 0:
                zones[side] = dict(zip(tick.devices, tick.estimates.zone.tolist(), strict=True))
                so_far.zone_changes[side] += sum(settled[side].get(key, now[key]) != now[key] for key in now)
                so_far.confidence[side] += float(tick.estimates.confidence.sum())
            settled[side] |= now
        so_far.seconds.update((zones[0].get(key, ""), zones[1].get(key, "")) for key in zones[0] | zones[1])


def _time(of_side: tuple[Tick, int]) -> float:
    return of_side[0].time
