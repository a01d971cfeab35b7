"""What the model's parts and tuned constants are worth.

    python -m tests.bench.constants [figures] [parts] [tracker] [rules] [left_out]

figures   The error of single fingerprints on each case: a quick check of a change.
parts     The change in that error when each part of the estimator is removed in turn. A part that buys 1% or
          less is also scored as `tests.bench.score` does.
tracker   The same for the filters, on recordings that are cut into pieces and tracked side by side.
rules     The same for novelty, rhythm and outages, on the crowds of `tests.bench.situations`.
left_out  For each building, chooses every tuned constant on the other buildings alone, and then scores
          that building as `tests.bench.score` does.

Buildings count equally, however many cases and figures they have.
"""

import json
import sys
from collections import defaultdict
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import cache
from statistics import geometric_mean
from unittest.mock import patch

import numpy as np
from threadpoolctl import threadpool_limits

from roomprint.science import Layout, Recipe, build_map, parameters, track
from roomprint.science.data.estimates import Estimates
from roomprint.tables import read_readings
from tests.bench import tracks
from tests.bench.no_survey import in_pieces
from tests.bench.score import SLACK, TIE
from tests.bench.situations import situations
from tests.fingerprint_cases import errors, pairs, truth_of
from tests.reference import reference

BUILDINGS = {
    "aware": ["cases/aware-home"],
    "campus": ["cases/uji-campus", "cases/uji-sparse", "cases/uji-rooms"],
    "house": ["cases/house-rooms", "tracks/brief/house-rooms"],
    "library": ["cases/library-drift", "cases/ble-power"],  # by one team on one campus, so kept together
    "office": ["cases/office-walks", "cases/office-turns"],
    "sod": ["cases/sod-hcxy"],
    "sphere": ["tracks/full/sphere", "tracks/brief/sphere"],
    "warsaw": ["cases/warsaw-flat"],
    "wifi-house": ["tracks/full/wifi-house", "tracks/brief/wifi-house"],
}
# A lower and a higher value for each tuned constant that can change a zone or a position.
CHOICES = {
    "MAX_PARTS": (5, 12),
    "ROWS_PER_PART": (20, 45),
    "WALKABLE_SPACINGS": (2.4, 4.0),
    "VIRTUAL_SHARE": (0.1, 0.35),
    "EDGE_DB": (2.0, 8.0),
    "AUDIBLE_HITS": (1.0, 4.0),
    "DEVICE_GAIN_PRIOR_READINGS": (10, 250),
    "MEAN_SHARE": (0.25, 0.75),
    "SMOOTHING": (0.4, 0.8),
    "UNPLACED_CONTRAST": (0.6, 0.9),
    "KERNEL_LENGTH_M": (15.0, 60.0),
    "NUGGET": (0.05, 0.2),
    "INAUDIBLE_NOISE_DB": (8.0, 15.0),
    "REACH_DB": (7.0, 14.0),
    "GAIN_ERROR_DB": (2.5, 6.0),
    "LEVELS_WEIGHT": (0.8, 1.5),
    "DETECTION_WEIGHT": (0.4, 0.75),
    "SIMILARITY_WEIGHT": (1.3, 2.5),
    "ORDER_WEIGHT": (0.25, 0.8),
    "REDUNDANCY": (0.05, 0.2),
    "DICE_FLOOR": (0.01, 0.04),
    "RANK_SCALE": (1.5, 4.0),
}
REMOVED = {
    "the levels scorer": {"LEVELS_WEIGHT": 0},
    "the detection scorer": {"DETECTION_WEIGHT": 0},
    "the similarity scorer": {"SIMILARITY_WEIGHT": 0},
    "the order scorer": {"ORDER_WEIGHT": 0},
    "wider noise where inaudible": {"INAUDIBLE_NOISE_DB": 0},
    "three reaches": {"REACH_DB": 0},
    "the mean as an exemplar": {"MEAN_SHARE": 0},
    "redundancy": {"REDUNDANCY": 0},
    "shrinkage of the gain": {"GAIN_ERROR_DB": 1e-3},
    "surveying devices' gains": {"DEVICE_GAIN_PRIOR_READINGS": 10**9},
    "smoothing": {"SMOOTHING": 0},
    "virtual cells": {"WALKABLE_SPACINGS": 0},
    "other floors": {"FLOOR_CORRELATIONS": (0.0,)},
    "clusters in a zone": {"MAX_PARTS": 1},
    "shrinkage without positions": {"UNPLACED_CONTRAST": 1},
    "the geometric median": {"MEDIAN_SOFTENING_M": 1e6},
}
REMOVED_FROM_FILTERS = {
    "several states in a zone": {"MAX_STATES_PER_ZONE": 1},
    "the second clustering": {"CLUSTERING_WINDOWS_S": (32.0,)},
    "the surveyed variance": {"SURVEYED_VARIANCE": 0},
    "Student's tails": {"TAIL_DEGREES": 1e3},
    "the floor on detection": {"LEAST_DETECTION": 1e-6},
    "the estimator's likelihood": {"CELL_WEIGHT": 0, "POSITION_WEIGHT": 0},
    "the device's gain": {"DEVICE_GAIN_PRIOR_FINGERPRINTS": 10**9},
    "the survey's crossings": {"PRIOR_CROSSINGS": 1e6},
    "the factor on the rates": {"MOVE_RATE_FACTOR": 1},
    "unsurveyed moves within a zone": {"WANDER_PER_S": 0},
    "the prior adjacency": {"UNDRAWN_DOORWAY": 1},
    "doubling after a pause": {"PAUSE_WEIGHT": 1},
    "the bound on one second's odds": {"EVIDENCE_PER_S": 25},
    "the higher threshold when brief": {"ENTER_ABOVE_BRIEF": parameters.ENTER_ABOVE},
    "leaving an improbable zone": {"LEAVE_AFTER_S": 1e9},
    "the window's weighted mean": {"LEVEL_MEMORY": 1e-3},
    "the exponent on the prediction": {"PAST_POWER": 1},
}
REMOVED_RULES = {
    "faintness": {"FAINTEST_INSIDE_DB": np.inf},
    "the survey's faint rows": {"FAINT_ROWS_PERCENTILE": 100},
    "misfit": {"MISFIT_INSIDE_DB": np.inf},
    "the recent mean": {"NOVELTY_MEMORY_S": (1.0, 60.0), "NOVELTY_STEP_S": 1},
    "the usual mean": {"FADING_NOVELTY": -np.inf},
    "fading": {"FADING_NOVELTY": np.inf},
    "the lower threshold": {"ORDINARY_NOVELTY": 1},
    "coming inside at once": {"PLAIN_NOVELTY": 0},
    "outside on falling silent": {"FADED_NOVELTY": np.inf},
    "doubting one faint burst": {"STEADY_S": -1},
    "more weight after a pause": {"NOVELTY_STEP_S": 1},
    "the cap on novelty": {"HIGHEST_NOVELTY": 1e3},
    "longer windows": {"WINDOW_GAPS": 0},
    "the mean of the gaps": {"GAP_LEARNING_RATE": 1},
    "learned pauses": {"LONGEST_PAUSE_S": 0},
    "a missed burst": {"AWAY_AFTER_PAUSES": 1.1},
    "a lasting rhythm": {"RHYTHM_KEPT_S": 0},
    "waiting for more monitors": {"ENOUGH_COVERAGE": 0},
}
RECORDINGS = {
    "tuning": ["sphere", "sphere, survey 3 4", "wifi-house, 0 to 1", "wifi-house, 3 to 2"],
    "brief": ["sphere", "house-rooms"],
    "altered": ["sphere, -8 dB"],
    "small": ["warsaw-flat"],
    "simulated": ["walking, a burst in 10 s"],
}
MOST_SURVEY_ROWS = 8000  # a larger survey is thinned while choosing, and whole when it is scored
UNCALIBRATED = Recipe(tune=False)


