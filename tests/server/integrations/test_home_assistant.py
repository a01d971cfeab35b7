"""What is published, with the broker's part played by the test."""

import asyncio
import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from roomprint.integrations import services
from roomprint.integrations.mqtt.home_assistant import Publisher, slug
from roomprint.integrations.mqtt.settings import Login, MqttSettings
from roomprint.science.tracking import AWAY_AFTER_S
from roomprint.settings import ServerSettings
from roomprint_shared.errors import BadInputError, NotFoundError
from tests.harness import STRANGER, TAG

AWAY_S = int(AWAY_AFTER_S) + 40
DEVICE = "roomprint/home/devices/tag"


class Broker:
    def __init__(self, harness):
        self.harness, self.held = harness, {}
        self.connect()

    def connect(self):
        self.publisher = Publisher(MqttSettings(mqtt_site="home"), self.harness.runtime)
        for topic, payload in self.held.items():
            self.publisher.receive(topic, payload.encode(), True)

    async def publish(self, topic, payload, qos, retain):
        assert retain
        self.sent[topic] = payload
        self.held = {topic: text for topic, text in (self.held | self.sent).items() if text}

    def step(self):
        self.sent = {}
        self.harness.work()
        asyncio.run(self.publisher.step(self))
        return self.sent


@pytest.fixture
def broker(flat):
    flat.hear({TAG: "kitchen", STRANGER: "study"}, 6, step=2)
    connected = Broker(flat)
    connected.step()
    return connected


def test_zones_and_counts_go_out_and_no_stranger_does(flat, broker):
    states = {topic: text for topic, text in broker.held.items() if topic.startswith("roomprint/")}
    assert states == {
        "roomprint/home/status": "online",
        "roomprint/home/availability": "online",
        f"{DEVICE}/zone": "kitchen",
        f"{DEVICE}/presence": "home",
        f"{DEVICE}/availability": "online",
        "roomprint/home/zones/kitchen/count": "1",
        "roomprint/home/zones/hall/count": "0",
        "roomprint/home/zones/study/count": "1",
    }
    configs = [json.loads(broker.held[topic]) for topic in broker.held.keys() - states.keys()]
    assert len({config["unique_id"] for config in configs}) == len(configs) == 5
    for config in configs:
        assert {config["state_topic"], *(each["topic"] for each in config["availability"])} <= states.keys()
    assert TAG not in repr(broker.held)


def test_only_changes_are_published_also_after_a_new_connection(flat, broker):
    flat.hear({TAG: "kitchen", STRANGER: "study"}, 6, step=3)
    assert broker.step() == {}
    broker.connect()
    assert broker.step() == {}
    flat.hear({TAG: "hall", STRANGER: "study"}, 21, step=3)
    counts = {"roomprint/home/zones/kitchen/count": "0", "roomprint/home/zones/hall/count": "1"}
    assert broker.step() == {f"{DEVICE}/zone": "hall", **counts}


def test_an_outage_is_unavailable_and_only_absence_is_not_home(flat, broker):
    flat.wait(25)
    flat.wait(25)
    assert broker.step() == {"roomprint/home/availability": "offline", f"{DEVICE}/availability": "offline"}
    flat.hear({}, AWAY_S, step=19)
    broker.step()
    said = [broker.held[f"{DEVICE}/{leaf}"] for leaf in ("zone", "presence", "availability")]
    assert said == ["not_home", "not_home", "online"]


@pytest.mark.parametrize("while_away", [False, True])
def test_what_is_deleted_or_renamed_is_removed(flat, broker, while_away):
    flat.call("PUT", "/devices/keys", {"address": STRANGER})
    flat.call("PUT", "/zones/attic", {})
    assert len(broker.step()) > 4
    flat.call("DELETE", "/devices/keys")
    flat.call("DELETE", "/zones/attic")
    flat.call("PUT", "/devices/tag", {"name": "fob"})
    if while_away:
        broker.connect()
    broker.step()
    assert not re.search("keys|attic|tag", repr(broker.held))
    assert broker.held["roomprint/home/devices/fob/zone"] == "kitchen"
    flat.call("DELETE", "")
    broker.publisher.receive("homeassistant/status", b"online", False)
    with pytest.raises(NotFoundError):
        broker.step()
    assert broker.held == {"roomprint/home/status": "online"}


def test_a_late_will_is_corrected_and_a_birth_brings_discovery_again(broker):
    broker.publisher.receive("roomprint/home/status", b"offline", False)
    broker.publisher.receive("homeassistant/status", b"online", True)
    assert broker.step() == {"roomprint/home/status": "online"}
    broker.publisher.receive("homeassistant/status", b"online", False)
    assert [topic.rpartition("/")[2] for topic in broker.step()] == ["config"] * 5


ALIKE = ["a b", "a_b", "a-b", "a/b", "A b", "a+b", "a#b", "á b", "+", "#", "/", "$SYS", "厨房", "書斎", "--"]


@given(st.sets(st.text(min_size=1, max_size=20), max_size=10))
def test_any_names_make_valid_and_distinct_topics(names):
    names |= {*ALIKE, *map(slug, ALIKE)}
    assert all(re.fullmatch("[a-z0-9_-]+", slug(name)) for name in names)
    assert len(set(map(slug, names))) == len(names)


def test_a_broker_alone_turns_on_no_input(monkeypatch):
    def on_the_broker():
        return [service.args[1].name for service in services(ServerSettings()) if hasattr(service, "args")]

    assert on_the_broker() == []
    monkeypatch.setenv("ROOMPRINT_MQTT_URL", "mqtts://me%40home:p@ss%2F@[::1]")
    monkeypatch.setenv("ROOMPRINT_MQTT_SITE", "home")
    assert Login.of(MqttSettings().mqtt_url) == ("::1", 8883, True, "me@home", "p@ss/")
    assert on_the_broker() == ["MQTT output", "MQTT alerts"]
    monkeypatch.setenv("ROOMPRINT_MQTT_INPUTS", "espresense")
    assert on_the_broker() == ["MQTT input", "MQTT output", "MQTT alerts"]


@pytest.mark.parametrize(
    ("setting", "value"),
    [
        ("URL", "http://me:hunter2@localhost"),
        ("URL", "mqtt://me:hunter2/x@localhost"),
        ("URL", "mqtt://me:12#hunter2@localhost"),
        ("URL", "localhost:1883"),
        ("SITE", ""),
        ("INPUTS", "espresence"),
        ("PREFIX", "a/#"),
        ("CA", __file__),
    ],
)
def test_a_bad_setting_is_named_and_no_password_is_shown(monkeypatch, setting, value):
    for name, text in {"URL": "mqtt://localhost", "SITE": "home", setting: value}.items():
        monkeypatch.setenv(f"ROOMPRINT_MQTT_{name}", text)
    with pytest.raises(BadInputError, match=f"^ROOMPRINT_MQTT_{setting}[: ](?!.*hunter2)"):
        services(ServerSettings())
