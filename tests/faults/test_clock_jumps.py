"""The wall clock jumps, as a Pi's does. `harness.jump` moves it and leaves the monotonic clock alone."""

import asyncio

import pytest

from roomprint.operations.access.tokens import JOIN_CODE_LIFE_S
from roomprint.storage.clock import HOLD_S
from roomprint.storage.journal import Entry
from tests.harness import MONITORS, NOON, ROOMS, STRANGER, TAG, Harness, survey_table

HOUR, DAY, YEAR = 3_600, 86_400, 365 * 86_400
TO_1970 = 100 - NOON
LASTING = [-HOUR, HOUR, 2 * YEAR, TO_1970]
WALKED = [("enter", "kitchen"), ("leave", "kitchen"), ("enter", "study")]


def follow(harness, seconds, places=()):
    """Jump, and keep the monitors reporting until the server has followed."""
    harness.jump(seconds)
    harness.hear(dict(places), int(HOLD_S) + 5, step=5)
    assert harness.get("/whoami")["time"] == pytest.approx(harness.now, abs=0.01)


def start_with(harness, jump_s=0, *, off_s=0):
    harness.wait(60)  # the server records its time once a minute
    harness.now += off_s
    harness.jump(jump_s)
    harness.restart()
    harness.work()


def works(harness, token):
    return harness.request("GET", "/whoami", token=token).is_success


def moves(harness):
    return [event for event in harness.get("/events")["events"] if event["device"]]


def segments(harness):
    return sorted({segment.whose for segment in harness.runtime.journal.segments()} - {"heartbeats"})


def key_days(harness):
    return [int(path.stem) for path in (harness.settings.data / "keys").glob("*.key")]


