"""Messages that are malformed, too many, or for no site."""

import json

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from roomprint.integrations.mqtt import listener, nodes
from roomprint_shared.errors import NotFoundError
from tests.harness import STRANGER, TAG
from tests.peers import espresense
from tests.server.integrations.nodes.wire import UUID, Wire

pytestmark = pytest.mark.slow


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
