"""Sends the server the inventory whenever it changes, and each scanner's batch once a second."""

import asyncio
import logging
from datetime import timedelta
from typing import Any, Final

from homeassistant.components import bluetooth
from homeassistant.components.bluetooth import MONOTONIC_TIME, BluetoothServiceInfoBleak
from homeassistant.core import HomeAssistant, callback
from homeassistant.helpers.event import async_track_time_interval

from .adverts import Subscriptions
from .client import RefusedError, ServerError
from .coordinator import Coordinator
from .identities import ibeacon_in
from .inventory import read_inventory
from .monitor import Heard, ScannerMonitor

log = logging.getLogger(__name__)

PERIOD_S: Final = 1.0  # as roomprint's own agents report


class Forwarder:
    """The agent's side of the integration. It all runs on the event loop, and nothing in it blocks."""

    def __init__(self, hass: HomeAssistant, coordinator: Coordinator) -> None:
        self._hass, self._coordinator, self._client = hass, coordinator, coordinator.client
        self._subscriptions = Subscriptions(hass, self._receive, strangers=coordinator.strangers)
        self._monitors: dict[str, ScannerMonitor] = {}  # by source
        self._names: dict[str, str] = {}  # of their monitors at the server
        self._listed: object = None  # what the last inventory was sent for
        self._problem: str | None = None

    async def run(self) -> None:
        """Forward until cancelled. While the server is away, readings wait and nothing is sent."""
        # On a timer of its own, so that a slow request does not delay finding a phone's new address.
        period = timedelta(seconds=PERIOD_S)
        stop = async_track_time_interval(self._hass, self._follow, period, cancel_on_shutdown=True)
        try:
            self._follow()
            while True:
                due = self._hass.loop.time() + PERIOD_S
                if self._coordinator.last_update_success:
                    await self._report()
                else:
                    self._listed = None  # the server may come back from a backup
                await asyncio.sleep(due - self._hass.loop.time())
        finally:
            stop()
            self._subscriptions.close()

    def diagnostics(self) -> dict[str, Any]:
        """Figures that name no scanner, device or address."""
        scanners = [
            {"sent": monitor.sent, "waiting": monitor.backlog}
            | {key: value for key, value in self._health(monitor).items() if key != "addresses"}
            for monitor in self._monitors.values()
        ]
        return {"scanners": scanners, "failing": self._problem is not None}

    @callback
    def _follow(self, _: object = None) -> None:
        self._subscriptions.follow(self._coordinator.data.devices.values())

    @callback
    def _receive(self, advert: BluetoothServiceInfoBleak) -> None:
        heard = Heard(advert.address, advert.rssi, ibeacon_in(advert.manufacturer_data), advert.time)
        self._monitor(advert.source).hear(heard)

    def _monitor(self, source: str) -> ScannerMonitor:
        if source not in self._monitors:
            self._monitors[source] = ScannerMonitor(source)
        return self._monitors[source]

    async def _report(self) -> None:
        problems = [await self._send_inventory()]
        problems += await asyncio.gather(*map(self._send_batch, self._names))
        problem = next(filter(None, problems), None)
        if problem and not self._problem:
            log.warning("Readings are not reaching the server: %s", problem)
        self._problem = problem

    async def _send_inventory(self) -> str | None:
        inventory = read_inventory(self._hass)
        # A zone that is made at the server may be one of the areas, and the inventory links the two.
        listed = inventory, [zone["name"] for zone in self._coordinator.data.zones.values()]
        if listed != self._listed:
            try:
                self._names = await self._client.put_inventory(inventory)
            except ServerError as error:
                return str(error)
            self._listed = listed
            self._monitors = {source: self._monitor(source) for source in self._names}
        return None

    async def _send_batch(self, source: str) -> str | None:
        monitor = self._monitor(source)
        batch = monitor.batch(MONOTONIC_TIME())
        rate = sum(reading["age"] < PERIOD_S for reading in batch["readings"]) / PERIOD_S
        health = self._health(monitor) | {"frames_per_s": rate}
        batch |= {"monitor": self._names[source], "radio": "ble", "health": health}
        try:
            monitor.idle = await self._client.post_batch(batch) == "idle"
        except ServerError as error:
            if isinstance(error, RefusedError):  # such as when its monitor has been deleted
                monitor.settle(accepted=False)
                self._listed = None
            return str(error)
        monitor.settle(accepted=True)
        return None

    def _health(self, monitor: ScannerMonitor) -> dict[str, Any]:
        scanner = bluetooth.async_scanner_by_source(self._hass, monitor.source)
        chosen_only = not self._coordinator.strangers
        return monitor.health(scanner, self._subscriptions.chosen) | {"chosen_only": chosen_only}
