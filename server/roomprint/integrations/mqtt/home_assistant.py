"""Devices' zones, and zones' counts and occupancy, as retained messages with Home Assistant's discovery."""

import asyncio
import hashlib
import json
import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from typing import Any, Final

from aiomqtt import Client, Will

from roomprint.integrations.mqtt import corrections
from roomprint.integrations.mqtt.settings import MqttSettings
from roomprint.operations.history.presence import PresenceReader, SitePresence
from roomprint.operations.site.config import SiteConfig
from roomprint.runtime.base import Runtime
from roomprint.storage.store import no_site
from roomprint_shared.errors import BadInputError, ConflictError, NotFoundError, UnavailableError

# Payloads by topic.
Retained = dict[str, str]

AWAY: Final = "not_home"
UNKNOWN: Final = "None"  # which Home Assistant shows as unknown
# Home Assistant puts a person in its home zone by this attribute, and not by the tracker's state.
_IN_ZONES: Final = "{{ {'in_zones': ['zone.home'] if value == 'home' else []} | tojson }}"
# A control may show only one of its options, and a device that is away is in none.
_ZONE_OR_UNKNOWN: Final = f"{{{{ '{UNKNOWN}' if value == '{AWAY}' else value }}}}"
_SET: Final = "/zone/set"


@lru_cache(maxsize=2**16)
def slug(name: str) -> str:
    """A topic level and a discovery id. A name that had to change gets a digest, which keeps it distinct."""
    if re.fullmatch("[a-z0-9_]+(-[a-z0-9_]+)*", name):
        return name
    letters = unicodedata.normalize("NFKD", name.lower()).encode("ascii", "ignore").decode()
    digest = hashlib.sha256(name.encode()).hexdigest()[:10]
    return f"{'_'.join(re.findall('[a-z0-9]+', letters))}--{digest}"


class Topics:
    """What one site's messages are, given what is true of it."""

    def __init__(self, settings: MqttSettings) -> None:
        self._site, self._discovery = settings.mqtt_site, settings.mqtt_discovery_prefix
        self._node = f"roomprint_{slug(self._site)}"
        self._root = f"{settings.mqtt_prefix}/{slug(self._site)}"
        self.status = f"{self._root}/status"
        self.birth = f"{self._discovery}/status"
        self._listening = f"{self._root}/availability"
        self.commands = [f"{self._root}/devices/+{_SET}"] if "corrections" in settings.mqtt_inputs else []
        self.ours = [
            self.status,
            self._listening,
            f"{self._root}/devices/+/+",
            f"{self._root}/zones/+/+",
            f"{self._discovery}/+/{self._node}/+/config",
        ]

    def discovery(self, config: SiteConfig) -> Retained:
        """The messages that create Home Assistant's entities."""
        return dict(self._entities(config))

    def values(self, config: SiteConfig, presence: SitePresence) -> Retained:
        """The entities' states, then their availability. What is unknown has no state here."""
        messages = {f"{self._zone(zone)}/count": str(count) for zone, count in presence.counts.items()}
        messages[self._listening] = _online(presence.listening)
        for key, device in config.enrolled.items():
            (available, home, zone), topic = presence.devices[key], self.device(device.name)
            if available:  # an outage must not read as everyone leaving
                messages[f"{topic}/zone"] = zone or (UNKNOWN if home else AWAY)
                messages[f"{topic}/presence"] = "home" if home else AWAY
            messages[f"{topic}/availability"] = _online(available)
        for zone in _with_occupancy(config):
            if (occupied := presence.occupied[zone]) is not None:
                messages[f"{self._zone(zone)}/occupied"] = "ON" if occupied else "OFF"
            messages[f"{self._zone(zone)}/availability"] = _online(occupied is not None)
        return messages

    def states(self, config: SiteConfig) -> set[str]:
        """The topics that keep their last word while nothing is known."""
        devices = (self.device(device.name) for device in config.enrolled.values())
        leaves = ("zone", "presence", "correction") if self.commands else ("zone", "presence")
        return {
            *(f"{topic}/{leaf}" for topic in devices for leaf in leaves),
            *(f"{self._zone(zone)}/count" for zone in config.zones),
            *(f"{self._zone(zone)}/occupied" for zone in _with_occupancy(config)),
        }

    def device(self, name: str) -> str:
        """The topic under which a device's are."""
        return f"{self._root}/devices/{slug(name)}"

    def _entities(self, config: SiteConfig) -> Iterator[tuple[str, str]]:
        for device in config.enrolled.values():
            topic, name = self.device(device.name), slug(device.name)
            common = self._part_of(topic, device.name, f"{topic}/availability")
            zone = {"name": "Zone", "icon": "mdi:floor-plan"}
            yield self._entity("sensor", f"device_{name}", f"{topic}/zone", zone | common)
            tracker = {
                "name": None,
                "source_type": "router",
                "json_attributes_topic": f"{topic}/presence",
                "json_attributes_template": _IN_ZONES,
            }
            yield self._entity("device_tracker", f"device_{name}", f"{topic}/presence", tracker | common)
            if self.commands and config.zones:
                control = {
                    "name": "Correct the zone",
                    "icon": "mdi:map-marker-check",
                    "unique_id": topic + _SET,
                    "command_topic": topic + _SET,
                    "options": list(config.zones),
                    "value_template": _ZONE_OR_UNKNOWN,
                    "json_attributes_topic": f"{topic}/correction",
                }
                yield self._entity("select", f"device_{name}", f"{topic}/zone", control | common)
        common = self._part_of(self._root, self._site, self._listening)
        for name in config.zones:
            count = {"name": f"{name} devices", "icon": "mdi:devices", "state_class": "measurement"}
            yield self._entity("sensor", f"zone_{slug(name)}", f"{self._zone(name)}/count", count | common)
        for name in _with_occupancy(config):
            common = self._part_of(self._root, self._site, f"{self._zone(name)}/availability")
            sensor = {"name": f"{name} occupancy", "device_class": "occupancy"} | common
            yield self._entity("binary_sensor", f"zone_{slug(name)}", f"{self._zone(name)}/occupied", sensor)

    def _part_of(self, identifier: str, name: str, availability: str) -> dict[str, Any]:
        return {
            "device": {"identifiers": [identifier], "name": name, "manufacturer": "roomprint"},
            "origin": {"name": "roomprint"},
            "availability": [{"topic": self.status}, {"topic": availability}],
            "availability_mode": "all",
        }

    def _entity(self, component: str, name: str, state: str, config: dict[str, Any]) -> tuple[str, str]:
        topic = f"{self._discovery}/{component}/{self._node}/{name}/config"
        return topic, json.dumps({"unique_id": state, "state_topic": state, **config})

    def _zone(self, name: str) -> str:
        return f"{self._root}/zones/{slug(name)}"


