"""The kernel's Bluetooth management socket (BlueZ's doc/mgmt-api.txt). It needs CAP_NET_ADMIN."""

import logging
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from struct import Struct, pack
from typing import Final

from roomprint_agent.radios.ble.adapter import bound_socket

log = logging.getLogger(__name__)

_NO_CONTROLLER, _CONTROL_CHANNEL = 0xFFFF, 3
_READ_DEFAULTS, _SET_DEFAULTS = 0x004B, 0x004C
_COMMAND_COMPLETE, _COMMAND_STATUS = 1, 2
_SHORTEST_AND_LONGEST_INTERVAL: Final = (0x000A, 0x000B)
_SLOT_MS: Final = 0.625
_TIMEOUT_S: Final = 3
# Event, controller, length, the command that it answers, and its status.
_REPLY: Final = Struct("<HHHHB")


def command(controller: int, opcode: int, parameters: bytes = b"") -> bytes:
    """The kernel's answer. Raises OSError if the command fails."""
    with bound_socket(_NO_CONTROLLER, _CONTROL_CHANNEL) as sock:
        sock.settimeout(_TIMEOUT_S)
        sock.send(pack("<HHH", opcode, controller, len(parameters)) + parameters)
        while True:
            reply = sock.recv(1024)
            event, _, _, answered, status = _REPLY.unpack_from(reply.ljust(_REPLY.size))
            if event in (_COMMAND_COMPLETE, _COMMAND_STATUS) and answered == opcode:
                if status:
                    raise OSError(f"the kernel answered command {opcode:#06x} with status {status:#04x}")
                return reply[_REPLY.size :]


@contextmanager
def advertising_interval(controller: int, interval_ms: int) -> Iterator[None]:
    """Advertisements that are added meanwhile take this interval, and keep it.

    The kernel's default of 1.28 s would leave a monitor out of some scans of a survey.
    """
    slots = round(interval_ms / _SLOT_MS)
    ours = b"".join(pack("<HBH", kind, 2, slots) for kind in _SHORTEST_AND_LONGEST_INTERVAL)
    with ExitStack() as afterwards:
        try:
            found = _intervals(command(controller, _READ_DEFAULTS))
            command(controller, _SET_DEFAULTS, ours)
            afterwards.callback(_put_back, controller, found)
        except OSError as error:  # before Linux 5.9
            log.warning(
                "ble: beacons may be too slow for a survey, as their interval cannot be set: %s", error
            )
        yield


def _put_back(controller: int, found: bytes) -> None:
    with suppress(OSError):  # it was unplugged
        command(controller, _SET_DEFAULTS, found)


def _intervals(defaults: bytes) -> bytes:
    """Each default is two bytes of kind, one of length, and a value."""
    found, at = b"", 0
    while at < len(defaults):
        end = at + 3 + defaults[at + 2]
        if int.from_bytes(defaults[at : at + 2], "little") in _SHORTEST_AND_LONGEST_INTERVAL:
            found += defaults[at:end]
        at = end
    return found
