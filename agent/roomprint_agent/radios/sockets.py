"""Reading a raw socket in bursts."""

import socket
from collections.abc import Iterator
from typing import Final

_SO_RCVBUFFORCE: Final = 33
# Drivers spend up to 8 kB on each queued frame, and the kernel doubles this: 0.2 s at 5,000 frames a second.
_BUFFER_BYTES: Final = 4_000_000
# Longer than any HCI event, or any radiotap and 802.11 header.
_PACKET_BYTES: Final = 512
# A flood must not keep the agent from its other work.
_BURST_PACKETS: Final = 5_000


def prepare(sock: socket.socket) -> None:
    """Make the socket non-blocking, with a buffer that holds the frames between two polls."""
    sock.setblocking(False)
    try:
        sock.setsockopt(socket.SOL_SOCKET, _SO_RCVBUFFORCE, _BUFFER_BYTES)
    except PermissionError:  # without CAP_NET_ADMIN, the system's limit applies
        sock.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, _BUFFER_BYTES)


def waiting(sock: socket.socket) -> Iterator[bytes]:
    """The packets that are already queued, up to one burst, each cut to the length of its headers."""
    try:
        for _ in range(_BURST_PACKETS):
            yield sock.recv(_PACKET_BYTES)
    except BlockingIOError:
        return
