"""ESPresense and OpenMQTTGateway as monitors, with the broker's part played by the test."""

import json
import logging

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from roomprint.integrations.metrics import PEER_MESSAGES
from roomprint.integrations.mqtt import listener, nodes
from roomprint.integrations.mqtt.nodes import Cadence
from roomprint.integrations.mqtt.settings import MqttSettings
from roomprint_shared.errors import NotFoundError
from tests.harness import MONITORS, ROOMS, STRANGER, TAG
from tests.peers import IRK, PRIVATE_ADDRESS, espresense, gateway

pytestmark = pytest.mark.slow

UUID = "e2c56db5-dffb-48d2-b060-d0f5a71096e0"


class Wire:
    def __init__(self, harness):
        self.harness = harness
        both = MqttSettings(mqtt_site="home", mqtt_inputs="espresense, OpenMQTTGateway")
        self.listener = listener.Listener(both, harness.runtime)

    def send(self, topic, payload, retained=False):
        """Returns how the message was counted."""
        before = self._counts()
        self.harness.runtime.config_cache.refresh()
        self.listener.receive(topic, payload.encode() if isinstance(payload, str) else payload, retained)
        (outcome,) = (key for key, count in self._counts().items() if count > before.get(key, 0))
        return outcome[1]

    def wait(self, seconds=1):
        self.harness.http.portal.call(self.listener.step)
        self.harness.wait(seconds)

    def monitors(self):
        found = self.harness.get("/monitors")["monitors"]
        return {m["name"]: m["radios"][0] for m in found if m["radios"] and m["radios"][0]["last_contact"]}

    def devices(self):
        found = self.harness.get("/estimates")["estimates"]
        return sorted(e["device"] if e["kind"] == "enrolled" else e["kind"] for e in found)

    def _counts(self):
        samples = (s for s in PEER_MESSAGES.collect()[0].samples if s.name.endswith("_total"))
        return {(s.labels["source"], s.labels["outcome"], s.labels["site"]): s.value for s in samples}


@pytest.fixture
def wire(flat):
    return Wire(flat)


@pytest.mark.parametrize(("message", "cadence_s", "step_s"), [(espresense, 5, 1), (gateway, 65, 5)])
def test_slow_nodes_out_of_step_place_a_device_steadily(flat, wire, message, cadence_s, step_s):
    steps, seen = cadence_s // step_s, []
    for step in range(4 * steps):
        for number, monitor in enumerate(MONITORS):
            if step % steps == number * steps // 3:
                wire.send(*message(monitor, ROOMS["study"][number], TAG))
        wire.wait(step_s)
        seen.append(flat.estimate())
    assert {(e["zone"], e["state"], len(e["heard"])) for e in seen[2 * steps :]} == {("study", "present", 3)}
    assert flat.events()[-1] == ("enter", "study")
    assert flat.events(kind="monitor_down") == []


def test_both_kinds_and_our_agent_hear_one_device(flat, wire):
    for _ in range(5):
        wire.send(*espresense("m1", -65.4, STRANGER, f"tile:{STRANGER.replace(':', '')}"))
        wire.send(*gateway("M2", -45, STRANGER, mac_type=1))
        flat.post("m3", [{"address": STRANGER, "rssi": -65}])
        wire.wait()
    assert (flat.counts(), wire.devices()) == ({"hall": 1}, ["stable"])


def test_a_node_that_withholds_a_device_is_no_evidence_against_it(flat, wire):
    for _ in range(8):
        wire.send("espresense/rooms/m1/telemetry", '{"uptime": 7}')
        wire.send(*espresense("m2", -65, TAG))
        flat.post("m3")
        wire.wait()
    assert flat.estimate()["not_heard"] == ["m3"]


