"""Monitors' and devices' gains, from how far a sample's levels lie from the survey's in many zones."""

from typing import Final, NamedTuple

import numpy as np

from roomprint.science.data.fingerprints import Floats, Ints, Levels, Mask
from roomprint.science.data.grouping import numbered
from roomprint.science.parameters import (
    CLEAR_GAIN_DB,
    GAIN_STANDARD_ERRORS,
    MONITOR_GAIN_SPREAD_DB,
    PLACE_NOISE_DB,
    VISIT_ROWS,
)
from roomprint.science.spatial.cells import totals

_ROUNDS: Final = 5  # of alternating least squares


class Gains(NamedTuple):
    """In dB. A period is a run of the sample's rows; period 0 is the newest."""

    monitors: Floats  # (periods, monitors)
    error_db: Floats  # (periods, monitors): their standard errors
    zones: Floats  # (periods, monitors): how many zones' worth of evidence each rests on
    devices: Floats  # (devices,)

    def clear(self, leeway: float = 1.0) -> Floats:
        """The gains, with 0 for those that a few odd spots could explain. `leeway` scales that bound."""
        least_db = leeway * np.maximum(CLEAR_GAIN_DB, GAIN_STANDARD_ERRORS * self.error_db)
        return np.asarray(self.monitors * (np.abs(self.monitors) >= least_db))


def fit_gains(excess_db: Levels, usable: Mask, period: Ints, device: Ints, zone: Ints) -> Gains:
    """From how much louder each level is than the survey's, (rows, monitors), where that is `usable`.

    In a period each zone has one vote, however long anyone stayed there.
    """
    place = numbered(period, zone)
    by_place, by_device = totals(place), totals(device)
    period_of = period[np.unique(place, return_index=True)[1]]
    by_period, hits = totals(period_of), by_place @ usable.astype(np.float32)
    weight = usable / (hits + VISIT_ROWS)[place]
    zones, excess_db = by_period @ (by_place @ weight), np.where(usable, excess_db, 0)
    monitors = np.zeros_like(zones)
    for _ in range(_ROUNDS):
        total = by_device @ (weight * (excess_db - monitors[period])).sum(axis=1)
        devices = total / (by_device @ weight.sum(axis=1) + 1e-9)
        total = by_period @ (by_place @ (weight * (excess_db - devices[device, None])))
        monitors = total / (zones + (PLACE_NOISE_DB / MONITOR_GAIN_SPREAD_DB) ** 2)
        # What is common to the monitors is the devices' own, and most monitors are as they were.
        counted = (zones >= 1) | (zones < 1).all(axis=1, keepdims=True)
        common = np.array([np.median(own[kept]) for own, kept in zip(monitors, counted, strict=True)])
        monitors = (monitors - common[:, None]) * (zones >= 1)
    # The zones' own scatter about a gain, starting from the usual noise with the weight of two zones.
    votes = by_place @ weight
    left = by_place @ (weight * (excess_db - devices[device, None] - monitors[period]))
    variance = (by_period @ (left**2 / (votes + 1e-9)) + 2 * PLACE_NOISE_DB**2) / (zones + 1)
    return Gains(monitors, np.sqrt(variance / (zones + 1e-9)), zones, devices)
