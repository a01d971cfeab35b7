"""Maps from the monitors' zones and positions, alone and beside surveys."""

from dataclasses import replace

import numpy as np
import pytest

from roomprint.science import Layout, Readings, Recipe, Survey, build_map, track
from roomprint.science.data.layout import MonitorZone, Placement, Zone
from roomprint.science.data.walks import coverage
from roomprint.science.maps import modelled
from roomprint.science.maps.modelled import modelled_rows, with_modelled_rows
from roomprint.science.simulation import Building
from roomprint.science.tracking.tracker import Tracker
from roomprint_shared.errors import BadInputError

BUILDING = Building(1)
PLAN = BUILDING.layout
TEST = BUILDING.survey(5, visits=2, repeats=1)
ROOMS = tuple(
    MonitorZone(at.monitor, PLAN.zones_at(np.array([at.floor]), np.array([(at.x, at.y)])).item())
    for at in PLAN.monitors
)
KNOWN = {
    "rooms": Layout(monitor_zones=ROOMS),
    "rooms and outlines": Layout(PLAN.zones, monitor_zones=ROOMS),
    "rooms and positions": Layout(monitors=PLAN.monitors, monitor_zones=ROOMS),
    "outlines and positions": PLAN,
    "some of each": Layout(PLAN.zones[::2], PLAN.monitors[::3], monitor_zones=ROOMS),
}
NOTHING = Survey.empty()


def located(layout, survey=NOTHING, test=TEST):
    radio_map = build_map(survey, Recipe(tune=False), layout)
    return radio_map.locate(test.levels_at(radio_map.monitors))


def accuracy(layout, survey=NOTHING, test=TEST):
    return np.mean(located(layout, survey, test).zone == test.zone)


def without_positions(survey):
    return replace(survey, xy=survey.xy * np.nan)


def visit(zone):
    stops = BUILDING.survey(2, visits=1, points=1, repeats=30)
    return stops.take(stops.zone == zone)


def in_rooms(*zones):
    return Layout(monitor_zones=tuple(MonitorZone(f"m{at}", zone) for at, zone in enumerate(zones)))


@pytest.mark.parametrize("known", KNOWN)
def test_rooms_are_told_apart_with_no_survey(known):
    assert accuracy(KNOWN[known]) > 0.65


def test_rooms_given_to_the_wrong_monitors_are_not():
    shifted = (replace(at, zone=other.zone) for at, other in zip(ROOMS, ROOMS[1:] + ROOMS[:1], strict=True))
    assert accuracy(Layout(monitor_zones=tuple(shifted))) < 0.15


def test_a_drawn_zone_needs_no_monitor_of_its_own():
    others = set(BUILDING.monitors) - {"pi-kitchen", "pi-meeting-room"}
    without = TEST.take(np.isin(TEST.zone, ["kitchen", "meeting room"]))
    assert accuracy(KNOWN["rooms"].among(others), test=without) == 0
    assert accuracy(PLAN.among(others), test=without) > 0.3


def test_positions_alone_give_positions_and_floors():
    found = located(Layout(monitors=PLAN.monitors))
    assert np.linalg.norm(found.xy - TEST.xy, axis=1).mean() < 3.5
    assert np.mean(found.floor == TEST.floor) > 0.9


@pytest.mark.parametrize("power_db", [-15, 0, 30])
def test_the_loudest_monitors_room_wins_whatever_the_devices_power(power_db):
    radio_map = build_map(NOTHING, layout=in_rooms("a", "b", "b", "c", "d"))
    found = radio_map.locate(np.where(np.eye(5), -68, -82) + power_db)
    assert found.zone.tolist() == ["a", "b", "b", "c", "d"]
    assert not found.outside.any()
    assert radio_map.locate([-70 + power_db, -99, -99, -70 + power_db, -99]).confidence < 0.7


def test_a_faint_device_that_only_one_node_reports_is_in_that_nodes_room():
    tracker = Tracker(build_map(NOTHING, layout=in_rooms(*"abcde")))
    for second in range(8):
        for number in range(5):
            tracker.monitor_reported(f"m{number}", second, cadence_s=5, censored=True)
        tracker.observe("m0", ["near", "faint"], [-65, -90], [second] * 2, second)
        assert tracker.tick(second).estimates.zone.tolist() == ["a", "a"]


def test_one_monitor_has_what_it_hears_well_in_its_room():
    found = build_map(NOTHING, layout=in_rooms("den")).locate([[-30], [-80], [-100]])
    assert (found.zone.tolist(), found.outside.tolist()) == (["den"] * 3, [False, False, True])