NAMES = [
    ({"address": STRANGER}, espresense("m1", -50, STRANGER, "known:d41122334455")),
    ({"address": "tile:d41122334455"}, espresense("m1", -50, STRANGER, "tile:d41122334455")),
    ({"address": "annas-phone"}, espresense("m1", -50, PRIVATE_ADDRESS, "annas-phone")),
    ({"irk": IRK}, espresense("m1", -50, PRIVATE_ADDRESS, "annas-phone")),
    ({"irk": IRK}, espresense("m1", -50, PRIVATE_ADDRESS, "apple:1007:11-12")),
    ({"irk": bytes.fromhex(IRK)[::-1].hex()}, espresense("m1", -50, "41:00:00:00:00:01", f"irk:{IRK}")),
    ({"irk": IRK}, ("espresense/devices/x/m1", json.dumps({"id": f"irk:{IRK}", "rssi": -50}))),
    ({"address": f"ibeacon:{UUID}:1:2"}, espresense("m1", -50, STRANGER, f"iBeacon:{UUID}-1-2")),
    (
        {"address": "eddystone:00112233445566778899:aabbccddeeff"},
        espresense("m1", -50, STRANGER, "eddy:0011223344445566778899-aabbccddeeff"),
    ),
    ({"irk": IRK}, gateway("m1", -50, PRIVATE_ADDRESS, mac_type=1)),
    (
        {"address": f"ibeacon:{UUID}:1:2"},
        gateway("m1", -50, STRANGER, uuid=UUID.replace("-", ""), major=1, minor=2),
    ),
    ({"address": STRANGER}, ("home/m1/BTtoMQTT/x", json.dumps({"id": UUID, "mac": STRANGER, "rssi": -50}))),
]


def test_an_enrolled_device_is_known_by_each_of_its_names(flat, wire):
    for enrolled, message in NAMES:
        flat.call("PUT", "/devices/it", enrolled)
        assert wire.send(*message) == "taken"
        wire.wait()
        assert wire.devices() == ["it"], message
        flat.call("DELETE", "/devices/it")


@pytest.mark.parametrize("identity", ["name:annas-watch", f"irk:{IRK}", "an-alias"])
def test_strangers_that_share_an_id_are_not_linked_and_the_id_is_not_kept(flat, wire, identity, caplog):
    caplog.set_level(logging.DEBUG, "roomprint")
    flat.call("POST", "/monitors/m1/enrolment")
    for mac in (PRIVATE_ADDRESS, "41:00:00:00:00:01"):
        wire.send(*espresense("m1", -50, mac, identity))
    wire.wait()
    assert wire.devices() == ["randomised", "randomised"]
    kept = flat.everything_stored() + caplog.text.encode()
    assert not any(text.encode() in kept for text in (identity, PRIVATE_ADDRESS, "7081940dfbaa"))
    assert (identity in repr(flat.get("/monitors/m1/enrolment"))) == (identity == "an-alias")


def test_an_id_that_many_phones_share_is_never_a_person(flat, wire):
    flat.call("PUT", "/devices/it", {"address": "exact:apple:1007:11-12"})
    wire.send(*espresense("m1", -50, PRIVATE_ADDRESS, "apple:1007:11-12"))
    wire.send("espresense/devices/x/m1", '{"id": "apple:1007:11-12", "rssi": -50}')
    wire.wait()
    assert wire.devices() == ["randomised"]


@pytest.mark.parametrize("topic", ["espresense/rooms/m1/status", "home/m1/LWT"])
def test_a_status_feeds_not_listening(flat, wire, topic):
    wire.send(topic, "online", retained=True)
    wire.wait(13)
    wire.wait(13)
    wire.wait(2)
    assert wire.monitors()["m1"]["listening"]
    wire.send(topic, "offline")
    wire.wait(2)
    assert not wire.monitors()["m1"]["listening"]
    assert "offline" in wire.monitors()["m1"]["problem"]
    assert flat.estimate()["state"] == "unavailable"
    flat.restart()
    wire = Wire(flat)
    wire.send(topic, "online", retained=True)
    for seconds in (13, 13, 2):
        wire.wait(seconds)
    assert wire.monitors()["m1"]["listening"]
    assert flat.events() == [("monitor_down", "m1"), ("monitor_up", "m1")]


