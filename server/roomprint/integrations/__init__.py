"""Working with what users already own. Each module is an edge: readings enter by ingest, like our own."""

from functools import partial

from roomprint.integrations import notifiers, webhooks
from roomprint.integrations.mqtt.settings import MqttSettings
from roomprint.runtime.base import Service
from roomprint.settings import ServerSettings


def services(settings: ServerSettings) -> list[Service]:
    """What runs beside the server. Bad settings are refused now, and not when a service starts."""
    mqtt = MqttSettings.of(**dict(settings))
    found: list[Service] = [webhooks.delivering, notifiers.delivering]
    if not mqtt.mqtt_url:
        return found
    from roomprint.integrations.mqtt import broker
    from roomprint.integrations.mqtt.alerts import AlertPublisher
    from roomprint.integrations.mqtt.home_assistant import Publisher
    from roomprint.integrations.mqtt.listener import Listener

    if mqtt.sources:
        found.append(partial(broker.connected, mqtt, Listener))
    if mqtt.mqtt_publish:
        found.append(partial(broker.connected, mqtt, Publisher))
        found.append(partial(broker.connected, mqtt, AlertPublisher))
    return found
