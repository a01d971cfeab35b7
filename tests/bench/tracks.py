"""Tracking on recordings of people in their homes, beside a learned hidden Markov model.

    python -m tests.bench.tracks [GROUP ...]

Each figure is an error: the share of seconds in the wrong zone, false changes an hour, and the mean seconds
until a move shows. A ratio is ours over the baseline's. Constants were chosen on the groups `tuning`,
`brief`, `altered` and `simulated`. The group `other` cuts the same homes into other surveys and tests.
"""

import csv
import gzip
import sys
import time
from dataclasses import dataclass, replace
from functools import cache

import numpy as np
from sklearn.ensemble import ExtraTreesClassifier
from threadpoolctl import threadpool_limits

from roomprint.science import Layout, Readings, Survey, build_map, score_track, track
from roomprint.science.evaluation.tracks import latest_rows
from roomprint.science.simulation import Building
from roomprint.tables import read_readings, read_survey
from tests.measures import as_track, calibration_error, in_bursts, some
from tests.reference import REFERENCE

SLACK = np.array([0.01, 1.0, 1.0])  # keeps ratios of small figures meaningful
NOT_HEARD_DBM = -105  # for the baseline


@dataclass(frozen=True)
class Recording:
    """Readings, and the true zone by (device, second)."""

    readings: Readings
    truth: dict

    def where(self, keep):
        """The part for which `keep(devices, times)` holds."""
        devices, times = map(np.array, zip(*self.truth, strict=True))
        kept = zip(self.truth.items(), keep(devices, times), strict=True)
        truth = {at: zone for (at, zone), wanted in kept if wanted}
        return Recording(some(self.readings, keep(self.readings.device, self.readings.time)), truth)

    def rows(self, monitors):
        """A row of mean levels for each device and second in which it was heard, with its zone if known."""
        readings = self.readings
        devices, device = np.unique(readings.device, return_inverse=True)
        keys, row = np.unique(np.c_[device, np.ceil(readings.time)], axis=0, return_inverse=True)
        at = row, np.array([monitors.index(name) for name in readings.monitor.tolist()])
        sums, counts = np.zeros((2, len(keys), len(monitors)))
        np.add.at(sums, at, readings.rssi)
        np.add.at(counts, at, 1)
        device, second = devices[keys[:, 0].astype(int)], keys[:, 1]
        zone = [self.truth.get(key, "") for key in zip(device.tolist(), second.tolist(), strict=True)]
        rssi = np.where(counts > 0, sums / np.maximum(counts, 1), -np.inf)
        return Survey.from_levels(monitors, rssi, zone=zone, device=device, time=second)

    def survey(self, monitors):
        rows = self.rows(monitors)
        return rows.take(rows.has_zone)

    def altered(self, db=0, dead=""):
        """With a device that is so much louder, or without one monitor."""
        readings = replace(self.readings, rssi=self.readings.rssi + db)
        kept = (readings.rssi >= self.readings.rssi.min()) & (readings.monitor != dead)
        return Recording(some(readings, kept), self.truth)


def truth_of(folder, label=lambda row: row["zone"]):
    with gzip.open(REFERENCE / folder / "truth.csv.gz", "rt") as file:
        return {(row["device"], float(row["time"])): label(row) for row in csv.DictReader(file)}


@cache
def case(folder):
    survey = read_survey(REFERENCE / folder / "survey.csv.gz")
    readings = read_readings(REFERENCE / folder / "readings.csv.gz", survey.monitors)
    return survey, Recording(readings, truth_of(folder))


def labels_of(survey, every_s):
    rows = zip(survey.device.tolist(), survey.time.tolist(), survey.zone.tolist(), strict=True)
    return {(device, second + lag): zone for device, second, zone in rows for lag in range(every_s)}


def sphere(surveyed):
    """These of the five sessions as the survey, and the others as the test."""
    survey, test = case("tracks/full/sphere")
    sessions = Recording(case("tracks/brief/sphere")[1].readings, test.truth | labels_of(survey, 1))
    names = [f"wrist{number}" for number in surveyed]
    train = sessions.where(lambda device, _: np.isin(device, names))
    return train.survey(survey.monitors), sessions.where(lambda device, _: ~np.isin(device, names))


