"""A real server, a real Mosquitto, and nodes played by MQTT clients."""

import json
import logging
import signal
import subprocess
from contextlib import closing

import httpx2
import pytest

from roomprint.integrations.mqtt.broker import connected
from roomprint.integrations.mqtt.home_assistant import Publisher
from roomprint.integrations.mqtt.settings import MqttSettings
from tests.daemons import ADMIN_TOKEN, Server, eventually
from tests.harness import ROOMS, STRANGER, stored_bytes, survey_table
from tests.peers import IRK, PRIVATE_ADDRESS, Mosquitto, MqttClient, espresense, gateway, measured

OURS = ("roomprint/#", "homeassistant/#")
STATUS, ZONE = "roomprint/home/status", "roomprint/home/devices/phone/zone"


@pytest.fixture
def broker(tmp_path):
    with Mosquitto(tmp_path) as started:
        yield started


def metric(server, name, **labels):
    text = httpx2.get(f"{server.url}/metrics", headers={"Authorization": f"Bearer {ADMIN_TOKEN}"}).text
    return measured(text, name, **labels)


def hear(nodes, room):
    """Two ESPresense nodes and a gateway hear the phone in a room, and a stranger in the hall."""
    for levels, mac, identity in (
        (ROOMS[room], PRIVATE_ADDRESS, f"irk:{IRK}"),
        (ROOMS["hall"], STRANGER, None),
    ):
        nodes.publish(*espresense("m1", levels[0], mac, identity))
        nodes.publish(*espresense("m2", levels[1], mac, identity))
        nodes.publish(*gateway("m3", levels[2], mac, mac_type=1))


def listening(site, monitor):
    return site.call("GET", f"/monitors/{monitor}")["radios"][0]["listening"]


def test_from_nodes_to_home_assistant_through_every_outage(tmp_path, broker):
    inputs = "espresense,openmqttgateway"
    server = Server(tmp_path, mqtt_url=broker.url, mqtt_site="home", mqtt_inputs=inputs, log_level="debug")
    with server, closing(server.site()) as site:
        site.call("PUT", "", {"recipe": {"tune": False, "interpolation": "none"}})
        site.request("POST", "/surveys?radio=ble", content=survey_table())
        site.call("PUT", "/devices/phone", {"irk": IRK})
        site.call("PUT", "/devices/keys", {"address": "c0:00:00:00:00:02"})
        site.call("PUT", "/zones/Salle%20%C3%A0%20manger%2F%23%2B", {})
        with MqttClient(broker, *OURS) as home, MqttClient(broker) as nodes:
            eventually(lambda: hear(nodes, "kitchen") or home.held.get(ZONE) == "kitchen")
            eventually(
                lambda: hear(nodes, "kitchen") or home.held.get("roomprint/home/zones/hall/count") == "1"
            )
            assert sum("salle_a_manger" in topic for topic in home.held) == 2
            for payload in (b"{", b"\xff\x00", b'{"id": 3}'):
                nodes.publish(f"espresense/devices/irk:{IRK}/m1", payload)
            eventually(lambda: metric(server, "peer_messages_total", outcome="malformed") == 3)
            with MqttClient(broker, will=("espresense/rooms/m1/status", "offline")) as node:
                assert listening(site, "m1")
                node.paho.socket().shutdown(2)  # as a power cut does, with no goodbye
                eventually(lambda: not listening(site, "m1"))
            last = {}
            for topic, payload in home.messages:
                assert last.get(topic) != payload, "published with no change"
                last[topic] = payload

        broker.kill()
        eventually(lambda: metric(server, "mqtt_connected") == 0)
        broker.start()
        with MqttClient(broker, *OURS) as home, MqttClient(broker) as nodes:
            eventually(lambda: hear(nodes, "study") or home.held.get(ZONE) == "study")
            eventually(lambda: home.held.get(STATUS) == "online")
            assert "keys" in repr(home.held)
            server.process.send_signal(signal.SIGKILL)
            eventually(lambda: home.held[STATUS] == "offline")
            nodes.publish(left := "homeassistant/sensor/roomprint_home/device_old/config", "{}", retain=True)
            nodes.publish(theirs := "homeassistant/sensor/another/x/config", "{}", retain=True)
            server.kill()
            server.start()
            site.call("DELETE", "/devices/keys")
            eventually(lambda: home.held[STATUS] == "online" and "keys" not in repr(home.held))
            assert (left in home.held, theirs in home.held) == (False, True)
            server.stop()
            eventually(lambda: home.held[STATUS] == "offline")
            everything = repr(home.messages) + server.log.read_text()

    stored = stored_bytes(server.data)
    for secret in (
        IRK,
        *(form for mac in (PRIVATE_ADDRESS, STRANGER) for form in (mac, mac.replace(":", ""))),
    ):
        assert secret not in everything.lower()
        assert secret.encode() not in stored.lower()
    records = [json.loads(line) for line in server.log.read_text().splitlines()]
    assert not [record for record in records if record["level"] == "error" or "exception" in record]


def test_tls_and_a_password_are_checked(tmp_path, harness, caplog):
    certificate, key, password = tmp_path / "cert.pem", tmp_path / "key.pem", "p@ss/w#rd"
    request = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 1 -subj /CN=broker"
    options = ["-addext", "subjectAltName=IP:127.0.0.1", "-out", certificate, "-keyout", key]
    subprocess.run([*request.split(), *options], check=True, capture_output=True)
    with Mosquitto(tmp_path, login=("me", password), certificate=(certificate, key)) as broker:
        url = f"mqtts://me@127.0.0.1:{broker.port}"
        good = {"mqtt_url": url, "mqtt_password": password, "mqtt_ca": certificate, "mqtt_site": "home"}
        caplog.set_level(logging.INFO, "roomprint")
        for change, said in [
            ({"mqtt_ca": None}, "CERTIFICATE_VERIFY_FAILED"),
            ({"mqtt_password": "hunter2"}, "Not authorized"),
            ({}, "connected to the broker"),
        ]:
            assert "connected to the broker" not in caplog.text
            service = connected(MqttSettings(**good | change), Publisher, harness.runtime)
            with harness.http.portal.wrap_async_context_manager(service):
                eventually(lambda said=said: said in caplog.text)
    assert not any(secret in caplog.text for secret in (password, "hunter2"))
