"""Which device a node's report is about."""

import json
import logging

import pytest

from tests.harness import STRANGER
from tests.peers import IRK, PRIVATE_ADDRESS, espresense, gateway
from tests.server.integrations.nodes.wire import UUID

pytestmark = pytest.mark.slow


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


def test_a_nodes_beacon_is_no_device_to_any_monitor_even_without_its_alias(flat, wire):
    uuid = "e5ca1ade-f007-ba11-0000-000000000000"
    wire.send(*espresense("m1", -50, "24:0a:c4:00:00:01", f"iBeacon:{uuid}-1-2"))
    wire.send(*gateway("m2", -50, "24:0a:c4:00:00:02", uuid=uuid.replace("-", ""), major=1, minor=3))
    flat.post("m3", [{"address": "24:0a:c4:00:00:03", "beacon": f"ibeacon:{uuid}:1:4", "rssi": -50}])
    wire.wait()
    assert wire.devices() == []
