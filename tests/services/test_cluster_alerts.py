"""One alert from two replicas, through a change of leader, to real Mosquitto and a real SMTP server."""

import json
from contextlib import ExitStack

from tests.daemons import Nats, Postgres, Server, Worker, eventually
from tests.harness import TAG
from tests.peers import MailServer, Mosquitto, MqttClient
from tests.traffic import Traffic, answer, furnish


def test_it_opens_once_and_the_next_leader_closes_it(tmp_path):
    with ExitStack() as stack:
        postgres, nats = stack.enter_context(Postgres()), stack.enter_context(Nats(tmp_path))
        broker, mail = stack.enter_context(Mosquitto(tmp_path)), stack.enter_context(MailServer("secret"))
        shared = {"database_url": postgres.url(), "nats_url": nats.url}
        leader, other = (
            stack.enter_context(Server(tmp_path / name, mqtt_url=broker.url, mqtt_site="home", **shared))
            for name in ("leader", "other")
        )
        assert "now runs maintenance" in leader.log.read_text()
        stack.enter_context(Worker(tmp_path / "worker.log", **shared))
        site, heard = other.site(), stack.enter_context(MqttClient(broker, "roomprint/home/alerts"))
        furnish(site, {"pump": TAG})
        site.call("PUT", "/notifiers/desk", {"url": mail.url})
        site.call("PUT", "/rules/Left", {"kind": "left", "zones": ["kitchen"]})
        traffic = stack.enter_context(Traffic([site], {TAG: "kitchen"}))
        eventually(lambda: (answer(site, "/events") or {}).get("events"))
        traffic.places[TAG] = "study"
        eventually(
            lambda: heard.messages and mail.messages and not site.call("GET", "/notifiers/desk")["waiting"]
        )

        leader.kill()
        site.call("POST", "/alerts/1/acknowledge")
        traffic.places[TAG] = "kitchen"
        eventually(lambda: len(heard.messages) >= 3 and len(mail.messages) >= 2)
        events = [json.loads(payload) for _, payload in heard.messages]
        assert [event["kind"] for event in events] == ["alert_opened", "alert_acknowledged", "alert_closed"]
        assert site.call("GET", "/alerts")["alerts"] == [events[-1]["alert"]]
        assert [message["subject"] for message in mail.messages] == [
            "[home] Left (pump)",
            "[home] Cleared: Left (pump)",
        ]
