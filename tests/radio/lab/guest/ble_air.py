"""Simulated Bluetooth LE controllers under the real kernel and BlueZ. They advertise and scan, and no more.

A duplicate filter goes by address, until the scan is enabled again; real chips differ here.
Opcodes are from the Core Specification 5.4, vol. 4, E, 7.
"""

import asyncio
import os
import struct
import threading
from contextlib import suppress

RESET, READ_ADDRESS, READ_COMMANDS, READ_LE_FEATURES = 0x0C03, 0x1009, 0x1002, 0x2003
SET_RANDOM_ADDRESS, SET_ADVERTISING, SET_DATA, ADVERTISE, SET_SCAN, SCAN = (
    0x2005,
    0x2006,
    0x2008,
    0x200A,
    0x200B,
    0x200C,
)
X_SET_RANDOM_ADDRESS, X_SET_ADVERTISING, X_SET_DATA, X_ADVERTISE = 0x2035, 0x2036, 0x2037, 0x2039
X_SET_SCAN, X_SCAN = 0x2041, 0x2042
UNKNOWN_COMMAND, DISALLOWED = b"\x01", b"\x0c"
SLOT_S = 0.000625
# What follows the status byte. Other commands get a bare success.
REPLIES = {
    0x1001: struct.pack("<BHBHH", 9, 0, 9, 0xFFFF, 0),  # version
    0x1003: bytes([0, 0, 0, 0, 0x60, 0, 0, 0]),  # features: LE, and no BR/EDR
    0x2002: struct.pack("<HB", 27, 8),  # buffer size
    0x2007: bytes(1),  # advertising power
    0x201C: bytes([255] * 5 + [3, 0, 0]),  # supported states
    0x203A: struct.pack("<H", 31),  # longest advertising data
    0x203B: b"\x01",  # advertising sets
    X_SET_ADVERTISING: bytes(1),  # the power chosen
}


class Advertiser:
    """On its own, a tag that no kernel knows of."""

    def __init__(self, world, name, address):
        self.world, self.name = world, name
        self.public = self.random = bytes.fromhex(address.replace(":", ""))[::-1]
        self.is_random, self.data, self.interval_s = 0, b"", 1.28
        self.advertising, self._timer = False, None

    def advertise(self, on):
        if self._timer:
            self._timer.cancel()
        self.advertising = bool(on)
        if on:
            self._timer = self.world.loop.call_later(self.interval_s, self._send)

    def _send(self):
        self.advertise(True)
        for receiver in self.world.controllers.values():
            if receiver.scanning and (rssi := self.world.air.level(self.name, receiver.name)):
                receiver.report(
                    self.is_random, self.random if self.is_random else self.public, self.data, rssi
                )