@pytest.mark.parametrize("seconds", LASTING)
def test_tracking_goes_on_through_a_lasting_jump(flat, seconds, caplog):
    flat.hear({TAG: "kitchen", STRANGER: "hall"}, 8, step=2)
    follow(flat, seconds, {TAG: "kitchen", STRANGER: "hall"})
    flat.hear({TAG: "study", STRANGER: "hall"}, 30, step=2)
    estimate = flat.estimate()
    assert (estimate["zone"], estimate["state"]) == ("study", "present")
    assert 0 <= estimate["age_s"] < 3
    assert estimate["time"] == pytest.approx(flat.now, abs=0.01)
    assert flat.counts() == {"hall": 1, "study": 1}
    assert [event for event in flat.events() if event[1] != "hall"] == WALKED
    assert flat.now - 30 <= moves(flat)[-1]["time"] <= flat.now
    assert key_days(flat) == [flat.now // DAY] or seconds == TO_1970
    assert "the system clock jumped" in caplog.text
    flat.hear({}, 50, step=10, monitors=MONITORS[1:])
    assert ("monitor_down", "m1") in flat.events()


def test_a_brief_jump_changes_nothing(flat, caplog):
    token = flat.token("read", days=365)
    flat.hear({TAG: "kitchen", STRANGER: "hall"}, 8, step=2)
    before = flat.get("/events"), key_days(flat), flat.runtime.journal.segments()
    flat.jump(2 * YEAR)
    flat.hear({TAG: "kitchen", STRANGER: "hall"}, 4, step=2)
    assert works(flat, token)
    flat.jump(-2 * YEAR)
    flat.hear({TAG: "kitchen", STRANGER: "hall"}, 2, step=2)
    assert (flat.get("/events"), key_days(flat), flat.runtime.journal.segments()) == before
    assert flat.counts() == {"hall": 1, "kitchen": 1}
    assert "forward by 730 days" in caplog.text


@pytest.mark.parametrize("wrong_s", [2 * YEAR, -HOUR, TO_1970])
@pytest.mark.parametrize("how", ["running", "started", "restarted"])
def test_a_wrong_clock_that_is_corrected_loses_nothing_and_its_dates_are_mended(flat, wrong_s, how):
    older = flat.token("read", days=365)
    flat.hear({TAG: "kitchen"}, 8, step=2)
    (first,) = moves(flat)
    follow(flat, wrong_s) if how == "running" else start_with(flat, wrong_s)
    newer = flat.token("read", days=2)
    flat.hear({TAG: "study"}, 30, step=3)
    start_with(flat, -wrong_s) if how == "restarted" else follow(flat, -wrong_s)
    flat.wait(60)
    assert moves(flat)[0] == first
    assert ("enter", "study") in flat.events()
    assert works(flat, older)
    assert works(flat, newer)
    assert "enrolled" in segments(flat)
    if (how, wrong_s) != ("restarted", -HOUR):  # that is the same as having been off for an hour
        assert all(NOON <= event["time"] <= flat.now for event in moves(flat))
    flat.wait(2 * DAY)
    assert not works(flat, newer)


@pytest.mark.parametrize("wrong_s", [2 * YEAR, TO_1970])
def test_a_first_start_with_a_wrong_clock_is_mended_too(tmp_path, database_url, wrong_s):
    fresh = Harness(tmp_path, database_url)
    fresh.jump(wrong_s)
    with fresh:
        fresh.furnished().hear({TAG: "kitchen"}, 8, step=2)
        token = fresh.token("read", days=1)
        follow(fresh, -wrong_s)
        dates = [moves(fresh)[0]["time"], fresh.get("/maps")["maps"][0]["created"]]
        assert dates == pytest.approx([NOON, NOON], abs=10)
        assert works(fresh, token)


def test_started_behind_the_data_new_maps_and_moved_monitors_still_count(flat):
    flat.hear({TAG: "kitchen"}, 4, step=2)
    start_with(flat, -HOUR)
    assert flat.estimate()["age_s"] is None  # readings from the future are not replayed as fresh
    flat.upload(survey_table(device="laptop"))
    assert [(m["version"], m["active"]) for m in flat.get("/maps")["maps"]] == [(1, False), (2, True)]
    flat.call("PUT", "/monitors/m1", {"changed": True})
    config = flat.runtime.config_cache.current("home")
    assert config.moved_since(config.maps["ble"]) == ["m1"]
    flat.work()
    assert flat.get("/maps")["maps"][-1]["version"] == 3

    flat.call("POST", "/walks", {"radio": "ble", "device": "tag"})
    flat.call("POST", "/walks/1/marks", {"id": "1", "zone": "study"})
    flat.hear({TAG: "study"}, 12, step=2)
    flat.call("POST", "/walks/1/finish")
    flat.work()
    flat.work()
    config = flat.runtime.config_cache.current("home")
    assert config.moved_since(config.maps["ble"]) == []
    assert "m1" in flat.runtime.map_cache.active(config, "ble")[1].monitors


def test_after_a_true_long_shutdown_strangers_go_at_once_and_the_rest_once_the_date_has_lasted(flat):
    token = flat.token("read", days=365)
    flat.hear({TAG: "kitchen", STRANGER: "hall"}, 8, step=2)
    start_with(flat, off_s=2 * YEAR)
    assert (segments(flat), key_days(flat)) == (["enrolled"], [flat.now // DAY])
    assert not works(flat, token)
    flat.wait(HOUR + 60)
    assert segments(flat) == []
    assert ("enter", "kitchen") in flat.events()
    for _ in range(2):  # a server that is switched off every night gets there too
        flat.wait(DAY / 2)
        start_with(flat, off_s=DAY / 2)
    assert ("enter", "kitchen") not in flat.events()
    assert flat.get("/tokens")["tokens"] == []


@pytest.mark.parametrize("seconds", [2 * DAY, -2 * DAY])
def test_a_batch_stamped_before_a_step_to_another_day_counts_no_stranger_twice(flat, seconds):
    """As from a replica that follows the jump a moment after the worker."""
    flat.hear({STRANGER: "hall"}, 4)
    (old,) = [estimate["device"] for estimate in flat.get("/estimates")["estimates"]]
    follow(flat, seconds, {STRANGER: "hall"})
    late = [
        Entry(1, monitor, "ble", flat.now - seconds, monitor.encode(), [(old, rssi, 0.0, 0)])
        for monitor, rssi in zip(MONITORS, ROOMS["hall"], strict=True)
    ]
    asyncio.run(flat.runtime.pass_on(late))
    flat.hear({STRANGER: "hall"}, 4)
    assert flat.counts() == {"hall": 1}


def test_strangers_readings_dated_in_the_future_expire_on_time(flat):
    flat.hear({STRANGER: "hall"}, 2, step=2)
    follow(flat, -10 * DAY)
    flat.wait(60)
    flat.wait(HOUR)
    assert segments(flat) == []


@pytest.mark.parametrize("seconds", LASTING)
def test_running_durations_keep_the_time_that_they_had_left(flat, seconds):
    expired = flat.token("read", days=1 / 1_440)
    flat.wait(61)
    flat.hear({}, 1)
    flat.call("PUT", "/mode", {"mode": "idle", "monitor": "m1", "radio": "wifi", "minutes": 1})
    code = flat.call("POST", "/monitors/m9/join-code")["code"]
    flat.call("POST", "/walks", {"radio": "ble", "device": "tag"})
    flat.call("POST", "/walks/1/marks", {"id": "1", "zone": "study"})
    flat.hear({TAG: "study"}, 6)
    follow(flat, seconds)
    assert flat.post("m1", radio="wifi")["mode"] == "idle"
    assert flat.get("/walks/1")["marks"][0]["age"] == pytest.approx(21, abs=0.1)
    assert flat.call("POST", "/walks/1/finish")["fingerprints"] > 0
    assert not works(flat, expired)
    assert "expired" not in flat.request("GET", "/whoami", token=code).text
    flat.wait(50)
    assert flat.post("m1", radio="wifi")["mode"] == "capture"
    flat.wait(JOIN_CODE_LIFE_S)
    assert flat.request("GET", "/whoami", token=code).status_code == 401


def test_a_suspend_is_time_that_has_passed_and_no_fault_of_the_monitors(flat, caplog):
    flat.hear({TAG: "kitchen", STRANGER: "hall"}, 40, step=4)
    flat.suspend(2 * HOUR)
    flat.work()
    flat.hear({TAG: "study"}, 40, step=4)
    assert not [kind for kind, _ in flat.events() if kind.startswith("monitor")]
    assert flat.estimate()["zone"] == "study"
    assert segments(flat) == ["enrolled"]
    assert "clock" not in caplog.text.replace("test_clock", "")
