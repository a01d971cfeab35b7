"""The real cases as arrays, and as they are altered to stand for real conditions."""

import csv
import gzip
from dataclasses import replace
from functools import cache

import numpy as np

from roomprint.science import Readings, Survey, build_map, learn_gains, track
from roomprint.tables import read_readings, read_survey
from tests.measures import Trace, louder
from tests.reference import reference


def rows(path):
    with gzip.open(path, "rt", newline="") as file:
        return list(csv.DictReader(file))


def folds(case):
    """The folders of a case, each with a survey."""
    return sorted(path.parent for path in case.rglob("survey.csv.gz"))


@cache
def rooms():
    """For each phone of uji-rooms: the others' survey, its map, and the phone's own labelled fingerprints."""
    found = []
    for fold in folds(reference("cases/uji-rooms")):
        survey = read_survey(fold / "survey.csv.gz")
        found.append((survey, build_map(survey), read_survey(fold / "queries.csv.gz")))
    return found


def quarter_dead():
    """Maps and queries with every fourth monitor dead; and with maps that were built without those."""
    dead, without = [], []
    for survey, radio_map, queries in rooms():
        alive = [name for index, name in enumerate(survey.monitors) if index % 4]
        dead.append((radio_map, queries.with_monitors(alive)))
        without.append((build_map(survey.with_monitors(alive)), queries))
    return dead, without


def placed(pairs):
    """The confidence and the rightness of the zones that maps give their queries, pooled."""
    found = [(radio_map.locate_levels(own.levels_at(radio_map.monitors)), own) for radio_map, own in pairs]
    confidence = np.concatenate([estimates.confidence for estimates, _ in found])
    return confidence, np.concatenate([estimates.zone == own.zone for estimates, own in found])


class Recording:
    """A survey, its map, a recording and its truth by zone. Positions are cut into four quadrant zones."""

    def __init__(self, name):
        folder = reference(f"cases/{name}")
        self.survey = read_survey(folder / "survey.csv.gz")
        self.readings = read_readings(folder / "readings.csv.gz")
        truth = rows(folder / "truth.csv.gz")
        if self.survey.has_zone.any():
            zones = [row["zone"] for row in truth]
        else:
            self.survey = replace(self.survey, zone=self._quadrants(self.survey.xy))
            zones = self._quadrants([[float(row["x"]), float(row["y"])] for row in truth]).tolist()
        self.truth = {
            (row["device"], float(row["time"])): zone for row, zone in zip(truth, zones, strict=True)
        }
        self.map = build_map(self.survey)

    def _quadrants(self, xy):
        east, south = (xy > (self.survey.xy.min(axis=0) + self.survey.xy.max(axis=0)) / 2).T
        return np.char.add(np.where(south, "south-", "north-"), np.where(east, "east", "west"))

    def trace(self, readings=None, gains=None):
        return Trace(
            track(self.map, self.readings if readings is None else readings, gains, events=True), self.truth
        )

    def with_gains(self, gains) -> Readings:
        return louder(self.readings, np.array([gains[name] for name in self.readings.monitor.tolist()]))

    def gains_from(self, readings, device):
        """The gains that are learned from one device's readings, given its true zones."""
        seconds = {second: zone for (own, second), zone in self.truth.items() if own == device}
        row_of = {second: row for row, second in enumerate(seconds)}
        total, count = np.zeros((2, len(seconds), len(self.map.monitors)))
        for at in np.flatnonzero(readings.device == device):
            if (row := row_of.get(np.ceil(readings.time[at]))) is not None:
                column = self.map.monitors.index(readings.monitor[at])
                total[row, column] += readings.rssi[at]
                count[row, column] += 1
        rssi = np.where(count, total / np.maximum(count, 1), -np.inf)
        return learn_gains(self.map, Survey.from_levels(self.map.monitors, rssi, zone=list(seconds.values())))


recording = cache(Recording)
