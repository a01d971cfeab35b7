"""Advertising as an iBeacon, through the kernel's management socket.

This works without bluetoothd, and on the kernels that refuse the extended commands which BlueZ sends
(https://github.com/raspberrypi/linux/issues/7473).
"""

from contextlib import suppress
from struct import Struct, pack
from typing import Final

from typing_extensions import override

from roomprint_agent.frames.ble import APPLE, IBEACON, IBEACON_PREFIX
from roomprint_agent.frames.heard import Heard
from roomprint_agent.radios.base import RadioError, Task
from roomprint_agent.radios.ble.adapter import BleAdapter
from roomprint_agent.radios.ble.management import advertising_interval, command
from roomprint_shared.addresses import parse_ibeacon
from roomprint_shared.wire import Orders

# The iBeacon specification's interval: ten chances to be heard in each second of a survey.
INTERVAL_MS: Final = 100
# The format requires a level at one metre. Ours is nominal, and nothing in roomprint reads it.
_ONE_METRE_DBM: Final = -59
_MANUFACTURER_DATA: Final = 0xFF
_SET_LE, _READ_FEATURES, _ADD_ADVERTISING, _REMOVE_ADVERTISING = 0x000D, 0x003D, 0x003E, 0x003F
# Instance, flags (none, so nothing can connect), duration, timeout, and the data's and response's lengths.
_ADVERTISEMENT: Final = Struct("<BIHHBB")
# In the answer to _READ_FEATURES.
_MOST_INSTANCES_AT, _INSTANCES_AT = 6, 8
# The kernel keeps an advertisement when its process dies, so ours has a timeout and is renewed in time.
_TIMEOUT_S, _RENEWAL_CHECKS = 15, 5


def apple_data(identity: str | None) -> bytes:
    """The manufacturer data that announces an iBeacon identity."""
    if (parts := parse_ibeacon(identity or "")) is None or max(parts[1:]) > 0xFFFF:
        raise RadioError("the server gave no iBeacon identity", "Upgrade the agent to the server's version.")
    uuid, major, minor = parts
    return IBEACON_PREFIX + IBEACON.pack(uuid.bytes, major, minor, _ONE_METRE_DBM)


class KernelBeacon(Task):
    """Advertises one iBeacon identity until it is closed. Needs CAP_NET_ADMIN, and a powered adapter."""

    def __init__(self, adapter: BleAdapter, identity: str | None) -> None:
        self._adapter = adapter
        structure = pack("<BH", _MANUFACTURER_DATA, APPLE) + apple_data(identity)
        self._data = bytes([len(structure)]) + structure
        self._checks = 0
        self._command(_SET_LE, b"\x01")  # bluetoothd does this, where it runs
        features = self._command(_READ_FEATURES)
        free = set(range(1, features[_MOST_INSTANCES_AT] + 1)).difference(features[_INSTANCES_AT:])
        if not free:
            raise RadioError(
                f"{adapter.name} has no room for another advertisement", "Stop others that advertise on it."
            )
        self._instance = min(free)
        self._advertise()

    def _command(self, opcode: int, parameters: bytes = b"") -> bytes:
        try:
            return command(self._adapter.number, opcode, parameters)
        except OSError as error:
            self._adapter.ensure_working()
            raise RadioError(
                f"{self._adapter.name} cannot advertise: {error}",
                "Stop other programs that use it, or try another adapter. `sudo dmesg` may say more.",
            ) from error

    def _advertise(self) -> None:
        head = _ADVERTISEMENT.pack(self._instance, 0, 0, _TIMEOUT_S, len(self._data), 0)
        with advertising_interval(self._adapter.number, INTERVAL_MS):
            self._command(_ADD_ADVERTISING, head + self._data)

    @override
    def poll(self, orders: Orders, server_time: float) -> list[Heard]:
        return []

    @override
    def check(self) -> None:
        self._adapter.ensure_working()
        if self._instance not in self._command(_READ_FEATURES)[_INSTANCES_AT:]:
            # bluetoothd removes every advertisement when it starts.
            raise RadioError(f"another program stopped the advertisement on {self._adapter.name}")
        self._checks += 1
        if self._checks % _RENEWAL_CHECKS == 0:
            self._advertise()

    @override
    def close(self) -> None:
        with suppress(OSError):  # it is gone already
            command(self._adapter.number, _REMOVE_ADVERTISING, bytes([self._instance]))
