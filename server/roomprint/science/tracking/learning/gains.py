"""Monitors' and devices' gains, from how far a sample's levels lie from the survey's in many stays."""

from collections.abc import Callable
from dataclasses import replace
from typing import Final, NamedTuple

import numpy as np

from roomprint.science.data.fingerprints import Floats, Ints, Levels, heard
from roomprint.science.data.grouping import numbered
from roomprint.science.data.survey import Survey
from roomprint.science.parameters import (
    ANYWHERE_AFTER_S,
    CLEAR_GAIN_DB,
    GAIN_PERIOD_ROWS,
    GAIN_STANDARD_ERRORS,
    GAIN_VOTES,
    MONITOR_GAIN_SPREAD_DB,
    SAME_ZONE_CORRELATION,
    STAY_NOISE_DB,
    STAY_ROWS,
)
from roomprint.science.spatial.cells import totals
from roomprint.science.tracking.learning.sample import gaps_s

_ROUNDS: Final = 5  # of alternating least squares


class Expected(NamedTuple):
    """What the survey heard from wherever each of a sample's rows seems to have been taken."""

    level: Levels  # (rows, monitors), in dBm
    precision: Levels  # (rows, monitors): in proportion to 1 / variance; 0 where it tells nothing of a gain
    place: Ints  # (rows,): a number for the zone, or for a square of the floor


class _Gains(NamedTuple):
    """In dB. A period is a run of the sample's rows; period 0 is the newest."""

    monitors: Floats  # (periods, monitors)
    error_db: Floats  # (periods, monitors): their standard errors
    elsewhere: Floats  # (periods, monitors): their size without the place that speaks most for each
    votes: Floats  # (periods, monitors): how many independent stays' worth of evidence each rests on
    devices: Floats  # (devices,)

    def clear(self, leeway: float = 1.0) -> Floats:
        """The gains, with 0 for those that a few odd spots could explain. `leeway` scales that bound."""
        least_db = leeway * np.maximum(CLEAR_GAIN_DB, GAIN_STANDARD_ERRORS * self.error_db)
        clear = (np.abs(self.monitors) >= least_db) & (self.elsewhere >= leeway * CLEAR_GAIN_DB / 2)
        return np.asarray(self.monitors * clear)


def without_gains(
    sample: Survey, expect: Callable[[Survey], Expected], rounds: int
) -> tuple[Survey, dict[str, float]]:
    """The sample less its monitors' and devices' gains, and the monitors' latest.

    In each of up to so many `rounds`, `expect` places the sample again, less the gains found so far.
    """
    age = np.argsort(np.argsort(-sample.time, kind="stable"))
    period: Ints = np.minimum(age // GAIN_PERIOD_ROWS, max(len(sample) // GAIN_PERIOD_ROWS - 1, 0))
    device, rows = numbered(sample.device), sample
    for _ in range(rounds):
        gains = _fitted(sample, expect(rows), period, device)
        rows = _less(sample, gains.monitors[period] + gains.devices[device, None])
        # Labels lean towards hiding a gain, but the first round finds over half of one.
        if not gains.clear(leeway=0.5).any():
            break
    # A period with too few stays says nothing, so the gain of the one before it stands.
    monitors_db = gains.clear()
    for number in reversed(range(len(monitors_db) - 1)):
        unknown = gains.votes[number] < GAIN_VOTES
        monitors_db[number, unknown] = monitors_db[number + 1, unknown]
    latest = zip(sample.monitors, monitors_db[0].astype(float).round(1).tolist(), strict=True)
    rows = _less(sample, monitors_db[period] + gains.devices[device, None])
    return rows, {name: gain_db for name, gain_db in latest if gain_db}


def _less(rows: Survey, gains_db: Floats) -> Survey:
    return replace(rows, rssi=(rows.rssi - gains_db).astype(np.float32))


def _fitted(sample: Survey, expected: Expected, period: Ints, device: Ints) -> _Gains:
    """By weighted least squares, from how much louder each level is than expected.

    A stay has one vote, however long it is. Stays in one place may be at one odd spot, and count for less.
    """
    precision, excess_db = expected.precision * heard(sample.rssi), sample.rssi - expected.level
    usable, place = precision > 0, expected.place
    stay = np.cumsum((place != np.roll(place, 1)) | (gaps_s(sample) > ANYWHERE_AFTER_S))
    stay, place = numbered(period, stay), numbered(period, place)
    by_stay, by_place, by_device, by_period = totals(stay), totals(place), totals(device), totals(period)
    weight = usable / (by_stay @ usable.astype(np.float32) + STAY_ROWS)[stay]
    weight /= 1 + SAME_ZONE_CORRELATION * (by_place @ weight - 1).clip(0)[place]  # Kish's design effect
    # Beside a monitor, a step changes the level by more than any gain. Further off, it is steadier.
    weight *= precision * usable.sum() / (precision.sum() + 1e-9)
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
    # However often a device returns to one odd spot, other places must agree.
    towards = left * np.sign(monitors[period]) + weight * np.abs(monitors[period])
    others = (by_period @ towards)[period] - (by_place @ towards)[place]
    elsewhere = np.full_like(monitors, np.inf)
    np.minimum.at(elsewhere, period, others / (votes[period] - (by_place @ weight)[place]).clip(0.5))
    return _Gains(monitors, np.sqrt(variance / (votes + 1e-9)), elsewhere, votes, devices)