def test_a_lost_broker_is_not_everyone_leaving(flat, wire):
    for _ in range(3):
        for monitor, level in zip(MONITORS, ROOMS["study"], strict=True):
            wire.send(*gateway(monitor, level, TAG))
        wire.wait(60)
    wire.wait()
    flat.http.portal.call(wire.listener.cut_off)
    for _ in range(12):
        flat.wait(20)
    assert (flat.estimate()["state"], flat.events(device="tag")) == ("unavailable", [("enter", "study")])


def test_a_node_that_says_online_and_nothing_more_goes_down(wire):
    wire.send("espresense/rooms/m1/status", "online", retained=True)
    for _ in range(9):
        wire.wait(10)
    assert wire.monitors()["m1"]["status"] == "down"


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


def test_a_node_cannot_speak_for_our_agent(flat, wire):
    flat.post("m1", health={"mode": "capture"})
    assert wire.send("espresense/rooms/m1/status", "offline") == "dropped"
    wire.wait()
    assert wire.monitors()["m1"]["listening"]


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


def test_a_nodes_beacon_is_no_device_to_any_monitor_even_without_its_alias(flat, wire):
    uuid = "e5ca1ade-f007-ba11-0000-000000000000"
    wire.send(*espresense("m1", -50, "24:0a:c4:00:00:01", f"iBeacon:{uuid}-1-2"))
    wire.send(*gateway("m2", -50, "24:0a:c4:00:00:02", uuid=uuid.replace("-", ""), major=1, minor=3))
    flat.post("m3", [{"address": "24:0a:c4:00:00:03", "beacon": f"ibeacon:{uuid}:1:4", "rssi": -50}])
    wire.wait()
    assert wire.devices() == []


def test_a_change_of_adjustment_moves_no_level_even_across_a_restart(flat, wire):
    def levels(wire, rssi, adjustment, seconds):
        found = set()
        for _ in range(0, seconds, 5):
            wire.send(*espresense("m1", rssi, TAG, rxAdj=adjustment))
            wire.wait(1)
            found.add(flat.estimate()["heard"]["m1"])
            wire.wait(4)
        return found

    assert levels(wire, -60, 20, 10) == {-60}
    assert levels(wire, -60, 5, 10) == {-60}  # its median still has the old levels
    assert levels(wire, -45, 5, 20) == {-60}
    flat.restart()
    assert levels(Wire(flat), -40, 0, 10) == {-60}


@pytest.mark.parametrize(
    ("last_dbm", "adverts_go_on", "state"),
    [(-60, False, "unavailable"), (-84, False, "away"), (-60, True, "away")],
)
def test_a_lone_node_is_deaf_if_its_counter_stops_with_a_device_well_heard(
    flat, wire, last_dbm, adverts_go_on, state
):
    for second in range(0, 300, 15):
        if second <= 45:
            wire.send(*espresense("m1", last_dbm if second == 45 else -60, TAG))
        adverts = 1 + (second if adverts_go_on else min(second, 45))
        wire.send("espresense/rooms/m1/telemetry", json.dumps({"adverts": adverts}))
        flat.post("m2")
        flat.post("m3")
        wire.wait(15)
    assert flat.estimate()["state"] == state
    assert wire.monitors()["m1"]["listening"] == (state == "away")


BAD = [
    ("espresense/devices/x/m1", "{", "malformed"),
    ("espresense/devices/x/m1", b"\xff", "malformed"),
    ("espresense/devices/x/m1", "[" * 5_000, "malformed"),
    ("espresense/devices/x/m1", '{"id": "x"}', "malformed"),
    ("espresense/devices/x/m1", '{"id": "x", "rssi": NaN}', "malformed"),
    ("espresense/devices/x/m1", '{"id": "x", "rssi": true}', "malformed"),
    ("espresense/devices/x/m1", '{"id": "x", "rssi": -50}' + " " * 9_000, "malformed"),
    ("espresense/devices/x/", '{"id": "x", "rssi": -50}', "malformed"),
    ("espresense/devices/x/" + "m" * 200, '{"id": "x", "rssi": -50}', "malformed"),
    ("espresense/rooms/m1/status", "maybe", "malformed"),
    ("espresense/rooms/m1/status", "", "ignored"),
    ("home/m1/BTtoMQTT/x", '{"id": "x", "rssi": -50, "uuid": "?", "major": 1, "minor": 1}', "malformed"),
    ("home/m1/BTtoMQTT/x", '{"id": "x", "presence": "absent"}', "ignored"),
    ("home/m1/BTtoMQTT/undecoded", '{"id": "x", "rssi": -50}', "ignored"),
]


