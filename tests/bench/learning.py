"""What learning from use gains, on recordings of people in their homes.

    python -m tests.bench.learning [brief] [monitors] [positions]

Each case fits a sample of unlabelled use once, and then tracks other sessions with and without that fit.
docs/reference/learning.md says which recordings the constants were chosen on.
"""

import sys
import time
from dataclasses import replace
from itertools import combinations, product
from unittest.mock import patch

import numpy as np
from threadpoolctl import threadpool_limits

from roomprint.science import Layout, build_map, track
from roomprint.science.evaluation.tracks import latest_rows
from roomprint.science.maps.radio_map import Recipe
from roomprint.science.parameters import VISIT_ROWS
from roomprint.science.simulation import Building
from roomprint.science.tracking import replay
from roomprint.science.tracking.learning.fitting import learn_from_use
from roomprint.science.tracking.learning.sample import around_moves, newest, rows_of
from roomprint.science.tracking.recorded import Listening
from roomprint.tables import read_survey
from tests.bench.planning import OFFICE, office_layout, office_positions
from tests.bench.tracks import SLACK, Recording, baseline, case, figures, ours, sphere, wifi_house
from tests.measures import as_track, some

PIECE_S = 300  # a test is cut into pieces that are tracked side by side, which takes fewer ticks
HOUR_S = 3600
SWAP_DB = 6
HOURS_TRIED = 3  # for each monitor, since much depends on where the hour was spent
MONITOR_COUNTS = (4, 6, 8)  # of a site's 12; among more, one hardly changes a position
IN_USE_ROWS = 450  # the phone counts as in use in an hour if half of that is sampled
HEADINGS = " trials  before   after  survey  recovered, and its 90% interval"