@contextmanager
def constants(values):
    """Sets constants in every module that has imported them."""
    modules = [module for name, module in sys.modules.items() if name.startswith("roomprint.science.")]
    with ExitStack() as stack:
        for name, value in values.items():
            old = getattr(parameters, name)
            for module in (module for module in modules if getattr(module, name, None) is old):
                stack.enter_context(patch.object(module, name, value))
        yield


def pooled(by_fold):
    return {figure: np.concatenate([fold[figure] for fold in by_fold]).mean() for figure in by_fold[0]}


def located(folds):
    return pooled([errors(s, q, build_map(s, UNCALIBRATED).locate(q.rssi)) for s, q in folds])


@cache
def thinned(case):
    return [(s.take(slice(None, None, -(-len(s) // MOST_SURVEY_ROWS))), q) for s, q in pairs(case)]


def measured(values):
    """The error by building, case and figure, under these constants."""
    with constants(values):
        return {
            (building, case, figure): error
            for building, cases in BUILDINGS.items()
            for case in cases
            for figure, error in located(thinned(case)).items()
        }


def log_ratios(after, before):
    """By building, for each of its figures."""
    found = defaultdict(list)
    for key, error in after.items():
        found[key[0]].append(np.log((error + SLACK[key[2]]) / (before[key] + SLACK[key[2]])))
    return found


def mean_change(ratios, without=None):
    return np.mean([np.mean(own) for building, own in ratios.items() if building != without])


def scored(case):
    """As the commands would answer: a recording is tracked, and queries are located."""
    fold = reference(case)
    if not (fold / "readings.csv.gz").exists():
        return located(pairs(case))
    survey, truth = pairs(case)[0][0], truth_of(fold)
    found = Estimates.unknown(len(truth))
    zones, radio_map = found.zone.astype(object), build_map(survey, UNCALIBRATED)
    for tick in track(radio_map, read_readings(fold / "readings.csv.gz")):
        for row, device in enumerate(tick.devices):
            later = (truth.device == device) & (truth.time >= tick.time)
            zones[later], found.xy[later] = tick.estimates.zone[row], tick.estimates.xy[row]
    return pooled([errors(survey, truth, replace(found, zone=zones.astype(str)))])


def figures():
    for (_, case, figure), error in measured({}).items():
        print(f"{case:28}{figure:8}{error:7.3f}")


def against_baselines(case, values):
    """Each figure's name, our error under these constants, the best baseline's, and their ratio."""
    baselines = json.loads(reference("cases/baselines.json").read_text())[case.removeprefix("cases/")]
    with constants(values):
        found = scored(case)
    for figure, ours in found.items():
        best = min(baselines[figure].values())
        yield figure, ours, best, (ours + SLACK[figure]) / (best + SLACK[figure])


def mean_ratio(values):
    cases = [case for own in BUILDINGS.values() for case in own if case.startswith("cases/")]
    return geometric_mean(row[-1] for case in cases for row in against_baselines(case, values))


def parts():
    whole, whole_ratio = measured({}), mean_ratio({})
    print(f"{'without':30}{'mean':>7}{'worst figure':>14}{'scored':>8}")
    for part, values in REMOVED.items():
        ratios = log_ratios(measured(values), whole)
        mean, worst = np.expm1(mean_change(ratios)), np.expm1(max(map(max, ratios.values())))
        rise = f"{mean_ratio(values) / whole_ratio - 1:+8.1%}" if round(mean, 3) <= 0.01 else ""
        print(f"{part:30}{mean:+7.1%}{worst:+14.0%}{rise}", flush=True)


@cache
def pieces():
    found = (tracks.GROUPS[group][name]() for group, names in RECORDINGS.items() for name in names)
    return [(survey, in_pieces(test), (*layout, Layout())[0]) for survey, test, *layout in found]


def tracked(values):
    """Wrong, false and late with their slack, (recordings, 3); and the metres on two walks."""
    with constants(values):
        zones = [
            tracks.figures(
                test.truth, tracks.ours(build_map(survey, UNCALIBRATED, layout), test, learn=False)
            )[0]
            for survey, test, layout in pieces()
        ]
        metres = [scored(f"cases/{name}")["metres"] for name in ("office-turns", "warsaw-flat")]
    return zones + tracks.SLACK, np.array(metres)


def tracker():
    whole_zones, whole_metres = tracked({})
    print(f"{'without':34}{'wrong':>7}{'false':>7}{'late':>7}{'metres':>7}{'worst':>7}")
    for part, values in REMOVED_FROM_FILTERS.items():
        zones, metres = tracked(values)
        rises = np.log(zones / whole_zones)
        means = [*np.nanmean(rises, axis=0), np.log(metres / whole_metres).mean(), np.nanmax(rises)]
        print(f"{part:34}", *(f"{rise:+7.1%}" for rise in np.expm1(means)), sep="", flush=True)


def rules():
    whole = situations()
    for part, values in REMOVED_RULES.items():
        with constants(values):
            found = situations()
        print(f"without {part}:", flush=True)
        for name in (name for name in whole if abs(found[name] - whole[name]) >= 0.005):
            print(f"  {name:38}{whole[name]:6.3f} to {found[name]:.3f}")


def left_out():
    whole = measured({})
    tried = {
        name: {value: log_ratios(measured({name: value}), whole) for value in values}
        | {getattr(parameters, name): log_ratios(whole, whole)}
        for name, values in CHOICES.items()
    }
    ratios, worst = [], 0.0
    for building, cases in BUILDINGS.items():
        chosen = {
            name: min(by_value, key=lambda value, by=by_value: mean_change(by[value], without=building))
            for name, by_value in tried.items()
        }
        print(f"{building}:", *(f"{k}={v}" for k, v in chosen.items() if v != getattr(parameters, k)))
        for case in (case for case in cases if case.startswith("cases/")):
            for figure, ours, best, ratio in against_baselines(case, chosen):
                ratios.append(ratio)
                worst = max(worst, min(ratio, 1.0) if figure != "metres" and ours - best <= TIE else ratio)
                print(f"  {case:22}{figure:8}{ours:7.3f}{best:7.3f}{ratio:6.2f}", flush=True)
    mean = geometric_mean(ratios)
    print(f"left-out buildings against the best baseline: geometric mean {mean:.3f}, worst {worst:.3f}")


PARTS = {part.__name__: part for part in (figures, parts, tracker, rules, left_out)}

if __name__ == "__main__":
    with threadpool_limits(1):
        for asked in sys.argv[1:] or PARTS:
            PARTS[asked]()
