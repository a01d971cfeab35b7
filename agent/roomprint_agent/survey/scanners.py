"""The surveyor's radio: the strongest level of each transmitter in one scan."""

import sys
import time
from collections.abc import Iterable, Sequence
from typing import Final, Protocol

from typing_extensions import override

from roomprint_agent.radios.base import AUTO, POLL_S, RadioError, Task
from roomprint_agent.radios.choice import ble_driver
from roomprint_agent.radios.linux import CAP_NET_ADMIN, CAP_NET_RAW, PRIVILEGE_FIX, has_capability, run
from roomprint_shared.wire import Orders, Radio, is_possible

# Ten beacons of each monitor, and no more than a step or two of walking.
SCAN_S: Final = 1.0


class Scanner(Protocol):
    """A radio that listens for monitors' beacons, about SCAN_S seconds at a time."""

    def scan(self, channels: Sequence[int]) -> dict[str, float]:
        """dBm by BSSID or beacon identity."""

    def close(self) -> None:
        """Leave the adapter as it was found."""


def open_scanner(radio: Radio, adapter: str) -> Scanner:
    """A scanner on the named adapter. Raises RadioError at once if it cannot scan."""
    return BleScanner(adapter) if radio == "ble" else WifiScanner(adapter)


def strongest(levels: Iterable[tuple[str, float]]) -> dict[str, float]:
    """The highest possible level of each address, in dBm."""
    possible = ((address, rssi) for address, rssi in levels if is_possible(rssi))
    return dict(sorted(possible, key=lambda level: level[1]))


class BleScanner(Scanner):
    """Hears monitors' iBeacons through the same capture task that a monitor uses."""

    def __init__(self, adapter: str) -> None:
        self._driver = ble_driver(adapter)
        self._task: Task | None = None
        self._started()
        self._stop()

    def _started(self) -> Task:
        if self._task is None:
            self._driver.find()
            self._task = self._driver.capture()
        return self._task

    @override
    def scan(self, channels: Sequence[int]) -> dict[str, float]:
        try:
            task = self._started()
            heard, end = [], time.monotonic() + SCAN_S
            while time.monotonic() < end:
                time.sleep(POLL_S)
                heard += task.poll(Orders(), 0)
            task.check()
        except (RadioError, OSError):
            self._stop()
            raise
        if not has_capability(CAP_NET_RAW):
            self._stop()  # through bleak, only a new scan clears the adapter's duplicate filter
        return strongest((one.beacon, one.rssi) for one in heard if one.beacon)

    def _stop(self) -> None:
        task, self._task = self._task, None
        if task:
            task.close()

    @override
    def close(self) -> None:
        self._stop()
        self._driver.release()


class WifiScanner(Scanner):
    """Ordinary scans need no monitor mode and keep a connection, so a laptop's or Pi's own Wi-Fi will do."""

    def __init__(self, adapter: str) -> None:
        from roomprint_agent.radios.wifi.adapter import wifi_adapters

        if sys.platform != "linux":
            raise RadioError("scanning Wi-Fi needs Linux", "Survey with a carried device instead (--device).")
        if not has_capability(CAP_NET_ADMIN):
            raise RadioError("not allowed to scan Wi-Fi", PRIVILEGE_FIX)
        named = (each for each in wifi_adapters() if adapter == AUTO or each.is_called(adapter))
        if (found := next((each for each in named if each.type() == "managed"), None)) is None:
            raise RadioError(
                "there is no such Wi-Fi adapter, or it is busy", "Name a free one with --adapter."
            )
        found.ensure_unblocked()
        self._adapter, self._found_up = found, found.is_up()
        run("ip", "link", "set", "dev", found.name, "up")

    @override
    def scan(self, channels: Sequence[int]) -> dict[str, float]:
        heard, end = [], time.monotonic() + SCAN_S
        while time.monotonic() < end:
            heard += self._adapter.scan(channels)
        return strongest((one.address, one.rssi) for one in heard)

    @override
    def close(self) -> None:
        if not self._found_up:
            run("ip", "link", "set", "dev", self._adapter.name, "down")
