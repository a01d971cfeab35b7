"""The verdict on each survey beside what its map really gives, on the case's own queries or track.

python -m tests.bench.verdict [CASE ...]

The baselines are the quick model's figure, and the error in metres as it was measured on held-out rows.
A track's fingerprints are each second's mean levels.
"""

import logging
import sys

import numpy as np

from roomprint.science.data.layout import Layout
from roomprint.science.data.survey import Survey
from roomprint.science.diagnostics.verdict import verdict_of
from roomprint.science.evaluation import EvaluateOptions, evaluate
from roomprint.science.evaluation.scoring import run_test
from roomprint.science.evaluation.tracks import score_track
from roomprint.science.maps.radio_map import build_map
from roomprint.science.progress import silent
from roomprint.science.simulation import Building
from roomprint.science.simulation.plan import Place
from roomprint.science.tracking import track
from roomprint.tables import read_readings, read_survey
from roomprint.tables.tracks import read_track
from tests.faulty_surveys import QUICK
from tests.reference import REFERENCE


def fingerprints_of(readings, truth, monitors):
    """For each row of the truth, the mean levels of the second before it."""
    rssi = np.full((len(truth), len(monitors)), -np.inf)
    starts, ends = (np.searchsorted(readings.time, truth.time - back, "right") for back in (1, 0))
    for levels, device, start, end in zip(rssi, truth.device, starts, ends, strict=True):
        own = start + np.flatnonzero(readings.device[start:end] == device)
        for monitor in set(readings.monitor[own]) & set(monitors):
            levels[monitors.index(monitor)] = readings.rssi[own][readings.monitor[own] == monitor].mean()
    rssi[:, ~np.isin(monitors, readings.monitor)] = np.nan
    return Survey.from_levels(monitors, rssi, zone=truth.zone, xy=truth.xy)


def figure_of(evaluation, measure):
    return 100 * evaluation.accuracy if measure == "accuracy" else evaluation.expected_error_m


def judge(folder):
    """Prints a case's line. Returns its measure, verdict, truth and baselines, and if the range held."""
    name, survey = str(folder.relative_to(REFERENCE)), read_survey(folder / "survey.csv.gz")
    held_out = evaluate(survey)
    verdict = verdict_of(held_out)
    if verdict.measure is None:
        print(f"{name:30}unjudged")
        return None
    tracked = "" if np.isnan(survey.time).all() else "a figure" if held_out.tracking else "none"
    if (folder / "queries.csv.gz").exists():
        queries = read_survey(folder / "queries.csv.gz")
    else:
        readings, truth = read_readings(folder / "readings.csv.gz"), read_track(folder / "truth.csv.gz")
        queries = fingerprints_of(readings, truth, survey.monitors)
        tracked = tracking_line(held_out.tracking, score_track(track(build_map(survey), readings), truth))
    real = run_test(survey, EvaluateOptions(), Layout(), silent, queries).evaluation
    said, true, quick = (
        figure_of(each, verdict.measure) for each in (held_out, real, evaluate(survey, QUICK))
    )
    measured = said if verdict.measure == "accuracy" else held_out.error.mean_m
    scale, unit = (100, "%") if verdict.measure == "accuracy" else (1, "m")
    low, high = scale * verdict.range.low, scale * verdict.range.high
    holds = low <= true <= high
    print(
        f"{name:30}{unit:2}{held_out.split:7}{quick:6.1f}{measured:9.1f}{said:8.1f}"
        f"{low:6.1f}{high:6.1f}{true:7.1f}{'' if holds else ' out':5}{tracked}",
        flush=True,
    )
    return verdict.measure, said, true, quick, measured, holds


def tracking_line(said, score):
    if score.wrong is None:
        return f"{f'{said.mean_error_m:.2f}' if said else 'none'}, really {score.metres:.2f} m"
    promise = f"{said.time_right:.1%} and {said.false_changes_per_hour:.1f}" if said else "none"
    return f"{promise}, really {1 - score.wrong:.1%} and {score.false:.1f} an hour"


