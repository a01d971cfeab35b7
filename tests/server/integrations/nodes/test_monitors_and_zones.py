"""The monitors, zones and first map that nodes make."""

import pytest

from tests.harness import ROOMS, STRANGER, TAG
from tests.peers import espresense, gateway
from tests.server.integrations.nodes.wire import Wire

pytestmark = pytest.mark.slow


def test_what_the_broker_kept_makes_no_monitor_and_no_device(wire):
    kept = [
        espresense("attic", -50, TAG),
        gateway("m1", -50, TAG),
        ("espresense/rooms/attic/status", "online"),
        ("espresense/rooms/m1/status", "offline"),
        ("home/rf433/LWT", "online"),
    ]
    assert {wire.send(*message, retained=True) for message in kept} == {"ignored"}
    assert wire.send("home/rf433/SYStoMQTT", "{}") == "ignored"
    wire.wait()
    assert (wire.monitors(), wire.devices()) == ({}, [])


def test_a_deleted_node_stays_deleted_until_it_reports_again(flat, wire):
    wire.send(*espresense("attic", -50, TAG))
    wire.wait(5)
    flat.call("DELETE", "/monitors/attic")
    wire.wait(5)
    assert wire.monitors() == {}


def test_nodes_that_hear_each_other_make_a_first_map_and_are_no_devices(harness):
    harness.call("PUT", "", {"recipe": {"tune": False, "interpolation": "none"}})
    wire, rooms = Wire(harness), {"kitchen": 0, "living_room": 1, "study": 2}
    for room, at in rooms.items():
        name = room.replace("_", " ").title()
        harness.call(
            "PUT", f"/zones/{room}", {"polygon": [[5 * at, 0], [5 * at + 5, 0], [5 * at + 5, 5], [5 * at, 5]]}
        )
        harness.call("PUT", f"/monitors/{name}", {"x": 5 * at + 2.5, "y": 2.5})
    for turn in range(8):
        for room, at in rooms.items():
            wire.send(*espresense(room, -60, "24:0a:c4:00:00:99", "node:next_door"))
            for other, there in rooms.items():
                if other != room:
                    level = -50 - 15 * abs(at - there)
                    wire.send(*espresense(room, level, f"24:0a:c4:00:00:0{there}", f"node:{other}"))
        wire.wait(5)
        if turn == 0:
            started = harness.call("POST", "/self-survey", {"radio": "ble"})
    assert started["ends"] - started["started"] < 25  # no node was given a turn
    harness.post("agent", [{"address": "24:0a:c4:00:00:01", "rssi": -50}])
    harness.wait(1)
    assert (harness.get()["maps"], wire.devices()) == ({"ble": 2}, [])  # the first had no links
    assert set(wire.monitors()) == {"Kitchen", "Living Room", "Study", "agent"}


def test_espresense_nodes_are_in_the_rooms_that_name_them_until_a_person_says_otherwise(harness):
    harness.call("PUT", "", {})
    harness.call("PUT", "/zones/Living Room", {})
    wire = Wire(harness)

    def zones_after_hearing(wire, seconds):
        for _ in range(seconds):
            for node, rssi in (("kitchen", -80), ("living_room", -55), ("den", -85)):
                wire.send(*espresense(node, rssi, STRANGER))
            wire.send(*gateway("omg", -90, STRANGER))
            wire.wait()
        return [monitor["zone"] for monitor in harness.get("/monitors")["monitors"]]

    assert zones_after_hearing(wire, 5) == ["den", "kitchen", "Living Room", None]
    assert harness.counts() == {"Living Room": 1}
    harness.call("DELETE", "/zones/den")
    harness.call("PUT", "/monitors/kitchen", {"zone": "galley"})
    assert zones_after_hearing(Wire(harness), 2) == [None, "galley", "Living Room", None]


def test_a_node_makes_no_zone_of_its_name_on_a_site_that_is_surveyed_under_other_names(flat, wire):
    for node in ("m1", "esp_4"):
        wire.send(*espresense(node, -60, TAG))
    wire.wait()
    assert [zone["name"] for zone in flat.get("/zones")["zones"]] == sorted(ROOMS)
    assert flat.get()["maps"] == {"ble": 1}


ROOM_OF_SLUG = {"kid_s_room": "Kid's Room", "k_che": "Küche", "guest_bed": "guest-bed", "caf": "(Café)"}


def test_a_node_is_the_monitor_and_zone_whose_name_it_slugs(harness):
    harness.call("PUT", "", {})
    for name in ROOM_OF_SLUG.values():
        harness.call("PUT", "/zones/new", {"name": name})
    harness.call("PUT", "/monitors/Küche", {})
    wire = Wire(harness)
    wire.send("espresense/rooms/b_ro_2/name", "Büro #2", retained=True)
    assert wire.send("espresense/rooms/attic/name", "Küche", retained=True) == "ignored"
    for slug in (*ROOM_OF_SLUG, "b_ro_2"):
        wire.send(*espresense(slug, -60, TAG))
    wire.wait()
    zones = {monitor["name"]: monitor["zone"] for monitor in harness.get("/monitors")["monitors"]}
    assert zones == {"b_ro_2": "Büro #2"} | {
        name if slug == "k_che" else slug: name for slug, name in ROOM_OF_SLUG.items()
    }