def test_a_bad_message_is_counted_and_skipped(wire):
    assert [wire.send(topic, payload) for topic, payload, _ in BAD] == [outcome for *_, outcome in BAD]
    wire.wait()
    assert wire.monitors() == {}


_VALUES = (
    st.none() | st.booleans() | st.integers() | st.floats() | st.text() | st.sampled_from([TAG, UUID, -50])
)
_FIELDS = st.sampled_from(["id", "mac", "rssi", "uuid", "major", "minor", "mac_type"])


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.sampled_from(["espresense/devices/x/m1", "home/m1/BTtoMQTT/x"]), st.dictionaries(_FIELDS, _VALUES))
def test_whatever_is_taken_passes_ingest(wire, topic, fields):
    assert wire.send(topic, json.dumps({"id": TAG, "rssi": -50} | fields)) != "dropped"
    wire.harness.http.portal.call(wire.listener.step)


def test_a_flood_is_bounded_and_costs_other_nodes_nothing(flat, wire, monkeypatch):
    monkeypatch.setattr(listener, "MAX_SELF_MADE_MONITORS", 6)
    monkeypatch.setattr(nodes, "MAX_DEVICES", 10)
    for number in range(40):
        wire.send(*espresense("m1", -50, f"c0:00:00:00:00:{number:02x}"))
        wire.send(*espresense(f"made-up-{number}", -50, STRANGER))
    assert wire.send(*espresense("m2", -50, TAG)) == "taken"
    wire.wait()
    assert flat.get()["counts"]["monitors"] == 6
    assert wire.devices() == ["stable"] * 11 + ["tag"]


def test_nothing_is_kept_for_a_site_that_does_not_exist(harness):
    wire = Wire(harness)
    assert wire.send(*espresense("m1", -50, TAG)) == "dropped"
    with pytest.raises(NotFoundError, match="no site 'home'"):
        wire.wait()


@pytest.mark.parametrize(
    ("period_s", "scan_s", "every_s", "expected_s"),
    [(65, 1, 1, 65), (65, 10, 0.5, 55), (12, 7, 0.25, 5), (10, 1, 1, 10), (1, 1, 0.25, 2)],
)
def test_a_gateways_cadence_is_its_pause_however_it_chatters(period_s, scan_s, every_s, expected_s):
    cadence = Cadence()
    for start in range(0, 200, period_s):
        for repeat in range(int(scan_s / every_s)):
            cadence.hear("near", now := start + repeat * every_s)
        if start % 30 < period_s:
            cadence.hear("far", now)
    assert cadence.seconds(now) == pytest.approx(expected_s, rel=0.15)


@pytest.mark.parametrize(
    ("message", "fields", "level"),
    [
        (espresense, {"batt": 61, "mV": 2950}, (61, 2.95)),
        (espresense, {"batt": "low", "mV": 2950}, (None, 2.95)),
        (gateway, {"batt": 61, "volt": 230}, (61, None)),
        (gateway, {"batt": True, "volt": 3.1}, (None, 3.1)),
    ],
)
def test_a_nodes_battery_level_outlasts_the_next_advert(flat, wire, message, fields, level):
    topic, payload = message("m1", -50, TAG)
    assert wire.send(topic, json.dumps(json.loads(payload) | fields)) == "taken"
    wire.send(topic, payload)
    wire.wait()
    battery = flat.get("/devices/tag")["battery"]
    assert (battery["percent"], battery["volts"]) == level
