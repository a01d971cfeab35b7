"""A version that a check holds back, and every way out."""

import pytest

from roomprint.operations.maps import versions
from roomprint.science.maps import checks
from tests.harness import MONITORS, ROOMS, TAG, box, survey_table
from tests.slips import scaled


def located(harness, room):
    return harness.call(
        "POST", "/locate", {"radio": "ble", "rssi": dict(zip(MONITORS, ROOMS[room], strict=True))}
    )


def state(harness):
    """The active version, the one that waits, and its kinds of problem."""
    site = harness.get()
    waiting = site["needs"]["ble"]["waiting"] or {"version": None, "problems": []}
    return site["maps"]["ble"], waiting["version"], [problem["kind"] for problem in waiting["problems"]]


def surveys_in_use(harness):
    return [origin["id"] for origin in harness.get("/maps/ble")["surveys"]]


@pytest.fixture
def held(flat):
    assert "centimetres" in flat.upload(scaled(100))["warnings"][0]
    assert state(flat) == (1, 2, ["centimetres"])
    return flat


def test_it_says_why_everywhere_and_the_map_stays_right(held):
    assert held.get()["needs"]["ble"]["waiting"]["problems"] == held.get("/maps")["maps"][1]["problems"]
    assert "centimetres" in held.get("/surveys/2")["warnings"][0]
    held.restart()
    assert held.call("POST", "/maps/ble/unpin")["version"] == 1
    assert located(held, "study")["x"] == pytest.approx(12.5, abs=1.5)


def test_other_changes_go_live_without_the_bad_survey(held):
    held.job("/maps/ble/build")
    assert state(held) == (1, 3, ["centimetres"])
    held.upload(survey_table(device="watch"))
    assert (state(held), surveys_in_use(held)) == ((4, 5, ["centimetres"]), [1, 3])
    held.call("POST", "/zones/living/merge", {"zones": ["kitchen", "hall"]})
    held.work()
    assert (located(held, "hall")["zone"], surveys_in_use(held)) == ("living", [1, 3])
    assert [held.call("POST", "/maps/ble/roll-back")["version"] for _ in range(2)] == [4, 1]


@pytest.mark.parametrize("request_", [("PATCH", "/surveys/2", {"enabled": False}), ("DELETE", "/surveys/2")])
def test_nothing_waits_once_the_culprit_is_gone(held, request_):
    held.call(*request_)
    assert "no version is" in held.refused(409, "POST", "/maps/ble/2/accept")
    held.work()
    assert state(held) == (3, None, [])


def test_setting_the_good_survey_aside_does_not_let_the_bad_one_through(held):
    held.call("PATCH", "/surveys/1", {"enabled": False})
    held.work()
    assert state(held) == (1, 3, ["centimetres"])


def test_it_can_be_previewed_and_accepted_for_good(held):
    held.hear({TAG: "hall"})
    assert held.job("/maps/ble/preview", {"version": 2})["result"]["readings"]
    held.refused(403, "POST", "/maps/ble/2/accept", token=held.token("survey"))
    for _ in range(2):
        assert not held.call("POST", "/maps/ble/2/accept")["pinned"]
    held.job("/maps/ble/build")
    assert (state(held), surveys_in_use(held), held.get("/surveys/2")["warnings"]) == (
        (3, None, []),
        [1, 2],
        [],
    )


def test_accepting_during_a_build_is_not_undone_by_it(held, monkeypatch):
    def accept_meanwhile(*arguments):
        monkeypatch.undo()
        held.call("POST", "/maps/ble/2/accept")
        return versions.build_map(*arguments)

    monkeypatch.setattr(versions, "build_map", accept_meanwhile)
    held.upload(survey_table(device="watch"))
    assert (state(held)[1], surveys_in_use(held)) == (None, [1, 2, 3])


def test_of_two_surveys_stored_before_the_first_build_only_the_bad_one_waits(harness):
    harness.call("PUT", "", {"recipe": {"tune": False, "interpolation": "none"}})
    harness.call("POST", "/surveys?radio=ble", content=survey_table())
    harness.upload(scaled(1000))
    assert state(harness) == (1, 2, ["millimetres"])


def test_a_first_survey_that_misses_the_plan_is_flagged_and_does_not_hold_up_the_right_one(harness):
    harness.call("PUT", "", {"recipe": {"tune": False, "interpolation": "none"}})
    for number, room in enumerate(ROOMS):
        harness.call("PUT", f"/zones/{room}", {"polygon": box(5 * number, 5 * number + 5)})
    assert "feet" in harness.upload(scaled(1 / 0.3048))["warnings"][0]
    assert harness.upload(survey_table())["warnings"] == []
    assert state(harness) == (2, None, [])
    assert "feet" in harness.get("/surveys/1")["warnings"][0]


def test_a_version_that_loses_a_zone_waits_until_the_rows_or_the_zone_are_dealt_with(flat):
    flat.upload("zone,m1,m2,m3\nshed,-90,-91,-70\nshed,-91,-90,-71\n")
    flat.call("PATCH", "/surveys/2", {"enabled": False})
    flat.work()
    assert state(flat) == (2, 3, ["lost_zones"])
    assert flat.call("POST", "/maps/ble/2/activate")["effects"]["changes"] == ["Survey 2 is used again."]
    flat.work()
    assert state(flat) == (2, None, [])
    flat.call("POST", "/maps/ble/unpin")
    flat.call("PATCH", "/surveys/2", {"enabled": False})
    flat.call("DELETE", "/zones/shed")
    flat.work()
    assert state(flat) == (5, None, [])


def test_a_moved_monitor_may_take_a_zone_with_it(flat):
    flat.upload("zone,m4\nshed,-50\nshed,-51\n")
    flat.now += 1
    flat.call("PUT", "/monitors/m4", {"changed": True})
    flat.work()
    assert state(flat) == (3, None, [])


def test_a_survey_that_only_makes_the_map_worse_is_left_out_too(flat, monkeypatch):
    worse = checks.FailedCheck("worse", "it is worse")
    monkeypatch.setattr(checks, "worse_on_known", lambda *_: worse)
    flat.call("POST", "/zones/living/merge", {"zones": ["kitchen", "hall"]})
    flat.upload(survey_table({"study": ROOMS["study"]}, positions=False))
    assert (state(flat), surveys_in_use(flat)) == ((2, 3, ["worse"]), [1])


def test_a_walk_in_one_zone_may_overrule_the_map_and_keeps_a_warning(flat):
    walk = flat.call("POST", "/walks", {"radio": "ble", "device": "tag"})["id"]
    flat.call("POST", f"/walks/{walk}/marks", {"id": "a", "zone": "kitchen"})
    flat.hear({TAG: "hall"}, 14, step=2)
    flat.call("POST", f"/walks/{walk}/finish")
    flat.work()
    assert "have the levels of 'hall'" in flat.get("/surveys/2")["warnings"][0]
    assert state(flat) == (2, None, [])