class Publisher:
    """Publishes the difference between what the broker holds and what it should.

    The broker is the only record of what was published, so whatever was deleted while this server or the
    broker was down is removed as well.
    """

    name = "MQTT output"
    period_s = 0.5

    def __init__(self, settings: MqttSettings, runtime: Runtime) -> None:
        self._runtime, self._site, self._topics = runtime, settings.mqtt_site, Topics(settings)
        self.topics = [*self._topics.ours, *self._topics.commands, self._topics.birth]
        self.will: Will | None = Will(self._topics.status, "offline", qos=1, retain=True)
        self._held: Retained = {}
        self._config: SiteConfig | None = None
        self._discovery: Retained = {}
        self._presence = PresenceReader(runtime.store)
        self._asked: dict[str, str] = {}  # corrections: the zone, by the device's topic

    def receive(self, topic: str, payload: bytes, retained: bool) -> None:
        """Note what the broker retains, when Home Assistant starts, and corrections to make."""
        if topic == self._topics.birth:
            if payload == b"online" and not retained:  # this brings back entities deleted by hand
                self._held |= dict.fromkeys(self._discovery.keys() & self._held.keys(), "to be sent again")
        elif topic.endswith(_SET):
            # A retained one says where the device was, and would be made again at each connection.
            if not retained and f"{(device := topic.removesuffix(_SET))}/availability" in self._held:
                self._asked[device] = payload.decode(errors="replace")
        elif retained or topic == self._topics.status:  # the will of an earlier connection may come late
            self._held[topic] = payload.decode(errors="replace")

    async def step(self, client: Client) -> None:
        """Make corrections, publish what has changed, and clear the topics of what was deleted."""
        asked, self._asked = self._asked, {}
        try:
            if asked:
                await self._publish(client, await asyncio.to_thread(self._correct, asked))
            wanted, kept = await asyncio.to_thread(self._wanted)
        except UnavailableError:
            await self._publish(client, {self._topics.status: "offline"})
            raise
        # Entities go before their states do, and "online" comes last, when all that it vouches for is true.
        gone = sorted(
            self._held.keys() - wanted.keys() - kept, key=lambda topic: not topic.endswith("/config")
        )
        await self._publish(client, dict.fromkeys(gone, "") | wanted)
        if self._site not in self._runtime.config_cache.configs:
            raise no_site(self._site)

    async def cut_off(self) -> None:
        """Nothing to do: the broker publishes the last will."""

    async def _publish(self, client: Client, messages: Retained) -> None:
        for topic, payload in messages.items():
            if self._held.get(topic) != payload:
                await client.publish(topic, payload, qos=1, retain=True)
                self._held[topic] = payload
                if not payload:
                    del self._held[topic]

    def _wanted(self) -> tuple[Retained, set[str]]:
        online = {self._topics.status: "online"}
        config = self._runtime.config_cache.configs.get(self._site)
        if config is None:
            return online, set()
        presence = self._presence.read(config, self._runtime.snapshots(config.id))
        if config is not self._config:
            self._config, self._discovery = config, self._topics.discovery(config)
        return self._topics.values(config, presence) | self._discovery | online, self._topics.states(config)

    def _correct(self, asked: Mapping[str, str]) -> Retained:
        """Make the corrections that were asked for. Returns the messages that say how each went."""
        config, outcomes = self._runtime.config_cache.current(self._site), {}
        for device in config.enrolled.values():
            topic = self._topics.device(device.name)
            if zone := asked.get(topic):
                problem = None
                try:
                    corrections.correct(self._runtime, config, device.name, zone)
                except (BadInputError, ConflictError, NotFoundError) as error:
                    problem = str(error)
                outcomes[f"{topic}/correction"] = json.dumps({"problem": problem})
        return outcomes


def _with_occupancy(config: SiteConfig) -> Iterable[str]:
    """The zones that have an occupied sensor: none, until a person carries some device."""
    return config.zones if any(device.carried for device in config.enrolled.values()) else ()


def _online(is_online: bool) -> str:
    return "online" if is_online else "offline"
