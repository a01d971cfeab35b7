import base64

import pytest

from roomprint.operations.ingest.identities import DAY_S, KEY_OVERLAP_S
from roomprint.science.tracking import AWAY_AFTER_S
from roomprint.storage import journal
from tests.harness import NOON, STRANGER, TAG, survey_table

MIDNIGHT = (NOON // DAY_S + 1) * DAY_S
# The sample of the Core Specification, vol. 3, part H, appendix D.7.
IRK = bytes.fromhex("ec0234a357c8ad05341010a60a397d9b")
PRIVATE_ADDRESS = "70:81:94:0d:fb:aa"


def pseudonyms(harness):
    return {e["device"] for e in harness.get("/estimates")["estimates"] if e["kind"] != "enrolled"}


def stored_readings(harness, whose):
    return [r for entry in harness.runtime.journal.read(1, whose, 0, harness.now) for r in entry.readings]


def test_a_strangers_address_is_kept_and_shown_nowhere(flat, caplog):
    caplog.set_level("DEBUG", "roomprint")
    flat.post("m1", [{"address": STRANGER, "rssi": -50}], batch=f"batch-of-{STRANGER}")
    flat.hear({STRANGER: "hall"})
    (pseudonym,) = pseudonyms(flat)
    everything = flat.everything_stored() + (flat.request("GET", "/estimates").text + caplog.text).encode()
    assert pseudonym.encode() in flat.everything_stored()
    for form in (
        STRANGER.encode(),
        STRANGER.replace(":", "").encode(),
        bytes.fromhex(STRANGER.replace(":", "")),
    ):
        assert form not in everything
    assert flat.events() == []


def test_the_key_changes_daily_is_destroyed_and_counts_nobody_twice(flat):
    assert AWAY_AFTER_S < KEY_OVERLAP_S
    flat.now = MIDNIGHT - 6
    flat.hear({STRANGER: "hall", "falls-silent": "study"}, 5)
    yesterday, (old_key,) = pseudonyms(flat), (flat.settings.data / "keys").glob("*.key")
    assert old_key.read_bytes() not in flat.everything_stored()
    for _ in range(6):
        flat.hear({STRANGER: "hall"}, 1)
        assert flat.counts() == {"hall": 1, "study": 1}
    assert len(pseudonyms(flat) - yesterday) == 1
    flat.restart()
    flat.hear({STRANGER: "hall"}, 2)
    assert flat.counts()["hall"] == 1
    flat.wait(KEY_OVERLAP_S)
    assert not old_key.exists()


def test_sites_do_not_share_pseudonyms(flat):
    flat.call("PUT", "/api/v1/sites/other", {})
    batch = {"monitor": "m1", "radio": "ble", "batch": "1", "readings": [{"address": STRANGER, "rssi": -50}]}
    flat.call("POST", "/api/v1/sites/other/readings", batch)
    flat.hear({STRANGER: "hall"}, 1)
    (elsewhere,) = flat.get("/api/v1/sites/other/estimates")["estimates"]
    assert elsewhere["device"] not in pseudonyms(flat)


def test_enrolling_a_stranger_does_not_count_it_twice(flat):
    flat.hear({STRANGER: "hall"}, 3)
    flat.call("PUT", "/devices/phone", {"address": STRANGER})
    flat.hear({STRANGER: "hall"}, 3)
    assert flat.counts() == {"hall": 1}
    assert pseudonyms(flat) == set()
    flat.restart()
    flat.wait(1)
    assert flat.counts() == {"hall": 1}


def test_an_opt_out_is_dropped_at_ingest(flat):
    flat.hear({STRANGER: "hall"}, 2)
    listed = flat.call("POST", "/opt-outs", {"address": STRANGER.upper()})
    flat.wait(1)
    assert flat.counts() == {}
    before = len(stored_readings(flat, "strangers"))
    flat.hear({STRANGER: "hall"}, 3)
    assert (flat.counts(), len(stored_readings(flat, "strangers"))) == ({}, before)
    flat.restart()
    flat.wait(1)
    assert flat.counts() == {}
    again = [
        flat.post("m1", [{"address": STRANGER, "rssi": -50}], batch="twice")["accepted"] for _ in range(2)
    ]
    assert again == [1, 0]
    assert "changes" in flat.call("POST", "/opt-outs", {"address": PRIVATE_ADDRESS})["warning"]
    assert "opted out" in flat.refused(409, "PUT", "/devices/sly", {"address": STRANGER})
    flat.call("DELETE", f"/opt-outs/{listed['id']}")
    flat.hear({STRANGER: "hall"}, 3)
    assert flat.counts() == {"hall": 1}


def test_deleting_a_device_deletes_its_history_and_keeps_its_surveys(flat, monkeypatch):
    monkeypatch.setattr(journal, "CHUNK", 5)
    name, address = "carers-badge", "c0:ff:ee:00:00:99"
    flat.call("PUT", f"/devices/{name}", {"address": address})
    survey = flat.upload(survey_table(device=name))
    flat.hear({address: "hall", TAG: "study"})
    assert name.encode() in flat.everything_stored()

    flat.call("PUT", f"/devices/{name}", {"name": "renamed"})
    assert flat.request("GET", f"/surveys/{survey['id']}/table").text == survey_table(device=name)
    flat.call("DELETE", "/devices/renamed")
    assert flat.counts() == {"study": 1}
    flat.wait(10)
    assert flat.events() == [("enter", "study")]
    assert [reading[0] for reading in stored_readings(flat, "enrolled")] == ["e1"] * 24
    assert name.encode() not in flat.everything_stored()
    assert address.encode() not in flat.everything_stored()
    table = flat.request("GET", f"/surveys/{survey['id']}/table").text
    assert table.count("deleted-") == survey["fingerprints"]


def test_old_data_expires_by_itself(flat):
    flat.hear({TAG: "hall", STRANGER: "hall"})
    (pseudonym,) = pseudonyms(flat)
    flat.wait(50 * 60)
    assert stored_readings(flat, "strangers")
    flat.wait(10 * 60)
    assert pseudonym.encode() not in flat.everything_stored()

    assert flat.post("m1", [{"address": TAG, "rssi": -50}], batch="b0")["accepted"] == 0
    flat.wait(DAY_S)
    assert flat.post("m1", [{"address": STRANGER, "rssi": -50}], batch="b0")["accepted"] == 1

    flat.wait(5 * DAY_S)
    assert stored_readings(flat, "enrolled")
    flat.wait(DAY_S)
    assert flat.runtime.journal.segments() == []

    flat.wait(390 * DAY_S)
    assert ("enter", "hall") in flat.events()
    assert flat.get("/occupancy/history", until=NOON + 100)["counts"]
    flat.wait(4 * DAY_S)
    assert ("enter", "hall") not in flat.events()
    flat.hear({}, 250, step=10)
    flat.wait(401 * DAY_S)
    assert flat.get("/occupancy/history")["counts"] == []


def test_a_strangers_late_reading_is_kept_for_an_hour_from_when_it_was_heard(flat):
    flat.post("m1", [{"address": STRANGER, "rssi": -50, "age": age} for age in (0, 3_000, 4_000)])
    assert len(stored_readings(flat, "strangers")) == 2
    flat.wait(600)
    assert [age for _, _, age, _ in stored_readings(flat, "strangers")] == [0]


def test_deleting_a_site_takes_its_readings_and_tokens_along(flat):
    token = flat.token("read")
    flat.hear({TAG: "hall"}, 2)
    flat.call("DELETE")
    flat.wait(60)
    assert flat.runtime.journal.segments() == []
    flat.refused(401, "GET", token=token)
    assert flat.call("PUT", "", {})["counts"]["surveys"] == 0


@pytest.mark.parametrize(
    "spelling",
    [IRK.hex(), IRK[::-1].hex(":").upper(), base64.b64encode(IRK[::-1]).decode(), f"irk:{IRK.hex()}"],
)
def test_an_irk_finds_its_phone_and_is_never_shown(flat, spelling):
    device = flat.call("PUT", "/devices/phone", {"irk": spelling})
    shown = {"name": "phone", "address": None, "has_irk": True, "fixture": False, "warning": None}
    assert shown.items() <= device.items()
    assert spelling not in str(device)
    flat.hear({PRIVATE_ADDRESS: "study", "70:81:94:0d:fb:ab": "hall"}, 3, random=True)
    assert flat.estimate("phone")["zone"] == "study"
    assert len(pseudonyms(flat)) == 1


def test_a_bad_irk_is_refused_without_being_repeated(flat):
    assert "ec0234" not in flat.refused(422, "PUT", "/devices/phone", {"irk": IRK.hex()[:-1]})
    assert "ec0234" not in flat.refused(422, "PUT", "/devices/phone", {"address": f"irk:{IRK.hex()}"})
    flat.refused(404, "GET", "/devices/phone")


def test_enrolment_shows_the_loudest_for_a_minute_and_stores_nothing(flat):
    crowd = {f"e0:00:00:00:00:0{number}": (-70 - number,) * 3 for number in range(8)}
    flat.hear({STRANGER: (-20,) * 3}, 1)
    flat.call("POST", "/monitors/m1/enrolment")
    flat.hear(crowd | {PRIVATE_ADDRESS: (-30, -90, -90), TAG: (-25,) * 3, f"irk:{IRK.hex()}": (-20,) * 3}, 2)

    loudest, *others = flat.get("/monitors/m1/enrolment")["candidates"]
    assert (loudest["address"], loudest["rssi"], len(others)) == (PRIVATE_ADDRESS, -30, 4)
    assert "changes" in loudest["warning"]
    assert others[0]["warning"] is None
    assert PRIVATE_ADDRESS.encode() not in flat.everything_stored()
    flat.refused(403, "GET", "/monitors/m1/enrolment", token=flat.token("read"))
    flat.wait(60)
    assert flat.get("/monitors/m1/enrolment") == {"seconds_left": 0, "candidates": []}
    assert flat.runtime.ingest.candidates.of((1, NOON + 61)) == []
