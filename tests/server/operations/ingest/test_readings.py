import random
from unittest import mock

import pytest

from roomprint.operations.ingest import group_commit
from roomprint.operations.ingest.identities import Identities
from roomprint.science.tracking import AWAY_AFTER_S
from roomprint_shared.wire import MAX_BATCH_READINGS
from tests.harness import MONITORS, ROOMS, STRANGER, TAG, survey_table

BATCH = {
    "monitor": "m1",
    "radio": "ble",
    "batch": "once",
    "readings": [{"address": TAG, "rssi": -50, "age": 0}],
}


def test_readings_in_and_rooms_out(flat):
    assert flat.get()["maps"] == {"ble": 1}
    flat.hear({TAG: "kitchen", STRANGER: "study"})

    estimate = flat.estimate()
    assert (estimate["zone"], estimate["state"]) == ("kitchen", "present")
    assert 0 <= estimate["x"] <= 5
    assert estimate["heard"].keys() == set(MONITORS)
    assert flat.counts() == {"kitchen": 1, "study": 1}

    flat.hear({TAG: "study"}, 12)
    events = flat.events()
    assert (events[0], events[-1]) == (("enter", "kitchen"), ("enter", "study"))
    assert events[1] == ("leave", "kitchen")


def test_an_address_matches_in_any_spelling_and_by_its_beacon_identity(flat):
    identity = "iBeacon:E2C56DB5DFFB48D2B060D0F5A71096E0-1-2"
    flat.call("PUT", "/devices/keys", {"address": identity})
    flat.hear({"C0-FF-EE-00-00-01": "hall"}, 4)
    flat.hear({STRANGER: "study"}, 4, beacon="ibeacon:e2c56db5-dffb-48d2-b060-d0f5a71096e0:1:2")
    assert (flat.estimate()["zone"], flat.estimate("keys")["zone"]) == ("hall", "study")


def test_a_repeated_batch_counts_once_also_after_a_restart(flat):
    assert flat.call("POST", "/readings", BATCH)["accepted"] == 1
    assert flat.call("POST", "/readings", BATCH)["accepted"] == 0
    flat.restart()
    assert flat.call("POST", "/readings", BATCH)["accepted"] == 0
    assert flat.call("POST", "/readings", BATCH | {"monitor": "m2"})["accepted"] == 1
    assert len(list(flat.runtime.journal.read(1, "enrolled", 0, flat.now))) == 2


def test_a_restart_keeps_estimates_and_repeats_no_event(flat):
    flat.hear({TAG: "hall", STRANGER: "hall"})
    flat.hear({}, 100, step=10)
    flat.restart()
    flat.wait(1)
    assert flat.counts() == {"hall": 2}
    flat.hear({TAG: "hall", STRANGER: "hall"})
    assert flat.counts() == {"hall": 2}
    assert flat.events() == [("enter", "hall")]


def test_late_readings_go_to_history_and_move_nothing(flat):
    flat.hear({TAG: "kitchen"})
    flat.hear({TAG: "study", STRANGER: "study"}, 10, age=600)
    assert flat.estimate()["zone"] == "kitchen"
    assert flat.counts() == {"kitchen": 1}
    assert flat.events() == [("enter", "kitchen")]
    stored = [
        reading
        for entry in flat.runtime.journal.read(1, "enrolled", 0, flat.now)
        for reading in entry.readings
    ]
    assert sum(age == 600 for _, _, age, _ in stored) == 30


def test_a_device_that_has_gone_leaves_but_an_outage_is_not_leaving(flat):
    flat.hear({TAG: "kitchen"})
    for _ in range(12):
        flat.wait(AWAY_AFTER_S / 8)
    assert flat.estimate()["state"] == "unavailable"
    assert flat.counts() == {"kitchen": 1}
    assert flat.events(device="tag") == [("enter", "kitchen")]
    assert flat.events(kind="monitor_down") == [("monitor_down", name) for name in MONITORS]

    flat.hear({}, int(AWAY_AFTER_S) + 30, step=5)
    assert flat.estimate()["state"] == "away"
    assert flat.counts() == {}
    assert flat.events(device="tag") == [("enter", "kitchen"), ("leave", "kitchen")]
    assert len(flat.events(kind="monitor_up")) == 3