def summarise(title, rows):
    if not rows:
        return
    said, true, quick, measured, holds = np.array([row[1:] for row in rows], float).T
    for label, figures in (("verdict", said), ("as measured", measured), ("quick model", quick)):
        off, unit = (
            (figures - true, " points") if rows[0][0] == "accuracy" else (100 * (figures / true - 1), "%")
        )
        print(f"{title}, {label}: {off.mean():+.1f}{unit} on average, {np.abs(off).mean():.1f} without sign")
    print(f"{title}: the range holds {holds.sum():.0f} of {len(rows)}")


def simulated(surveys=30):
    """Surveys of the simulated building with 4 to 8 of its monitors, each against 15 later devices."""
    rows = []
    for seed in range(surveys):
        building, random = Building(seed), np.random.default_rng(seed)
        survey = building.survey(seed, visits=1 + seed % 3)
        survey = survey.with_monitors(random.permutation(survey.monitors)[: 4 + seed % 5].tolist())
        later = building.survey(1000 + seed, visits=15, repeats=1)
        said, true, quick = (
            run_test(survey, options, Layout(), silent, test).evaluation
            for options, test in ((EvaluateOptions(), None), (EvaluateOptions(), later), (QUICK, None))
        )
        holds = said.accuracy_range.low <= true.accuracy <= said.accuracy_range.high
        rows.append(("accuracy", *(100 * each.accuracy for each in (said, true, quick, said)), holds))
    return rows


def simulated_in_metres(on_grid, surveys=12):
    """Surveys of its ground floor without zones, on a grid of 2 to 4 m or at random points."""
    rows = []
    for seed in range(surveys):
        building, random = Building(seed), np.random.default_rng(seed)
        later = building.survey(1000 + seed, visits=8, repeats=1)
        later = later.take(later.floor == "ground")
        (low, high), step_m = np.percentile(later.xy, [0, 100], axis=0), 2 + seed % 3
        xy = np.mgrid[low[0] : high[0] : step_m, low[1] : high[1] : step_m].reshape(2, -1).T
        xy = np.repeat(xy if on_grid else random.uniform(low, high, xy.shape), 4, axis=0)
        rssi = building.fingerprints([Place("ground", *at) for at in xy], random, np.zeros((len(xy), 1)))
        survey = Survey.from_levels(building.monitors, rssi, floor="ground", xy=xy)
        said, true, quick = (
            run_test(survey, options, Layout(), silent, test).evaluation
            for options, test in ((EvaluateOptions(), None), (EvaluateOptions(), later), (QUICK, None))
        )
        holds = said.mean_error_range_m.low <= true.error.mean_m <= said.mean_error_range_m.high
        rows.append(
            (
                "mean_error_m",
                *(each.expected_error_m for each in (said, true, quick)),
                said.error.mean_m,
                holds,
            )
        )
    return rows


if __name__ == "__main__":
    logging.disable(logging.WARNING)
    folders = [
        path.parent
        for group in ("cases", "tracks")
        for path in sorted((REFERENCE / group).rglob("survey.csv.gz"))
        if any((path.parent / table).exists() for table in ("queries.csv.gz", "truth.csv.gz"))
        and any(word in str(path) for word in sys.argv[1:] or [""])
    ]
    print(f"{'case':32}{'split':7} quick measured verdict   low  high  truth     tracked")
    results = {folder: result for folder in folders if (result := judge(folder))}
    summarise("uji-rooms", [row for folder, row in results.items() if "uji-rooms" in folder.parts])
    for measure in ("accuracy", "mean_error_m"):
        summarise(measure, [row for row in results.values() if row[0] == measure])
    summarise("simulated", simulated())
    summarise("simulated grids", simulated_in_metres(on_grid=True))
    summarise("simulated random points", simulated_in_metres(on_grid=False))
