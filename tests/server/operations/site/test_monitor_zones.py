"""Rooms from the monitors' own zones, with no survey and no plan."""

import pytest

from tests.harness import MONITORS, ROOMS, TAG


def say_rooms(harness):
    harness.call("PUT", "", {})
    harness.call("PUT", "/devices/tag", {"address": TAG})
    for monitor, room in zip(MONITORS, ROOMS, strict=True):
        assert harness.call("PUT", f"/monitors/{monitor}", {"zone": room})["zone"] == room


@pytest.fixture
def named(harness):
    say_rooms(harness)
    harness.hear({TAG: "kitchen"}, 4)
    return harness


def zones_of_monitors(harness):
    return [monitor["zone"] for monitor in harness.get("/monitors")["monitors"]]


@pytest.mark.parametrize("radio", ["ble", "wifi"])
def test_rooms_are_live_within_seconds_on_the_radio_that_reports(harness, radio):
    say_rooms(harness)
    harness.hear({TAG: "study"}, 4, radio=radio)
    assert harness.estimate()["zone"] == "study"
    harness.hear({TAG: "hall"}, 8, radio=radio)
    assert harness.counts() == {"hall": 1}
    assert list(harness.get()["maps"]) == [radio]
    assert {job["state"] for job in harness.get("/jobs")["jobs"]} == {"done"}


def test_a_monitors_zone_follows_renames_merges_and_deletions(named):
    named.call("PUT", "/zones/kitchen", {"name": "galley"})
    named.call("POST", "/zones/hall/merge", {"zones": ["study"]})
    assert zones_of_monitors(named) == ["galley", "hall", "hall"]
    named.hear({TAG: "study"})
    assert named.estimate()["zone"] == "hall"
    named.call("DELETE", "/zones/hall")
    assert zones_of_monitors(named) == ["galley", None, None]
    named.call("PUT", "/monitors/m1", {"zone": None})
    named.hear({TAG: "kitchen"}, 2)
    assert (named.get()["maps"], named.estimate()["zone"]) == ({}, None)


def test_a_surveyed_monitor_that_changes_room_has_moved_unless_its_room_was_a_slip(flat):
    for zone, moved in (("kichen", False), ("kitchen", False), ("study", True)):
        assert bool(flat.call("PUT", "/monitors/m1", {"zone": zone})["changed"]) == moved


def test_saying_the_same_room_again_builds_nothing_and_a_restart_loses_nothing(named):
    before = named.get()
    assert before["needs"]["ble"]["walk_again"] == []
    named.call("PUT", "/monitors/m1", {"zone": "kitchen"})
    named.restart()
    named.hear({TAG: "study"})
    assert (named.get()["maps"], named.estimate()["zone"]) == (before["maps"], "study")


@pytest.mark.parametrize("path", ["/diagnose", "/evaluate"])
def test_a_modelled_map_is_not_judged_by_its_own_rows(named, path):
    for request in ({}, {"version": 1}):
        assert "no ble survey" in named.refused(409, "POST", f"/maps/ble{path}", request)
