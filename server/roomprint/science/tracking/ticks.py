"""What the tracker reports each second."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import isfinite, isnan
from typing import Final, Literal

import numpy as np

from roomprint.science.data.estimates import Estimates
from roomprint.science.data.fingerprints import Floats, Ints, Levels, Names
from roomprint.science.tracking.monitors import MonitorStatus
from roomprint.science.tracking.windows import Spans, Windows

UNSURE_BELOW: Final = 0.5  # confidence
# A device has the first of these that applies.
STATES: Final = np.array(["away", "unavailable", "outside", "stale", "unsure", "present"])


@dataclass(frozen=True)
class ZoneEvent:
    """A kept device has entered or left a zone."""

    time: float
    device: str
    zone: str
    kind: Literal["enter", "leave"]


@dataclass(frozen=True)
class Explanation:
    """What each monitor made of one device's last fingerprint."""

    heard: dict[str, float]  # monitor: dBm, less its gain
    not_heard: list[str]
    not_listening: list[str]  # no evidence: down, moved, on another channel, or yet to report


@dataclass(frozen=True, eq=False)
class Observations:
    """What is needed to explain any row of a tick, left as it is until someone asks."""

    slots: Ints
    spans: Spans
    windows: Windows
    status: MonitorStatus
    gains_db: Levels
    ignored: frozenset[str]


@dataclass(frozen=True, eq=False)
class Tick:
    """A snapshot with a row per device. Nothing in it changes afterwards, so any thread may read it."""

    time: float
    devices: Sequence[str]
    estimates: Estimates  # zones have hysteresis; a device that is outside has none
    state: Names  # present, unsure, stale, away, unavailable or outside
    age_s: Floats  # since the device was last heard; infinite if that was before a restart
    settled_zone: Names  # the zone of its last enter event; "" before that, and after a leave
    events: list[ZoneEvent]
    usual_pauses_s: dict[str, float]  # of kept devices whose rhythm has just changed, for `Tracker.restore`
    listening: frozenset[str]
    listened_zones: frozenset[str]  # a count of any other zone is unknown
    observations: Observations

    def of_rows(self, rows: Ints) -> "Tick":
        """Some of its devices, without the events."""
        told = self.observations
        return replace(
            self,
            devices=tuple(self.devices[row] for row in rows.tolist()),
            estimates=self.estimates.take(rows),
            state=self.state[rows],
            age_s=self.age_s[rows],
            settled_zone=self.settled_zone[rows],
            events=[],
            observations=replace(told, slots=told.slots[rows], spans=told.spans.take(rows)),
        )

    def explain(self, row: int) -> Explanation:
        """What each monitor says of one device's last fingerprint."""
        told = self.observations
        entries = told.windows.entries_of(told.slots[[row]])
        rssi = told.windows.fingerprints(entries, told.status, told.spans.take(np.array([row])))
        explanation = Explanation({}, [], [])
        for name, level in sorted(zip(told.status.names, (rssi[0] - told.gains_db).tolist(), strict=True)):
            if isnan(level) or name in told.ignored or not (isfinite(level) or name in self.listening):
                explanation.not_listening.append(name)
            elif isfinite(level):
                explanation.heard[name] = round(level, 1)
            else:
                explanation.not_heard.append(name)
        return explanation
