"""Occupied sensors and the correction control over MQTT, with the broker's part played by the test."""

import json

import pytest

from tests.harness import STRANGER, TAG
from tests.server.integrations.test_home_assistant import DEVICE, Broker

DOG = "c0:ff:ee:00:00:02"
SET = f"{DEVICE}/zone/set"


def occupied(broker):
    """Each zone's sensor as Home Assistant would show it."""
    broker.step()
    held, zones = broker.held, (f"roomprint/home/zones/{zone}" for zone in ("kitchen", "hall", "study"))
    return [held[f"{at}/occupied"] if held[f"{at}/availability"] == "online" else None for at in zones]


def test_only_a_carried_device_occupies_a_zone_and_an_outage_empties_none(flat):
    for monitor, zone in (("m1", "kitchen"), ("m2", "hall"), ("m3", "study")):
        flat.call("PUT", f"/monitors/{monitor}", {"zone": zone})
    flat.call("PUT", "/devices/dog", {"address": DOG})
    flat.call("PUT", "/devices/tag", {"carried": True})
    flat.hear({TAG: "kitchen", DOG: "hall", STRANGER: "study"}, 6, step=2)
    broker = Broker(flat)
    assert occupied(broker) == ["ON", "OFF", "OFF"]
    flat.hear({TAG: "kitchen"}, 40, step=4, monitors=("m1", "m2"))
    assert occupied(broker) == ["ON", "OFF", None]
    flat.wait(25)
    flat.wait(25)
    assert occupied(broker) == [None, None, None]
    assert broker.held["roomprint/home/zones/kitchen/occupied"] == "ON"
    flat.call("PUT", "/devices/tag", {"carried": False})
    broker.step()
    assert "occup" not in repr(broker.held)


@pytest.fixture
def broker(flat, monkeypatch):
    monkeypatch.setenv("ROOMPRINT_MQTT_INPUTS", "corrections")
    flat.hear({TAG: "kitchen"}, 12, step=2)
    connected = Broker(flat)
    connected.step()
    return connected


def test_picking_a_zone_is_an_audited_correction(flat, broker):
    control = json.loads(broker.held["homeassistant/select/roomprint_home/device_tag/config"])
    assert (control["command_topic"], control["options"]) == (SET, ["hall", "kitchen", "study"])
    broker.publisher.receive(SET, b"hall", False)
    assert json.loads(broker.step()[f"{DEVICE}/correction"]) == {"problem": None}
    flat.hear({TAG: "kitchen"}, 4, step=2)
    assert broker.step()[f"{DEVICE}/zone"] == "hall"
    assert len(flat.get("/corrections")["corrections"]) == 1
    (entry,) = flat.get("/audit", who="the MQTT broker")["entries"]
    assert (entry["device"], entry["details"]["zone"]) == ("tag", "hall")


def test_a_retained_unknown_or_untimely_correction_changes_nothing(flat, broker):
    broker.publisher.receive(SET, b"hall", True)
    broker.publisher.receive(SET.replace("tag", "nobody"), b"hall", False)
    assert broker.step() == {}
    broker.publisher.receive(SET, b"\xffattic", False)
    assert "no zone" in broker.step()[f"{DEVICE}/correction"]
    flat.hear({}, 76, step=19)
    broker.publisher.receive(SET, b"hall", False)
    assert "heard" in broker.step()[f"{DEVICE}/correction"]
    assert flat.get("/corrections")["corrections"] == []