@pytest.mark.parametrize("positions", [True, False])
@pytest.mark.parametrize("known", ["rooms", "outlines and positions"])
def test_a_visit_to_one_room_leaves_the_others_their_devices(known, positions):
    survey = visit("lab") if positions else without_positions(visit("lab"))
    assert accuracy(Layout(), survey) < 0.1
    assert accuracy(KNOWN[known], survey) > 0.65
    rows = with_modelled_rows(survey, KNOWN[known])
    assert coverage(rows) == {"lab": (30, 1)}
    assert (rows.virtual & (rows.zone == "lab")).any()


def test_ground_far_from_the_only_surveyed_room_is_in_no_zone():
    found = located(Layout(monitors=PLAN.monitors), without_positions(visit("lab")))
    assert np.mean(found.zone[TEST.zone != "lab"] == "lab") < 0.1
    assert np.mean(found.zone[TEST.zone == "lab"] == "lab") > 0.6


@pytest.mark.parametrize("positions", [True, False])
@pytest.mark.parametrize("drawn", [True, False])
def test_a_full_survey_loses_nothing_to_the_model(drawn, positions):
    survey = BUILDING.survey(3) if positions else without_positions(BUILDING.survey(3))
    zones = PLAN.zones * drawn
    assert accuracy(Layout(zones, PLAN.monitors), survey) >= accuracy(Layout(zones), survey) - 0.02


def test_a_room_that_a_long_survey_left_out_is_still_tracked():
    survey = without_positions(BUILDING.survey(3, repeats=8))
    radio_map = build_map(survey.take(survey.zone != "lab"), Recipe(tune=False), KNOWN["rooms"])
    rows = TEST.take(TEST.zone == "lab")
    second, device, monitor = np.nonzero(np.isfinite(rows.rssi) & np.ones((10, 1, 1), bool))
    names = np.array(rows.monitors)[monitor], device.astype(str)
    *_, last = track(radio_map, Readings(second * 1.0, *names, rows.rssi[device, monitor], second * 0))
    assert np.mean(last.estimates.zone == "lab") >= 0.5


def test_modelled_rows_give_way_only_near_what_was_measured():
    layout = Layout((Zone("hall", "", ((0, 0), (12, 0), (12, 2), (0, 2))),), (Placement("m", "", 0, 0),))
    rows = modelled_rows(layout, Survey.of(["m"], [-60] * 1000, zone="hall", xy=(1, 1)))
    assert (rows.xy[:, 0].min(), rows.xy[:, 0].max()) == (2.5, 11.5)
    assert modelled_rows(layout, Survey.of(["m"], [-60] * 1000, zone="hall")) is None
    assert modelled_rows(layout, Survey.of(["m"], [-60] * 2, zone="hall", time=[0, 1])) is not None
    assert modelled_rows(layout, Survey.of(["m"], [-60] * 2, zone="hall", time=[0, 7200])) is None


def test_a_large_site_keeps_to_its_budget_and_all_its_rooms(monkeypatch):
    monkeypatch.setattr(modelled, "MAX_LEVELS", 20_000)
    rooms = in_rooms(*map(str, range(100)))
    places = tuple(Placement(f"m{at}", "", at % 10 * 8, at // 10 * 8) for at in range(100))
    for layout in (rooms, replace(rooms, monitors=places)):
        rows = modelled_rows(layout)
        assert (len(rows.distinct("zone")), rows.rssi.size <= 25_000) == (100, True)


def test_with_nothing_known_there_is_no_map():
    with pytest.raises(BadInputError, match="a survey, or monitors"):
        build_map(NOTHING)


def test_a_visited_room_is_not_modelled_where_its_monitor_is_the_loudest_in_a_room_with_none():
    levels = {"study": [-55, -80], "landing": [-60, -75], "kitchen": [-85, -50]}
    visits = Survey.of(["m0", "m1"], np.repeat([*levels.values()], 20, axis=0), zone=np.repeat([*levels], 20))
    layout = in_rooms("study", "kitchen")
    assert set(modelled_rows(layout, visits).zone) == {"kitchen"}
    assert set(modelled_rows(layout, visits.take(visits.zone != "landing")).zone) == {"study", "kitchen"}
    assert set(modelled_rows(layout, visits.take(visits.zone != "study")).zone) == {"study", "kitchen"}
