"""What learning from use gains, on recordings of people in their homes.

    python -m tests.bench.learning [brief] [monitors]

Each case fits a sample of unlabelled use once, and then tracks other sessions with and without that fit.
The constants were chosen on other cuts of the same homes.
"""

import sys
import time
from dataclasses import replace
from unittest.mock import patch

import numpy as np
from threadpoolctl import threadpool_limits

from roomprint.science import build_map
from roomprint.science.maps.radio_map import Recipe
from roomprint.science.tracking import replay
from roomprint.science.tracking.learning.fitting import learn_from_use
from roomprint.science.tracking.learning.sample import around_moves, newest
from tests.bench.tracks import SLACK, Recording, baseline, figures, ours, sphere, wifi_house
from tests.measures import some

PIECE_S = 900  # a test is cut into pieces that are tracked side by side, which takes fewer ticks
HOUR_S = 3600
SWAP_DB = 6


def in_pieces(test):
    readings = test.readings
    pieces = np.char.add(readings.device, (np.ceil(readings.time) // PIECE_S).astype(int).astype(str))
    truth = {(f"{device}{int(at // PIECE_S)}", at): zone for (device, at), zone in test.truth.items()}
    return Recording(replace(readings, device=pieces), truth)


def scored(radio_map, test, use=None):
    """Wrong, false and late, by the map alone or with what `use` teaches. Its labels are taken away."""
    fit = use and learn_from_use(radio_map, newest([around_moves(replace(use, zone=np.full(len(use), "")))]))

    class Fitted:
        def __init__(self, tracker, *_):
            tracker.use_learned(fit.learned if fit else None)

        def advance(self, now):
            pass

    with patch.object(replay, "OfflineLearner", Fitted):
        return figures(test.truth, ours(radio_map, test))[0]


def briefly(survey, seed):
    """The middle 30 s of one stay in each zone, chosen at random among those of 45 s or more."""
    survey, random = survey.take(np.lexsort((survey.time, survey.device))), np.random.default_rng(seed)
    cuts = np.flatnonzero((survey.zone[1:] != survey.zone[:-1]) | (np.abs(np.diff(survey.time)) > 15)) + 1
    stays, kept = np.split(np.arange(len(survey)), cuts), []
    for zone in np.unique(survey.zone):
        own = [stay for stay in stays if survey.zone[stay[0]] == zone]
        lengths_s = np.array([np.ptp(survey.time[stay]) for stay in own])
        stay = own[random.choice(np.flatnonzero(lengths_s >= min(45, lengths_s.max())))]
        kept += stay[np.abs(survey.time[stay] - survey.time[stay[len(stay) // 2]]) <= 15].tolist()
    return survey.take(np.sort(kept))


def brief():
    cases = {
        "sphere, from 2 3": lambda: sphere([2, 3]),
        "sphere, from 4 5": lambda: sphere([4, 5]),
        "wifi-house, 2 3 to 1": lambda: wifi_house([2, 3], 1),
        "wifi-house, 0 1 to 3": lambda: wifi_house([0, 1], 3),
    }
    print(f"{'wrong, false, late':26}{'30 s a room':>21}{'with use':>21}{'baseline':>21}")
    ratios = []
    for seed, (name, load) in enumerate(cases.items(), start=3):
        use, test = load()
        survey, test = briefly(use, seed), in_pieces(test)
        radio_map = build_map(survey, Recipe(tune=False))
        found = [scored(radio_map, test), scored(radio_map, test, use)]
        found.append(figures(test.truth, baseline(survey, test))[0])
        ratios.append((found[:2] + SLACK) / (found[2] + SLACK))
        print(f"{name:26}", *(f"{a:7.3f}{b:7.1f}{c:7.1f}" for a, b, c in found), sep="", flush=True)
    before, after = np.exp(np.log(ratios).mean(axis=0)).round(2)
    print(f"against the baseline: {before} without use, {after} with it\n", flush=True)


def swapped(use, test, monitor, db):
    """Both as a monitor would hear them that is so much louder, and no more sensitive."""
    faintest, readings = test.readings.rssi.min(), test.readings
    readings = replace(readings, rssi=readings.rssi + np.float32(db) * (readings.monitor == monitor))
    rssi = use.rssi + np.float32(db) * (np.array(use.monitors) == monitor)
    use = replace(use, rssi=np.where(rssi < faintest, np.float32(-np.inf), rssi))
    return use, Recording(some(readings, readings.rssi >= faintest), test.truth)


def sphere_hour():
    survey, others = sphere([3])
    test = others.where(lambda device, _: np.isin(device, ["wrist4", "wrist5"]))
    return survey, sphere([1, 2])[0].take(slice(HOUR_S)), test, survey.monitors


def wifi_hour(number):
    (survey, test), use = wifi_house([1, 2], 3), wifi_house([0], 3)[0]
    return survey, use.take((use.time - use.time[0]) // HOUR_S == number), test, survey.monitors[::2]


def monitors():
    print(f"{'wrong':26}{'before':>9}{'an hour on':>12}{'new survey':>12}{'recovered':>11}")
    # The phone is in 4 of the 14 zones during the first of these hours, and in 12 during the other.
    hours = {"sphere": sphere_hour, "wifi, quiet": lambda: wifi_hour(0), "wifi, busy": lambda: wifi_hour(2)}
    for name, load in hours.items():
        survey, use, test, changed = load()
        test, whole = in_pieces(test), build_map(survey, Recipe(tune=False))
        best, wrong = scored(whole, test)[0], {"added": [], "swapped": []}
        print(f"{name + ', unchanged':26}{best:9.3f}{scored(whole, test, use)[0]:12.3f}")
        for number, monitor in enumerate(changed):
            others = [each for each in survey.monitors if each != monitor]
            lacking = build_map(survey.with_monitors(others), Recipe(tune=False))
            wrong["added"].append([scored(lacking, test, each)[0] for each in (None, use)])
            new_use, new_test = swapped(use, test, monitor, SWAP_DB * (-1) ** number)
            wrong["swapped"].append([scored(whole, new_test, each)[0] for each in (None, new_use)])
        for change, shares in wrong.items():
            before, after = np.mean(shares, axis=0)
            recovered = (before - after) / (before - best)
            print(
                f"{name + ', ' + change:26}{before:9.3f}{after:12.3f}{best:12.3f}{recovered:11.0%}",
                flush=True,
            )


if __name__ == "__main__":
    with threadpool_limits(1):
        for group in sys.argv[1:] or ("brief", "monitors"):
            {"brief": brief, "monitors": monitors}[group]()
    print(f"{time.process_time():.0f} s of CPU")
