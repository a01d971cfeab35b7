"""Monitors' and devices' gains, from how far a sample's levels lie from the survey's in many stays."""

from typing import Final, NamedTuple

import numpy as np

from roomprint.science.data.fingerprints import Floats, Ints, Levels, Mask
from roomprint.science.data.grouping import numbered
from roomprint.science.parameters import (
    CLEAR_GAIN_DB,
    GAIN_STANDARD_ERRORS,
    MONITOR_GAIN_SPREAD_DB,
    SAME_ZONE_CORRELATION,
    STAY_NOISE_DB,
    STAY_ROWS,
)
from roomprint.science.spatial.cells import totals

_ROUNDS: Final = 5  # of alternating least squares


class Gains(NamedTuple):
    """In dB. A period is a run of the sample's rows; period 0 is the newest."""

    monitors: Floats  # (periods, monitors)
    error_db: Floats  # (periods, monitors): their standard errors
    elsewhere: Floats  # (periods, monitors): their size without the zone that speaks most for each
    votes: Floats  # (periods, monitors): how many independent stays' worth of evidence each rests on
    devices: Floats  # (devices,)

    def clear(self, leeway: float = 1.0) -> Floats:
        """The gains, with 0 for those that a few odd spots could explain. `leeway` scales that bound."""
        least_db = leeway * np.maximum(CLEAR_GAIN_DB, GAIN_STANDARD_ERRORS * self.error_db)
        clear = (np.abs(self.monitors) >= least_db) & (self.elsewhere >= leeway * CLEAR_GAIN_DB / 2)
        return np.asarray(self.monitors * clear)


def fit_gains(excess_db: Levels, usable: Mask, period: Ints, device: Ints, zone: Ints, stay: Ints) -> Gains:
    """From how much louder each level is than the survey's, (rows, monitors), where that is `usable`.

    A stay has one vote, however long it is. Stays in one zone may be at one odd spot, so they count for less.
    """
    stay, zone = numbered(period, stay), numbered(period, zone)
    by_stay, by_zone, by_device, by_period = totals(stay), totals(zone), totals(device), totals(period)
    weight = usable / (by_stay @ usable.astype(np.float32) + STAY_ROWS)[stay]
    weight /= 1 + SAME_ZONE_CORRELATION * (by_zone @ weight - 1).clip(0)[zone]  # Kish's design effect
    votes, excess_db = by_period @ weight, np.where(usable, excess_db, 0)
    monitors = np.zeros_like(votes)
    for _ in range(_ROUNDS):
        total = by_device @ (weight * (excess_db - monitors[period])).sum(axis=1)
        devices = total / (by_device @ weight.sum(axis=1) + 1e-9)
        total = by_period @ (weight * (excess_db - devices[device, None]))
        monitors = total / (votes + (STAY_NOISE_DB / MONITOR_GAIN_SPREAD_DB) ** 2)
        # What is common to the monitors is the devices' own, and most monitors are as they were.
        counted = (votes >= 1) | (votes < 1).all(axis=1, keepdims=True)
        common = np.array([np.median(own[kept]) for own, kept in zip(monitors, counted, strict=True)])
        monitors = (monitors - common[:, None]) * (votes >= 1)
    # The stays' own scatter about a gain, starting from the usual noise with the weight of two stays.
    left = weight * (excess_db - devices[device, None] - monitors[period])
    squares = by_period @ (weight * (by_stay @ left / (by_stay @ weight + 1e-9))[stay] ** 2)
    variance = (squares + 2 * STAY_NOISE_DB**2) / (votes + 1)
    # However often a device returns to one odd spot, other zones must agree.
    towards = left * np.sign(monitors[period]) + weight * np.abs(monitors[period])
    others = (by_period @ towards)[period] - (by_zone @ towards)[zone]
    elsewhere = np.full_like(monitors, np.inf)
    np.minimum.at(elsewhere, period, others / (votes[period] - (by_zone @ weight)[zone]).clip(0.5))
    return Gains(monitors, np.sqrt(variance / (votes + 1e-9)), elsewhere, votes, devices)
