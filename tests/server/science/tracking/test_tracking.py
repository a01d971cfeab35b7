from dataclasses import replace
from functools import cache

import numpy as np
import pytest

from roomprint.science import Layout, Recipe, Survey, Tracker, Zone, build_map, track
from roomprint.science.simulation import Building
from roomprint.science.tracking import AWAY_AFTER_S, STALE_AFTER_S, WINDOW_S, motion
from tests.measures import Trace, in_bursts, louder, some, zones_of

MONITORS = ("a", "b", "c")
ROOMS = {"kitchen": (-45, -65, -80), "hall": (-65, -45, -65), "study": (-80, -65, -45)}
FLAT = build_map(Survey.of(MONITORS, list(ROOMS.values()), zone=list(ROOMS)))
BUILDING = Building()


class Site:
    """A tracker of the flat, stepped a second at a time."""

    def __init__(self, radio_map=FLAT, **settings):
        self.tracker, self.now, self.events = Tracker(radio_map, **settings), 0, []
        self.tracker.keep(["tag"])

    def run(self, seconds, up=MONITORS, **where):
        """Each device is in a room, or has these levels."""
        for _ in range(seconds):
            self.now += 1
            for monitor in up:
                levels = {name: ROOMS.get(at, at)[MONITORS.index(monitor)] for name, at in where.items()}
                self.tracker.monitor_reported(monitor, self.now)
                self.tracker.observe(
                    monitor, list(levels), list(levels.values()), [self.now] * len(levels), self.now
                )
            self.tick = self.tracker.tick(self.now)
            self.events += [(event.kind, event.zone) for event in self.tick.events]
        return self

    def shows(self, device="tag"):
        row = self.tick.devices.index(device)
        return self.tick.estimates.zone[row], self.tick.state[row]


@cache
def building_map():
    return build_map(BUILDING.survey(seed=1), layout=BUILDING.layout)


@cache
def walk():
    readings, truth = BUILDING.walk(devices=12, seconds=150, seed=7)
    return readings, zones_of(truth)


def test_a_device_is_placed_in_its_first_second_and_follows_a_move_within_three():
    site = Site().run(1, tag="kitchen")
    assert site.shows() == ("kitchen", "present")
    assert site.run(30, tag="kitchen").run(3, tag="hall").shows() == ("hall", "present")
    assert site.events == [("enter", "kitchen"), ("leave", "kitchen"), ("enter", "hall")]


def test_one_odd_second_changes_nothing():
    site = Site().run(10, tag="kitchen").run(1, tag="hall")
    assert site.shows()[0] == "kitchen"
    assert site.run(5, tag="kitchen").events == [("enter", "kitchen")]


def test_the_position_stays_with_a_zone_that_is_held():
    survey = Survey.of(MONITORS, list(ROOMS.values()), zone=list(ROOMS), xy=[[0, 0], [20, 0], [40, 0]])
    site = Site(build_map(survey, Recipe(interpolation="none"))).run(10, tag="kitchen")
    for _ in range(4):
        found = site.run(1, tag="study").tick.estimates
        assert found.xy[0, 0] == pytest.approx(20 * list(ROOMS).index(found.zone[0]), abs=1)
    assert site.shows()[0] == "study"


def test_a_first_fingerprint_that_lacks_reports_fires_no_wrong_event():
    site = Site().run(1, up=["b"], tag="study").run(3, tag="study")
    assert site.events == [("enter", "study")]


def test_a_lone_burst_enters_its_zone_and_the_next_one_can_move_it():
    site = Site().run(1, tag="kitchen").run(29)
    assert (site.shows(), site.tick.age_s[0], site.events) == (
        ("kitchen", "present"),
        29,
        [("enter", "kitchen")],
    )
    assert site.run(1, tag="study").shows()[0] == "study"


def test_silence_makes_a_device_stale_and_then_away():
    site = Site().run(3, tag="hall", stranger="hall").run(int(STALE_AFTER_S) + 1)
    assert site.shows() == site.shows("stranger") == ("hall", "stale")
    site.run(int(AWAY_AFTER_S - STALE_AFTER_S))
    assert (site.tick.devices, site.shows()) == (("tag",), ("", "away"))
    assert site.events == [("enter", "hall"), ("leave", "hall")]
    assert site.run(25, up=[]).shows() == ("", "away")
    assert site.run(2, tag="study").events[-1] == ("enter", "study")


