"""Nodes in, and MQTT and webhooks out, through two replicas and a change of leader."""

import threading
from contextlib import ExitStack, contextmanager
from itertools import dropwhile

from tests.daemons import Nats, Postgres, Server, Worker, eventually
from tests.harness import MONITORS, ROOMS, TAG
from tests.peers import Mosquitto, MqttClient, Receiver, espresense
from tests.traffic import answer, furnish

ZONE_TOPIC = "roomprint/home/devices/keys/zone"


@contextmanager
def nodes(broker, where):
    """ESPresense nodes that report the tag in `where["room"]`."""
    stopping = threading.Event()

    def report(client):
        while not stopping.wait(0.5):
            for monitor, level in zip(MONITORS, ROOMS[where["room"]], strict=True):
                client.publish(*espresense(monitor, level, TAG))

    with MqttClient(broker) as client:
        (thread := threading.Thread(target=report, args=(client,))).start()
        try:
            yield
        finally:
            stopping.set()
            thread.join()


def test_each_event_is_published_once_also_across_a_change_of_leader(tmp_path):
    with ExitStack() as stack:
        postgres, nats = stack.enter_context(Postgres()), stack.enter_context(Nats(tmp_path))
        broker, receiver = stack.enter_context(Mosquitto(tmp_path)), stack.enter_context(Receiver())
        shared = {"database_url": postgres.url(), "nats_url": nats.url}
        mqtt = {"mqtt_url": broker.url, "mqtt_site": "home", "mqtt_inputs": "espresense"}
        first, second = (stack.enter_context(Server(tmp_path / name, **mqtt, **shared)) for name in "ab")
        assert "now runs maintenance" in first.log.read_text()
        stack.enter_context(Worker(tmp_path / "worker.log", **shared))
        heard, where = stack.enter_context(MqttClient(broker, ZONE_TOPIC)), {}
        furnish(second.site(), {"keys": TAG})
        second.site().call("PUT", "/webhooks/log", {"url": receiver.url, "kinds": ["enter", "leave"]})

        def move(room, site):
            where["room"] = room
            eventually(lambda: heard.held.get(ZONE_TOPIC) == room, what=f"{room} on MQTT")
            eventually(lambda: receiver.events() and receiver.events()[-1]["zone"] == room, what="a webhook")
            eventually(lambda: (answer(site, "/webhooks/log") or {}).get("waiting") == 0, what="its record")

        where["room"] = "kitchen"
        stack.enter_context(nodes(broker, where))
        move("kitchen", second.site())
        move("study", second.site())
        first.kill()
        move("kitchen", second.site())
        first.start()
        second.stop()
        move("study", first.site())

        stored = first.site().call("GET", "/events", device="keys")["events"]
        assert [event["id"] for event in receiver.events()] == [event["id"] for event in stored]
        assert "not_home" not in list(
            dropwhile(lambda room: room != "kitchen", (room for _, room in heard.messages))
        )
        entered = [event["zone"] for event in stored if event["kind"] == "enter"]
        assert [room for room in entered if room != "hall"] == ["kitchen", "study"] * 2
        assert [room for _, room in heard.messages if room in ("kitchen", "study")] == [
            "kitchen",
            "study",
        ] * 2
