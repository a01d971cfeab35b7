"""Chooses a Bluetooth adapter on Linux, and the way in which it scans."""

from contextlib import suppress

from typing_extensions import override

from roomprint_agent.radios.base import AUTO, Driver, RadioError, Task
from roomprint_agent.radios.ble.adapter import BleAdapter, ble_adapters
from roomprint_agent.radios.ble.beacon import KernelBeacon
from roomprint_agent.radios.ble.capture import HciCapture
from roomprint_agent.radios.linux import CAP_NET_ADMIN, CAP_NET_RAW, has_capability
from roomprint_shared.wire import Orders


class BleDriver(Driver):
    """Captures and beacons through the kernel's sockets where it may, and otherwise through BlueZ."""

    radio = "ble"
    _adapter: BleAdapter

    def __init__(self, wanted: str) -> None:
        """`wanted` is an adapter's name or address, or "auto" for the first."""
        self._wanted = wanted
        self._found_off: bool | None = None
        self._capture: HciCapture | None = None

    @override
    def find(self) -> str:
        adapters = ble_adapters()
        for adapter in adapters:
            if self._wanted == AUTO or adapter.is_called(self._wanted):
                # Numbers change when adapters are plugged in again, and a map holds for one receiver only.
                self._adapter, self._wanted = adapter, adapter.address
                self.addresses = [adapter.address]
                return adapter.name
        if self._wanted == AUTO:
            raise RadioError("there is no Bluetooth adapter", 'Plug one in, or set ble = "off".')
        raise RadioError(
            f"the Bluetooth adapter {self._wanted} is missing", "Plug it in; the agent is waiting for it."
        )

    def _take(self) -> None:
        self._adapter.ensure_unblocked()
        if self._found_off is None:
            self._found_off = not self._adapter.is_up()

    @override
    def capture(self) -> Task:
        self._take()
        if not has_capability(CAP_NET_RAW):
            from roomprint_agent.radios.ble.portable import BleakCapture

            return BleakCapture(self._adapter.name)
        if not self._adapter.is_up():
            self._adapter.power(on=True)
        self._capture = HciCapture(self._adapter, self._capture.proven if self._capture else None)
        return self._capture

    @override
    def beacon(self, orders: Orders) -> Task:
        self._take()
        if not has_capability(CAP_NET_ADMIN):
            from roomprint_agent.radios.ble.bluez_beacon import BluezBeacon

            return BluezBeacon(self._adapter.name, orders.beacon)
        self._adapter.power(on=True)
        return KernelBeacon(self._adapter, orders.beacon)

    @override
    def reset(self) -> None:
        if has_capability(CAP_NET_ADMIN):
            self._take()
            self._adapter.power(on=False)
            self._adapter.power(on=True)

    @override
    def release(self) -> None:
        if self._found_off:
            with suppress(RadioError, OSError):  # it is gone, or not ours to switch
                if self._adapter.is_up():
                    self._adapter.power(on=False)
        self._found_off = None
