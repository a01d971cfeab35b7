"""Runs the host's shell scripts. It speaks as the radio lab's serve.py does, and needs only Python itself."""

import json
import os
import subprocess
from pathlib import Path

(port,) = Path("/dev").glob("vport*")
fd = os.open(port, os.O_RDWR)
with os.fdopen(fd, closefd=False) as requests, os.fdopen(fd, "w", buffering=1) as replies:
    for line in requests:
        _, script = json.loads(line)
        done = subprocess.run(["sh", "-ec", script], stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
        replies.write(json.dumps({"result": [done.returncode, done.stdout.decode(errors="replace")]}) + "\n")
