"""Which parts of a site can be tracked by the monitors that are listening.

An area is a zone or, on a map without zones, a floor.
"""

import numpy as np

from roomprint.science.data.fingerprints import Floats, Ints, Levels, Mask, listening
from roomprint.science.estimators.models import LogLinearModel
from roomprint.science.estimators.posterior import Decoder, EncodedEstimates
from roomprint.science.parameters import (
    ENOUGH_COVERAGE,
    KNOWN_GAIN_SPREAD_DB,
    LOUDER_THAN_SURVEYED_DB,
    REJOIN_S,
)
from roomprint.science.tracking.monitors import amplitude


class Coverage:
    """Follows the monitors' comings and goings for one map. Masks of monitors are in the map's order."""

    def __init__(self, model: LogLinearModel, decoder: Decoder, ignored: Mask) -> None:
        self._by_zone = len(decoder.zone_names) > 1
        floor = np.searchsorted(decoder.floor_names, model.cells.floor)
        area = decoder.zone_of if self._by_zone else floor
        level = np.nan_to_num(model.field.strength(...), nan=-np.inf) + model.field.sensitivity_dbm
        audible = (model.field.audibility > 0.5) & ~ignored
        monitors_floor = np.where(audible.any(axis=0), floor[level.argmax(axis=0)], -1)

        self._level, self._zone_names = level, decoder.zone_names
        shape = (area.max() + 1, len(ignored))
        self._loudest, self._share = np.full(shape, np.inf, np.float32), np.zeros(shape, np.float32)
        self._on_floor = np.zeros(shape, bool)
        for number in np.unique(area).tolist():
            cells = np.flatnonzero(area == number)
            surveyed = np.fmax.reduce(model.field.strength(cells)) + model.field.sensitivity_dbm
            self._loudest[number] = np.nan_to_num(surveyed, nan=np.inf)
            signal = (amplitude(level[cells]) * audible[cells]).sum(axis=0)
            self._share[number] = signal / (signal.sum() or 1)
            self._on_floor[number] = np.isin(monitors_floor, floor[cells])
        second = np.sort(self._share, axis=1)[:, -2:].min(axis=1, keepdims=True)
        self._nearest = (self._share >= second) & (self._share > 0) & self._by_zone

        self._monitors = b"", b""  # which were listening and reporting at the last update
        self._covered: Floats = np.zeros(len(self._share))
        self._rose = np.full(len(self._share), -np.inf)
        self.unavailable = self._unreported = self._rejoining = np.zeros(len(self._share), bool)
        self.complete = True  # no area is any of those three
        self.reported_zones: frozenset[str] = frozenset()  # their monitors are listening, and on time

    def update(self, listening: Mask, reporting: Mask, now: float) -> None:
        """`reporting` are the listening monitors whose report is not overdue."""
        if (monitors := (listening.tobytes(), reporting.tobytes())) != self._monitors:
            covered = self._share @ reporting
            self._rose[covered > self._covered] = now
            self._monitors, self._covered = monitors, covered
            self.unavailable, self._unreported = self._without(listening), self._without(reporting)
            if self._by_zone:
                reported = self._zone_names[~self._unreported & listening.any()]
                self.reported_zones = frozenset(reported.tolist()) - {""}
            self._rejoining, self.complete = covered < ENOUGH_COVERAGE, False
        if not self.complete:
            self._rejoining &= now - self._rose < REJOIN_S
            self.complete = not (self.unavailable | self._unreported | self._rejoining).any()

    def area_of(self, guesses: EncodedEstimates, slots: Ints) -> Ints:
        """The areas in which these devices were last placed."""
        return guesses.zones[slots, 0] if self._by_zone else guesses.floor[slots]

    def must_wait(self, area: Ints, rssi: Levels, paused: Mask) -> Mask:
        """Which fingerprints are too partial to move a device out of its area.

        That is so while the area's monitors are down, and while they return from an outage in which the
        device was not heard. A level that is too loud for the area shows that it has left all the same.
        """
        wait = self._unreported[area] | (self._rejoining[area] & paused)
        if len(rows := wait.nonzero()[0]):
            wait[rows] = ~(rssi[rows] > self._loudest[area[rows]] + LOUDER_THAN_SURVEYED_DB).any(axis=1)
        return np.asarray(wait)

    def shortfall(self, cells: Ints, rssi: Levels) -> Levels:
        """The log-likelihood, (fingerprints, candidates), of being so much fainter than these cells.

        Otherwise a new device on a floor whose monitors are down passes for a weak one on the floor below.
        """
        expected = self._level[:, listening(rssi).any(axis=0)].max(axis=1)[cells]
        short_db = np.maximum(expected - np.fmax.reduce(rssi, axis=1)[:, None], 0)
        return np.asarray(-0.5 * (short_db / KNOWN_GAIN_SPREAD_DB) ** 2, np.float32)

    def _without(self, up: Mask) -> Mask:
        """The areas that have lost both of their loudest monitors, or all of those on their floor."""
        lost = [own.any(axis=1) & ~own[:, up].any(axis=1) for own in (self._nearest, self._on_floor)]
        return np.asarray(lost[0] | lost[1])