@pytest.mark.parametrize("up", [[], ["c"]], ids=["all", "the near ones"])
def test_an_outage_of_monitors_is_not_everyone_leaving(up):
    site = Site().run(3, tag="kitchen", stranger="kitchen").run(400, up=up)
    assert site.shows() == site.shows("stranger") == ("kitchen", "unavailable")
    assert site.run(int(AWAY_AFTER_S) - 5).shows() == ("kitchen", "stale")
    assert site.events == [("enter", "kitchen")]
    assert site.run(10).shows() == ("", "away")


def test_the_death_of_slow_monitors_is_not_taken_for_silence():
    site = Site().run(3, tag="hall")
    for monitor in MONITORS:
        site.tracker.monitor_reported(monitor, site.now, cadence_s=90)
    assert site.run(300, up=[]).shows() == ("hall", "unavailable")


def test_a_dead_monitor_is_no_evidence_and_the_explanation_says_so():
    site = Site().run(3, tag="kitchen").run(30, up=["b", "c"], tag=(0, -65, -np.inf))
    explanation = site.tick.explain(0)
    assert (explanation.heard, explanation.not_heard, explanation.not_listening) == ({"b": -65}, ["c"], ["a"])
    assert site.events == [("enter", "kitchen")]


@pytest.mark.parametrize("report", [{"listening": False}, {"censored": True}])
def test_the_silence_of_a_beaconing_or_censored_monitor_is_no_evidence(report):
    site = Site()
    site.tracker.monitor_reported("a", 1, **report)
    assert site.run(1, up=["b", "c"], tag="kitchen").tick.explain(0).not_listening == ["a"]
    assert site.shows()[0] == "kitchen"


def test_late_readings_are_ignored_but_a_slow_monitor_has_a_longer_window():
    tracker = Tracker(FLAT)
    for time in (0, 40, 80):
        tracker.monitor_reported("a", time)
    for time in (0, 1, 2, 80):
        tracker.monitor_reported("b", time)
    assert tracker.observe("a", ["p", "q"], [-50, -50], [50, 10], 80).tolist() == [False, True]
    assert tracker.observe("b", ["r"], [-50], [79 - WINDOW_S], 80).tolist() == [True]
    assert tracker.tick(80).devices == ("p",)


def test_a_device_outside_is_in_no_zone_and_can_come_in():
    site = Site().run(5, tag=(-95, -np.inf, -np.inf))
    assert (site.shows(), site.events) == (("", "outside"), [])
    assert site.run(3, tag="kitchen").shows() == ("kitchen", "present")
    assert site.run(2, tag="kitchen").run(1, tag=(-95, -97, -99)).shows()[0] == "kitchen"
    site.run(12, tag=(-95, -np.inf, -np.inf))
    assert (site.shows(), site.events) == (("", "outside"), [("enter", "kitchen"), ("leave", "kitchen")])


def test_gains_are_taken_off_and_a_moved_monitor_is_ignored():
    site = Site()
    site.tracker.set_gains({"a": -30, "c": 20})
    assert site.run(3, tag=(-75, -65, -60)).shows()[0] == "kitchen"
    assert site.tracker.fingerprint("tag", site.now) == pytest.approx({"a": -45, "b": -65, "c": -80})
    site = Site()
    site.tracker.use_map(FLAT, ignoring=["a"])
    assert site.run(3, tag=(-20, -65, -45)).shows()[0] == "study"


def test_devices_are_present_without_a_map_and_carry_over_to_one():
    site = Site(None).run(2, tag="hall")
    assert site.shows() == ("", "unsure")
    assert site.tracker.fingerprint("nobody", site.now) == dict.fromkeys(MONITORS, -np.inf)
    for _ in range(2):
        site.tracker.use_map(FLAT)
        assert site.run(3).shows() == ("hall", "present")
    assert site.events == [("enter", "hall")]


def test_after_a_restart_no_event_is_repeated_and_none_is_lost():
    back, gone = Site(), Site()
    for site in (back, gone):
        site.tracker.restore("tag", "hall")
    assert back.run(5, tag="hall").events == []
    assert gone.run(300, up=[]).shows() == ("hall", "unavailable")
    assert gone.run(int(AWAY_AFTER_S) + 2).events == [("leave", "hall")]


def test_forgetting_drops_waiting_readings_but_not_later_ones():
    site = Site().run(3, tag="hall")
    site.tracker.observe("a", ["tag", "old"], [-50, -50], [3, 3], 3)
    for device in ("tag", "old", "new", "unknown"):
        site.tracker.forget(device)
    assert site.run(1, new="study").tick.devices == ("new",)
    assert site.events == [("enter", "hall")]