def wifi_house(surveyed, tested):
    """Parts 0 to 2 are thirds of the long survey's moves, and part 3 is the test. Sleep is not tested."""
    survey, test = case("tracks/full/wifi-house")
    moves = survey.time[1:][survey.zone[1:] != survey.zone[:-1]]
    starts = [moves[len(moves) // 3], moves[2 * len(moves) // 3], test.readings.time[0]]
    rows = Survey.joined([survey, test.survey(survey.monitors)])
    part = np.searchsorted(starts, rows.time, side="right")
    awake = np.searchsorted(moves, rows.time - 1200) < np.searchsorted(moves, rows.time + 1200)
    own = rows.take((part == tested) & (awake | (part == 3)))
    row, monitor = np.nonzero(np.isfinite(own.rssi))
    monitors = np.array(own.monitors)[monitor]
    readings = Readings(own.time[row], monitors, own.device[row], own.rssi[row, monitor], own.channel[row])
    return rows.take(np.isin(part, surveyed)), Recording(readings, labels_of(own, 4))


def altered(name, **change):
    survey, test = case(name)
    return survey, test.altered(**change)


def simulated(seed, stay_s, *, drawn=True, bursts=None):
    building = Building(seed)
    readings, truth = building.walk(12, 600, seed=5, mean_stay_s=stay_s)
    zones = {
        (device, second): zone
        for second, row in zip(truth.time.tolist(), truth.zone.tolist(), strict=True)
        for device, zone in zip(truth.devices, row, strict=True)
    }
    test = Recording(in_bursts(readings, *bursts) if bursts else readings, zones)
    return building.survey(1), test, building.layout if drawn else Layout()


GROUPS = {
    "tuning": {
        "sphere": lambda: case("tracks/full/sphere"),
        "sphere, survey 3 4": lambda: sphere([3, 4]),
        "wifi-house": lambda: case("tracks/full/wifi-house"),
        "wifi-house, 0 to 1": lambda: wifi_house([0], 1),
        "wifi-house, 3 to 2": lambda: wifi_house([3], 2),
    },
    "other": {
        "sphere, survey 1 5": lambda: sphere([1, 5]),
        "sphere, survey 2 4 5": lambda: sphere([2, 4, 5]),
        "sphere, survey 3": lambda: sphere([3]),
        "sphere, survey 2 3": lambda: sphere([2, 3]),
        "wifi-house, 1 2 to 0": lambda: wifi_house([1, 2], 0),
        "wifi-house, 2 3 to 1": lambda: wifi_house([2, 3], 1),
        "wifi-house, 0 1 to 2": lambda: wifi_house([0, 1], 2),
        "wifi-house, 1 to 3": lambda: wifi_house([1], 3),
    },
    "brief": {
        name: lambda name=name: case(f"tracks/brief/{name}")
        for name in ("sphere", "wifi-house", "house-rooms")
    },
    "altered": {
        "sphere-outage": lambda: case("tracks/full/sphere-outage"),
        "sphere, -8 dB": lambda: altered("tracks/full/sphere", db=-8),
        "sphere, +8 dB": lambda: altered("tracks/full/sphere", db=8),
        "wifi-house, -8 dB": lambda: altered("tracks/full/wifi-house", db=-8),
        "wifi-house, no ap1": lambda: altered("tracks/full/wifi-house", dead="ap1"),
    },
    "small": {name: lambda name=name: case(f"cases/{name}") for name in ("house-rooms", "warsaw-flat")},
    "simulated": {
        "walking, zones drawn": lambda: simulated(0, 60),
        "walking, no plan": lambda: simulated(2, 120, drawn=False),
        "still": lambda: simulated(1, 1e9),
        "still, a burst in 10 s": lambda: simulated(1, 1e9, bursts=(10, 0.7)),
        "walking, a burst in 10 s": lambda: simulated(0, 120, bursts=(10, 0.7)),
    },
}


def ours(radio_map, test, *, learn=True):
    """Zone and confidence by (device, second). Sessions run side by side, which takes fewer ticks."""
    readings = test.readings
    start = {
        name: np.floor(readings.time[readings.device == name][0]) for name in set(readings.device.tolist())
    }
    shifted = replace(readings, time=readings.time - [start[name] for name in readings.device.tolist()])
    answers = {}
    for tick in track(radio_map, some(shifted, np.argsort(shifted.time, kind="stable")), learn=learn):
        found = zip(
            tick.devices, tick.estimates.zone.tolist(), tick.estimates.confidence.tolist(), strict=True
        )
        answers |= {(device, tick.time + start[device]): (zone, chance) for device, zone, chance in found}
    return answers


def features(rows):
    """Each second's levels, and their mean with a half-life of 2 s."""
    levels = np.fmax(rows.rssi, NOT_HEARD_DBM)
    gaps_s = np.where(rows.device == np.roll(rows.device, 1), np.diff(rows.time, prepend=-np.inf), np.inf)
    means, total, weight = np.empty_like(levels), 0, 0
    for row, kept in enumerate(0.5 ** (gaps_s / 2)):
        total, weight = total * kept + levels[row], weight * kept + 1
        means[row] = total / weight
    return np.hstack([levels, means]), gaps_s


def baseline(survey, test):
    """Extra trees, a forward filter with the survey's counted moves, and a threshold."""
    survey = survey.take(np.lexsort((survey.time, survey.device)))
    (zones, zone), (inputs, gaps_s) = np.unique(survey.zone, return_inverse=True), features(survey)
    trees = ExtraTreesClassifier(60, min_samples_leaf=5, class_weight="balanced", random_state=0)
    trees.fit(inputs, zone)
    steps = np.flatnonzero(gaps_s <= 10)
    moves = np.full((len(zones), len(zones)), 0.05)
    np.add.at(
        moves, (zone[steps - 1], zone[steps]), np.where(zone[steps - 1] == zone[steps], gaps_s[steps], 1)
    )
    moves /= moves.sum(axis=1, keepdims=True)

    rows, answers = test.rows(survey.monitors), {}
    inputs, gaps_s = features(rows)
    for row, likelihood in enumerate(trees.predict_proba(inputs) + 1e-3):
        if gaps_s[row] > 60:
            chances, shown = np.ones(len(zones)), likelihood.argmax()
        else:
            chances = chances @ np.linalg.matrix_power(moves, int(gaps_s[row]))
        chances = chances * likelihood / (chances @ likelihood)
        if chances.max() > 0.8 or chances[shown] < 0.02:
            shown = chances.argmax()
        answers[rows.device[row], rows.time[row]] = zones[shown], chances[shown]
    return answers


def figures(truth, answers):
    """Wrong, false and late; and the calibration error. An answer stands until the next."""
    true, shown = as_track(truth), as_track({at: zone for at, (zone, _) in answers.items()})
    score, latest = score_track(shown, true), latest_rows(shown, true)
    confidence = np.append([chance for _, chance in answers.values()], 0)[latest]
    right = np.append(shown.zone, "")[latest] == true.zone
    return np.array([score.wrong, score.false, score.late], float), calibration_error(confidence, right)


def main(groups):
    print(f"{'':26}{'wrong, false, late':>21}{'baseline':>21}{'ratios':>18}  calibration")
    for group in groups:
        ratios = []
        for name, load in GROUPS[group].items():
            survey, test, *layout = load()
            found, error = figures(test.truth, ours(build_map(survey, layout=(*layout, Layout())[0]), test))
            theirs, _ = figures(test.truth, baseline(survey, test))
            ratios.append((found + SLACK) / (theirs + SLACK))
            cells = (f"{wrong:7.3f}{false:7.1f}{late:7.1f}" for wrong, false, late in (found, theirs))
            print(f"{name:26}", *cells, *(f"{ratio:6.2f}" for ratio in ratios[-1]), f"{error:9.3f}", sep="")
        means = np.exp(np.nanmean(np.log(ratios), axis=0))
        print(f"{group}: wrong {means[0]:.2f}, false {means[1]:.2f}, late {means[2]:.2f}\n", flush=True)
    print(f"{time.process_time():.0f} s of CPU")


if __name__ == "__main__":
    with threadpool_limits(1):
        main(sys.argv[1:] or GROUPS)
