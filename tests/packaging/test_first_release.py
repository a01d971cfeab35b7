"""The first release's own agent, taken from git, against today's server."""

import sys

import pytest

from tests.daemons import Server, eventually
from tests.harness import TAG
from tests.packaging.programs import run, started
from tests.reference import ROOT
from tests.traffic import furnish

FIRST_RELEASE = "daa921f"
# No machine has this adapter, so no real radio is touched.
ADAPTER = "02:00:00:00:00:01"


@pytest.fixture
def environment(tmp_path):
    archive = ["git", "archive", "--output", tmp_path / "release.tar", FIRST_RELEASE, "agent", "shared"]
    run(*archive, cwd=ROOT)
    run("tar", "--extract", "--file", "release.tar", cwd=tmp_path)
    return {
        "PYTHONPATH": f"{tmp_path}/agent:{tmp_path}/shared",
        "ROOMPRINT_AGENT_CONFIG": str(tmp_path / "agent.toml"),
        "RUNTIME_DIRECTORY": str(tmp_path / "run"),
    }


def test_it_joins_reports_takes_orders_and_is_shown_as_out_of_date(environment, tmp_path):
    agent, orders = [sys.executable, "-m", "roomprint_agent"], tmp_path / "run/ble-orders.json"
    with Server(tmp_path / "server") as server:
        site = server.site()
        furnish(site, {"tag": TAG})
        code = site.call("POST", "/monitors/m1/join-code")["code"]
        run(*agent, "join", server.url, "--code", code, "--wifi", "off", "--ble", ADAPTER, env=environment)

        site.call("PUT", "/mode", {"mode": "idle", "monitor": "m1"})
        with started(*agent, "run", log=tmp_path / "agent.log", env=environment):
            eventually(lambda: orders.exists() and '"mode":"idle"' in orders.read_text())
        monitor = site.call("GET", "/monitors/m1")
        assert monitor["installation"]["state"] == "installed"
        assert (monitor["agent"]["build"], monitor["agent"]["out_of_date"]) == (None, True)
        assert "sudo /opt/roomprint-agent/install.sh --upgrade" in monitor["agent"]["fix"]

        site.call("PUT", "/mode", {"mode": "capture"})
        rows = [f"{second},m1,{TAG},-45" for second in range(4)]
        (tmp_path / "readings.csv").write_text("\n".join(["time,monitor,device,rssi", *rows]))
        run(*agent, "replay", tmp_path / "readings.csv", env=environment)
        eventually(lambda: site.call("GET", "/devices/tag/estimate")["zone"] == "kitchen")
