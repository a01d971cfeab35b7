"""How well predictions rank layouts, beside two rules of thumb: more monitors, and monitors spread evenly.

    python -m tests.bench.planning [office] [walks] [building] [suggestions] [speed]

Layouts are random subsets of a site's monitors. Each is predicted from the drawing alone, and measured by
building a map from the survey's columns for those monitors. Correlations are Spearman's.
"""

import sys
import time
from dataclasses import replace
from itertools import pairwise, product

import numpy as np
from scipy.spatial.distance import cdist
from scipy.stats import spearmanr
from threadpoolctl import threadpool_limits

from roomprint.science import Layout, Placement, Recipe, Zone, build_map, predict_accuracy, track
from roomprint.science.data.grouping import points
from roomprint.science.planning.states import points_in
from roomprint.science.simulation import Building, Place
from roomprint.science.simulation.plan import ROOMS
from roomprint.tables import read_readings, read_survey
from roomprint.tables.monitors import read_monitors
from tests.cases import rows
from tests.reference import REFERENCE

COUNTS = (3, 4, 6, 8)
OFFICE = REFERENCE / "cases/office-walks"
RECIPE = Recipe(tune=False, interpolation="none")  # tuning would be most of the time


def grid_zones(xs, ys):
    return tuple(
        Zone(f"{left:g}/{top:g}", "", ((left, top), (right, top), (right, bottom), (left, bottom)))
        for (left, right), (top, bottom) in product(pairwise(xs), pairwise(ys))
    )


def subsets(layout, per_count):
    random = np.random.default_rng(0)
    for count in np.repeat(COUNTS, per_count):
        kept = np.sort(random.choice(len(layout.monitors), count, replace=False))
        yield replace(layout, monitors=tuple(layout.monitors[index] for index in kept))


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


def report(layouts, predictions, measures):
    counts = np.array([len(layout.monitors) for layout in layouts])
    rules = {name: np.array(each) for name, each in predictions.items()}
    for name, values in (rules | measures).items():
        print(f"{name}, mean by count:", *(f"{n}: {abs(values[counts == n].mean()):.2f}" for n in COUNTS))
    rules["even spread"] = np.array(list(map(nearness, layouts)))
    for name, measured in measures.items():
        print(f"against {name}\n  {'count':28} {spearmanr(counts, measured)[0]:.2f} over all layouts")
        for rule, score in rules.items():
            within = [spearmanr(score[counts == n], measured[counts == n])[0] for n in COUNTS]
            print(
                f"  {rule:28} {spearmanr(score, measured)[0]:.2f} over all layouts,",
                f"{np.mean(within):.2f} within one count ({', '.join(f'{each:.2f}' for each in within)})",
            )


def by_zone(layouts, **options):
    """(layouts, zones): the predicted accuracies."""
    return np.array([[z.accuracy for z in predict_accuracy(each, **options).zones] for each in layouts])


def office_layout():
    """One open office of 20.7 m by 17.7 m, cut into 3 by 3 equal zones."""
    zones = grid_zones(np.linspace(0, 20.7, 4), np.linspace(0, 17.7, 4))
    return Layout(zones, read_monitors(OFFICE / "monitors.csv.gz").monitors)


def office():
    """office-walks, on single fingerprints from all over the floor, with a third of the points held out."""
    survey = office_layout().label(read_survey(OFFICE / "survey.csv.gz"))
    fold = np.random.default_rng(0).permutation(points(survey).max() + 1)[points(survey)] % 3
    layouts = list(subsets(office_layout(), 15))
    right = np.array([right_held_out(survey, fold, layout) for layout in layouts])
    report(layouts, {"prediction": by_zone(layouts, wall_db=0).mean(axis=1)}, {"right zone": right})


def right_held_out(survey, fold, layout):
    hits = []
    for held in (fold == number for number in np.unique(fold)):
        radio_map, queries = map_of(survey.take(~held), layout), survey.take(held)
        hits += list(radio_map.locate_levels(queries.levels_at(radio_map.monitors)).zone == queries.zone)
    return np.mean(hits)


def walks():
    """office-walks, on the tracked walks. Three quarters of their time is in the middle row of zones."""
    survey, readings = read_survey(OFFICE / "survey.csv.gz"), read_readings(OFFICE / "readings.csv.gz")
    truth = {(r["device"], float(r["time"])): (r["x"], r["y"]) for r in rows(OFFICE / "truth.csv.gz")}
    true_xy = np.array(list(truth.values()), float)
    true_zone = office_layout().zones_at(np.full(len(truth), ""), true_xy)
    layouts, right, metres = list(subsets(office_layout(), 15)), [], []
    for layout in layouts:
        found = {
            (device, tick.time): (zone, xy)
            for tick in track(map_of(survey, layout), readings)
            for device, zone, xy in zip(tick.devices, tick.estimates.zone, tick.estimates.xy, strict=True)
        }
        zone, xy = zip(*(found.get(key, ("", (np.nan, np.nan))) for key in truth), strict=True)
        right.append(np.mean((np.array(zone) == true_zone)[true_zone != ""]))
        metres.append(np.nanmean(np.linalg.norm(np.array(xy) - true_xy, axis=1)))
    predicted = by_zone(layouts, wall_db=0)
    seconds = [(true_zone == zone.name).sum() for zone in office_layout().zones]
    report(
        layouts,
        {
            "prediction": predicted.mean(axis=1),
            "prediction, by time in zones": np.average(predicted, 1, seconds),
        },
        {"right zone": np.array(right), "metres": -np.array(metres)},
    )


def right_by_zone(simulated, layout):
    radio_map, queries = (
        map_of(simulated.survey(seed=1), layout),
        simulated.survey(seed=2, points=8, repeats=1),
    )
    right = radio_map.locate_levels(queries.levels_at(radio_map.monitors)).zone == queries.zone
    return [right[queries.zone == zone.name].mean() for zone in layout.zones]


def building():
    """The simulated building, whose radio model has the same form as the prediction's, with other numbers."""
    simulated = Building()
    layouts = list(subsets(simulated.layout, 15))
    measured = np.array([right_by_zone(simulated, layout) for layout in layouts])
    predicted = by_zone(layouts)
    report(layouts, {"prediction": predicted.mean(axis=1)}, {"right zone": measured.mean(axis=1)})
    of_zones = [spearmanr(*pair)[0] for pair in zip(predicted, measured, strict=True)]
    print(f"zones within one layout: {np.mean(of_zones):.2f}")


def suggestions():
    """The simulated building, with monitors at the suggested places or at random ones."""
    simulated, random = Building(), np.random.default_rng(0)
    layout = simulated.layout

    def measured(places):
        simulated.monitor_places = places
        firsts = (replace(layout, monitors=layout.monitors[:count]) for count in (4, 8, 12))
        return [np.mean(right_by_zone(simulated, each)) for each in firsts]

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
        for part in (office, walks, building, suggestions, speed):
            if part.__name__ in sys.argv[1:] or not sys.argv[1:]:
                print(f"\n{part.__doc__}")
                part()
