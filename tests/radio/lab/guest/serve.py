"""Does the host's bidding in the guest: one JSON request a line, on a virtio serial port."""

import ctypes
import json
import os
import socket
import subprocess
import threading
import time
import traceback
from contextlib import suppress
from pathlib import Path

import launcher
from air import Air
from ble_air import BleAir
from wifi_air import WifiAir


class Guest:
    def __init__(self):
        self._air = Air()
        self._wifi, self._ble = WifiAir(self._air), BleAir(self._air)
        self._processes, self._keyboards = {}, {}

    def links(self, links):
        for link in links:
            self._air.link(*link)

    def wifi(self, method, *arguments):
        return getattr(self._wifi, method)(*arguments)

    def ble(self, method, *arguments):
        return self._ble.call(method, *arguments)

    def chatter(self, namespace, interface, frame_hex, gap_s, times=10**9):
        """Send a frame again and again, by default for as long as the guest runs."""

        def send():
            assert ctypes.CDLL(None).setns(os.open(f"/run/netns/{namespace}", os.O_RDONLY), 0) == 0
            with socket.socket(socket.AF_PACKET, socket.SOCK_RAW) as sock:
                for _ in range(times):
                    time.sleep(gap_s)
                    with suppress(OSError):
                        sock.sendto(bytes.fromhex(frame_hex), (interface, 0))

        threading.Thread(target=send, daemon=True).start()

    def shell(self, script):
        done = subprocess.run(
            ["sh", "-ec", script], stdout=subprocess.PIPE, stderr=subprocess.STDOUT, check=False
        )
        return done.returncode, done.stdout.decode(errors="replace")

    def preload(self, modules):
        launcher.preload(modules)

    def launch(self, name, *how):
        self._processes[name], self._keyboards[name] = launcher.launch(name, *how)

    def type(self, name, line):
        print(line, file=self._keyboards[name])

    def signal(self, name, number):
        os.kill(self._processes[name].pid, number)

    def status(self, name):
        return self._processes[name].exitcode

    def read(self, path):
        return Path(path).read_text(errors="replace")


def main():
    guest = Guest()
    (port,) = Path("/dev").glob("vport*")
    fd = os.open(port, os.O_RDWR)
    with os.fdopen(fd, closefd=False) as requests, os.fdopen(fd, "w", buffering=1) as replies:
        for line in requests:
            method, *arguments = json.loads(line)
            try:
                reply = {"result": getattr(guest, method)(*arguments)}
            except Exception:  # noqa: BLE001 (the host raises it)
                reply = {"error": traceback.format_exc()}
            replies.write(json.dumps(reply) + "\n")


if __name__ == "__main__":
    main()
