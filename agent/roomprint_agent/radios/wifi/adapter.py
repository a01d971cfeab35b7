"""Wi-Fi interfaces: which there are, which are busy, and how to set one up."""

import json
import socket
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Final

from roomprint_agent.radios.base import RadioError
from roomprint_agent.radios.linux import ensure_unblocked, run
from roomprint_agent.radios.wifi.iw import Abilities, AccessPoint, parse_abilities, parse_scan
from roomprint_shared.addresses import canonical
from roomprint_shared.channels import frequency_mhz

_NET: Final = Path("/sys/class/net")
_IFF_UP: Final = 1
_ARPHRD_RADIOTAP: Final = 803
ADAPTER_FIX: Final = (
    "Plug in a USB adapter with an MT7612U, MT7610U or RT3070 chip; "
    "the Pi's own Wi-Fi has no monitor mode, and BLE alone works."
)


@dataclass(frozen=True)
class WifiAdapter:
    """One network interface of a Wi-Fi radio (`phy`), as it was when it was listed."""

    name: str
    index: int
    phy: str
    # The maker's address: it outlasts renaming, replugging and the addresses that we and others set.
    address: str
    current_address: str
    # It has an IP address or belongs to a bridge.
    networked: bool

    def is_called(self, name_or_address: str) -> bool:
        """Whether a setting means this interface, by name or by address in any spelling."""
        return name_or_address == self.name or canonical(name_or_address) == self.address

    def abilities(self) -> Abilities:
        """Ask `iw` for the radio's modes and channels."""
        return parse_abilities(run("iw", "phy", self.phy, "info"))

    def type(self) -> str:
        """Its interface type as `iw` prints it, such as "managed" or "monitor"."""
        return run("iw", "dev", self.name, "info").partition("\ttype ")[2].partition("\n")[0]

    def is_up(self) -> bool:
        """Whether it is administratively up, connected or not."""
        return bool(self._number("flags") & _IFF_UP)

    def ensure_unblocked(self) -> None:
        """Raise RadioError if rfkill blocks it."""
        ensure_unblocked(self.name, _NET / self.name / "phy80211", "wifi")

    def ensure_working(self, *, monitoring: bool) -> None:
        """Raise RadioError if it is unplugged, down or out of monitor mode. Reads only sysfs."""
        if self._number("ifindex") != self.index:
            raise RadioError(f"{self.name} was unplugged")
        if not self.is_up():
            self.ensure_unblocked()
            raise RadioError(f"{self.name} went down")
        if monitoring and self._number("type") != _ARPHRD_RADIOTAP:
            raise RadioError(
                f"another program took {self.name} out of monitor mode",
                "If this repeats, stop wpa_supplicant or iwd from managing it.",
            )

    def configure(self, interface_type: str, *, up: bool, address: str | None = None) -> None:
        """Take it down, set its type and optionally its address, and bring it up again if `up`."""
        run("ip", "link", "set", "dev", self.name, "down")  # neither type nor address can change while up
        run("iw", "dev", self.name, "set", "type", interface_type)
        if address and address != (_NET / self.name / "address").read_text().strip():
            run("ip", "link", "set", "dev", self.name, "address", address)
        if up:
            run("ip", "link", "set", "dev", self.name, "up")

    def tune(self, channel: int, *width: int | str) -> None:
        """Move it to a channel, with any width as `iw` takes it. Some adapters need half a second."""
        run("iw", "dev", self.name, "set", "freq", frequency_mhz(channel), *width)

    def scan(self, channels: Sequence[int] = ()) -> list[AccessPoint]:
        """Listen for beacons, on these channels or on all. Nothing is transmitted."""
        only = ["freq", *map(frequency_mhz, channels)] if channels else []
        return parse_scan(run("iw", "dev", self.name, "scan", *only, "flush", "passive"))

    def _number(self, attribute: str) -> int:
        try:
            return int((_NET / self.name / attribute).read_text(), 0)
        except OSError as error:
            raise RadioError(f"{self.name} was unplugged") from error


def wifi_adapters() -> list[WifiAdapter]:
    """Every Wi-Fi interface of this machine, in use or not."""
    if not any(_NET.glob("*/phy80211")):
        return []
    adapters = []
    for link in json.loads(run("ip", "-json", "address")):
        phy = _NET / link["ifname"] / "phy80211"
        if phy.exists():
            networked = "master" in link or any(ip["scope"] == "global" for ip in link["addr_info"])
            address = link.get("permaddr", link["address"])
            adapters.append(
                WifiAdapter(
                    link["ifname"], link["ifindex"], phy.resolve().name, address, link["address"], networked
                )
            )
    return adapters


def uplink_interfaces(server_host: str | None) -> set[str]:
    """Those that reach the server, and those of default routes, which any tunnel to it rides on."""
    routes = [
        route
        for family in ("-4", "-6")
        for route in json.loads(run("ip", "-json", family, "route", "list", "default"))
    ]
    if server_host:
        with suppress(OSError, RadioError):  # no name service or no route, for now
            for *_, (address, *_) in socket.getaddrinfo(server_host, None, type=socket.SOCK_STREAM):
                routes += json.loads(run("ip", "-json", "route", "get", address))
    names = {hop["dev"] for route in routes for hop in route.get("nexthops", [route]) if "dev" in hop}
    return {beneath for name in names - {"lo"} for beneath in _with_those_beneath(name)}


def _with_those_beneath(name: str) -> set[str]:
    """A bridge, bond or VLAN sends through other interfaces."""
    lower = (link.name.removeprefix("lower_") for link in (_NET / name).glob("lower_*"))
    return {name}.union(*map(_with_those_beneath, lower))


def carries_uplink(adapter: WifiAdapter, uplinks: set[str]) -> bool:
    """Whether any interface of the adapter's radio is an uplink. They all share its channel."""
    return any((_NET / name / "phy80211").resolve().name == adapter.phy for name in uplinks)
