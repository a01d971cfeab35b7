"""ESPresense and OpenMQTTGateway as monitors, with the broker's part played by the test."""

from roomprint.integrations.metrics import PEER_MESSAGES
from roomprint.integrations.mqtt import listener
from roomprint.integrations.mqtt.settings import MqttSettings

UUID = "e2c56db5-dffb-48d2-b060-d0f5a71096e0"


class Wire:
    """Hands messages to the server's listener, as the broker would."""

    def __init__(self, harness):
        self.harness = harness
        both = MqttSettings(mqtt_site="home", mqtt_inputs="espresense, OpenMQTTGateway")
        self.listener = listener.Listener(both, harness.runtime)

    def send(self, topic, payload, retained=False):
        """Returns how the message was counted."""
        before = self._counts()
        self.harness.runtime.config_cache.refresh()
        self.listener.receive(topic, payload.encode() if isinstance(payload, str) else payload, retained)
        (outcome,) = (key for key, count in self._counts().items() if count > before.get(key, 0))
        return outcome[1]

    def wait(self, seconds=1):
        self.harness.http.portal.call(self.listener.step)
        self.harness.wait(seconds)

    def monitors(self):
        found = self.harness.get("/monitors")["monitors"]
        return {m["name"]: m["radios"][0] for m in found if m["radios"] and m["radios"][0]["last_contact"]}

    def devices(self):
        found = self.harness.get("/estimates")["estimates"]
        return sorted(e["device"] if e["kind"] == "enrolled" else e["kind"] for e in found)

    def _counts(self):
        samples = (s for s in PEER_MESSAGES.collect()[0].samples if s.name.endswith("_total"))
        return {(s.labels["source"], s.labels["outcome"], s.labels["site"]): s.value for s in samples}
