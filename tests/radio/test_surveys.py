"""The whole cycle on both radios, and the other ways of surveying."""

import csv
import io

import pytest

from roomprint_shared.wire import RADIOS
from tests.radio.flat import CARRIED, MONITORS, ROOMS, address, level_dbm
from tests.radio.lab.machine import until


@pytest.fixture(autouse=True)
def _no_surveys(flat):
    for survey in flat.site.call("GET", "/surveys")["surveys"]:
        flat.site.call("DELETE", f"/surveys/{survey['id']}")


def open_walks(flat):
    return flat.site.call("GET", "/walks", state="open")["walks"]


def await_more(flat, count, walks=1):
    """Until each open walk has this many more fingerprints."""
    until(lambda: len(open_walks(flat)) == walks, "the walks to open")
    before = {walk["id"]: walk["fingerprints"] for walk in open_walks(flat)}
    until(lambda: all(w["fingerprints"] >= before[w["id"]] + count for w in open_walks(flat)), "fingerprints")


def tell(flat, surveyors, line):
    """Type a mark, and wait until the server has it."""
    before = sum(len(walk["marks"]) for walk in open_walks(flat))
    for surveyor in surveyors:
        surveyor.type(line)
    until(lambda: sum(len(walk["marks"]) for walk in open_walks(flat)) == before + len(surveyors), line)


def stored_rows(flat, radio):
    (survey,) = (each for each in flat.site.call("GET", "/surveys")["surveys"] if each["radio"] == radio)
    return list(csv.DictReader(io.StringIO(flat.site.request("GET", f"/surveys/{survey['id']}/table").text)))


def levels(rows, monitor):
    return [float(row[monitor]) for row in rows if row[monitor] not in ("", "-")]


def test_the_whole_cycle(flat):
    """Monitors beacon, a surveyor records two rooms, monitors capture, and REST names a device's room."""
    surveyors = [
        flat.surveyor(f"{radio}-surveyor", "--radio", radio, "--adapter", address("laptop", radio))
        for radio in RADIOS
    ]
    flat.await_mode("beacon")
    assert flat.link_state("m1")[0] == "AP"
    assert flat.link_state("m3")[0] == "monitor"  # it injects
    assert [flat.machine.call("ble", "interval_s", monitor) for monitor in MONITORS] == pytest.approx(
        [0.1] * 3
    )
    for surveyor in surveyors:
        surveyor.says("say where you are")
    for room in ["kitchen", "study"] * 2:
        flat.place("laptop", ROOMS[room])
        # Scans that began on the way must have ended.
        until(lambda room=room: all(_sounds_like(walk, room) for walk in open_walks(flat)), f"the {room}")
        tell(flat, surveyors, f"zone {room}")
        await_more(flat, 4, walks=2)
        tell(flat, surveyors, "pause")
    for surveyor in surveyors:
        surveyor.says("study has enough")
        surveyor.type("done")
    for surveyor in surveyors:
        assert surveyor.wait() == 0, surveyor.output
        assert "stored survey" in surveyor.output
        assert "not surveyed" in surveyor.output.rpartition("hall")[2]

    for radio in RADIOS:
        rows = [row for row in stored_rows(flat, radio) if row["zone"] == "kitchen"]
        for monitor, x in MONITORS.items():
            assert max(levels(rows, monitor)) == pytest.approx(level_dbm(x, ROOMS["kitchen"]), abs=7)
    flat.await_listening()
    for tag_room, phone_room in (("kitchen", "study"), ("study", "kitchen")):
        flat.place("tag", ROOMS[tag_room])
        flat.place("phone", ROOMS[phone_room])
        flat.await_zone("tag", tag_room)
        flat.await_zone("phone", phone_room)


def _sounds_like(walk, room):
    return all(
        abs(walk["heard"].get(name, 0) - level_dbm(x, ROOMS[room])) < 7 for name, x in MONITORS.items()
    )


def test_a_carried_device_is_recorded_while_monitors_capture(flat):
    for device in CARRIED.values():
        flat.place(device, ROOMS["study"])
    surveyors = [
        flat.surveyor(
            f"{radio}-surveyor", "--radio", radio, "--device", device, "--zone", "study", "--seconds", 15
        )
        for radio, device in CARRIED.items()
    ]
    for surveyor in surveyors:
        assert surveyor.wait() == 0, surveyor.output
    for radio in RADIOS:
        rows = stored_rows(flat, radio)
        assert {row["zone"] for row in rows} == {"study"}
        assert levels(rows, "m3")[-1] > levels(rows, "m1")[-1] + 15


def test_a_laptop_without_privileges_scans_for_a_path_marked_from_a_phone(flat):
    """Without CAP_NET_RAW it scans through bleak and BlueZ."""
    phone = flat.server.site(token=flat.survey_token)
    walk = f"/walks/{phone.call('POST', '/walks', {'radio': 'ble'})['id']}"
    flat.place("laptop", ROOMS["kitchen"])
    surveyor = flat.surveyor(
        "ble-surveyor", "--join", "--adapter", address("laptop", "ble"), privileged=False
    )
    until(lambda: _sounds_like(phone.call("GET", walk), "kitchen"), "scans")
    phone.call("POST", f"{walk}/marks", {"id": "start", "kind": "move", "x": 3, "y": 2})
    flat.place("laptop", ROOMS["study"])
    until(lambda: _sounds_like(phone.call("GET", walk), "study"), "scans from the far end")
    phone.call("POST", f"{walk}/marks", {"id": "end", "kind": "pause", "x": 15, "y": 2})
    phone.call("POST", f"{walk}/finish")
    assert surveyor.wait() == 0, surveyor.output
    assert "stored survey" in surveyor.output
    xs = [float(row["x"]) for row in stored_rows(flat, "ble")]
    assert xs == sorted(set(xs))
    assert 3 <= xs[0] <= xs[-1] <= 15


def test_monitors_survey_each_other_and_that_makes_a_first_map(flat):
    def results():
        found = flat.site.call("GET", "/self-survey")["self_surveys"]
        return all(each["result"] for each in found) and {each["radio"]: each["result"] for each in found}

    # Turns go by the server's clock, so on a busy host the guest can miss one.
    wanted = list(RADIOS)
    for _ in range(3):
        for radio in wanted:
            flat.site.call("POST", "/self-survey", {"radio": radio})
        latest = until(results, "the self-surveys")
        wanted = [radio for radio in RADIOS if len({link["sender"] for link in latest[radio]["links"]}) < 3]
    assert not wanted
    for result in latest.values():
        for link in result["links"]:
            assert link["rssi"] == pytest.approx(
                level_dbm(MONITORS[link["sender"]], MONITORS[link["listener"]]), abs=3
            )
    assert {survey["radio"] for survey in flat.site.call("GET", "/surveys")["surveys"]} == set(RADIOS)
    for device, room in (("tag", "kitchen"), ("phone", "study")):
        flat.place(device, ROOMS[room])
        until(lambda device=device, room=room: flat.estimate(device)["zone"] == room, f"the {device}'s room")
