"""People from ten head counts in a real teaching lab, scored on other days, against a straight line.

Run it as `python -m tests.bench.people`. It exits 1 if a target is missed.
"""

import csv
import gzip
import sys

import numpy as np

from roomprint.science.people import calibrate, quiet_count
from tests.reference import REFERENCE

TRIALS, HEAD_COUNTS = 200, 10


def lab():
    """For each position of the monitor: the day, people and devices of each five minutes."""
    with gzip.open(REFERENCE / "tracks/brno-lab.csv.gz", "rt") as file:
        rows = list(csv.DictReader(file))
    for position in sorted({row["monitor"] for row in rows}):
        names = ("time", "people", "stable", "randomised")
        own = [[row[name] for name in names] for row in rows if row["monitor"] == position]
        time, people, stable, randomised = np.array(own, float).T
        yield position, time // 86_400, people, stable + randomised


def scores(day, people, devices, trials=TRIALS):
    """Means: our error when occupied and when empty, our range's coverage and width, the line's errors."""
    random, found = np.random.default_rng(0), []
    counts, index = np.unique(devices, return_inverse=True)
    for _ in range(trials):
        chosen = random.choice(np.flatnonzero(people), HEAD_COUNTS, replace=False)
        seen = np.isin(day, day[chosen])
        model = calibrate(devices[chosen], people[chosen], quiet_count(devices[seen]))
        estimate, low, high = (each[index] for each in model.estimate(counts))
        line = np.maximum(np.polyval(np.polyfit(devices[chosen], people[chosen], 1), devices), 0)
        occupied, empty = ~seen & (people > 0), ~seen & (people == 0)
        ours, theirs = (
            [np.abs(each - people)[rows].mean() for rows in (occupied, empty)] for each in (estimate, line)
        )
        found.append(
            [
                *ours,
                ((low <= people) & (people <= high))[occupied].mean(),
                (high - low)[occupied].mean(),
                *theirs,
            ]
        )
    return np.mean(found, axis=0)


def meets_targets(occupied, empty, coverage, *_):
    return occupied < 4 and empty < 0.3 and 0.7 < coverage < 0.93


if __name__ == "__main__":
    print(
        f"{'':12}",
        *(f"{name:>10}" for name in ("occupied", "empty", "in range", "width", "line occ.", "line empty")),
    )
    results = {position: scores(*columns) for position, *columns in lab()}
    for position, figures in results.items():
        print(f"{position:12}", *(f"{figure:10.2f}" for figure in figures))
    sys.exit(not all(meets_targets(*figures) for figures in results.values()))
