"""The real `roomprint-agent replay` against a real `roomprint serve`, watched through REST."""

import os
import subprocess
import sys
import time

from tests.daemons import ADMIN_TOKEN, eventually

AGENT = [sys.executable, "-m", "roomprint_agent"]


def set_up(site, survey_csv, devices, **settings):
    site.call("PUT", "", settings)
    site.request("POST", "/surveys?radio=ble", content=survey_csv, headers={"Content-Type": "text/csv"})
    for device in devices:
        site.call("PUT", f"/devices/{device}", {"address": device})
    eventually(lambda: site.call("GET")["maps"].get("ble"), 180, "the map")


def watch_replay(server, site, recording, speed=1):
    """Gives {(seconds into the recording, device): zone}, once for each of the server's estimates."""
    command = [*AGENT, "replay", recording, "--server", server.url, "--site", site, "--speed", str(speed)]
    environment = os.environ | {"ROOMPRINT_TOKEN": ADMIN_TOKEN}
    client, seen = server.site(site), {}
    with subprocess.Popen(command, env=environment, stderr=subprocess.PIPE, text=True) as agent:
        said = ""
        while "replaying" not in said:
            said += (line := agent.stderr.readline())
            assert line, said
        start = time.time()
        while agent.poll() is None:
            for estimate in client.call("GET", "/estimates")["estimates"]:
                seen[(estimate["time"] - start) * speed, estimate["device"]] = estimate["zone"]
            time.sleep(0.5)
        assert agent.returncode == 0, agent.stderr.read()
    return seen
