"""`roomprint serve` as a real process, with its threads, its child processes and its own clock."""

import json
import re
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from roomprint_shared.errors import UnauthorizedError
from tests.daemons import Server, eventually
from tests.harness import STRANGER, TAG
from tests.traffic import Traffic, furnish

pytestmark = pytest.mark.slow


def test_from_the_first_start_to_live_events_and_past_a_kill(tmp_path, database_url):
    with Server(tmp_path, admin_token=None, database_url=database_url) as server:
        (token,) = set(re.findall(r"rp_\w+", server.log.read_text()))
        with pytest.raises(UnauthorizedError):
            server.site().call("GET")
        site = server.site(token=token)
        furnish(site, {"tag": TAG})
        with socket.socket() as elsewhere:  # bound to one loopback address, and not to all addresses
            assert elsewhere.connect_ex(("127.0.0.2", server.port)) != 0
        assert not re.search("openTSNE|matplotlib", Path(f"/proc/{server.process.pid}/maps").read_text())

        traffic = Traffic([site], {TAG: "study", STRANGER: "hall"})
        with site.http.stream("GET", f"{site.url}/events/stream") as stream, traffic:
            data = next(line for line in stream.iter_lines() if line.startswith("data: "))
        event = json.loads(data.removeprefix("data: "))
        assert (event["kind"], event["device"], event["zone"]) == ("enter", "tag", "study")

        batch = {
            "monitor": "m1",
            "radio": "ble",
            "batch": "last",
            "readings": [{"address": TAG, "rssi": -80}],
        }
        assert site.call("POST", "/readings", batch)["accepted"] == 1
        server.kill()
        server.start()
        assert site.call("POST", "/readings", batch)["accepted"] == 0
        eventually(lambda: site.call("GET", "/devices/tag/estimate")["zone"] == "study")
        with site.http.stream("GET", f"{site.url}/events/stream", headers={"Last-Event-ID": "0"}) as stream:
            assert data == next(line for line in stream.iter_lines() if line.startswith("data: "))

        command = [sys.executable, "-m", "roomprint", "admin-token", "--data", server.data]
        another = subprocess.run(
            command, env=server.options["env"], capture_output=True, text=True, check=True
        )
        assert server.site(token=another.stdout.strip()).call("GET", "/whoami")["role"] == "admin"
    assert server.log.read_text().count(token) == 2  # at the first start: alone, and in the link
    assert STRANGER not in server.log.read_text()