def test_a_monitor_that_says_it_is_deaf_is_no_evidence(flat):
    for _ in range(5):
        flat.post(
            "m1", health={"mode": "capture", "listening": False, "problem": "unplugged", "fix": "plug it in"}
        )
        flat.hear({TAG: "study"}, 1, monitors=("m2", "m3"))
    estimate = flat.estimate()
    assert (estimate["zone"], estimate["not_listening"], estimate["not_heard"]) == ("study", ["m1"], [])
    (radio,) = flat.get("/monitors/m1")["radios"]
    assert (radio["status"], radio["listening"], radio["fix"]) == ("up", False, "plug it in")


def test_devices_are_present_before_there_is_a_map(harness):
    harness.call("PUT", "", {})
    harness.call("PUT", "/devices/tag", {"address": TAG})
    assert harness.estimate()["state"] == "unavailable"
    harness.hear({TAG: "hall"}, 2)
    assert harness.estimate()["zone"] is None
    assert harness.get("/occupancy")["unplaced"] == 1
    harness.upload(survey_table())
    harness.hear({TAG: "hall"}, 3)
    assert harness.estimate()["zone"] == "hall"


def test_counts_keep_kinds_apart_and_leave_out_fixtures_and_monitors(flat):
    television, own = "e0:00:00:00:00:01", "e0:00:00:00:00:02"
    flat.call("PUT", "/devices/tv", {"address": television, "fixture": True})
    flat.post("m2", health={"mode": "capture", "addresses": [own.upper(), TAG]})
    flat.work()
    flat.hear(dict.fromkeys([TAG, STRANGER, "5a:00:00:00:00:03", television, own], "hall"))
    hall = flat.get("/occupancy")["zones"][0]
    assert [hall[key] for key in ("zone", "devices", "enrolled", "stable", "randomised")] == [
        "hall",
        3,
        1,
        1,
        1,
    ]
    assert flat.estimate("tv")["zone"] == "hall"


def test_estimates_come_in_pages_with_each_device_once(flat):
    flat.hear({f"device-{number}": list(ROOMS)[number % 3] for number in range(25)} | {TAG: "hall"}, 4)
    seen, after = [], ""
    while after is not None:
        page = flat.get("/estimates", limit=10, after=after)
        seen, after = seen + [estimate["device"] for estimate in page["estimates"]], page["next"]
    assert len(seen) == len(set(seen)) == 26
    assert [e["device"] for e in flat.get("/estimates", kind="enrolled")["estimates"]] == ["tag"]
    assert len(flat.get("/estimates", zone="kitchen")["estimates"]) == 9


def test_a_device_heard_by_both_radios_counts_once(flat):
    flat.upload(survey_table(), "wifi")
    for radio in ("ble", "wifi") * 4:
        flat.hear({TAG: "hall", STRANGER: "hall"}, 1, radio=radio)
    assert flat.counts() == {"hall": 2}
    assert flat.events() == [("enter", "hall")]


def test_the_device_limit_evicts_strangers_and_never_the_enrolled(flat):
    flat.call("PUT", "", {"max_devices": 100})
    flat.hear({TAG: "hall"}, 3)
    for wave in range(3):
        flat.hear({f"wave-{wave}-{number}": "study" for number in range(80)}, 2)
    estimates = flat.get("/estimates")["estimates"]
    assert 80 <= len(estimates) <= 101
    assert "tag" in [estimate["device"] for estimate in estimates]


