"""The real cases as pairs of a survey and labelled single fingerprints, and what is measured on them."""

from functools import cache

import numpy as np

from roomprint.science import Survey, build_map
from roomprint.science.parameters import NEAR_M
from roomprint.tables import read_readings, read_survey
from tests.cases import folds, rows
from tests.measures import calibration_error
from tests.reference import reference

WITH_QUERIES = (
    "aware-home",
    "ble-power",
    "library-drift",
    "sod-hcxy",
    "uji-campus",
    "uji-rooms",
    "uji-sparse",
)
MOST_WINDOWS = 1200


@cache
def pairs(folder, window_s=2.0):
    """Each fold's survey and queries. A recording becomes the mean levels before each true position."""
    found = []
    for fold in folds(reference(folder)):
        survey = read_survey(fold / "survey.csv.gz")
        if (fold / "queries.csv.gz").exists():
            queries = read_survey(fold / "queries.csv.gz").with_monitors(survey.monitors)
        else:
            queries = _windows(fold, survey.monitors, window_s)
        found.append((survey, queries))
    return found


def truth_of(fold):
    """A recording's labels, as a survey in which nothing was heard."""
    truth = rows(fold / "truth.csv.gz")
    labels = {name: [row[name] for row in truth] for name in ("zone", "device", "time") if name in truth[0]}
    if "x" in truth[0]:
        labels["xy"] = [(row["x"], row["y"]) for row in truth]
    return Survey.of(["none"], np.full(len(truth), -np.inf), **labels)


def _windows(fold, monitors, window_s):
    readings, truth = read_readings(fold / "readings.csv.gz"), truth_of(fold)
    truth = truth.take(slice(None, None, -(-len(truth) // MOST_WINDOWS))).with_monitors(monitors)
    column = np.array([monitors.index(name) for name in readings.monitor.tolist()])
    for rssi, device, now in zip(truth.rssi, truth.device, truth.time, strict=True):
        own = np.arange(*np.searchsorted(readings.time, [now - window_s, now], side="right"))
        own = own[readings.device[own] == device]
        count, total = (
            np.bincount(column[own], weight, len(monitors)) for weight in (None, readings.rssi[own])
        )
        rssi[:] = np.where(count, total / np.maximum(count, 1), -np.inf)
    return truth.take(np.isfinite(truth.rssi).any(axis=1))


def errors(survey, truth, found):
    """Each row's error by figure, as `tests.bench.score` counts it."""
    figures = {}
    if truth.has_zone.any():
        figures["zone"] = found.zone != truth.zone
    elif len(survey.distinct("floor")) > 1:
        figures["floor"] = found.floor != truth.floor
    if truth.has_position.any():
        xy = np.where(np.isnan(found.xy), survey.xy.mean(axis=0), found.xy)
        figures["metres"] = np.linalg.norm(xy - truth.xy, axis=1)
    return figures


def calibration(folds):
    """The share of errors within the radius, and the calibration error of the confidence."""
    covered, confidence, right = [], [], []
    for survey, queries in folds:
        found = build_map(survey).locate(queries.rssi)
        error = np.linalg.norm(found.xy - queries.xy, axis=1)
        near = (found.floor == queries.floor) & (error < NEAR_M)
        covered += (error <= found.radius_m).tolist()
        confidence += found.confidence.tolist()
        right += (found.zone == queries.zone if survey.has_zone.any() else near).tolist()
    return np.mean(covered), calibration_error(confidence, right)


def after_a_continuous_walk():
    """The flat's survey by a moving robot, and fingerprints as brief as its own from a later drive."""
    return pairs("cases/warsaw-flat", window_s=0.65)
