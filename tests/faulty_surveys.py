"""Surveys with a known fault, for the tests and the benchmark of the diagnostics."""

import csv
import gzip
from dataclasses import replace

import numpy as np

from roomprint.science.data.layout import Layout
from roomprint.science.data.survey import Survey
from roomprint.science.diagnostics.outliers import find_outliers, trusted_rows
from roomprint.science.diagnostics.reruns import Reruns
from roomprint.science.diagnostics.what_if import WhatIf
from roomprint.science.evaluation import EvaluateOptions
from roomprint.science.evaluation.scoring import cross_test, folds_for
from roomprint.science.maps.held_out import labelled_rows
from roomprint.science.progress import silent
from roomprint.tables import read_readings

QUICK = EvaluateOptions(estimator="quick")


def mislabelled(survey, seed, count=10, rows=None):
    """Rows given the zone, floor and position of a far-away row, or of another zone's; and their numbers."""
    random = np.random.default_rng(seed)
    rows = random.choice(len(survey), count, replace=False) if rows is None else rows
    source = np.arange(len(survey))
    for row in rows:
        metres = np.linalg.norm(survey.xy - survey.xy[row], axis=1)
        far = metres >= 0.6 * metres.max() if survey.has_position.all() else survey.zone != survey.zone[row]
        source[row] = random.choice(np.flatnonzero(far))
    wrong = replace(survey, zone=survey.zone[source], floor=survey.floor[source], xy=survey.xy[source])
    return wrong, set(survey.row[rows].tolist())


def what_if(survey):
    rows = labelled_rows(survey, Layout())
    return WhatIf.of(rows, folds_for(rows, QUICK), seed=0)


def reruns_of(survey, layout=Layout()):  # noqa: B008
    """The held-out test, its trusted rows and its reruns, as `diagnose` sets them up."""
    rows, options = labelled_rows(survey, layout), EvaluateOptions()
    tested = cross_test(rows, folds_for(rows, options), options, layout, silent)
    trusted = trusted_rows(rows, find_outliers(rows))
    return tested, trusted, Reruns.of(tested, trusted, options, layout)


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
