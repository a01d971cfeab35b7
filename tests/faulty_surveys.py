"""Surveys with a known fault, for the tests and the benchmark of the diagnostics."""

import csv
import gzip
from dataclasses import replace

import numpy as np

from roomprint.science.data.layout import Layout
from roomprint.science.data.survey import Survey
from roomprint.science.diagnostics.placement import best_spot
from roomprint.science.diagnostics.what_if import WhatIf
from roomprint.science.evaluation import EvaluateOptions, evaluate
from roomprint.science.evaluation.scoring import folds_for, labelled_rows
from roomprint.tables import read_readings

QUICK = EvaluateOptions(estimator="quick")


def mislabelled(survey, seed, count=10, rows=None):
    """Rows given the zone, floor and position of a far-away row; and those rows' numbers."""
    random = np.random.default_rng(seed)
    rows = random.choice(len(survey), count, replace=False) if rows is None else rows
    source = np.arange(len(survey))
    for row in rows:
        metres = np.linalg.norm(survey.xy - survey.xy[row], axis=1)
        source[row] = random.choice(np.flatnonzero(metres >= 0.6 * metres.max()))
    wrong = replace(survey, zone=survey.zone[source], floor=survey.floor[source], xy=survey.xy[source])
    return wrong, set(survey.row[rows].tolist())


def what_if(survey):
    rows = labelled_rows(survey, Layout())
    return WhatIf.of(rows, folds_for(rows, QUICK), seed=0)


def placement_trial(survey, placements, seed, removed, test=None):
    """Take out monitors at random, and ask where to add one.

    Returns the metres of mean error that are saved by putting back the removed monitor nearest to the advised
    spot, and by putting back a random one. With `test` they are measured on that, else on held-out rows.
    """
    gone = np.random.default_rng(seed).choice(len(placements), removed, replace=False)
    gone = [placements[index] for index in gone]
    kept = [name for name in survey.monitors if name not in {at.monitor for at in gone}]
    spots, best, _ = best_spot(what_if(survey.with_monitors(kept)), Layout())

    def error_m(monitors):
        return evaluate(survey.with_monitors(monitors), QUICK, test=test).error.mean_m

    saved = error_m(kept) - np.array([error_m([*kept, at.monitor]) for at in gone])
    away = [np.hypot(*(spots.xy[best] - (at.x, at.y))) + 99 * (at.floor != spots.floor[best]) for at in gone]
    return saved[np.argmin(away)], saved.mean()


def walked_survey(case, monitors):
    """A case's recorded walks as a survey: at each true position, the mean of three seconds of readings."""
    readings = read_readings(case / "readings.csv.gz")
    with gzip.open(case / "truth.csv.gz", "rt") as file:
        truth = list(csv.DictReader(file))
    rssi = np.full((len(truth), len(monitors)), -np.inf)
    for levels, row in zip(rssi, truth, strict=True):
        recent = (readings.device == row["device"]) & (np.abs(readings.time - float(row["time"])) <= 1.5)
        for monitor in set(readings.monitor[recent]):
            levels[monitors.index(monitor)] = readings.rssi[recent][
                readings.monitor[recent] == monitor
            ].mean()
    return Survey.of(monitors, rssi, xy=[(float(row["x"]), float(row["y"])) for row in truth])
