"""Enrolled devices' zones and zones' counts as retained messages, with Home Assistant's discovery."""

import asyncio
import hashlib
import json
import math
import re
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from typing import Any, Final

from aiomqtt import Client, Will
from sqlalchemy import select

from roomprint.integrations.mqtt.settings import MqttSettings
from roomprint.operations.history import events
from roomprint.operations.site.config import SiteConfig
from roomprint.operations.tracking import snapshots
from roomprint.operations.tracking.snapshots import EstimateSnapshot
from roomprint.runtime.base import Runtime
from roomprint.storage.models import Device
from roomprint.storage.store import no_site
from roomprint_shared.errors import UnavailableError

# Payloads by topic.
Retained = dict[str, str]

# Home Assistant stores every change, and the count of a busy zone changes each second.
COUNT_EVERY_S: Final = 5.0
AWAY: Final = "not_home"
UNKNOWN: Final = "None"  # which Home Assistant shows as unknown
# Home Assistant puts a person in its home zone by this attribute, and not by the tracker's state.
_IN_ZONES: Final = "{{ {'in_zones': ['zone.home'] if value == 'home' else []} | tojson }}"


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
        self.ours = [
            self.status,
            self._listening,
            f"{self._root}/devices/+/+",
            f"{self._root}/zones/+/count",
            f"{self._discovery}/+/{self._node}/+/config",
        ]

    def discovery(self, config: SiteConfig) -> Retained:
        """The messages that create Home Assistant's entities."""
        return dict(self._entities(config))

    def devices(
        self, config: SiteConfig, shown: Sequence[EstimateSnapshot], zones: Mapping[str, str]
    ) -> Retained:
        """`zones` are those of the devices' last events, so that these messages and webhooks agree."""
        listening = any(snapshot.listening for snapshot in shown)
        messages = {self._listening: _online(listening)}
        for key, device in config.enrolled.items():
            found = snapshots.find(shown, key)
            state = found[0].state[found[1]] if found else "away" if listening else "unavailable"
            zone, topic = zones.get(device.name), self._device(device.name)
            if state != "unavailable":  # an outage must not read as everyone leaving
                here = zone is not None or state not in ("away", "outside")
                messages[f"{topic}/zone"] = zone or (UNKNOWN if here else AWAY)
                messages[f"{topic}/presence"] = "home" if here else AWAY
            messages[f"{topic}/availability"] = _online(state != "unavailable")
        return messages

    def counts(self, config: SiteConfig, shown: Sequence[EstimateSnapshot], now: float) -> Retained:
        """Each zone's count, or nothing while no monitor is listening."""
        if not any(snapshot.listening for snapshot in shown):
            return {}
        counts = snapshots.occupancy(shown, config, now).zones
        return {self._count(count.zone): str(count.devices) for count in counts if count.zone in config.zones}

    def states(self, config: SiteConfig) -> set[str]:
        """The topics that keep their last word while nothing is known."""
        devices = (self._device(device.name) for device in config.enrolled.values())
        return {f"{topic}/{leaf}" for topic in devices for leaf in ("zone", "presence")} | {
            self._count(zone) for zone in config.zones
        }

    def _entities(self, config: SiteConfig) -> Iterator[tuple[str, str]]:
        for device in config.enrolled.values():
            topic, name = self._device(device.name), slug(device.name)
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
        common = self._part_of(self._root, self._site, self._listening)
        for name in config.zones:
            count = {"name": f"{name} devices", "icon": "mdi:devices", "state_class": "measurement"}
            yield self._entity("sensor", f"zone_{slug(name)}", self._count(name), count | common)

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

    def _device(self, name: str) -> str:
        return f"{self._root}/devices/{slug(name)}"

    def _count(self, zone: str) -> str:
        return f"{self._root}/zones/{slug(zone)}/count"


class Publisher:
    """Publishes the difference between what the broker holds and what it should.

    The broker is the only record of what was published, so whatever was deleted while this server or the
    broker was down is removed as well.
    """

    name = "MQTT output"
    period_s = 0.5

    def __init__(self, settings: MqttSettings, runtime: Runtime) -> None:
        self._runtime, self._site, self._topics = runtime, settings.mqtt_site, Topics(settings)
        self.topics = [*self._topics.ours, self._topics.birth]
        self.will: Will | None = Will(self._topics.status, "offline", qos=1, retain=True)
        self._held: Retained = {}
        self._config: SiteConfig | None = None
        self._discovery: Retained = {}
        self._last_event = -1
        self._zones: dict[str, str] = {}
        self._counts: Retained = {}
        self._counted = -math.inf

    def receive(self, topic: str, payload: bytes, retained: bool) -> None:
        """Note what the broker retains, and when Home Assistant starts."""
        if topic == self._topics.birth:
            if payload == b"online" and not retained:  # this brings back entities deleted by hand
                self._held |= dict.fromkeys(self._discovery.keys() & self._held.keys(), "to be sent again")
        elif retained or topic == self._topics.status:  # the will of an earlier connection may come late
            self._held[topic] = payload.decode(errors="replace")

    async def step(self, client: Client) -> None:
        """Publish what has changed, and clear the topics of what was deleted."""
        try:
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
        config, now = self._runtime.config_cache.configs.get(self._site), self._runtime.store.clock()
        if config is None:
            return online, set()
        shown = self._runtime.snapshots(config.id)
        self._follow(config)
        if not self._counts or abs(now - self._counted) >= COUNT_EVERY_S:
            self._counts, self._counted = self._topics.counts(config, shown, now), now
        devices = self._topics.devices(config, shown, self._zones)
        return self._counts | devices | self._discovery | online, self._topics.states(config)

    def _follow(self, config: SiteConfig) -> None:
        with self._runtime.store.read(self._site) as site:
            last_event = events.last_id(site)
            if config is self._config and last_event == self._last_event:
                return
            placed = select(Device.name, Device.zone).filter_by(site_id=config.id)
            self._zones = {name: zone for name, zone in site.db.execute(placed) if zone}
        if config is not self._config:
            self._discovery = self._topics.discovery(config)
        self._config, self._last_event, self._counts = config, last_event, {}


def _online(is_online: bool) -> str:
    return "online" if is_online else "offline"
