"""Publishing each alert's opening, acknowledgement and closing."""

import asyncio

from aiomqtt import Client, Will

from roomprint.integrations.mqtt.home_assistant import slug
from roomprint.integrations.mqtt.settings import MqttSettings
from roomprint.operations.delivery import broker_cursor
from roomprint.runtime.base import Runtime


class AlertPublisher:
    """The messages are not retained, so the broker keeps nothing of a device that is deleted later."""

    name = "MQTT alerts"
    period_s = 1.0
    will: Will | None = None

    def __init__(self, settings: MqttSettings, runtime: Runtime) -> None:
        self._store, self._site = runtime.store, settings.mqtt_site
        self._topic = f"{settings.mqtt_prefix}/{slug(self._site)}/alerts"
        self.topics: list[str] = []

    def receive(self, topic: str, payload: bytes, retained: bool) -> None:
        """Nothing to do: it subscribes to nothing."""

    async def step(self, client: Client) -> None:
        """Publish the events that wait, and move past each once the broker has acknowledged it."""
        for event, payload in await asyncio.to_thread(self._waiting):
            await client.publish(self._topic, payload, qos=1)
            await asyncio.to_thread(self._advance, event)

    async def cut_off(self) -> None:
        """Nothing to do: the events wait in the database."""

    def _waiting(self) -> list[tuple[int, bytes]]:
        with self._store.read(self._site) as site:
            return broker_cursor.waiting(site, self._store.clock.trusted())

    def _advance(self, event: int) -> None:
        with self._store.record(self._site) as site:
            broker_cursor.advance(site, event)