def in_pieces(test):
    readings = test.readings
    pieces = np.char.add(readings.device, (np.ceil(readings.time) // PIECE_S).astype(int).astype(str))
    truth = {(f"{device}{int(at // PIECE_S)}", at): zone for (device, at), zone in test.truth.items()}
    return Recording(replace(readings, device=pieces), truth)


def taught(radio_map, use):
    """A context in which trackers have what `use` teaches, and learn no more. Its labels are taken away."""
    fit = use and learn_from_use(radio_map, newest([around_moves(replace(use, zone=np.full(len(use), "")))]))

    class Fitted:
        def __init__(self, tracker, *_):
            tracker.use_learned(fit.learned if fit else None)

        def advance(self, now):
            pass

    return patch.object(replay, "OfflineLearner", Fitted)


def tracked(radio_map, test, use=None):
    """The answers by the map alone, or with what `use` teaches."""
    with taught(radio_map, use):
        return ours(radio_map, test)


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
        answers = tracked(radio_map, test), tracked(radio_map, test, use), baseline(survey, test)
        found = [figures(test.truth, each)[0] for each in answers]
        ratios.append((found[:2] + SLACK) / (found[2] + SLACK))
        print(f"{name:26}", *(f"{a:7.3f}{b:7.1f}{c:7.1f}" for a, b, c in found), sep="", flush=True)
    before, after = np.exp(np.log(ratios).mean(axis=0)).round(2)
    print(f"against the baseline: {before} without use, {after} with it\n", flush=True)


def louder_at(readings, monitor, db):
    """As a monitor would hear them that is so much louder, and no more sensitive."""
    changed = replace(readings, rssi=readings.rssi + np.float32(db) * (readings.monitor == monitor))
    return some(changed, changed.rssi >= readings.rssi.min())


def swapped(uses, test, monitor, db):
    """The same for some hours of use and a test."""
    faintest, changed = test.readings.rssi.min(), []
    for use in uses:
        rssi = use.rssi + np.float32(db) * (np.array(use.monitors) == monitor)
        changed.append(replace(use, rssi=np.where(rssi < faintest, np.float32(-np.inf), rssi)))
    return changed, Recording(louder_at(test.readings, monitor, db), test.truth)


def wifi_cuts():
    """Each is a survey, the hours of use, all the use, and a test, from different days."""
    for surveyed, used, tested in (([1, 2], 0, 3), ([0, 1], 3, 2), ([0, 3], 2, 1)):
        (survey, test), use = wifi_house(surveyed, tested), wifi_house([used], tested)[0]
        hour = (use.time - use.time[0]) // HOUR_S
        hours = [use.take(hour == number) for number in np.unique(hour)]
        yield survey, [each for each in hours if len(around_moves(each)) >= IN_USE_ROWS], use, test


def sphere_cuts():
    """A session lasts under half an hour. One is the survey, two are the use, and two the test."""
    for first in range(5):
        surveyed, *others = np.roll(np.arange(1, 6), -first).tolist()
        (survey, rest), names = sphere([surveyed]), [f"wrist{number}" for number in others[2:]]
        test = rest.where(lambda device, _, names=names: np.isin(device, names))
        yield survey, [sphere(others[:2])[0]], None, test


def house_cuts():
    """Each two of the four wristbands' recordings are the use, and the others the test."""
    survey, recording = case("cases/house-rooms")
    names = np.unique(recording.readings.device)
    for used in combinations(names, 2):
        use = recording.where(lambda device, _, used=used: np.isin(device, used)).survey(survey.monitors)
        test = recording.where(lambda device, _, used=used: ~np.isin(device, used))
        yield survey, [use.take(slice(HOUR_S))], None, test


def wrong(radio_map, test, use=None):
    """Which seconds of the test are in the wrong zone."""
    shown = as_track({at: zone for at, (zone, _) in tracked(radio_map, test, use).items()})
    true = as_track(test.truth)
    return np.append(shown.zone, "")[latest_rows(shown, true)] != true.zone


def trials(survey, hours, all_use, test):
    """For each monitor and change, its name and the shares wrong before, after, and with a full survey."""
    test, whole = in_pieces(test), build_map(survey, Recipe(tune=False))
    best, zone = wrong(whole, test), as_track(test.truth).zone
    for number, monitor in enumerate(survey.monitors):
        first = number * len(hours) // len(survey.monitors)
        uses = (hours[first:] + hours[:first])[:HOURS_TRIED]
        lacking = build_map(
            survey.with_monitors([each for each in survey.monitors if each != monitor]), Recipe(tune=False)
        )
        before = wrong(lacking, test)
        for use in uses:
            yield "added", before, wrong(lacking, test, use), best
            zones, rows = np.unique(use.zone, return_counts=True)
            resurveyed = np.where(np.isin(zone, zones[rows >= VISIT_ROWS]), best, before)
            yield "added, as if surveyed where used", before, resurveyed, best
        if all_use:
            yield "added, after a day", before, wrong(lacking, test, all_use), best
        for db in (SWAP_DB, -SWAP_DB):
            new_uses, new_test = swapped(uses, test, monitor, db)
            before = wrong(whole, new_test)
            for use in new_uses:
                yield "swapped", before, wrong(whole, new_test, use), best


def monitors():
    print(f"{'wrong':46}{HEADINGS}")
    for home, cuts in {"wifi-house": wifi_cuts, "sphere": sphere_cuts, "house-rooms": house_cuts}.items():
        report(home, (trial for cut in cuts() for trial in trials(*cut)), "8.1%")


def office_cuts():
    """Each is a survey, the use's readings, the test's and its true positions. Six walks are the use."""
    survey, (readings, truth) = read_survey(OFFICE / "survey.csv.gz"), office_positions()
    for first in range(3):
        tested = np.isin(readings.device, np.unique(readings.device)[first::3])
        yield survey, some(readings, ~tested), some(readings, tested), truth


def building_cuts():
    """The use is half an hour of two people."""
    for building in map(Building, range(2)):
        (use, _), (test, true) = building.walk(2, HOUR_S // 2, seed=3), building.walk(16, 90, seed=5)
        at = product(true.time.tolist(), true.devices)
        truth = {
            (device, second): xy for (second, device), xy in zip(at, true.xy.reshape(-1, 2), strict=True)
        }
        yield building.survey(1), use, test, truth


def errors_m(radio_map, test, truth, use=None):
    """The distances from the true positions. `use` is readings."""
    listening = [Listening(name, -np.inf, np.inf) for name in np.unique(test.monitor).tolist()]
    with taught(radio_map, use and rows_of(use, listening)):
        return [
            np.hypot(*(xy - truth[device, tick.time]))
            for tick in track(radio_map, test)
            for device, xy in zip(tick.devices, tick.estimates.xy, strict=True)
            if (device, tick.time) in truth
        ]


def position_trials(cuts, layout):
    """As `trials`, in metres. Each monitor in turn changes, among a few of the others."""
    random = np.random.default_rng(0)
    for cut, (survey, all_use, all_test, truth) in enumerate(cuts):
        if not layout.zones:
            survey = replace(survey, zone=np.full(len(survey), ""))
        for number, monitor in enumerate(survey.monitors):
            count = MONITOR_COUNTS[(number + cut) % len(MONITOR_COUNTS)]
            names = [monitor, *random.permutation(np.delete(survey.monitors, number))[: count - 1].tolist()]
            use, test = (some(each, np.isin(each.monitor, names)) for each in (all_use, all_test))
            whole, lacking = (
                build_map(survey.with_monitors(own), Recipe(tune=False), layout) for own in (names, names[1:])
            )
            best = errors_m(whole, test, truth)
            yield "added", errors_m(lacking, test, truth), errors_m(lacking, test, truth, use), best
            use, test = (louder_at(each, monitor, SWAP_DB * (-1) ** (number // 3)) for each in (use, test))
            yield "swapped", errors_m(whole, test, truth), errors_m(whole, test, truth, use), best


def positions():
    """The layouts have no monitors, so a new one's place is not known."""
    print(f"{'mean error in metres':46}{HEADINGS}")
    sites = {"office": (office_cuts, office_layout()), "simulated": (building_cuts, Building().layout)}
    for site, (cuts, layout) in sites.items():
        report(f"{site} with zones", position_trials(cuts(), Layout(layout.zones)), "8.2f")
        report(f"{site} without", position_trials(cuts(), Layout()), "8.2f")


def report(site, all_trials, form):
    """Errors are pooled before they are divided, because one monitor's gap can be within the noise."""
    means = {}
    for change, *errors in all_trials:
        means.setdefault(change, []).append(list(map(np.nanmean, errors)))
    for change, found in means.items():
        low, high = np.percentile(recovered(resampled(np.array(found))), (5, 95))
        print(
            f"{site + ', ' + change:46}{len(found):7}",
            *(format(error, form) for error in np.mean(found, axis=0)),
            f"{recovered(np.array(found)):7.0%} ({low:.0%} to {high:.0%})",
            sep="",
            flush=True,
        )


def resampled(found):
    return found[np.random.default_rng(0).integers(len(found), size=(1000, len(found)))]


def recovered(found):
    before, after, best = found.mean(axis=-2).T
    return (before - after) / (before - best)


if __name__ == "__main__":
    with threadpool_limits(1):
        for group in (brief, monitors, positions):
            if group.__name__ in sys.argv[1:] or not sys.argv[1:]:
                group()
    print(f"{time.process_time():.0f} s of CPU")
