"""Bluetooth controllers, through the kernel's raw HCI sockets. This works with or without bluetoothd."""

import ctypes
import errno
import fcntl
import os
import socket
from dataclasses import dataclass
from pathlib import Path
from struct import pack
from typing import Final

from roomprint_agent.radios.base import HungError, RadioError
from roomprint_agent.radios.linux import PRIVILEGE_FIX, ensure_unblocked
from roomprint_shared.addresses import canonical

_CONTROLLERS: Final = Path("/sys/class/bluetooth")
# From the kernel's bluetooth.h and hci_sock.h. Python may be built without them.
_AF_BLUETOOTH, _BTPROTO_HCI = 31, 1
_HCIDEVUP, _HCIDEVDOWN, _HCIGETDEVINFO = 0x400448C9, 0x400448CA, 0x800448D3
# struct hci_dev_info
_INFO_BYTES, _ADDRESS_AT, _FLAGS_AT, _UP = 92, 10, 16, 1


@dataclass(frozen=True)
class BleAdapter:
    """One controller: the N of its name hciN, and its public address."""

    number: int
    address: str

    @property
    def name(self) -> str:
        """The kernel's name for it, such as hci0."""
        return f"hci{self.number}"

    def is_called(self, name_or_address: str) -> bool:
        """Whether a setting means this adapter, by name or by address in any spelling."""
        return name_or_address == self.name or canonical(name_or_address) == self.address

    def is_up(self) -> bool:
        """Whether it is powered. Raises RadioError if it was unplugged."""
        address, up = _address_and_state(self.number)
        if address != self.address:
            raise RadioError(f"{self.name} was unplugged")
        return up

    def ensure_unblocked(self) -> None:
        """Raise RadioError if rfkill blocks it."""
        ensure_unblocked(self.name, _CONTROLLERS / self.name, "bluetooth")

    def ensure_working(self) -> None:
        """Raise RadioError, naming the cause, unless it is plugged in and powered."""
        if not self.is_up():
            self.ensure_unblocked()
            raise RadioError(f"{self.name} was powered off")

    def power(self, *, on: bool) -> None:
        """Switch it on or off, which needs CAP_NET_ADMIN. Harmless to repeat."""
        try:
            with _hci_socket() as sock:
                fcntl.ioctl(sock, _HCIDEVUP if on else _HCIDEVDOWN, self.number)
        except PermissionError as error:
            raise RadioError(f"not allowed to power {self.name} on or off", PRIVILEGE_FIX) from error
        except TimeoutError as error:
            raise HungError(f"{self.name} does not answer") from error
        except OSError as error:
            if error.errno != errno.EALREADY:
                raise

    def open(self) -> socket.socket:
        """A raw HCI socket, shared with the kernel and bluetoothd."""
        return bound_socket(self.number, channel=0)


def bound_socket(controller: int, channel: int) -> socket.socket:
    """An HCI socket on one of the kernel's channels: 0 is raw, and 3 is management."""
    sock = _hci_socket()
    address = pack("HHH", _AF_BLUETOOTH, controller, channel)
    if ctypes.CDLL(None, use_errno=True).bind(sock.fileno(), address, len(address)):
        sock.close()
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return sock


def ble_adapters() -> list[BleAdapter]:
    """The controllers that have reported an address, in the kernel's order."""
    numbers = sorted(int(path.name[3:]) for path in _CONTROLLERS.glob("hci*") if path.name[3:].isdecimal())
    return [BleAdapter(number, address) for number in numbers if (address := _address_and_state(number)[0])]


def _hci_socket() -> socket.socket:
    return socket.socket(_AF_BLUETOOTH, socket.SOCK_RAW, _BTPROTO_HCI)


def _address_and_state(number: int) -> tuple[str | None, bool]:
    """No address for a controller that is gone, or has not yet said what its address is."""
    info = bytearray(pack("H", number).ljust(_INFO_BYTES, b"\0"))
    try:
        with _hci_socket() as sock:
            fcntl.ioctl(sock, _HCIGETDEVINFO, info)
    except OSError as error:
        if error.errno == errno.ENODEV:
            return None, False
        raise
    address = info[_ADDRESS_AT : _ADDRESS_AT + 6][::-1]
    return address.hex(":") if any(address) else None, bool(info[_FLAGS_AT] & _UP)
