"""Follows which devices are at a corrected spot. While one is, it is shown in that spot's zone."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Final, NamedTuple

import numpy as np

from roomprint.science.data.estimates import Estimates
from roomprint.science.data.fingerprints import Floats, Levels, Mask, Names
from roomprint.science.tracking.spots import (
    ANY_DEVICE,
    FAINTEST_DBM,
    SAME_DEVICE,
    SILENCE_S,
    Spot,
    distances_db,
    floored,
    levels_of,
)

MEMORY_S: Final = 4.0  # the time constant of a device's smoothed levels
# A device arrives at a spot once its levels have been so close for so long: at its own, and at another's.
ARRIVE_DB: Final = (3.0, 2.0)
ARRIVE_S: Final = (5.0, 12.0)
# It is leaving while they are further off than so many of the spot's spreads, kept within these bounds.
# In recordings of wristbands, moving about a room gave up to 8 dB, and the next room 9 dB or more.
LEAVE_SPREADS: Final = 3.0
LEAVE_DB: Final = (4.5, 7.0)
LEFT_AFTER_S: Final = 2.0  # at twice that distance; the nearer it stays, the longer leaving takes
LONGEST_STEP_S: Final = 6.0  # a fingerprint after a pause counts for no more than this
LEAST_LISTENING: Final = 0.7  # to arrive, this share of a spot's signal must be at listening monitors
CONFIDENCE: Final = 0.95  # a person has said so, but the device may be somewhere that sounds the same


class _Smoothed(NamedTuple):
    """One device's levels by monitor number, as of a time."""

    time: float
    levels: Floats
    silent_s: Floats  # for how long each monitor has been missing it


