"""Whether `radius_m` covers nine errors in ten and confidence comes true, on every real case with positions.

    python -m tests.bench.calibration [single] [tracked]

single   Each fingerprint by itself. The calibration error is the mean gap between confidence and accuracy,
         over ten bins of confidence.
tracked  The recorded walks, simulated ones, and the queries at each point played as one still device.
"""

import sys
from dataclasses import replace

import numpy as np

from roomprint.science import Readings, Survey, build_map, track
from roomprint.science.data.fingerprints import heard
from roomprint.science.parameters import COVERAGE
from roomprint.science.simulation import Building
from roomprint.tables import read_readings
from roomprint.tables.monitors import read_monitors
from tests.fingerprint_cases import WITH_QUERIES, after_a_continuous_walk, calibration, pairs, truth_of
from tests.measures import in_bursts
from tests.reference import reference

TOLERANCE = 0.05
LONGEST_STAY_S = 30


def is_off(name, coverage, rest, error=0.0):
    """Prints a row, and says whether it misses."""
    off = round(max(abs(coverage - COVERAGE), error), 3) > TOLERANCE
    print(f"{name:25}{coverage:18.1%}{rest}{'  off by more than 5 points' if off else ''}", flush=True)
    return off


def single():
    cases = {name: pairs(f"cases/{name}") for name in WITH_QUERIES}
    cases["after a continuous walk"] = after_a_continuous_walk()
    cases["the same without zones"] = [
        (replace(survey, zone=np.full(len(survey), "")), queries)
        for survey, queries in after_a_continuous_walk()
    ]
    print(f"{'single':25}{'within the radius':>18}{'calibration error':>19}")
    for name, folds in cases.items():
        coverage, error = calibration(folds)
        yield is_off(name, coverage, f"{error:19.3f}", error)


def walked(folder):
    """A map, readings, and the true position by (device, second)."""
    fold = reference(folder)
    truth = truth_of(fold)
    if (fold / "survey.csv.gz").exists():
        radio_map = build_map(pairs(folder)[0][0])
    else:
        radio_map = build_map(Survey.empty(), layout=read_monitors(fold / "monitors.csv.gz"))
    places = dict(zip(zip(truth.device.tolist(), truth.time.tolist(), strict=True), truth.xy, strict=True))
    return radio_map, read_readings(fold / "readings.csv.gz"), places


def standing(survey, queries):
    """The same, with each run of queries at one point as a device that is heard once a second."""
    moved = np.append(True, np.diff(queries.xy, axis=0).any(axis=1))
    stay = moved.cumsum() - 1
    device, second = stay.astype(str), 1.0 + np.arange(len(stay)) - np.flatnonzero(moved)[stay]
    row, monitor = np.nonzero(heard(queries.rssi) & (second <= LONGEST_STAY_S)[:, None])
    monitors = np.array(queries.monitors)[monitor]
    readings = Readings(second[row], monitors, device[row], queries.rssi[row, monitor], queries.channel[row])
    keys = zip(device[row].tolist(), second[row].tolist(), strict=True)
    return build_map(survey), readings, dict(zip(keys, queries.xy[row], strict=True))


def simulated(stay_s, bursts=None):
    building = Building(3)
    readings, truth = building.walk(30, 100, seed=7, mean_stay_s=stay_s)
    readings = in_bursts(readings, *bursts) if bursts else readings
    sending = set(zip(readings.device.tolist(), np.ceil(readings.time).tolist(), strict=True))
    places = {
        (device, second): xy
        for second, row in zip(truth.time.tolist(), truth.xy, strict=True)
        for device, xy in zip(truth.devices, row, strict=True)
        if (device, second) in sending
    }
    return build_map(building.survey(1), layout=building.layout), readings, places


def errors_and_radii_m(radio_map, readings, places):
    for tick in track(radio_map, readings):
        for device, xy, radius_m in zip(
            tick.devices, tick.estimates.xy, tick.estimates.radius_m, strict=True
        ):
            if (device, tick.time) in places and np.isfinite(radius_m):
                yield np.linalg.norm(xy - places[device, tick.time]), radius_m


def tracks():
    for name in ("office-walks", "office-turns", "warsaw-flat"):
        yield name, [walked(f"cases/{name}")]
    yield "office-walks, no survey", [walked("tracks/none/office-walks")]
    for name in WITH_QUERIES:
        yield f"{name}, still", [standing(*pair) for pair in pairs(f"cases/{name}")]
    yield "simulated, walking", [simulated(20)]
    yield "simulated, still", [simulated(1e9)]
    yield "simulated, bursts", [simulated(60, (10, 0.7))]


def tracked():
    print(f"{'tracked':25}{'within the radius':>18}{'mean error':>12}{'mean radius':>13}")
    for name, folds in tracks():
        errors_m, radii_m = np.transpose([row for fold in folds for row in errors_and_radii_m(*fold)])
        yield is_off(name, np.mean(errors_m <= radii_m), f"{errors_m.mean():10.2f} m{radii_m.mean():11.2f} m")


PARTS = {part.__name__: part for part in (single, tracked)}

if __name__ == "__main__":
    sys.exit(int(sum(off for asked in sys.argv[1:] or PARTS for off in PARTS[asked]()) > 0))
