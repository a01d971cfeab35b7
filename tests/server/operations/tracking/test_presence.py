"""Pauses, outages, restarts and edits, as the server reports them."""

import numpy as np
import pytest

from roomprint.operations.ingest.identities import KEY_OVERLAP_S
from roomprint.operations.site.contacts import next_contact
from roomprint.operations.site.settings import LATEST_AWAY_S
from roomprint.science.tracking.monitors import MonitorState
from tests.harness import MONITORS, ROOMS, STRANGER, TAG, box, survey_table

pytestmark = pytest.mark.slow


def moves(flat):
    return [event for event in flat.events() if event[0] in ("enter", "leave")]


@pytest.mark.parametrize("cadence_s", [None, 1.0, 40.0])
def test_the_tracker_and_the_monitors_page_agree_on_who_is_listening(cadence_s):
    random = np.random.default_rng(0)
    state, contact, now = MonitorState(0), None, 0.0
    for gap_s in random.choice([0.1, 1, 1, 22, 40, 65, 300], 200).tolist():
        now += gap_s
        state.report(now, listening=True, cadence_s=cadence_s, censored=False)
        contact = next_contact(contact, now, cadence_s, None)
        for later in now + np.array([0, 21, 24, 26, 70, 119, 121, 200]):
            assert state.is_listening(later) == contact.is_up(later)


def test_a_site_and_a_device_can_set_the_away_time(flat):
    assert LATEST_AWAY_S < KEY_OVERLAP_S
    flat.call("PUT", "", {"away_after_s": 20})
    assert flat.call("PUT", "/devices/tag", {"away_after_s": 50})["away_after_s"] == 50
    flat.hear({TAG: "hall", STRANGER: "study"}, 3)
    flat.hear({}, 30, step=10)
    assert (flat.counts(), flat.get("/occupancy")["window_s"]) == ({"hall": 1}, 20)
    flat.call("PUT", "/devices/tag", {"away_after_s": None})
    flat.hear({}, 2)
    assert flat.estimate()["state"] == "away"
    assert "10" in flat.refused(422, "PUT", "/devices/tag", {"away_after_s": 1})


def test_a_sleeping_phone_keeps_its_room_after_a_restart_too(flat):
    def burst_and_pause():
        flat.hear({TAG: "study"}, 2)
        flat.hear({}, 240, step=20)

    for _ in range(2):
        burst_and_pause()
    flat.hear({TAG: "study"}, 2)
    assert flat.get("/devices/tag")["usual_pause_s"] == pytest.approx(240, abs=3)
    flat.restart()
    burst_and_pause()
    assert moves(flat) == [("enter", "study"), ("leave", "study"), ("enter", "study")]


@pytest.mark.parametrize("down_s", [0, 40, 400])
def test_a_restart_publishes_no_wrong_room_while_the_monitors_reconnect(flat, down_s):
    between = (-72, -52, -58)  # in the hall, and to the study's monitor alone much like the study
    flat.hear({TAG: between}, 4)
    flat.now += down_s
    flat.restart()
    for monitors in (["m3"], ["m3"], ["m3"], ["m3", "m1"], ["m3", "m1", "m2"], ["m3", "m1", "m2"]):
        flat.hear({TAG: between}, 1, monitors=monitors)
        assert flat.estimate()["zone"] == "hall"
    assert (flat.estimate()["state"], moves(flat)) == ("present", [("enter", "hall")])


@pytest.mark.parametrize("known", ["outlines", "positions", "names", "monitors", "names and monitors"])
def test_a_device_in_a_deleted_zone_enters_no_other_until_it_moves(harness, known):
    harness.call("PUT", "", {"recipe": {"tune": known == "names", "interpolation": "none"}})
    if known != "monitors":
        harness.upload(survey_table(positions="names" not in known))
    harness.call("PUT", "/devices/tag", {"address": TAG})
    for number, (room, monitor) in enumerate(zip(ROOMS, MONITORS, strict=True)):
        if known == "outlines":
            harness.call("PUT", f"/zones/{room}", {"polygon": box(5 * number, 5 * number + 5)})
        if "monitors" in known:
            harness.call("PUT", f"/monitors/{monitor}", {"zone": room})
    harness.hear({TAG: "kitchen"}, 3)
    harness.call("DELETE", "/zones/kitchen")
    harness.hear({TAG: "kitchen"}, 30, step=3)
    assert harness.estimate()["zone"] is None
    harness.restart()
    harness.hear({TAG: "kitchen"}, 4)
    assert moves(harness) == [("enter", "kitchen"), ("leave", "kitchen")]
    harness.hear({TAG: "hall"}, 4)
    assert moves(harness)[2:] == [("enter", "hall")]


@pytest.mark.parametrize("surveyed", [True, False])
def test_a_device_in_a_deleted_zone_that_a_correction_made_enters_no_other(harness, surveyed):
    pantry = (-60, -86, -60)
    harness.call("PUT", "", {"recipe": {"tune": False}})
    harness.call("PUT", "/devices/tag", {"address": TAG})
    if surveyed:
        harness.upload(survey_table(positions=False))
    for room, monitor in () if surveyed else zip(ROOMS, MONITORS, strict=True):
        harness.call("PUT", f"/monitors/{monitor}", {"zone": room})
    harness.hear({TAG: pantry}, 30, step=2)
    harness.call("POST", "/devices/tag/corrections", {"zone": "pantry"})
    harness.hear({TAG: pantry}, 6, step=2)
    before = moves(harness)
    harness.call("DELETE", "/zones/pantry")
    harness.hear({TAG: pantry}, 30, step=3)
    harness.restart()
    harness.hear({TAG: pantry}, 8)
    assert moves(harness)[len(before) - 1 :] == [("enter", "pantry"), ("leave", "pantry")]
    harness.hear({TAG: "hall"}, 6)
    assert harness.estimate()["zone"] == "hall"


@pytest.mark.parametrize("by", ["survey", "monitor"])
def test_a_deleted_zone_gives_way_to_one_that_takes_its_place(harness, by):
    harness.call("PUT", "", {"recipe": {"tune": False}})
    harness.call("PUT", "/devices/tag", {"address": TAG})
    harness.upload(survey_table(positions=False))
    for room, monitor in zip(ROOMS, MONITORS, strict=True):
        harness.call("PUT", f"/monitors/{monitor}", {"zone": room})
    harness.call("DELETE", "/zones/kitchen")
    if by == "survey":
        harness.upload(survey_table({"galley": ROOMS["kitchen"]}, positions=False, device="watch"))
    else:
        harness.call("PUT", "/monitors/m1", {"zone": "galley"})
    harness.hear({TAG: "kitchen"}, 6)
    assert (harness.estimate()["zone"], harness.estimate()["state"]) == ("galley", "present")
