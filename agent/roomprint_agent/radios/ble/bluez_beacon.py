"""Advertising as an iBeacon, through BlueZ's D-Bus interface: the only way without CAP_NET_ADMIN."""

import asyncio
from collections.abc import Coroutine
from contextlib import suppress
from typing import Annotated, Any, Final, TypeVar

from dbus_fast import BusType, DBusError, Message, PropertyAccess, Variant
from dbus_fast.aio import MessageBus
from dbus_fast.annotations import DBusSignature, DBusStr, DBusUInt32
from dbus_fast.service import ServiceInterface, dbus_method, dbus_property
from typing_extensions import override

from roomprint_agent.frames.ble import APPLE
from roomprint_agent.frames.heard import Heard
from roomprint_agent.radios.base import RadioError, Task
from roomprint_agent.radios.ble.beacon import INTERVAL_MS, apple_data
from roomprint_agent.radios.linux import PRIVILEGE_FIX
from roomprint_shared.wire import Orders

_Result = TypeVar("_Result")

_PATH: Final = "/roomprint/beacon"
_ADAPTER, _MANAGER = "org.bluez.Adapter1", "org.bluez.LEAdvertisingManager1"
_PROPERTIES: Final = "org.freedesktop.DBus.Properties"
_TIMEOUT_S: Final = 10
_BLUEZ_FIX: Final = f"{PRIVILEGE_FIX} The agent then needs no bluetoothd, whose adverts some kernels refuse."


class _Advertisement(ServiceInterface):
    def __init__(self, data: bytes) -> None:
        super().__init__("org.bluez.LEAdvertisement1")
        self.released = False
        self._apple_data = data

    @dbus_property(PropertyAccess.READ, name="Type")
    def kind(self) -> DBusStr:
        return "broadcast"  # nothing can connect

    @dbus_property(PropertyAccess.READ, name="ManufacturerData")
    def manufacturer_data(self) -> Annotated[dict[int, Variant], DBusSignature("a{qv}")]:
        return {APPLE: Variant("ay", self._apple_data)}

    @dbus_property(PropertyAccess.READ, name="MinInterval")
    def min_interval(self) -> DBusUInt32:
        return INTERVAL_MS

    @dbus_property(PropertyAccess.READ, name="MaxInterval")
    def max_interval(self) -> DBusUInt32:
        return INTERVAL_MS

    @dbus_method(name="Release")
    def release(self) -> None:
        self.released = True


class BluezBeacon(Task):
    """Advertises one iBeacon identity until it is closed."""

    def __init__(self, adapter: str, identity: str | None) -> None:
        self._adapter = adapter
        self._advertisement = _Advertisement(apple_data(identity))
        self._loop = asyncio.Runner()
        self._bus: MessageBus | None = None
        try:
            self._bluetoothd = self._run(self._register())
        except RadioError:
            self.close()
            raise

    def _run(self, work: Coroutine[Any, Any, _Result]) -> _Result:
        try:
            return self._loop.run(asyncio.wait_for(work, _TIMEOUT_S))
        except (DBusError, OSError, EOFError) as error:
            cause = str(error) or "no answer"
            raise RadioError(f"BlueZ cannot advertise on {self._adapter}: {cause}", _BLUEZ_FIX) from error

    async def _call(self, interface: str, member: str, signature: str, *body: object) -> Message:
        assert self._bus
        path = f"/org/bluez/{self._adapter}"
        reply = await self._bus.call(
            Message("org.bluez", path, interface, member, signature=signature, body=[*body])
        )
        if reply.error_name:
            raise DBusError(reply.error_name, reply.body[0] if reply.body else reply.error_name)
        return reply

    async def _register(self) -> str | None:
        self._bus = await MessageBus(bus_type=BusType.SYSTEM).connect()
        self._bus.export(_PATH, self._advertisement)
        await self._call(_PROPERTIES, "Set", "ssv", _ADAPTER, "Powered", Variant("b", True))
        return (await self._call(_MANAGER, "RegisterAdvertisement", "oa{sv}", _PATH, {})).sender

    @override
    def poll(self, orders: Orders, server_time: float) -> list[Heard]:
        return []

    @override
    def check(self) -> None:
        powered = self._run(self._call(_PROPERTIES, "Get", "ss", _ADAPTER, "Powered"))
        if powered.sender != self._bluetoothd:
            raise RadioError("bluetoothd restarted, and forgot the advertisement")
        if self._advertisement.released or not powered.body[0].value:
            raise RadioError(f"BlueZ stopped advertising on {self._adapter}")

    @override
    def close(self) -> None:
        with self._loop:
            if self._bus:
                with suppress(RadioError):
                    self._run(self._call(_MANAGER, "UnregisterAdvertisement", "o", _PATH))
                with suppress(RadioError):
                    self._bus.disconnect()
                    self._run(self._bus.wait_for_disconnect())  # type: ignore[no-untyped-call]
