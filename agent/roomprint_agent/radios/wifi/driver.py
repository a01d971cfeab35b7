"""Chooses a Wi-Fi adapter, and the way in which it beacons."""

import logging
from pathlib import Path
from typing import Final

from typing_extensions import override

from roomprint_agent.radios.base import AUTO, Driver, HungError, RadioError, Task
from roomprint_agent.radios.linux import country_fix, find_tool
from roomprint_agent.radios.wifi.adapter import (
    ADAPTER_FIX,
    WifiAdapter,
    carries_uplink,
    uplink_interfaces,
    wifi_adapters,
)
from roomprint_agent.radios.wifi.beacon import HostapdBeacon, InjectedBeacon
from roomprint_agent.radios.wifi.claim import claim, is_claimed, restore
from roomprint_agent.radios.wifi.hopping import TuningTime
from roomprint_agent.radios.wifi.iw import AccessPoint, busiest_channels, widest_channels
from roomprint_shared.addresses import mac_bytes
from roomprint_shared.channels import band_of
from roomprint_shared.wire import Orders

log = logging.getLogger(__name__)

# Allowed in every country.
_USUAL_BEACON_CHANNEL: Final = 6


class WifiDriver(Driver):
    """Captures in monitor mode, and beacons through hostapd or else by injecting frames."""

    radio = "wifi"
    _adapter: WifiAdapter

    def __init__(self, wanted: str, folder: Path, server_host: str | None) -> None:
        """`wanted` is an interface's name or address, or "auto" for one that is spare."""
        self._wanted, self._folder, self._server_host = wanted, folder, server_host
        self.expected = wanted != AUTO
        self._scanned = self._was_reset = False
        self._access_points: list[AccessPoint] = []
        self._tuning = TuningTime()

    @override
    def find(self) -> str:
        adapters = wifi_adapters()
        # The uplink's adapter is a client like any other to the neighbouring monitors.
        self.addresses = sorted({own for each in adapters for own in (each.address, each.current_address)})
        self._adapter = self._spare(adapters) if self._wanted == AUTO else self._named(adapters)
        self._wanted, self.expected = self._adapter.address, True
        return self._adapter.name

    def _named(self, adapters: list[WifiAdapter]) -> WifiAdapter:
        for adapter in adapters:
            if adapter.is_called(self._wanted):
                return adapter
        raise RadioError(
            f"the Wi-Fi adapter {self._wanted} is missing", "Plug it in; the agent is waiting for it."
        )

    def _spare(self, adapters: list[WifiAdapter]) -> WifiAdapter:
        unused = [adapter for adapter in adapters if not adapter.networked]
        uplinks = uplink_interfaces(self._server_host) if unused else set()
        if unused and not uplinks:
            # At boot, the interface that is about to become the uplink looks as spare as any.
            raise RadioError(
                "no Wi-Fi adapter is chosen until the network is up",
                "Connect it, or name an adapter with --wifi.",
            )
        for adapter in unused:
            # One of any other type is at work for another program.
            is_free = adapter.type() == "managed" and not carries_uplink(adapter, uplinks)
            if (is_free or is_claimed(adapter, self._folder)) and "monitor" in adapter.abilities().modes:
                return adapter
        raise RadioError("no spare Wi-Fi adapter has monitor mode", ADAPTER_FIX)

    @override
    def capture(self) -> Task:
        from roomprint_agent.radios.wifi.capture import WifiCapture

        abilities = self._adapter.abilities()
        if "monitor" not in abilities.modes:
            raise RadioError(f"{self._adapter.name} has no monitor mode", ADAPTER_FIX)
        self._claim()
        if not self._scanned:
            self._look_for_access_points()
        return WifiCapture(self._adapter, abilities.channels, self._access_points, self._tuning)

    @override
    def refresh(self) -> None:
        self._scanned = False

    def _look_for_access_points(self) -> None:
        try:
            self._adapter.configure("managed", up=True)
            # A scan stays on a channel for about one beacon, so it can miss a lone access point.
            found = self._adapter.scan() or self._adapter.scan()
        except HungError:
            raise
        except RadioError as error:  # capturing may still work
            log.warning("wifi: could not look for access points: %s", error)
            found = []
        # After a reset for silence, finding none means that the adapter is still deaf.
        if busiest_channels(found) or not self._was_reset:
            self._access_points = found
            self.nearby_channels, self.nearby_widths = busiest_channels(found), widest_channels(found)
        self._scanned, self._was_reset = True, False

    @override
    def beacon(self, orders: Orders) -> Task:
        name, abilities = self._adapter.name, self._adapter.abilities()
        channel = orders.channels[0] if orders.channels else _USUAL_BEACON_CHANNEL
        if (address := mac_bytes(orders.beacon or "")) is None:
            raise RadioError(
                "the server gave no BSSID to beacon as", "Upgrade the agent to the server's version."
            )
        if channel not in abilities.transmit_channels or band_of(channel) == "6":
            raise RadioError(
                f"{name} may not beacon on channel {channel} in this regulatory domain",
                f"Choose channel 1, 6 or 11, or {country_fix()}",
            )
        if "AP" in abilities.modes and find_tool("hostapd"):
            self._claim()
            return HostapdBeacon(self._adapter, address.hex(":"), channel, self._folder)
        if "monitor" not in abilities.modes:
            raise RadioError(f"{name} can neither be an access point nor inject frames", ADAPTER_FIX)
        self._claim()
        return InjectedBeacon(self._adapter, address.hex(":"), channel)

    def _claim(self) -> None:
        self._adapter.ensure_unblocked()
        claim(self._adapter, self._folder, self._server_host)

    @override
    def reset(self) -> None:
        # When its last interface goes down, the kernel stops the hardware; most drivers reload its firmware.
        self._claim()
        self._adapter.configure("managed", up=False)
        self._scanned, self._was_reset = False, True

    @override
    def release(self) -> None:
        restore(self._folder)