class SpotFilter:
    """Hysteresis on the distance from each enrolled device's smoothed levels to the spots open to it."""

    def __init__(self) -> None:
        self._at: dict[str, Spot] = {}
        self._levels: dict[str, _Smoothed] = {}
        self._arriving_s: dict[str, float] = {}
        self._leaving_s: dict[str, float] = {}
        self._expected: dict[str, tuple[str, float]] = {}  # a zone, and until when
        self._corrected: dict[str, Spot] = {}
        self._monitors: Sequence[str] = ()
        self.use([])

    def use(self, spots: Sequence[Spot]) -> None:
        """Take a new list of spots. Devices stay at the ones that remain, under their new names."""
        self._spots = list(spots)
        self._table = levels_of(spots, self._monitors)
        self._index = {spot.id: index for index, spot in enumerate(spots)}
        self._silence_s = {spot.device: spot.signature.silence_s for spot in spots}
        self._zones = {spot.zone for spot in spots}
        self._owners = np.array([spot.device for spot in spots], np.str_)
        self._unzoned = np.array([not spot.zone for spot in spots], bool)
        self._shared = np.array([spot.shared for spot in spots], bool)
        self._with_spots, self._any_shared = set(self._owners.tolist()), bool(self._shared.any())
        self._limits_db = np.clip([LEAVE_SPREADS * spot.signature.spread_db for spot in spots], *LEAVE_DB)
        today = {device: spots[self._index[at.id]] for device, at in self._at.items() if at.id in self._index}
        self._at = {device: at for device, at in today.items() if at.shared or at.device == device}
        self._corrected = {name: at for name, at in self._corrected.items() if name in self._at}
        if not spots:
            self._levels.clear()

    @property
    def any_known(self) -> bool:
        """Whether there are any spots."""
        return bool(self._spots)

    @property
    def occupied(self) -> bool:
        """Whether any device is at a spot."""
        return bool(self._at)

    def concerns(self, devices: Names) -> Mask:
        """Which of these enrolled devices have any spot open to them."""
        return np.array([self._any_shared or name in self._with_spots for name in devices.tolist()], bool)

    def put_at(self, spot: Spot) -> None:
        """Its device has just been said to be there."""
        self.forget(spot.device)
        self._expected.pop(spot.device, None)
        self._at[spot.device] = self._corrected[spot.device] = spot

    def expect(self, device: str, zone: str, until: float) -> None:
        """After a restart, a device that was in this zone is back at its spot unless it is leaving that."""
        if zone in self._zones:
            self._expected[device] = zone, until

    def forget(self, device: str) -> None:
        """Drop all that is known of a device, but for its spots."""
        for state in (self._at, self._levels, self._arriving_s, self._leaving_s, self._corrected):
            state.pop(device, None)

    def update(self, devices: Sequence[str], monitors: Sequence[str], rssi: Levels, now: float) -> None:
        """Take one new fingerprint of each device, (devices, monitors). Monitors are only ever appended."""
        if len(monitors) != len(self._monitors):
            self._monitors, self._table = monitors, levels_of(self._spots, monitors)
        levels, steps_s = self._smoothed(devices, rssi, now)
        own = np.array(devices)[:, None] == self._owners
        distance_db = distances_db(levels, self._table, np.where(own, SAME_DEVICE, ANY_DEVICE))
        signal = np.nan_to_num(self._table - FAINTEST_DBM)
        covered = ~np.isnan(levels) @ signal.T >= LEAST_LISTENING * signal.sum(axis=1)
        open_db = np.where((own | self._shared) & covered & ~np.isnan(distance_db), distance_db, np.inf)
        # Below 1 a device is near enough to arrive. Its own spots reach further, and further still if it
        # moved about while they were learned.
        nearness = open_db / np.where(own, np.maximum(self._limits_db / 2, ARRIVE_DB[0]), ARRIVE_DB[1])
        # A spot whose zone has been deleted keeps the devices that are at it, and takes no more.
        nearness[:, self._unzoned] = np.inf
        for row, (device, nearest) in enumerate(zip(devices, nearness.argmin(axis=1).tolist(), strict=True)):
            if at := self._at.get(device):
                self._leave(device, (distance_db[row] / self._limits_db)[self._index[at.id]], steps_s[row])
                continue
            near = nearness[row, nearest] < 1
            self._arriving_s[device] = (self._arriving_s.get(device, 0) + steps_s[row]) * near
            if self._arriving_s[device] >= ARRIVE_S[0 if own[row, nearest] else 1]:
                self._at[device], self._arriving_s[device] = self._spots[nearest], 0
            elif device in self._expected:
                self._resume(device, open_db[row] / self._limits_db, now)

    def applied(self, devices: Names, estimates: Estimates) -> tuple[Estimates, Mask]:
        """The estimates, with each device that is at a spot in that spot's zone; and which those are."""
        at_spot = np.fromiter(map(self._at.__contains__, devices.tolist()), bool, len(devices))
        rows = np.flatnonzero(at_spot)
        spots = [self._at[device] for device in devices[rows].tolist()]
        zone, floor = estimates.zone.astype(object), estimates.floor.astype(object)
        zone[rows] = [spot.zone for spot in spots]
        overruled = zone != estimates.zone
        floor[overruled] = [spot.floor for row, spot in zip(rows, spots, strict=True) if overruled[row]]
        confidence = np.where(overruled, 0, estimates.confidence)
        replaced = at_spot & (confidence < CONFIDENCE)
        return replace(
            estimates,
            zone=zone.astype(np.str_),
            floor=floor.astype(np.str_),
            # The map's position is in the wrong zone, and a correction gives none.
            xy=np.where(overruled[:, None], np.nan, estimates.xy),
            radius_m=np.where(overruled, np.nan, estimates.radius_m),
            confidence=np.where(replaced, CONFIDENCE, confidence),
            outside=estimates.outside & ~at_spot,
            other_zones=np.where(replaced[:, None], "", estimates.other_zones),
            other_chances=np.where(replaced[:, None], 0, estimates.other_chances),
        ), at_spot

    def _smoothed(self, devices: Sequence[str], rssi: Levels, now: float) -> tuple[Floats, list[float]]:
        """The devices' levels with the new ones taken in, and the seconds that those count for."""
        before, silent_s, elapsed_s = np.full(rssi.shape, np.nan), np.zeros(rssi.shape), np.ones(len(rssi))
        for row, device in enumerate(devices):
            if last := self._levels.get(device):
                known = len(last.levels)
                before[row, :known], silent_s[row, :known] = last.levels, last.silent_s
                elapsed_s[row] = now - last.time
            if spot := self._corrected.pop(device, None):  # it may only just have walked in
                before[row] = levels_of([spot], self._monitors)
        telling_s = np.array([[self._silence_s.get(device, SILENCE_S[0])] for device in devices])
        # However long a pause was, it takes more than one missed burst.
        silent_s = (silent_s + np.minimum(elapsed_s[:, None], telling_s / 2)) * np.isneginf(rssi)
        lost = np.isneginf(rssi) & (silent_s < telling_s)
        new = np.where(lost, before, floored(rssi))
        kept = np.exp(-np.minimum(elapsed_s, LONGEST_STEP_S) / MEMORY_S)[:, None]
        levels = np.where(np.isnan(before), new, kept * before + (1 - kept) * new)
        for device, own, own_silent_s in zip(devices, levels, silent_s, strict=True):
            self._levels[device] = _Smoothed(now, own.copy(), own_silent_s.copy())
        return levels, np.minimum(elapsed_s, LONGEST_STEP_S).tolist()

    def _leave(self, device: str, share_of_limit: float, step_s: float) -> None:
        """A cumulative sum of how far beyond its spot's limit the device is."""
        if not np.isnan(share_of_limit):
            self._leaving_s[device] = max(0, self._leaving_s.get(device, 0) + (share_of_limit - 1) * step_s)
            if self._leaving_s[device] >= LEFT_AFTER_S:
                del self._at[device], self._leaving_s[device]

    def _resume(self, device: str, shares_of_limits: Floats, now: float) -> None:
        zone, until = self._expected[device]
        in_zone = np.where([spot.zone == zone for spot in self._spots], shares_of_limits, np.inf)
        if now > until:
            del self._expected[device]
        if in_zone.min() < 1:
            self._at[device] = self._spots[in_zone.argmin()]
