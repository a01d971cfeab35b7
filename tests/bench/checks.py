"""How many mistaken surveys are held back, and how many good ones.

    python -m tests.bench.checks [--maps] [--verbose] [CASE...]

Each case gives pairs of a known survey and a good new one. The slips of tests/slips.py are made in the new
one of each first pair. With --maps, untuned maps are also built, to apply the check on known rows.
"""

import sys
from collections import Counter
from dataclasses import replace
from functools import lru_cache

import numpy as np
from threadpoolctl import threadpool_limits

from roomprint.science import Recipe, Survey, build_map
from roomprint.science.data.grouping import points, visits
from roomprint.science.data.layout import Layout, Placement
from roomprint.science.maps.checks import check_survey, worse_on_known
from roomprint.science.simulation import Building
from roomprint.tables import read_survey
from tests.cases import folds, rows
from tests.reference import REFERENCE
from tests.slips import SLIPS

REAL = (
    "aware-home", "ble-power", "house-rooms", "library-drift", "office-walks", "sod-hcxy", "uji-rooms",
    "uji-sparse", "warsaw-flat",
)  # fmt: skip
MOST_ROWS = 3_000  # of a new survey
RECIPE = Recipe(tune=False, interpolation="none")


def good_pairs(known, new):
    """(name, known, new): the second survey, parts of it, and surveys of places that were not known."""
    yield "second survey", known, new
    yield "a device 10 dB weaker", known, replace(new, rssi=np.where(new.rssi < -88, -np.inf, new.rssi - 10))
    yield "half the monitors", known, new.with_monitors(new.monitors[::2])
    yield (
        "one monitor 6 dB louder",
        known,
        replace(new, rssi=new.rssi + 6 * (np.arange(len(new.monitors)) == 0)),
    )
    visit = visits(new)
    for number in np.random.default_rng(0).permutation(visit.max() + 1)[:4]:
        yield "one visit", known, new.take(visit == number)
    yield "after a sparse survey", known.take(points(known) % 5 == 0), new
    for label in ("zone", "floor"):
        for name in known.distinct(label)[:2] if len(known.distinct(label)) > 1 else []:
            old, added = known.take(getattr(known, label) != name), new.take(getattr(new, label) == name)
            yield f"a new {label}", old, added
    for axis in (0, 1) if known.has_position.all() else ():
        middle = np.median(known.xy[:, axis])
        for side in (1, -1):
            old, added = (side * (each.xy[:, axis] - middle) for each in (known, new))
            yield "a new wing", known.take(old <= 0), new.take(added > 0)


def first_surveys(new):
    """Trials with nothing known but the plan, and no zones in the table."""
    new = replace(new, zone=np.full(len(new), ""))
    yield "good: a first survey", None, None, new
    for kinds, slip in list(SLIPS.values())[:7]:
        yield "slip: in a first survey's positions", kinds, None, slip(new)


def placed_monitors(fold):
    table = fold / "monitors.csv.gz"
    placed = (
        [Placement(m["monitor"], "", float(m["x"]), float(m["y"])) for m in rows(table)]
        if table.exists()
        else []
    )
    return Layout(monitors=tuple(placed))


def sites(case):
    """(known, new, layout): a case's two sessions, or else halves of its points or of each zone's time."""
    if case == "simulated":
        for seed, with_plan in enumerate((True, False, True, False)):
            building = Building(seed)
            layout = building.layout if with_plan else Layout()
            yield building.survey(seed), building.survey(seed + 10, visits=1), layout
        return
    for fold in folds(REFERENCE / "cases" / case)[: 1 if case == "uji-sparse" else None]:
        survey = read_survey(fold / "survey.csv.gz")
        if (fold / "queries.csv.gz").exists():
            new = read_survey(fold / "queries.csv.gz")
            yield survey, new.take(slice(None, None, len(new) // MOST_ROWS + 1)), Layout()
        else:
            later = points(survey) % 2 == 1
            for zone in survey.distinct("zone"):
                time = survey.time[survey.zone == zone]
                later[survey.zone == zone] = time > np.median(time)
            yield survey.take(~later), survey.take(later), placed_monitors(fold)


@lru_cache(4)
def map_of(known, layout):
    return build_map(known, RECIPE, layout)


def judged(known, new, layout, *, maps):
    found = check_survey(new, known, layout)
    if found or not maps or known is None:
        return found
    return worse_on_known(
        known, map_of(known, layout), build_map(Survey.joined([known, new]), RECIPE, layout)
    )


def main(arguments):
    maps, verbose = "--maps" in arguments, "--verbose" in arguments
    tried, held, named = Counter(), Counter(), Counter()
    for case in [each for each in arguments if not each.startswith("-")] or ("simulated", *REAL):
        data = "simulated" if case == "simulated" else "real"
        for known, new, layout in sites(case):
            trials = [(f"good: {name}", None, *pair) for name, *pair in good_pairs(known, new)]
            trials += [(f"slip: {name}", kinds, known, slip(new)) for name, (kinds, slip) in SLIPS.items()]
            if layout.monitors:
                trials += first_surveys(new)
            for name, kinds, old, added in (trial for trial in trials if trial[3]):
                found = judged(old, added, layout, maps=maps)
                is_named = bool(found and kinds and found.kind in kinds)
                for key in ((data, name), (data, name[:4] + "s, all")):
                    tried[key] += 1
                    held[key] += bool(found)
                    named[key] += is_named
                if verbose and (not is_named if kinds else found):
                    print(f"{case}, {name}, {len(added)} rows: {found and found.message[:170]}", flush=True)
    print(f"{'data':10}{'survey':38}tried  held  named")
    for key in sorted(tried):
        print(f"{key[0]:10}{key[1]:38}{tried[key]:5}{held[key]:6}{named[key]:7}")


if __name__ == "__main__":
    with threadpool_limits(1):
        main(sys.argv[1:])
