"""Leaving, neighbours, pauses and outages, in a simulated flat and the simulated building."""

from dataclasses import asdict
from functools import cache
from itertools import groupby

import numpy as np
import pytest

from roomprint.science import RadioMap, Recipe, Survey, Tracker, build_map
from roomprint.science.data.layout import Renaming
from roomprint.science.simulation import Building
from roomprint.science.tracking import AWAY_AFTER_S, MoveCounts
from roomprint.science.tracking.transitions import Transitions

# Two rows of three rooms, with a monitor in the middle of each. Places are complex numbers, in metres.
ROOM_M = 4.5
NAMES = ("kitchen", "lounge", "study", "bed", "bath", "spare")
CENTRES = {name: complex(index % 3 + 0.5, index // 3 + 0.5) * ROOM_M for index, name in enumerate(NAMES)}
SPOTS = {name: centre + 1 - 0.8j for name, centre in CENTRES.items()}


def levels(places, random, db=0):
    """(places, monitors): log-distance loss, 5 dB a wall and 4 dB of fading."""
    at, monitors = np.array(places)[:, None], np.array(list(CENTRES.values()))
    walls = sum(np.abs(part(at) // ROOM_M - part(monitors) // ROOM_M) for part in (np.real, np.imag))
    rssi = random.normal(-55 + db - 20 * np.log10(np.hypot(np.abs(at - monitors), 1)) - 5 * walls, 4)
    return np.where(rssi > -95, rssi, -np.inf)


def survey_along(route, gap_s):
    """Thirty seconds at random places in each room of the route, with this gap between rooms."""
    random, zone = np.random.default_rng(0), np.repeat(route, 30)
    places = [CENTRES[name] + complex(*random.uniform(-2, 2, 2)) for name in zone]
    time = np.arange(len(zone)) + gap_s * (np.arange(len(zone)) // 30)
    return Survey.of(NAMES, levels(places, random), zone=zone, time=time)


@cache
def flat_map():
    return build_map(survey_along(NAMES * 2, 300))


class Flat:
    """A tracker of the flat, which notes each zone that it shows for each device."""

    def __init__(self, devices, **settings):
        self.tracker, self.now, self.random = Tracker(flat_map(), **settings), 0, np.random.default_rng(1)
        self.tracker.keep(devices)
        self.shown = {device: [] for device in devices}

    def run(self, seconds, places, *, up=NAMES, caught=1.0, db=0, step=1):
        for _ in range(0, seconds, step):
            self.now += step
            rssi = levels(list(places.values()), self.random, db)
            rssi[self.random.random(rssi.shape) > caught] = -np.inf
            for monitor in up:
                self.tracker.monitor_reported(monitor, self.now, cadence_s=1)
                own = rssi[:, NAMES.index(monitor)]
                self.tracker.observe(monitor, list(places), own, [self.now] * len(places), self.now)
            tick = self.tracker.tick(self.now)
            for device, zone in zip(tick.devices, tick.estimates.zone.tolist(), strict=True):
                self.shown[device].append(zone)
        self.states = set(tick.state.tolist())
        return self

    def paths(self, after=3):
        return {device: [zone for zone, _ in groupby(zones[after:])] for device, zones in self.shown.items()}


@pytest.mark.parametrize("metres_per_s", [0.7, 1.5, 3])
def test_a_device_that_walks_out_goes_from_its_room_to_none(metres_per_s):
    doors = {"kitchen": -1, "bed": -1, "study": 1, "spare": 1j, "lounge": -1j, "bath": 1j}
    flat = Flat(doors).run(20, {room: SPOTS[room] for room in doors})
    for second in range(int(30 / metres_per_s)):
        flat.run(1, {room: SPOTS[room] + way * metres_per_s * second for room, way in doors.items()})
    assert flat.run(15, {}).paths() == {room: [room, ""] for room in doors}
    assert flat.run(int(AWAY_AFTER_S), {}, step=10).states == {"away"}


def test_a_neighbours_still_device_does_not_wander():
    places = {str(place): place for place in (-5 + 2j, -7 + 7j, 7 - 6j, 19 + 4j, 3 + 15j, -9 - 1j, 12 + 16j)}
    paths = Flat(places).run(300, places, db=-3).paths(after=30)
    assert all(len(path) == 1 for path in paths.values()), paths
    assert [path[0] for path in paths.values()].count("") >= 5


def test_a_weak_device_is_still_followed():
    flat = Flat(["tag"])
    for room in NAMES[:3]:
        flat.run(30, {"tag": SPOTS[room]}, db=-12)
    assert flat.paths() == {"tag": list(NAMES[:3])}


def test_a_phone_that_sleeps_is_called_away_once_at_most():
    flat = Flat(["phone"]).run(90, {"phone": SPOTS["bed"]}, step=2)
    for pause_s in (300, 300, 280, 600, 300):
        flat.run(pause_s, {}, step=20).run(3, {"phone": SPOTS["bed"]})
    flat.run(90, {"phone": SPOTS["bed"]}, step=2).run(300, {}, step=20)
    assert flat.paths() == {"phone": ["bed", "", "bed"]}
    assert flat.run(400, {}, step=20).states == {"away"}


def test_one_errand_is_not_a_rhythm():
    flat = Flat(["tag"]).run(10, {"tag": SPOTS["bed"]}).run(600, {}, step=20)
    assert flat.run(90, {"tag": SPOTS["bed"]}, step=2).run(200, {}, step=20).states == {"away"}


@pytest.mark.parametrize("every_s", [5, 30])
def test_still_tags_that_monitors_catch_seldom_stay_put_and_a_move_still_shows(every_s):
    step = every_s // 5
    flat = Flat(NAMES).run(20 * every_s, SPOTS, caught=0.2, step=step)
    flat.shown = {name: [] for name in NAMES}
    flat.run(30 * every_s, SPOTS, caught=0.2, step=step)
    assert flat.paths() == {name: [name] for name in NAMES}
    assert (
        flat.run(6 * every_s, {"kitchen": SPOTS["spare"]}, caught=0.2, step=step).shown["kitchen"][-1]
        == "spare"
    )


@pytest.mark.parametrize(("down_s", "apart_s"), [(10, 2), (120, 5), (300, 20)])
def test_still_tags_stay_put_while_monitors_rejoin(down_s, apart_s):
    flat = Flat(NAMES).run(20, SPOTS).run(down_s, SPOTS, up=[], step=5)
    order = np.random.default_rng(down_s).permutation(NAMES).tolist()
    for count in range(1, len(order) + 1):
        flat.run(apart_s, SPOTS, up=order[:count])
    assert flat.paths() == {name: [name] for name in NAMES}
    assert flat.states == {"present"}


@pytest.mark.parametrize("tracked_s", [20, 0], ids=["tracked before", "first heard then"])
def test_devices_on_a_floor_whose_monitors_are_idle_are_unavailable(tracked_s):
    building = Building()
    tracker, crowd = Tracker(building_map()), building.crowd(30, mean_stay_s=1e9)
    upstairs = max(monitor.floor for monitor in building.layout.monitors)
    for second in range(tracked_s + 40):
        readings = crowd.step()
        for monitor in building.layout.monitors:
            idle = second >= tracked_s and monitor.floor == upstairs
            own = (readings.monitor == monitor.monitor) & (not idle)
            tracker.monitor_reported(monitor.monitor, crowd.time, listening=not idle)
            batch = readings.device[own].tolist(), readings.rssi[own], readings.time[own]
            tracker.observe(monitor.monitor, *batch, crowd.time)
        tick = tracker.tick(crowd.time)
    above = np.array([crowd.carriers[device].place.floor == upstairs for device in tick.devices])
    assert above.sum() > 8
    # Until its gain is known, a loud device on the idle floor can pass for a faint one on the next.
    mistakes = 0 if tracked_s else 1
    assert ((tick.state == "unavailable") != above).sum() <= mistakes
    assert ((tick.estimates.floor == upstairs) != above).sum() <= mistakes


@cache
def building_map():
    return build_map(Building().survey(seed=1), Recipe(tune=False), Building().layout)


def rates_between(radio_map, used):
    """Moves per second from each zone to each, by name."""
    model = radio_map.zone_model
    rates = Transitions(model, radio_map.layout).rates(used)
    return lambda one, other: rates[model.zone == one][:, model.zone == other].sum(axis=1).mean()


def test_a_timed_survey_shows_which_rooms_adjoin_and_a_stored_map_keeps_it():
    walked = build_map(survey_along(["kitchen", "lounge", "study", "lounge"] * 4, 0), Recipe(tune=False))
    stored = RadioMap.from_bytes(walked.to_bytes(), Renaming({"study": "office"}))
    rate = rates_between(stored, MoveCounts())
    assert len(stored.zone_model.zone) > 2 * len(stored.zones)
    assert min(rate("kitchen", "lounge"), rate("office", "lounge")) > 10 * rate("kitchen", "office")


def test_drawn_zones_show_which_rooms_adjoin():
    survey, layout = Building().survey(seed=1), Building().layout
    untimed = Survey.of(survey.monitors, survey.rssi, zone=survey.zone)
    rate = rates_between(drawn := build_map(untimed, Recipe(tune=False), layout), MoveCounts())
    one, other = layout.doorways[0]
    apart = [zone for zone in drawn.zones if zone != one and {one, zone} not in map(set, layout.doorways)]
    assert rate(one, other) > 10 * max(rate(one, zone) for zone in apart)


def test_enrolled_devices_teach_the_ways_between_rooms_and_strangers_do_not():
    flat = Flat(["tag", "stranger"])
    flat.tracker.keep(["tag"])
    for own, other in [("kitchen", "study"), ("bed", "spare")] * 4:
        flat.run(16, {"tag": SPOTS[own], "stranger": SPOTS[other]}, step=2)
    learned = MoveCounts(**asdict(flat.tracker.moves))
    assert learned.moves.keys() == {"kitchen", "bed"}
    rate = rates_between(flat_map(), learned)
    assert rate("kitchen", "bed") > 5 * rate("kitchen", "lounge")
    for _ in range(1000):
        learned.add("lounge", "kitchen", 1e6)
    assert learned.moves["kitchen"]["bed"] < 0.1
    assert learned.seconds["kitchen"] < 2e5
