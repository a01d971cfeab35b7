"""Nodes on the broker as monitors of one site."""

import asyncio
import logging
from typing import Final, Literal

from aiomqtt import Client, Will

from roomprint.integrations import peers
from roomprint.integrations.metrics import PEER_MESSAGES
from roomprint.integrations.mqtt import espresense, openmqttgateway
from roomprint.integrations.mqtt.nodes import Node
from roomprint.integrations.mqtt.reports import Firmware, Report, SiteNames
from roomprint.integrations.mqtt.settings import MqttSettings, Source
from roomprint.operations.site import node_zones
from roomprint.operations.site.config import SiteConfig
from roomprint.operations.site.monitors import MAX_MONITORS
from roomprint.runtime.base import Runtime
from roomprint.storage.models import Monitor
from roomprint_shared.errors import RoomprintError
from roomprint_shared.retrying import ThrottledLog

log = logging.getLogger(__name__)

# Their longest messages are about a kilobyte.
MAX_PAYLOAD_BYTES: Final = 8_192
# Topics cost nothing to make up. Past this many monitors, an admin creates each new one.
MAX_SELF_MADE_MONITORS: Final = 100
FIRMWARES: Final[dict[Source, Firmware]] = {"espresense": espresense, "openmqttgateway": openmqttgateway}

Outcome = Literal["taken", "ignored", "malformed", "dropped"]


class Listener:
    """Topics and payloads hold addresses and keys. Neither is logged, or kept past the next batch."""

    name = "MQTT input"
    period_s = 1.0
    will: Will | None = None

    def __init__(self, settings: MqttSettings, runtime: Runtime) -> None:
        self._runtime, self._site = runtime, settings.mqtt_site
        prefixes: dict[Source, str] = {
            "espresense": settings.mqtt_espresense_prefix,
            "openmqttgateway": settings.mqtt_openmqttgateway_prefix,
        }
        self._prefixes = {source: f"{prefixes[source]}/" for source in settings.sources}
        self.topics = [
            at + topic for source, at in self._prefixes.items() for topic in FIRMWARES[source].TOPICS
        ]
        self._warnings = ThrottledLog(log)
        self._known: SiteNames | None = None
        self._nodes: dict[str, Node] = {}
        self._rooms: dict[str, str] = {}  # by node, its room as it was typed

    def receive(self, topic: str, payload: bytes, retained: bool) -> None:
        """Parse a node's message, and add it to that node's next batch."""
        for source, prefix in self._prefixes.items():
            if topic.startswith(prefix):
                outcome = self._take(FIRMWARES[source], topic[len(prefix) :].split("/"), payload, retained)
                PEER_MESSAGES.labels(self._site, source, outcome).inc()

    async def step(self, client: Client | None = None) -> None:
        """A batch that ingest refuses is lost: a fresher one is on its way."""
        try:
            config = self._follow(await self._runtime.config_cache.config(self._site)).config
        except RoomprintError:
            self._nodes = {}
            raise
        now, admissions = self._runtime.store.clock.steady(), []
        self._nodes = {name: node for name, node in self._nodes.items() if not node.has_stopped(now)}
        for name, node in self._nodes.items():
            if node.is_due(now):
                readings, health, cadence_s = node.batch(now)
                # Both firmwares withhold devices: ESPresense the far ones, the gateways most phones.
                admissions.append(
                    peers.admit(
                        self._runtime,
                        config,
                        name,
                        "ble",
                        readings,
                        health,
                        cadence_s=cadence_s,
                        censored=True,
                    )
                )
        errors = await asyncio.gather(*admissions, return_exceptions=True)
        config = await self._runtime.config_cache.config(self._site)  # ingest may have made monitors
        self._follow(config)
        if new := {name: n for name, n in self._nodes.items() if n.needs_zone and name in config.monitors}:
            await asyncio.to_thread(self._give_zones, list(new))
            for node in new.values():
                node.needs_zone = False
        if first := {
            name: node.adjustment.first_db
            for name, node in self._nodes.items()
            if node.adjustment and name in config.monitors and config.monitors[name].adjustment_db is None
        }:
            await asyncio.to_thread(self._store_adjustments, first)
        if error := next(filter(None, errors), None):
            raise error

    async def cut_off(self) -> None:
        """Said at once: a slow gateway is trusted for so long that its devices would seem to have left."""
        for node in self._nodes.values():
            node.cut_off()
        await self.step()

    def _give_zones(self, names: list[str]) -> None:
        with self._runtime.store.record(self._site) as site:
            for name in names:
                node_zones.zone_from_name(site, name, self._rooms.get(name, name))

    def _store_adjustments(self, by_monitor: dict[str, float]) -> None:
        with self._runtime.store.edit(self._site) as site:
            for row in site.all(Monitor, Monitor.name.in_(by_monitor), Monitor.adjustment_db.is_(None)):
                row.adjustment_db = by_monitor[row.name]

    def _take(self, firmware: Firmware, levels: list[str], payload: bytes, retained: bool) -> Outcome:
        config = self._runtime.config_cache.configs.get(self._site)
        if config is None:
            return "dropped"
        if len(payload) > MAX_PAYLOAD_BYTES:
            return "malformed"
        try:
            report = firmware.parse(levels, payload, self._follow(config))
        except ValueError:
            return "malformed"
        if report and report.room and len(self._rooms) < MAX_MONITORS:
            self._rooms[report.node] = report.room
            return "taken"
        # What the broker has kept may be months old. Only a name or a status is still true.
        if report is None or (retained and report.online is None):
            return "ignored"
        if self._is_agent(report.node, config):
            self._warnings.warning(
                "a node has the name of our agent %r, and is ignored; rename it", report.node
            )
            return "dropped"
        return self._gather(firmware, report, config, retained)

    def _gather(self, firmware: Firmware, report: Report, config: SiteConfig, retained: bool) -> Outcome:
        now, node = self._runtime.store.clock.steady(), self._nodes.get(report.node)
        if node is None:
            monitor = config.monitors.get(report.node)
            expected = monitor and ("ble" in monitor.radios or not monitor.radios)
            if (retained and not report.online) or not (report.scans or expected):
                return "ignored"
            if not monitor and len(self._nodes.keys() | config.monitors.keys()) >= MAX_SELF_MADE_MONITORS:
                self._warnings.warning("the site has many monitors, so an admin must create each new node's")
                return "dropped"
            node = self._nodes[report.node] = Node(firmware, now, monitor.adjustment_db if monitor else None)
            node.addresses = [
                own for own, name in config.own_addresses["ble"].items() if name == report.node
            ][:1]
        if report.neighbour and (heard := self._nodes.get(report.neighbour[0])):
            heard.addresses = [report.neighbour[1]]  # so that our agents do not count it as a device
        return "taken" if node.take(report, now) else "dropped"

    def _follow(self, config: SiteConfig) -> SiteNames:
        """Lets go of deleted monitors, which a heartbeat would bring back."""
        if self._known is None or self._known.config is not config:
            for name in self._known.config.monitors.keys() - config.monitors.keys() if self._known else ():
                self._nodes.pop(name, None)
            self._known = SiteNames(config)
        return self._known

    def _is_agent(self, name: str, config: SiteConfig) -> bool:
        monitor = config.monitors.get(name)
        contact = self._runtime.ingest.contacts.get((monitor.id, "ble")) if monitor else None
        if contact is None or contact.health is None:
            return False
        return contact.health.takes_orders and contact.is_up(self._runtime.store.clock())
