"""The agent's requests, and the real installer's answers to them, in a scratch root with no server."""

import shutil
import subprocess
import sys

import pytest

from roomprint_agent.upgrades import Upgrades
from tests.daemons import free_port
from tests.reference import ROOT

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the installer is for Linux")


def installed(root, scheme, policy):
    server = f"{scheme}://127.0.0.1:{free_port()}"
    home, etc, runtime = (root / top / "roomprint-agent" for top in ("opt", "etc", "run"))
    for folder in (home, etc, runtime):
        folder.mkdir(parents=True)
    shutil.copy(ROOT / "deploy/install-monitor.sh", home / "install.sh")
    (etc / "agent.toml").write_text(f'server = "{server}"\ntoken = "secret"\n')
    (etc / "remote-upgrades").write_text(f"{policy}\n")
    return Upgrades(server, runtime, root)


def answer(root):
    """What systemd runs when the request is written."""
    command = ["sh", root / "opt/roomprint-agent/install.sh", "--answer-request", "--root", root]
    environment = {"ROOMPRINT_PYTHON": sys.executable, "PATH": "/usr/bin:/bin"}
    return subprocess.run(command, env=environment, capture_output=True).returncode


@pytest.mark.parametrize(
    ("scheme", "policy", "stated", "answered"),
    [
        ("https", "tls", "accepted", "cannot download from https://"),
        ("http", "always", "accepted", "cannot download from http://"),
        ("http", "tls", "needs TLS", "this monitor takes upgrades from the server only over TLS"),
        ("https", "never", "refused", "this monitor takes no upgrades"),
        ("https", "Always", "refused", "this monitor takes no upgrades"),
    ],
)
def test_the_installer_decides_whatever_the_agent_asks(tmp_path, scheme, policy, stated, answered):
    upgrades, request = installed(tmp_path, scheme, policy), tmp_path / "run/roomprint-agent/upgrade-request"
    upgrades.request("first")
    assert (upgrades.state().remote_upgrades, request.exists()) == (stated, stated == "accepted")
    request.write_text("first")
    assert answer(tmp_path) == 1
    failure = upgrades.state().failure
    assert failure.attempt == "first"
    assert failure.problem.startswith(answered)


def test_an_attempt_is_made_once_and_its_failure_is_not_held_against_the_next(tmp_path):
    upgrades = installed(tmp_path, "https", "tls")
    assert answer(tmp_path) == 0  # nothing was asked
    upgrades.request("first")
    answer(tmp_path)
    restarted = Upgrades("https://server", tmp_path / "run/roomprint-agent", tmp_path)
    restarted.request("first")
    assert restarted.state().failure.attempt == "first"
    restarted.request("second")
    assert restarted.state().failure is None


def test_an_agent_that_is_not_the_installed_service_says_so(tmp_path):
    assert (
        Upgrades("https://server", tmp_path / "run/roomprint-agent", tmp_path).state().remote_upgrades
        == "no installer"
    )
    installed(tmp_path, "https", "always")
    assert (
        Upgrades("https://server", tmp_path / "elsewhere", tmp_path).state().remote_upgrades == "no installer"
    )


def test_a_request_that_cannot_be_written_is_a_failure(tmp_path):
    upgrades = installed(tmp_path, "https", "tls")
    (tmp_path / "run/roomprint-agent").rmdir()
    upgrades.request("first")
    assert upgrades.state().failure.problem.startswith("cannot ask for it")
