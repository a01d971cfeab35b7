"""What the tracker reports each second."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from roomprint.science.estimates import Estimates
from roomprint.science.fingerprints import Floats, Ints, Levels, Names


@dataclass(frozen=True)
class ZoneEvent:
    time: float
    device: str
    zone: str
    kind: Literal["enter", "leave"]


@dataclass(frozen=True)
class Explanation:
    heard: dict[str, float]  # monitor: dBm
    not_heard: list[str]
    not_listening: list[str]


@dataclass(frozen=True, eq=False)
class Tick:
    """A snapshot with a row per device. Nothing in it changes afterwards, so any thread may read it."""

    time: float
    devices: Sequence[str]
    estimates: Estimates
    state: Names  # present, unsure, stale, away, unavailable or outside
    age_s: Floats  # since the device was last heard
    settled_zone: Names  # the zone of its last enter event; "" after a leave
    events: list[ZoneEvent]
    listening: frozenset[str]
    monitors: Sequence[str]  # all that are known, from the map or their reports
    heard_row: Ints
    heard_monitor: Ints
    heard_rssi: Levels

    def explain(self, row: int) -> Explanation:
        """The evidence behind one device's estimate."""
        own = np.flatnonzero(self.heard_row == row)
        heard = {self.monitors[self.heard_monitor[i]]: round(float(self.heard_rssi[i]), 1) for i in own}
        others = [name for name in self.monitors if name not in heard]
        return Explanation(
            heard,
            [name for name in others if name in self.listening],
            [name for name in others if name not in self.listening],
        )
