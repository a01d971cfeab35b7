"""What following a guide needs: a shell that runs its commands, and monitors in a made-up flat."""

import math
import os
import random
import re
import subprocess
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path
from uuid import uuid4

import httpx2

GUIDES = Path(__file__).parents[2] / "docs/guides"
TAG = "c0:ff:ee:00:00:01"
ROOM_M = 5  # the rooms are squares in a row along x


class Guide:
    """Runs a page's `sh` blocks in one folder, keeping variables and functions from one to the next."""

    def __init__(self, page, folder):
        self.text, self.folder = (GUIDES / page).read_text(), folder
        self.unread = re.findall(r"^```sh\n(.*?)^```", self.text, flags=re.MULTILINE | re.DOTALL)
        (folder / "state.sh").touch()

    def take(self, words):
        """The next block, which must have these words."""
        block = self.unread.pop(0)
        assert words in block
        return block

    def start(self, script, changes=None):
        for old, new in (changes or {}).items():
            assert old in script
            script = script.replace(old, str(new))
        environment = {name: value for name, value in os.environ.items() if not name.startswith("ROOMPRINT_")}
        environment["PATH"] = f"{Path(sys.executable).parent}:{environment['PATH']}"
        keep = "(declare -f; export -p | grep ROOMPRINT_ || true) > state.sh"
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        command = ["bash", "-ec", f"source state.sh\n{script}\n{keep}"]
        return subprocess.Popen(command, cwd=self.folder, env=environment, text=True, **pipes)

    def finish(self, process, typed=""):
        output = process.communicate(typed, timeout=300)[0]
        print(output)  # `pytest -s` shows what the reader would see
        assert process.returncode == 0, output
        assert '"error":{' not in output
        return output

    def shell(self, script, changes=None, typed=""):
        return self.finish(self.start(script, changes), typed)

    def run(self, words, changes=None, typed=""):
        """Run the next block, with the reader's own values in place of the keys of `changes`."""
        return self.shell(self.take(words), changes, typed)


class Flat:
    """Monitors that report twice a second on a tag and on each other, with path loss, walls and noise."""

    def __init__(self, server, site):
        self.url, self.site, self.tag = server.url, site, (2.5, 2.5)
        self.monitors, self._random = {}, random.Random(1)
        self._stopping, self._thread = threading.Event(), threading.Thread(target=self._report)

    def __enter__(self):
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._stopping.set()
        self._thread.join()

    def install(self, command, place, gain_db=0):
        """Spend the code in an install command, as the installer does."""
        code = {"Authorization": f"Bearer {command.split()[-1]}"}
        joined = httpx2.post(f"{self.url}/api/v1/join", headers=code).json()
        monitor = {"token": joined["token"], "place": place, "gain_db": gain_db, "mode": "capture"}
        self.monitors = self.monitors | {joined["monitor"]: monitor}

    def stroll(self, room, seconds):
        """Carry the tag around the middle of the room with this number."""
        for _ in range(seconds):
            self.tag = (ROOM_M * room + self._random.uniform(1.5, 3.5), self._random.uniform(1, 4))
            time.sleep(1)

    def _level(self, sender, monitor):
        place = monitor["place"]
        walls = abs(sender[0] // ROOM_M - place[0] // ROOM_M)
        loss_db = 20 * math.log10(max(0.2, math.dist(sender, place))) + 4 * walls
        return round(-48 - loss_db + monitor["gain_db"] + self._random.gauss(0, 2))

    def _report(self):
        with httpx2.Client(base_url=f"{self.url}/api/v1/sites/{self.site}") as http:
            while not self._stopping.wait(0.5):
                for name, monitor in self.monitors.items():
                    with suppress(httpx2.HTTPStatusError):  # a deleted monitor is refused
                        self._post(http, name, monitor)

    def _post(self, http, name, monitor):
        senders = {TAG: self.tag}
        senders |= {m["beacon"]: m["place"] for m in self.monitors.values() if m["mode"] == "beacon"}
        listening = monitor["mode"] == "capture"
        readings = [{"address": key, "rssi": self._level(at, monitor)} for key, at in senders.items()]
        batch = {"monitor": name, "radio": "ble", "batch": uuid4().hex, "readings": readings * listening}
        batch["health"] = {"mode": monitor["mode"], "listening": listening}
        answer = http.post("/readings", json=batch, headers={"Authorization": f"Bearer {monitor['token']}"})
        monitor.update(answer.raise_for_status().json())
