"""The server and the agent on Debian's arm64 Python, under QEMU's user-mode emulation.

Packages are chosen for arm64, unpacked and compiled to bytecode on this machine, as emulating that would take
an hour. openTSNE is left out: it has no arm64 wheel, and only a diagnosis needs it.
"""

import shlex
import sys
from pathlib import Path

import pytest

from roomprint.science.simulation import Building
from roomprint.tables import survey_csv
from tests.daemons import ADMIN_TOKEN, Server, eventually
from tests.packaging.programs import UV, run
from tests.reference import ROOT

TAG = "c0:ff:ee:00:00:01"
PATIENCE_S = 3_600


@pytest.fixture
def python(tmp_path):
    """The Python of a virtual environment in an arm64 Debian 12, with both extras installed."""
    root, venv = tmp_path / "root", tmp_path / "root/opt/roomprint"
    unpack = ["mmdebstrap", "--variant=extract", "--architectures=arm64", "--include=python3,libstdc++6"]
    run(*unpack, "bookworm", root, *Path("/etc/apt").rglob("debian.sources"), timeout=PATIENCE_S)
    print("unpacked Debian")

    (tmp_path / "left-out.txt").write_text("opentsne\n")
    install = [UV, "pip", "install", "--quiet", "--python", sys.executable, "-c", ROOT / "constraints.txt"]
    for_arm64 = ["--python-platform=aarch64-manylinux_2_36", "--python-version=3.11"]
    into = ["--target", venv / "lib/python3.11/site-packages", "--excludes", tmp_path / "left-out.txt"]
    run(*install, *for_arm64, *into, "--compile-bytecode", f"{ROOT}[agent,server]", timeout=PATIENCE_S)
    run(sys.executable, "-m", "compileall", "-q", root / "usr/lib/python3.11", timeout=PATIENCE_S)
    print("installed the wheels")

    # The server starts its child processes by this script too, so the kernel needs no binfmt_misc entry.
    python = venv / "bin/python"
    python.parent.mkdir()
    emulator = ["qemu-aarch64-static", "-cpu", "cortex-a72", "-L", root, "-0", python]  # a Pi 4's processor
    python.write_text(f'#!/bin/sh\nexec {shlex.join(map(str, emulator))} {root}/usr/bin/python3.11 "$@"\n')
    python.chmod(0o755)
    (venv / "pyvenv.cfg").write_text(f"home = {root}/usr/bin\n")
    return python


def test_the_server_builds_a_map_and_places_a_tag_that_the_agent_replays(python, tmp_path):
    assert run(python, "-c", "import platform; print(platform.machine())").stdout == "aarch64\n"
    survey = Building().survey(visits=2, points=2)
    heard = [(m, dbm) for m, dbm in zip(survey.monitors, survey.rssi[0].tolist(), strict=True) if dbm > -200]
    rows = [f"{second},{monitor},{TAG},{dbm:.0f}" for second in range(20) for monitor, dbm in heard]
    (tmp_path / "readings.csv").write_text("\n".join(["time,monitor,device,rssi", *rows]))

    server = Server(tmp_path / "server")
    server.command[0] = str(python)
    server.start(wait=False)
    try:
        eventually(lambda: server.process.poll() is not None or server.is_ready(), PATIENCE_S)
        site = server.wait().site()
        print("the server answers")
        site.call("PUT", json={})
        site.call("PUT", "/devices/keys", {"address": TAG})
        site.request("POST", "/surveys?radio=ble", content=survey_csv(survey))
        eventually(lambda: not site.call("GET")["needs"]["ble"]["building"], PATIENCE_S)
        assert site.call("GET")["maps"] == {"ble": 1}
        print("the map is built")

        settings = {"ROOMPRINT_SERVER": server.url, "ROOMPRINT_SITE": "home", "ROOMPRINT_TOKEN": ADMIN_TOKEN}
        agent = [python, "-m", "roomprint_agent"]
        run(*agent, "replay", tmp_path / "readings.csv", env=settings, timeout=PATIENCE_S)
        eventually(lambda: site.call("GET", "/devices/keys/estimate")["zone"] == survey.zone[0])
        radios = "import bleak.backends.bluezdbus.scanner, roomprint_agent.radios.wifi.driver"
        run(python, "-c", radios, timeout=PATIENCE_S)
    finally:
        server.kill()
        print(server.log.read_text())
    assert "Traceback" not in server.log.read_text()