def test_ever_new_addresses_evict_the_quietest_strangers_and_memory_levels_off():
    site = Site(max_devices=20).run(1, tag="hall")
    for second in range(30):
        site.run(1, steady="study", **{f"{second}-{index}": "kitchen" for index in range(6)})
    assert {name.split("-")[0] for name in site.tick.devices} == {"tag", "steady", "27", "28", "29"}
    assert (site.shows()[0], site.shows("steady")[0], site.shows("29-0")[0]) == ("hall", "study", "kitchen")
    site.tracker.keep(["tag", "late"])
    site.run(1, **{str(index): "hall" for index in range(50)}, late="hall")
    assert (len(site.tick.devices), site.shows("late")[0]) == (20, "hall")
    assert site.tick.observations.slots.max() < 25
    assert len(site.tick.observations.windows.device) == 20 * len(MONITORS)


def test_a_tick_does_not_change_afterwards():
    site = Site().run(3, tag="kitchen")
    first = site.tick
    site.run(9, tag="study", other="hall")
    assert (first.devices, first.estimates.zone[0], first.explain(0).heard["a"]) == (("tag",), "kitchen", -45)


def test_steps_go_through_doorways_and_stairs_and_not_through_walls_or_floors():
    cells = building_map().model.cells
    start, end = motion.steps(cells, BUILDING.layout).nonzero()
    crossed = {
        frozenset(pair) for pair in zip(cells.zone[start], cells.zone[end], strict=True) if "" not in pair
    }
    assert {pair for pair in crossed if len(pair) == 2} == set(map(frozenset, BUILDING.layout.doorways))
    start, end = motion.steps(cells, Layout()).nonzero()
    assert (cells.floor[start] == cells.floor[end]).all()


def test_without_doorways_zones_that_touch_are_connected():
    rooms = (
        Zone(name, "", ((x, 0), (x + 3, 0), (x + 3, 3), (x, 3)))
        for name, x in zip(ROOMS, (0, 3.2, 6.4), strict=True)
    )
    steps = motion.steps(FLAT.model.cells, Layout(tuple(rooms))).toarray()
    assert FLAT.model.cells.zone.tolist() == ["hall", "kitchen", "study"]
    assert (steps > 0).tolist() == [[True, True, True], [True, True, False], [True, False, True]]


def test_walks_through_the_building_are_followed_promptly_and_honestly():
    readings, truth = walk()
    trace = Trace(track(building_map(), readings, events=True), truth)
    assert trace.accuracy > 0.86
    assert len(trace.delays_s) > 20
    assert np.median(trace.delays_s) <= 4
    assert trace.calibration_error < 0.08
    assert Trace(track(building_map(), louder(readings, -10)), truth).accuracy > 0.8


def test_a_device_that_stays_put_does_not_flap():
    readings, truth = BUILDING.walk(devices=30, seconds=120, seed=3, mean_stay_s=1e9)
    filtered, raw = (
        Trace(track(radio_map, readings, events=True), zones_of(truth))
        for radio_map in (building_map(), build_map(BUILDING.survey(seed=1), Recipe(estimator="knn")))
    )
    assert filtered.false_changes_per_hour <= 4 < raw.false_changes_per_hour


def test_bursts_that_only_some_monitors_hear_keep_their_zone_in_between():
    readings, truth = BUILDING.walk(devices=20, seconds=200, seed=4, mean_stay_s=1e9)
    trace = Trace(track(building_map(), in_bursts(readings, 30, 0.7)), zones_of(truth))
    assert trace.right.mean() > 0.8
    assert np.median([age_s for *_, age_s in trace.seen.values()]) > 10


def test_tracks_are_causal_and_skip_the_time_in_which_nobody_is_there():
    readings, truth = walk()
    start = readings.time[0]
    shorter = Trace(track(building_map(), some(readings, readings.time <= np.floor(start) + 15)), truth).seen
    jumping = some(
        replace(readings, time=readings.time + 1e6 * (readings.time > start + 25)), readings.time < start + 30
    )
    ticks = list(track(building_map(), jumping))
    assert shorter.items() <= Trace(ticks, truth).seen.items()
    assert ticks[0].time == np.ceil(start)
    assert len(ticks) < 40 + AWAY_AFTER_S


def test_the_radius_of_a_track_follows_the_noise_of_its_readings():
    readings, _ = walk()
    first = some(readings, readings.time < readings.time[0] + 20)
    noisy = louder(first, np.random.default_rng(0).normal(0, 8, len(first)))
    unscaled = replace(building_map(), calibration=replace(building_map().calibration, usual_novelty=0))

    def radius_m(radio_map, heard):
        return np.median(np.concatenate([tick.estimates.radius_m for tick in track(radio_map, heard)]))

    assert radius_m(building_map(), first) < radius_m(unscaled, first)
    assert radius_m(building_map(), noisy) > 1.2 * radius_m(unscaled, noisy)
