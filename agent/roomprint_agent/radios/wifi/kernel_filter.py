"""Socket filters in classic BPF.

They are assembled here because a pcap expression needs libpcap, and cannot cut a frame off after a header
whose length varies. With this one, no payload or network name ever leaves the kernel.
"""

import ctypes
import socket
from collections.abc import Sequence
from typing import Final

from scapy.data import SO_ATTACH_FILTER
from scapy.libs.structures import bpf_insn, sock_fprog

from roomprint_agent.frames import wifi

# Opcodes, from linux/filter.h. A is the accumulator, and X the index register.
_LOAD_BYTE, _LOAD_BYTE_AT_X, _LOAD_WORD_AT_X = 0x30, 0x50, 0x40
_ADD, _AND, _SHIFT_LEFT, _SHIFT_RIGHT, _OR_X = 0x04, 0x54, 0x64, 0x74, 0x4C
_A_TO_X, _X_TO_A, _IF_EQUAL, _KEEP_BYTES, _KEEP_A_BYTES = 0x07, 0x87, 0x15, 0x06, 0x16

# An opcode and its operand; then, for a test, the labels to go to if it holds and if it fails.
_Instruction = tuple[int, int] | tuple[int, int, str, str]
Program = Sequence[str | _Instruction]
_NEXT: Final = "the next instruction"

# The same choice as `ClientFilter`, which alone knows the access points that control frames must be sent to.
CLIENT_HEADERS: Final[Program] = (
    # X = the radiotap header's length, which is little-endian.
    (_LOAD_BYTE, 3),
    (_SHIFT_LEFT, 8),
    (_A_TO_X, 0),
    (_LOAD_BYTE, 2),
    (_OR_X, 0),
    (_A_TO_X, 0),
    (_LOAD_BYTE_AT_X, 0),
    (_IF_EQUAL, wifi.PROBE_REQUEST, "keep", "control?"),
    "control?",
    *((_IF_EQUAL, kind, "keep addresses", _NEXT) for kind in wifi.NAMED_CONTROL),
    (_IF_EQUAL, wifi.BEACON, "monitor's?", "data?"),
    "monitor's?",
    (_LOAD_WORD_AT_X, wifi.TRANSMITTER_AT),
    (_SHIFT_RIGHT, 8),
    (_IF_EQUAL, int.from_bytes(wifi.MONITOR_PREFIX), "keep", "drop"),
    "data?",
    (_AND, wifi.VERSION_AND_TYPE),
    (_IF_EQUAL, wifi.DATA, "client's?", "drop"),
    "client's?",
    (_LOAD_BYTE_AT_X, 1),
    (_AND, wifi.DIRECTION),
    (_IF_EQUAL, wifi.TO_ACCESS_POINT, "keep", "drop"),
    "keep",
    (_X_TO_A, 0),
    (_ADD, wifi.HEADER_BYTES),
    (_KEEP_A_BYTES, 0),
    "keep addresses",
    (_X_TO_A, 0),
    (_ADD, wifi.TRANSMITTER_END),
    (_KEEP_A_BYTES, 0),
    "drop",
    (_KEEP_BYTES, 0),
)
FIRST_BYTE: Final[Program] = ((_KEEP_BYTES, 1),)


def attach(sock: socket.socket, program: Program) -> None:
    """Assemble the program, resolving its labels, and set it as the socket's filter."""
    steps: list[_Instruction] = []
    labels: dict[str, int] = {}
    for line in program:
        if isinstance(line, str):
            labels[line] = len(steps)
        else:
            steps.append(line)
    code = (bpf_insn * len(steps))()
    for at, (opcode, operand, *targets) in enumerate(steps):
        labels[_NEXT] = at + 1
        if_true, if_false = [labels[target] - at - 1 for target in targets] or (0, 0)
        code[at] = bpf_insn(opcode, if_true, if_false, operand)
    pointer = ctypes.cast(code, ctypes.POINTER(bpf_insn))
    sock.setsockopt(socket.SOL_SOCKET, SO_ATTACH_FILTER, bytes(sock_fprog(len(steps), pointer)))
