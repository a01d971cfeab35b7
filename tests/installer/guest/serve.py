"""Runs the host's shell scripts, and simulates Bluetooth controllers.

It speaks as the radio lab's serve.py does, and needs only Python itself.
"""

import json
import os
import subprocess
from pathlib import Path

from air import Air
from ble_air import BleAir


def shell(script):
    done = subprocess.run(["sh", "-ec", script], stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    return done.returncode, done.stdout.decode(errors="replace")


methods = {"shell": shell, "ble": BleAir(Air()).call}
(port,) = Path("/dev").glob("vport*")
fd = os.open(port, os.O_RDWR)
with os.fdopen(fd, closefd=False) as requests, os.fdopen(fd, "w", buffering=1) as replies:
    for line in requests:
        method, *arguments = json.loads(line)
        replies.write(json.dumps({"result": methods[method](*arguments)}) + "\n")
