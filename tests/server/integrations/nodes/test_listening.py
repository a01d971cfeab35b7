"""When a node counts as listening."""

import json

import pytest

from tests.harness import MONITORS, ROOMS, TAG
from tests.peers import espresense, gateway
from tests.server.integrations.nodes.wire import Wire

pytestmark = pytest.mark.slow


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


def test_a_node_cannot_speak_for_our_agent(flat, wire):
    flat.post("m1", health={"mode": "capture"})
    assert wire.send("espresense/rooms/m1/status", "offline") == "dropped"
    wire.wait()
    assert wire.monitors()["m1"]["listening"]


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