class Controller(Advertiser):
    def __init__(self, world, name, address, extended):
        super().__init__(world, name, address)
        self.extended = extended
        self.scanning = self.active = self.filtering = self.hung = False
        self.quirk, self._mute = None, False
        self._seen = set()
        self._fd = os.open("/dev/vhci", os.O_RDWR | os.O_NONBLOCK)
        os.write(self._fd, b"\xff\x00")
        world.loop.add_reader(self._fd, self._read)

    def unplug(self):
        self.advertise(False)
        self.world.loop.remove_reader(self._fd)
        os.close(self._fd)

    def report(self, is_random, address, data, rssi):
        if self.hung or self._mute or (self.filtering and address in self._seen):
            return
        self._seen.add(address)
        if self.extended:
            head = struct.pack(
                "<BBHB6sBBBbb9xB", 0x0D, 1, 0x10, is_random, address, 1, 0, 255, 127, rssi, len(data)
            )
            self._event(0x3E, head + data)
        else:
            self._event(
                0x3E,
                struct.pack("<4B6sB", 2, 1, 3, is_random, address, len(data)) + data + struct.pack("b", rssi),
            )

    def _event(self, code, body):
        with suppress(OSError):  # the adapter is powered off
            os.write(self._fd, bytes([4, code, len(body)]) + body)

    def _read(self):
        with suppress(BlockingIOError):
            packet = os.read(self._fd, 1024)
            opcode = int.from_bytes(packet[1:3], "little")
            if packet[0] == 1 and (opcode == RESET or not self.hung):
                self._event(0x0E, b"\x01" + packet[1:3] + self._answer(opcode, packet[4:]))

    def _answer(self, opcode, given):
        if self.extended and SET_ADVERTISING <= opcode <= SCAN:
            return DISALLOWED
        if self.quirk == "refuses to advertise" and opcode == ADVERTISE and given[0]:
            return DISALLOWED
        if (
            self.quirk in ("refuses extended scans", "is silent in extended scans")
            and opcode == READ_COMMANDS
        ):
            return bytes(38) + b"\x60" + bytes(26)
        is_mute = self.quirk == "is silent in extended scans" and opcode in (X_SET_SCAN, X_SCAN)
        if not self.extended and not is_mute and X_SET_RANDOM_ADDRESS <= opcode <= X_SCAN:
            return UNKNOWN_COMMAND
        if opcode in (SET_SCAN, X_SET_SCAN) and self.scanning:
            return DISALLOWED
        self._obey(opcode, given)
        own = {
            READ_ADDRESS: self.public,
            READ_COMMANDS: bytes(37) + (b"\x60" if self.extended else b"\0") + bytes(26),
            READ_LE_FEATURES: struct.pack("<Q", self.extended << 12),
        }
        return b"\0" + (REPLIES | own).get(opcode, b"")

    def _obey(self, opcode, given):
        if opcode == RESET:
            self.scanning = self.hung = False
            self.advertise(False)
        elif opcode in (SET_RANDOM_ADDRESS, X_SET_RANDOM_ADDRESS):
            self.random = given[-6:]
        elif opcode == SET_ADVERTISING:
            self.interval_s, self.is_random = int.from_bytes(given[:2], "little") * SLOT_S, given[5] & 1
        elif opcode == X_SET_ADVERTISING:
            self.interval_s, self.is_random = int.from_bytes(given[3:6], "little") * SLOT_S, given[10] & 1
        elif opcode == SET_DATA:
            self.data = given[1 : 1 + given[0]]
        elif opcode == X_SET_DATA:
            self.data = given[4 : 4 + given[3]]
        elif opcode in (ADVERTISE, X_ADVERTISE):
            self.advertise(given[0])
        elif opcode in (SET_SCAN, X_SET_SCAN):
            self.active = bool(given[3 if self.extended else 0])
        elif opcode in (SCAN, X_SCAN):
            self.scanning, self.filtering, self._seen = bool(given[0]), bool(given[1]), set()
            self._mute = opcode == X_SCAN and not self.extended


class BleAir:
    """Its methods run on its own loop: call them through `call`."""

    def __init__(self, air):
        self.air = air
        self.controllers, self._tags = {}, {}
        self.loop = asyncio.new_event_loop()
        threading.Thread(target=self.loop.run_forever, daemon=True).start()

    def call(self, method, *arguments):
        async def on_loop():
            return getattr(self, method)(*arguments)

        return asyncio.run_coroutine_threadsafe(on_loop(), self.loop).result()

    def plug(self, name, address, extended=False):
        self.controllers[name] = Controller(self, name, address, extended)

    def unplug(self, name):
        self.controllers.pop(name).unplug()

    def hang(self, name):
        """It reports nothing and answers nothing, until it is reset."""
        self.controllers[name].hung = True

    def state(self, name):
        return {
            key: getattr(self.controllers[name], key) for key in ("scanning", "active", "filtering", "hung")
        }

    def set_quirk(self, name, quirk):
        """Give a legacy controller one of the faults in `Controller._answer`, or with None mend it."""
        self.controllers[name].quirk = quirk

    def is_advertising(self, name):
        return self.controllers[name].advertising

    def interval_s(self, name):
        return self.controllers[name].interval_s

    def tag(self, name, address, data_hex, interval_s, is_random=True):
        """Switch on a tag, or give it another address."""
        if name in self._tags:
            self._tags[name].advertise(False)
        tag = self._tags[name] = Advertiser(self, name, address)
        tag.is_random, tag.data, tag.interval_s = is_random, bytes.fromhex(data_hex), interval_s
        tag.advertise(True)
