"""Rooms from the monitors' zones or positions alone, and together with a brief survey.

    python -m tests.bench.no_survey [HOME ...]

For each home it prints the share of seconds in the wrong zone, the same over the zones that have a monitor,
and false changes an hour. The baseline is the loudest monitor. "One visit" is the mean over three rooms, each
surveyed alone. Only the house's data set says where its monitors are; elsewhere the rooms are
model-labelled, each monitor taking the zone in which the long survey heard it loudest.
"""

import csv
import gzip
import sys
import time
from dataclasses import replace

import numpy as np
from threadpoolctl import threadpool_limits

from roomprint.science import Layout, Recipe, Survey, build_map, track
from roomprint.science.data.layout import MonitorZone
from roomprint.science.maps.links import SENSITIVITY_DBM
from roomprint.science.simulation import Building
from roomprint.tables import read_readings, read_survey
from roomprint.tables.monitors import read_monitors
from tests.bench.tracks import Recording, case, features, figures, ours, simulated
from tests.measures import level_between, some
from tests.reference import REFERENCE

PIECE_S = 300  # long recordings are cut up and tracked side by side, which takes fewer ticks
MARGIN_DB = 3  # by which another monitor must be louder, for the baseline


def in_pieces(test, every=1):
    def piece(device, second):
        return np.char.add(device, np.char.mod("/%d", np.ceil(second) // PIECE_S))

    test = test.where(lambda _, second: np.ceil(second) // PIECE_S % every == 0)
    devices, seconds = map(np.array, zip(*test.truth, strict=True))
    keys = zip(piece(devices, seconds).tolist(), seconds.tolist(), strict=True)
    readings = replace(test.readings, device=piece(test.readings.device, test.readings.time))
    cut = Recording(readings, dict(zip(keys, test.truth.values(), strict=True)))
    return cut.where(lambda device, _: np.isin(device, list({name for name, _ in cut.truth})))


def loudest_zones(survey):
    zones = survey.distinct("zone")
    levels = [np.fmax(survey.rssi[survey.zone == zone], -105).mean(axis=0) for zone in zones]
    found = zip(survey.monitors, np.argmax(levels, axis=0), strict=True)
    return Layout(monitor_zones=tuple(MonitorZone(name, zones[best]) for name, best in found))


def house(db=0):
    brief, test = case("tracks/brief/house-rooms")
    layout = read_monitors(REFERENCE / "tracks/none/house-rooms/monitors.csv.gz")
    return layout, brief, in_pieces(test.altered(db=db))


def home(name, every=1):
    brief, test = case(f"tracks/brief/{name}")
    return loudest_zones(case(f"tracks/full/{name}")[0]), brief, in_pieces(test, every)


def warsaw():
    survey, test = case("cases/warsaw-flat")
    rooms = [survey.take(survey.zone == zone) for zone in survey.distinct("zone")]
    brief = Survey.joined([room.take(slice(len(room) // 2, len(room) // 2 + 30)) for room in rooms])
    return loudest_zones(survey), replace(brief, xy=brief.xy * np.nan), test


def building(*, placed=False, drawn=False, linked=False):
    """Twelve monitors in fourteen zones, and devices of unequal power."""
    site, (_, test, plan) = Building(0), simulated(0, 60)
    floor, xy = np.array([at.floor for at in plan.monitors]), np.array([(at.x, at.y) for at in plan.monitors])
    rooms = tuple(map(MonitorZone, site.monitors, plan.zones_at(floor, xy).tolist()))
    places = dict(zip(site.monitors, site.monitor_places, strict=True))
    links = [(a, b, level_between(site, places[a], places[b])) for a in places for b in places if a != b]
    layout = Layout(
        zones=plan.zones * drawn,
        monitors=plan.monitors * placed,
        monitor_zones=rooms,
        links=tuple(link for link in links if linked and link[2] > SENSITIVITY_DBM),
    )
    brief = site.survey(1, visits=1, points=1, repeats=30)
    return layout, replace(brief, xy=brief.xy * np.nan), in_pieces(test)


OFFICES = ("office-walks", "office-turns")
HOMES = {
    "house": house,
    "house, -10 dB": lambda: house(-10),
    "house, +20 dB": lambda: house(20),
    "sphere": lambda: home("sphere"),
    "wifi-house": lambda: home("wifi-house", every=2),
    "warsaw": warsaw,
    "simulated": building,
    "simulated, self-survey": lambda: building(linked=True),
    "simulated, placed": lambda: building(placed=True),
    "simulated, drawn": lambda: building(drawn=True),
    "simulated, all": lambda: building(placed=True, drawn=True, linked=True),
}


def loudest_monitor(layout, test):
    monitors, zones = zip(*((at.monitor, at.zone) for at in layout.monitor_zones), strict=True)
    rows, answers, shown = test.rows(monitors), {}, 0
    inputs, gaps_s = features(rows)
    for row, levels in enumerate(inputs[:, len(monitors) :]):
        if np.isinf(gaps_s[row]) or levels.max() > levels[shown] + MARGIN_DB:
            shown = levels.argmax()
        answers[rows.device[row], rows.time[row]] = zones[shown], 1
    return answers


def scores(layout, test, answers):
    """Wrong, wrong in the zones that have a monitor, false changes, and the calibration error."""
    rooms = {at.zone for at in layout.monitor_zones}
    (wrong, false, _), error = figures(test.truth, answers)
    own = figures({at: zone for at, zone in test.truth.items() if zone in rooms}, answers)[0][0]
    return np.array([wrong, own, false, error])


def compared(layout, brief, test):
    def tracked(survey, known):
        return scores(layout, test, ours(build_map(survey, layout=known), test))

    zones = brief.distinct("zone")
    visited = zones[:: -(-len(zones) // 3)]
    return {
        "loudest": scores(layout, test, loudest_monitor(layout, test)),
        "no survey": tracked(Survey.empty(), layout),
        "one visit": np.mean([tracked(brief.take(brief.zone == zone), layout) for zone in visited], axis=0),
        "survey alone": tracked(brief, Layout(layout.zones)),
        "both": tracked(brief, layout),
    }


def office(name):
    """Print mean errors in metres, from the monitors' positions and from parts of the survey."""
    folder = REFERENCE / "cases" / name
    survey = read_survey(folder / "survey.csv.gz")
    layout = read_monitors(folder / "monitors.csv.gz")
    readings = read_readings(folder / "readings.csv.gz", survey.monitors)
    with gzip.open(folder / "truth.csv.gz", "rt") as file:
        truth = {
            (r["device"], float(r["time"])): (float(r["x"]), float(r["y"])) for r in csv.DictReader(file)
        }
    start = {device: np.floor(readings.time[readings.device == device][0]) for device, _ in truth}
    readings = some(readings, np.isin(readings.device, list(start)))
    readings = replace(readings, time=readings.time - [start[name] for name in readings.device.tolist()])
    readings = some(readings, np.argsort(readings.time, kind="stable"))

    def error_m(rows, known):
        found = {}
        for tick in track(build_map(rows, Recipe(tune=False), known), readings):
            found |= {
                (d, tick.time + start[d]): xy for d, xy in zip(tick.devices, tick.estimates.xy, strict=True)
            }
        return np.mean([np.linalg.norm(found[at] - xy) for at, xy in truth.items() if at in found])

    point = np.unique(survey.xy, axis=0, return_inverse=True)[1]
    parts = {
        "one point": survey.take(point == 20),
        "a third of the floor": survey.take(survey.xy[:, 0] < 7),
        "every fifth point": survey.take(point % 5 == 0),
        "whole survey": survey,
    }
    print(f"{name}, no survey: {error_m(Survey.empty(), layout):.2f} m")
    for title, rows in parts.items():
        alone, both = error_m(rows, Layout()), error_m(rows, layout)
        print(f"{name}, {title}: {alone:.2f} m alone, {both:.2f} m with the monitors' positions", flush=True)


def main(homes):
    for name in (name for name in homes if name in OFFICES):
        office(name)
    for number, name in enumerate(name for name in homes if name not in OFFICES):
        found = compared(*HOMES[name]())
        if not number:
            print(f"{'':23}", *(f"{title:>19}" for title in found))
        print(f"{name:23}", *(f"{a:7.3f}{b:6.3f}{c:6.1f}" for a, b, c, _ in found.values()), flush=True)
    print(f"{time.process_time():.0f} s of CPU")


if __name__ == "__main__":
    with threadpool_limits(1):
        main(sys.argv[1:] or [*OFFICES, *HOMES])
