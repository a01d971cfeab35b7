"""How well predictions rank layouts, beside two rules of thumb: more monitors, and monitors spread evenly.

    python -m tests.bench.planning [office] [building] [suggestions] [speed]

Layouts are random subsets of a site's monitors. Each is predicted from the drawing alone, and measured by
building a map from the survey's columns for those monitors. Correlations are Spearman's. The ceiling is what
a faultless prediction would reach against so noisy a measurement, from how well random halves of it agree.
"""

import sys
import time
from dataclasses import fields, replace
from itertools import combinations, pairwise, product

import numpy as np
from scipy.spatial.distance import cdist
from scipy.stats import spearmanr
from threadpoolctl import threadpool_limits

from roomprint.science import Layout, Placement, Readings, Recipe, Zone, build_map, predict_accuracy, track
from roomprint.science.data.fingerprints import heard
from roomprint.science.data.grouping import points
from roomprint.science.planning.confusion import confusion
from roomprint.science.planning.states import POWERS_DB, States, points_in
from roomprint.science.simulation import Building, Place
from roomprint.science.simulation.plan import ROOMS
from roomprint.science.spatial.path_loss import NEAREST_M
from roomprint.tables import read_readings, read_survey
from roomprint.tables.monitors import read_monitors
from tests.cases import rows
from tests.measures import some
from tests.reference import REFERENCE

COUNTS = (3, 4, 6, 8)
OFFICE = REFERENCE / "cases/office-walks"
FOLDS = 6
RECIPE = Recipe(tune=False, interpolation="none")  # tuning would be most of the time


def grid_zones(xs, ys):
    return tuple(
        Zone(f"{left:g}/{top:g}", "", ((left, top), (right, top), (right, bottom), (left, bottom)))
        for (left, right), (top, bottom) in product(pairwise(xs), pairwise(ys))
    )


def subsets(layout, per_count):
    """So many different layouts with each number of the monitors."""
    random = np.random.default_rng(0)
    for count in COUNTS:
        every = list(combinations(layout.monitors, count))
        for index in random.permutation(len(every))[:per_count]:
            yield replace(layout, monitors=every[index])


def nearness(layout):
    """The even-spread rule: minus the mean distance to the nearest monitor, with floors 10 m apart."""
    _, floor, xy = points_in(layout.zones, 25)
    other_floor = floor[:, None] != [at.floor for at in layout.monitors]
    return -np.hypot(cdist(xy, [(at.x, at.y) for at in layout.monitors]), 10 * other_floor).min(axis=1).mean()


def map_of(survey, layout):
    """From the survey alone, so that the path-loss model has no part in what is measured."""
    return build_map(
        survey.with_monitors([at.monitor for at in layout.monitors]), RECIPE, Layout(layout.zones)
    )


def report(layouts, predicted, measures, **others):
    """Each measure is the share right, (layouts, parts), in parts of the test that are independent."""
    counts = np.array([len(layout.monitors) for layout in layouts])
    groups = [counts == count for count in COUNTS]

    def agreement(one, other):
        within = [spearmanr(one[own], other[own])[0] if np.ptp(one[own]) else 0 for own in groups]
        return np.array([spearmanr(one, other)[0], np.mean(within)])

    rules = {"prediction": predicted, "count": counts, "even spread": np.array(list(map(nearness, layouts)))}
    rules |= others
    print(f"{len(layouts)} layouts of {COUNTS} monitors")
    print("predicted:", *(f"{predicted[own].mean():.0%}" for own in groups))
    for name, parts in measures.items():
        measured, random = parts.mean(axis=1), np.random.default_rng(0)
        print(f"{name}:", *(f"{measured[own].mean():.0%}" for own in groups))
        halves = (np.array_split(random.permutation(parts, axis=1), 2, axis=1) for _ in range(30))
        half = np.mean([agreement(one.mean(axis=1), other.mean(axis=1)) for one, other in halves], axis=0)
        found = {rule: agreement(score, measured) for rule, score in rules.items()}
        found["ceiling"] = np.sqrt(2 * half.clip(0) / (1 + half))  # by Spearman and Brown's formula
        for rule, (overall, within) in found.items():
            print(f"  {rule:12} {overall:5.2f} over all layouts, {within:5.2f} within one count", flush=True)


def by_zone(layouts, **options):
    """(layouts, zones): the predicted accuracies."""
    return np.array([[z.accuracy for z in predict_accuracy(each, **options).zones] for each in layouts])


def office_layout():
    """One open office of 20.7 m by 17.7 m, cut into 3 by 3 equal zones."""
    zones = grid_zones(np.linspace(0, 20.7, 4), np.linspace(0, 17.7, 4))
    return Layout(zones, read_monitors(OFFICE / "monitors.csv.gz").monitors)


def office():
    """office-walks, on tracked walks and on single fingerprints from points that are held out."""
    layouts = list(subsets(office_layout(), 25))
    survey, walks = office_layout().label(read_survey(OFFICE / "survey.csv.gz")), office_walks()
    measures = {
        "tracked walks": [right_on_walks(map_of(survey, layout), *walks) for layout in layouts],
        "held-out points": [right_held_out(survey, layout) for layout in layouts],
    }
    predicted = by_zone(layouts, wall_db=0).mean(axis=1)
    slopes = np.array([with_own_slopes(survey, layout) for layout in layouts])
    report(layouts, predicted, {name: np.array(parts) for name, parts in measures.items()}, slopes=slopes)