def test_impossible_levels_are_dropped_and_counted(flat):
    receipt = flat.post("m1", [{"address": TAG, "rssi": rssi} for rssi in (-60, 127, 0, -127)])
    assert (receipt["accepted"], receipt["impossible"], receipt["mode"]) == (1, 3, "capture")


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"radio": "zigbee"}, "radio"),
        ({"batch": ""}, "batch"),
        ({"monitor": "a\nb"}, "one line"),
        ({"readings": [{"address": STRANGER, "rssi": "loud"}]}, "the signal level must be a number"),
        ({"readings": [{"address": STRANGER, "rssi": -50, "age": -1}]}, "the age must be at least 0"),
        ({"readings": [{"address": STRANGER, "rssi": -50}] * (MAX_BATCH_READINGS + 1)}, "5000"),
    ],
)
def test_a_bad_batch_is_refused_with_its_cause_and_without_its_addresses(harness, change, cause):
    harness.call("PUT", "", {})
    message = harness.refused(422, "POST", "/readings", BATCH | change)
    assert cause in message
    assert STRANGER not in message


def test_past_capacity_a_batch_is_turned_away_and_can_be_sent_again(flat, monkeypatch):
    monkeypatch.setattr(group_commit, "MAX_WAITING_READINGS", 2)
    flat.post("m1", [{"address": f"a{number}", "rssi": -50} for number in range(3)])
    response = flat.request("POST", "/readings", BATCH)
    assert (response.status_code, response.headers["Retry-After"]) == (429, "2")
    flat.wait(1)
    assert flat.call("POST", "/readings", BATCH)["accepted"] == 1


@pytest.mark.parametrize("seed", range(3))
def test_batches_that_come_twice_late_and_out_of_order_change_nothing(flat, seed):
    """The tag is in the kitchen, while the backlog of an outage, when it was in the study, pours in."""
    chance = random.Random(seed)
    backlog = [(f"old-{n}", n % 3, 100 + chance.uniform(0, 3_000)) for n in range(12)]
    arrivals = chance.sample(backlog * 2, 24)
    accepted = 0
    for second in range(8):
        for name, column, age in arrivals[second::8]:
            reading = {"address": TAG, "rssi": ROOMS["study"][column], "age": age}
            accepted += flat.post(MONITORS[column], [reading], batch=name)["accepted"]
        flat.hear({TAG: "kitchen"}, 1, monitors=chance.sample(MONITORS, 3))
    assert accepted == len(backlog)
    assert flat.events() == [("enter", "kitchen")]


def test_a_restart_remembers_whose_silence_was_no_evidence(flat):
    for _ in range(5):
        flat.post("m1", [{"address": TAG, "rssi": -65}], health={"mode": "capture", "channels": [1, 6]})
        flat.post("m2", [{"address": STRANGER, "rssi": -50}], health={"mode": "capture", "channels": [1]})
        flat.wait(1)
    assert flat.estimate()["not_heard"] == []
    flat.restart()
    flat.wait(1)
    assert (flat.estimate()["heard"], flat.estimate()["not_heard"]) == ({"m1": -65}, [])


def test_a_dead_monitors_channels_do_not_discredit_the_others(flat):
    flat.post("m3", health={"mode": "capture", "channels": [1, 6, 11]})
    flat.work()
    for _ in range(8):
        flat.post("m1", [{"address": TAG, "rssi": -45}], health={"mode": "capture", "channels": [6]})
        flat.post("m2", health={"mode": "capture", "channels": [6]})
        flat.wait(5)
    assert flat.estimate()["not_heard"] == ["m2"]


@pytest.mark.parametrize(("radio", "level"), [("ble", -45), ("wifi", -38.4)])
def test_only_wifi_channels_are_bands(flat, radio, level):
    flat.hear({TAG: "kitchen"}, 2, radio=radio, channel=37)
    assert flat.estimate()["heard"]["m1"] == level


def test_an_edit_that_changes_no_identity_resolves_no_address_again(flat):
    flat.post("m1", [{"address": STRANGER, "rssi": -60}])
    with mock.patch.object(Identities, "resolve", autospec=True, side_effect=Identities.resolve) as resolve:
        flat.call("PUT", "/zones/shed", {})
        flat.post("m1", [{"address": STRANGER, "rssi": -60}])
        assert resolve.call_count == 0
        flat.call("PUT", "/devices/guest", {"address": STRANGER})
        flat.post("m1", [{"address": STRANGER, "rssi": -60}])
        assert resolve.call_count == 1
