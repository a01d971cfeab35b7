"""Scanning through the system's Bluetooth service: on macOS and Windows, and on Linux without privileges."""

import asyncio
import sys
from collections import Counter
from collections.abc import Coroutine
from contextlib import suppress
from typing import Any, Final, TypeVar

from bleak import BleakScanner
from bleak.backends.device import BLEDevice
from bleak.backends.scanner import AdvertisementData
from bleak.exc import BleakError
from bleak.uuids import normalize_uuid_16
from typing_extensions import override

from roomprint_agent.frames import batteries
from roomprint_agent.frames.ble import APPLE, eddystone_in, ibeacon_in
from roomprint_agent.frames.heard import Heard
from roomprint_agent.frames.levels import LevelCheck
from roomprint_agent.radios.base import Driver, RadioError, Task
from roomprint_shared.addresses import canonical
from roomprint_shared.wire import Orders

_Result = TypeVar("_Result")

_BATTERIES: Final = {normalize_uuid_16(uuid): decode for uuid, decode in batteries.DECODERS.items()}
_EDDYSTONE_SERVICE: Final = "0000feaa-0000-1000-8000-00805f9b34fb"
_TIMEOUT_S: Final = 15
# The event loop runs only inside `poll`, for long enough to take in what has queued up.
_TURN_S: Final = 0.02
# A chip that filters duplicates gives one report of each device in ten seconds.
_RATE_WINDOW_CHECKS, _POOR_GAP_S = 20, 4
# On macOS and Windows, bleak keeps every address and name that it has seen until the scan starts again.
_RESTART_CHECKS: Final = 60


class BleakCapture(Task):
    """A scan through bleak. It needs no privileges, but many adapters then report a device rarely."""

    def __init__(self, adapter: str | None) -> None:
        self._heard: list[Heard] = []
        self._reports: Counter[str] = Counter()
        self._checks = 0
        self._levels = LevelCheck()
        self._poor_rate: RadioError | None = None
        self._loop = asyncio.Runner()
        try:
            self._scanner = self._run(self._start(adapter))
        except RadioError:
            self._loop.close()
            raise

    def _run(self, work: Coroutine[Any, Any, _Result]) -> _Result:
        try:
            return self._loop.run(asyncio.wait_for(work, _TIMEOUT_S))
        except (BleakError, OSError, EOFError) as error:
            raise RadioError(
                f"the system's Bluetooth service cannot scan: {error}",
                "Turn Bluetooth on and allow this program to use it; on Linux, start bluetoothd.",
            ) from error

    async def _start(self, adapter: str | None) -> BleakScanner:
        scanner = BleakScanner(
            self._on_report,
            # macOS has no passive scan, and BlueZ's reports only large changes of level.
            scanning_mode="passive" if sys.platform == "win32" else "active",
            bluez={"adapter": adapter, "filters": {"DuplicateData": True}} if adapter else {},
            cb={"use_bdaddr": True},
        )
        await scanner.start()
        return scanner

    def _on_report(self, device: BLEDevice, advertisement: AdvertisementData) -> None:
        beacon = ibeacon_in(advertisement.manufacturer_data.get(APPLE, b"")) or eddystone_in(
            advertisement.service_data.get(_EDDYSTONE_SERVICE, b"")
        )
        # Only BlueZ says which type an address is of.
        kind = (
            device.details.get("props", {}).get("AddressType") if isinstance(device.details, dict) else None
        )
        random = kind == "random" if kind else None
        levels = (decode(advertisement.service_data.get(uuid, b"")) for uuid, decode in _BATTERIES.items())
        battery = next(filter(None, levels), None)
        self._heard.append(
            Heard(canonical(device.address), advertisement.rssi, None, random, beacon, battery)
        )

    @override
    def poll(self, orders: Orders, server_time: float) -> list[Heard]:
        self._loop.run(asyncio.sleep(_TURN_S))
        heard, self._heard = self._heard, []
        self.pulse += len(heard)
        self._levels.add(heard)
        self._reports.update(one.address for one in heard)
        return heard

    @override
    def check(self) -> None:
        self._checks += 1
        if self._checks % _RATE_WINDOW_CHECKS == 0 and self._reports:
            self._poor_rate = poor_rate(_RATE_WINDOW_CHECKS / max(self._reports.values()))
            self._reports.clear()
        problem = self._levels.problem()
        self.trouble = RadioError(f"the adapter {problem}", "Use another.") if problem else self._poor_rate
        self.listening = self._levels.usable
        if self._checks % _RESTART_CHECKS == 0:
            self._run(self._scanner.stop())
            self._run(self._scanner.start())

    @override
    def close(self) -> None:
        with self._loop, suppress(RadioError):
            self._run(self._scanner.stop())


def poor_rate(best_gap_s: float) -> RadioError | None:
    """A fault to report if even the best-heard device's reports are too many seconds apart."""
    if best_gap_s < _POOR_GAP_S:
        return None
    return RadioError(
        f"the report rate is poor: even the best-heard device is reported only every {best_gap_s:.0f} s",
        "On Linux, give the agent CAP_NET_RAW, so that it turns off the adapter's duplicate filter.",
    )


class PortableDriver(Driver):
    """For macOS and Windows, where the system chooses the adapter and allows only scanning."""

    radio = "ble"

    @override
    def find(self) -> str:
        return "the system's adapter"

    @override
    def capture(self) -> Task:
        return BleakCapture(None)

    @override
    def beacon(self, orders: Orders) -> Task:
        raise RadioError("only a Linux monitor can beacon", "Survey with a carried device instead.")

    @override
    def reset(self) -> None:
        """Starting the scan again is all that can be done."""

    @override
    def release(self) -> None:
        """Nothing was changed."""