def with_own_slopes(survey, layout):
    """The prediction if it knew from the survey how fast each monitor's levels fall with distance."""
    states, xy = States(layout.zones, 49, 0, ()), np.array([(at.x, at.y) for at in layout.monitors])
    grid = points_in(layout.zones, 49)[2].repeat(len(POWERS_DB), axis=0)
    surveyed, predicted = (np.log10(np.hypot(cdist(each, xy), NEAREST_M)).T for each in (survey.xy, grid))
    rssi = survey.levels_at([at.monitor for at in layout.monitors]).T
    lines = [np.polyfit(x[heard(y)], y[heard(y)], 1) for x, y in zip(surveyed, rssi, strict=True)]
    levels = np.array(list(map(np.polyval, lines, predicted))) + states.power_db
    return confusion(states, levels.T.astype(np.float32)).diagonal().mean()


def right_held_out(survey, layout):
    """(points,): the share of each point's single fingerprints that a map without the point gets right."""
    point, right = points(survey), np.zeros(len(survey))
    fold = np.random.default_rng(0).permutation(point.max() + 1)[point] % FOLDS
    for held in (fold == number for number in range(FOLDS)):
        radio_map, queries = map_of(survey.take(~held), layout), survey.take(held)
        right[held] = radio_map.locate_levels(queries.levels_at(radio_map.monitors)).zone == queries.zone
    return np.bincount(point, right) / np.bincount(point)


def office_positions():
    """The nine walks' readings and true positions. They run side by side, which takes fewer ticks."""
    parts, truth = [], {}
    for folder in (OFFICE, OFFICE.with_name("office-turns")):
        readings = read_readings(folder / "readings.csv.gz")
        start = {
            name: readings.time[readings.device == name][0] // 1 for name in set(readings.device.tolist())
        }
        parts.append(
            replace(readings, time=readings.time - [start[name] for name in readings.device.tolist()])
        )
        for row in rows(folder / "truth.csv.gz"):
            truth[row["device"], float(row["time"]) - start[row["device"]]] = float(row["x"]), float(row["y"])
    readings = Readings(
        *(np.hstack([getattr(part, each.name) for part in parts]) for each in fields(Readings))
    )
    return some(readings, np.argsort(readings.time, kind="stable")), truth


def office_walks():
    """The same walks' readings, and their true zones."""
    readings, truth = office_positions()
    zones = office_layout().zones_at(np.full(len(truth), ""), np.array(list(truth.values())))
    return readings, {at: zone for at, zone in zip(truth, zones, strict=True) if zone}


def right_on_walks(radio_map, readings, truth):
    """(walks,): the share of each walk's seconds in the right zone."""
    found = {
        (device, tick.time): zone
        for tick in track(radio_map, readings)
        for device, zone in zip(tick.devices, tick.estimates.zone, strict=True)
    }
    walk = np.unique([device for device, _ in truth], return_inverse=True)[1]
    return np.bincount(walk, [found.get(at) == zone for at, zone in truth.items()]) / np.bincount(walk)


def surveys(simulated):
    return simulated.survey(seed=1), simulated.survey(seed=2, points=8, repeats=1)


def right_by_zone(survey, queries, layout):
    radio_map = map_of(survey, layout)
    right = radio_map.locate_levels(queries.levels_at(radio_map.monitors)).zone == queries.zone
    return [right[queries.zone == zone.name].mean() for zone in layout.zones]


def building():
    """The simulated building, whose radio model has the prediction's form, with four draws of its shadows."""
    layouts = list(subsets(Building().layout, 15))
    draws = [surveys(Building(seed)) for seed in range(4)]
    measured = np.array([[right_by_zone(*draw, layout) for draw in draws] for layout in layouts])
    predicted = by_zone(layouts)
    report(layouts, predicted.mean(axis=1), {"after a survey": measured.mean(axis=2)})
    of_zones = [spearmanr(*pair)[0] for pair in zip(predicted, measured.mean(axis=1), strict=True)]
    print(f"zones within one layout: {np.mean(of_zones):.2f}")


def suggestions():
    """The simulated building, with monitors at the suggested places or at random ones."""
    simulated, random = Building(), np.random.default_rng(0)
    layout = simulated.layout

    def measured(places):
        simulated.monitor_places = places
        firsts = (replace(layout, monitors=layout.monitors[:count]) for count in (4, 8, 12))
        return [np.mean(right_by_zone(*surveys(simulated), each)) for each in firsts]

    suggested = predict_accuracy(Layout(layout.zones), add=12).suggestions
    rooms = list(ROOMS.values())
    drawn = [[rooms[at].anywhere(random) for at in random.permutation(len(rooms))[:12]] for _ in range(6)]
    print("with 4, 8 and 12 monitors")
    print("  predicted at the suggested places:", [suggested[count - 1].accuracy for count in (4, 8, 12)])
    print("  measured there:", np.round(measured([Place(at.floor, at.x, at.y) for at in suggested]), 2))
    print("  at random places, each in another room:", np.mean(list(map(measured, drawn)), axis=0).round(2))


def speed():
    """CPU seconds on one thread."""
    monitors = [Placement(f"{x}/{y}", "", x, y) for x, y in product(range(2, 100, 10), range(2, 50, 10))]
    largest = Layout(grid_zones(range(0, 101, 5), range(0, 51, 5)), tuple(monitors))
    for layout, add in product((Building().layout, largest), (0, 5)):
        start = time.process_time()
        predict_accuracy(layout, add)
        size = f"{len(layout.zones)} zones, {len(layout.monitors)} monitors and {add} more"
        print(f"{size}: {time.process_time() - start:.2f} s")


if __name__ == "__main__":
    with threadpool_limits(1):
        for part in (office, building, suggestions, speed):
            if part.__name__ in sys.argv[1:] or not sys.argv[1:]:
                print(f"\n{part.__doc__}")
                part()
