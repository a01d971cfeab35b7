"""Simulated Wi-Fi radios under the real mac80211: it relays mac80211_hwsim's frames, at each link's level."""

import errno
import socket
import struct
import threading
from contextlib import suppress

# From the kernel's mac80211_hwsim.h and genetlink.h.
REGISTER, FRAME, TX_INFO_FRAME, NEW_RADIO, DEL_RADIO = range(1, 6)
RECEIVER, SENDER, DATA, FLAGS, RX_RATE, SIGNAL, TX_INFO, COOKIE = range(1, 9)
RADIO_NAME, FREQUENCY, PERMANENT_ADDRESS, INTERFACE_TYPES = 17, 19, 22, 23
NO_ACK, ACKED = 2, 4
STATION, ACCESS_POINT = 1 << 2, 1 << 3
NETLINK_GENERIC = CONTROL_FAMILY = 16
GET_FAMILY, FAMILY_ID, FAMILY_NAME = 3, 1, 2
SO_RCVBUFFORCE = 33


class WifiAir:
    def __init__(self, air):
        self._air = air
        self._names = {}
        self._deaf = set()
        self._socket = socket.socket(socket.AF_NETLINK, socket.SOCK_RAW, NETLINK_GENERIC)
        self._socket.setsockopt(socket.SOL_SOCKET, SO_RCVBUFFORCE, 4 << 20)
        self._socket.bind((0, 0))
        self._family = CONTROL_FAMILY
        self._send(GET_FAMILY, {FAMILY_NAME: b"MAC80211_HWSIM\0"})
        (self._family,) = struct.unpack("H", _attributes(self._socket.recv(65536))[FAMILY_ID])
        self._send(REGISTER, {})
        threading.Thread(target=self._relay, daemon=True).start()

    def plug(self, name, address, access_point=True):
        """Add a radio, whose phy is called `name`."""
        mac = bytes.fromhex(address.replace(":", ""))
        types = STATION | (ACCESS_POINT if access_point else 0)
        self._send(
            NEW_RADIO, {RADIO_NAME: name.encode() + b"\0", PERMANENT_ADDRESS: mac, INTERFACE_TYPES: types}
        )
        self._names = self._names | {mac: name}

    def unplug(self, name):
        self._names = {mac: each for mac, each in self._names.items() if each != name}
        self._send(DEL_RADIO, {RADIO_NAME: name.encode()})

    def deafen(self, name, deaf):
        """A deaf radio obeys every command and delivers nothing, like one whose firmware has hung."""
        self._deaf = self._deaf | {name} if deaf else self._deaf - {name}

    def _send(self, command, attributes):
        body = struct.pack("BBH", command, 1, 0)
        for kind, value in attributes.items():
            packed = struct.pack("i", value) if isinstance(value, int) else value
            body += struct.pack("HH", len(packed) + 4, kind) + packed + bytes(-len(packed) % 4)
        self._socket.send(struct.pack("IHHII", len(body) + 16, self._family, 1, 0, 0) + body)

    def _relay(self):
        while True:
            try:
                message = self._socket.recv(65536)
            except OSError as error:
                if error.errno != errno.ENOBUFS:
                    raise
                continue
            # Anything else is an error reply: that receiver is down, or on another channel.
            if struct.unpack_from("H", message, 4)[0] == self._family and message[16] == FRAME:
                with suppress(KeyError):  # unplugged in mid-flight
                    self._deliver(_attributes(message))

    def _deliver(self, frame):
        sender = self._names[frame[SENDER]]
        for mac, receiver in self._names.items():
            if receiver not in self._deaf and (rssi := self._air.level(sender, receiver)):
                self._send(
                    FRAME,
                    {RECEIVER: mac, DATA: frame[DATA], RX_RATE: 0, SIGNAL: rssi, FREQUENCY: frame[FREQUENCY]},
                )
        (flags,) = struct.unpack("I", frame[FLAGS])
        status = {FLAGS: flags if flags & NO_ACK else flags | ACKED, SIGNAL: -60}
        self._send(TX_INFO_FRAME, status | {kind: frame[kind] for kind in (SENDER, TX_INFO, COOKIE)})


def _attributes(message):
    found, at = {}, 20
    while at + 4 <= len(message):
        size, kind = struct.unpack_from("HH", message, at)
        found[kind] = message[at + 4 : at + size]
        at += (size + 3) & ~3
    return found
