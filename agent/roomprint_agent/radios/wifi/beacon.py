"""Beaconing for a survey: as an access point that admits nobody, or by injecting frames."""

import secrets
import subprocess
import time
from pathlib import Path
from typing import Final

from typing_extensions import override

from roomprint_agent.frames.heard import Heard
from roomprint_agent.radios.base import RadioError, Task
from roomprint_agent.radios.linux import tool
from roomprint_agent.radios.wifi.adapter import WifiAdapter
from roomprint_shared.channels import band_of
from roomprint_shared.wire import Orders

NETWORK_NAME: Final = "roomprint-survey"
# In units of 1.024 ms. A passive scan stays about this long on a channel.
_BEACON_INTERVAL: Final = 100
_START_TIMEOUT_S: Final = 20
_STOP_TIMEOUT_S: Final = 5


def hostapd_config(interface: str, bssid: str, channel: int) -> str:
    """An access point that no client can join: its allow list is empty, and its key is random."""
    settings = {
        "interface": interface,
        "bssid": bssid,
        "ssid": NETWORK_NAME,
        "hw_mode": "g" if band_of(channel) == "2.4" else "a",
        "channel": channel,
        "beacon_int": _BEACON_INTERVAL,
        "macaddr_acl": 1,
        "wpa": 2,
        "rsn_pairwise": "CCMP",
        "wpa_psk": secrets.token_hex(32),
        # Otherwise it logs the address of each phone that comes near.
        "logger_stdout": 0,
        "logger_syslog": 0,
    }
    return "".join(f"{name}={value}\n" for name, value in settings.items())


class HostapdBeacon(Task):
    """Runs hostapd as a child process, with its configuration and log in `folder`."""

    def __init__(self, adapter: WifiAdapter, bssid: str, channel: int, folder: Path) -> None:
        self._adapter = adapter
        self.channels = [channel]
        adapter.configure("managed", up=False)
        config, self._log = folder / "hostapd.conf", folder / "hostapd.log"
        config.write_text(hostapd_config(adapter.name, bssid, channel))
        with self._log.open("wb") as output:
            # If the agent is killed, the kernel stops hostapd too.
            command = [tool("setpriv"), "--pdeathsig", "TERM", tool("hostapd"), str(config)]
            self._hostapd = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=output, stderr=output)
        deadline = time.monotonic() + _START_TIMEOUT_S
        while "AP-ENABLED" not in self._said():
            if self._hostapd.poll() is not None or time.monotonic() > deadline:
                self.close()
                raise RadioError(f"hostapd did not start on {adapter.name}: {self._said()}")
            time.sleep(0.05)

    def _said(self) -> str:
        return self._log.read_text(errors="replace")

    @override
    def poll(self, orders: Orders, server_time: float) -> list[Heard]:
        return []

    @override
    def check(self) -> None:
        self._adapter.ensure_working(monitoring=False)
        if self._hostapd.poll() is not None or "DISABLED" in self._said().partition("AP-ENABLED")[2]:
            raise RadioError(f"hostapd stopped beaconing on {self._adapter.name}")

    @override
    def close(self) -> None:
        self._hostapd.terminate()
        try:
            self._hostapd.wait(_STOP_TIMEOUT_S)
        except subprocess.TimeoutExpired:
            self._hostapd.kill()
            self._hostapd.wait()


class InjectedBeacon(Task):
    """Injects one beacon frame on each poll, which is as often as an access point sends them."""

    def __init__(self, adapter: WifiAdapter, bssid: str, channel: int) -> None:
        from roomprint_agent.radios.wifi.packets import packet_socket

        self._adapter = adapter
        self.channels = [channel]
        self._frame = beacon_frame(bssid, channel)
        adapter.configure("monitor", up=True)
        adapter.tune(channel)
        self._socket = packet_socket(adapter.name, receiving=False)

    @override
    def poll(self, orders: Orders, server_time: float) -> list[Heard]:
        self._socket.ins.send(self._frame)
        return []

    @override
    def check(self) -> None:
        self._adapter.ensure_working(monitoring=True)

    @override
    def close(self) -> None:
        self._socket.close()


def beacon_frame(bssid: str, channel: int) -> bytes:
    """An access point's beacon behind an empty radiotap header, ready to inject."""
    from scapy.layers.dot11 import Dot11, Dot11Beacon, Dot11Elt, RadioTap

    six_mbit_basic_rate = b"\x8c"
    return bytes(
        RadioTap()
        / Dot11(type="Management", subtype=8, addr1="ff:ff:ff:ff:ff:ff", addr2=bssid, addr3=bssid)
        / Dot11Beacon(beacon_interval=_BEACON_INTERVAL, cap="ESS+privacy")
        / Dot11Elt(ID="SSID", info=NETWORK_NAME)
        / Dot11Elt(ID="Supported Rates", info=six_mbit_basic_rate)
        / Dot11Elt(ID="DSSS Set", info=bytes([channel]))
    )
