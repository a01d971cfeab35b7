"""A correction made at one replica, on real NATS, PostgreSQL and Mosquitto."""

from contextlib import ExitStack

from tests.daemons import Nats, Postgres, Server, Worker, eventually
from tests.harness import TAG
from tests.peers import Mosquitto, MqttClient
from tests.traffic import Traffic, answer, furnish

TOPIC = "roomprint/home/devices/tag/zone"


def test_it_reaches_the_worker_and_mqtt_and_outlives_the_worker(tmp_path):
    with ExitStack() as stack:
        postgres, nats = stack.enter_context(Postgres()), stack.enter_context(Nats(tmp_path))
        broker = stack.enter_context(Mosquitto(tmp_path))
        shared = {"database_url": postgres.url(), "nats_url": nats.url}
        replica = Server(tmp_path / "replica", mqtt_url=broker.url, mqtt_site="home", **shared)
        site = stack.enter_context(replica).site()
        furnish(site, {"tag": TAG})
        home = stack.enter_context(MqttClient(broker, TOPIC))
        traffic = stack.enter_context(Traffic([site], {TAG: "hall"}))
        with Worker(tmp_path / "first.log", **shared):
            eventually(lambda: home.held.get(TOPIC) == "hall")
            site.call("POST", "/devices/tag/corrections", {"zone": "pantry"})
            assert site.call("GET", "/devices/tag/estimate")["zone"] == "pantry"
            eventually(lambda: home.held.get(TOPIC) == "pantry")
        stopped = site.call("GET", "/devices/tag/estimate")["time"]
        with Worker(tmp_path / "second.log", **shared):
            eventually(lambda: (answer(site, "/devices/tag/estimate") or {"time": 0})["time"] > stopped + 10)
            traffic.places[TAG] = "kitchen"
            eventually(lambda: home.held.get(TOPIC) == "kitchen")
        events = site.call("GET", "/events", device="tag", kind="enter")["events"]
        assert [event["zone"] for event in events][:2] == ["hall", "pantry"]
        assert [event["zone"] for event in events].count("pantry") == 1
