"""The levels, intervals and battery levels in nodes' reports, and the estimates that they give."""

import json

import pytest

from roomprint.integrations.mqtt.nodes import Cadence
from tests.harness import MONITORS, ROOMS, STRANGER, TAG
from tests.peers import espresense, gateway
from tests.server.integrations.nodes.wire import Wire

pytestmark = pytest.mark.slow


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
