"""One monitor's life on a bare Debian, by the real install line over TLS. The tests go on from each other."""

import shlex
import shutil

import pytest

from roomprint_shared.builds import agent_build
from roomprint_shared.client import SiteClient
from tests.daemons import ADMIN_TOKEN, TlsServer
from tests.installer import debian
from tests.radio.lab.machine import SERVER_IN_GUEST, until

SERVER = SERVER_IN_GUEST.replace("http:", "https:")
HOME = "/opt/roomprint-agent"
DROP_IN = "/etc/systemd/system/roomprint-agent.service.d"


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with TlsServer(tmp_path_factory.mktemp("server"), "10.0.2.100") as server:
        yield server


@pytest.fixture(scope="module")
def site(server):
    site = SiteClient(server.url, "home", ADMIN_TOKEN, ca=server.ca)
    site.call("PUT", "", {})
    return site


@pytest.fixture(scope="module")
def booted(server, tmp_path_factory):
    folder = tmp_path_factory.mktemp("lab")
    shutil.copy(server.ca, folder / "ca.pem")
    with debian.boot(server.port, folder) as machine:
        yield machine


@pytest.fixture
def pi(booted):
    yield booted
    print(booted.shell("journalctl --no-pager -n 40"))  # shown if the test failed


def start_only_if(pi, condition):
    """Make the service's start fail unless a command succeeds."""
    pi.shell(f"""
        mkdir -p {DROP_IN}
        printf '[Service]\\nExecStartPre=%s\\n' {shlex.quote(condition)} >{DROP_IN}/lab.conf
        systemctl daemon-reload""")


def versions(pi):
    """The installed versions' folders, and the one in use."""
    return pi.shell(f"ls -d {HOME}/version-*").split(), pi.shell(f"realpath {HOME}/current").strip()


def roll_out(site):
    site.call("POST", "/rollout", {})
    until(lambda: site.call("GET", "/rollout")["state"] != "running", "the rollout", debian.PATIENCE_S)
    return site.call("GET", "/rollout")["upgrades"][0]


def test_it_installs_what_is_missing_and_a_service_that_fails_leaves_it_joined_but_silent(pi, site):
    tools = "command -v iw && command -v hostapd && command -v bluetoothctl && python3 -c 'import ensurepip'"
    assert not pi.succeeds(tools)
    start_only_if(pi, "false")
    # No retries, which would only keep the emulator busy.
    pi.shell(f"printf '[Service]\\nRestart=no\\n' >{DROP_IN}/once.conf")
    code = site.call("POST", "/monitors/pi/join-code")["code"]
    status, output = pi.call(
        "shell",
        f"curl -fsS --cacert /run/lab/ca.pem {SERVER}/install.sh | "
        f"sh -s -- {SERVER} {code} --ca /run/lab/ca.pem --wifi off",
    )
    assert status == 1, output
    assert output.endswith("error: the new agent did not start; see: journalctl -u roomprint-agent\n"), output
    assert pi.succeeds(tools)
    installation = site.call("GET", "/monitors/pi")["installation"]
    assert installation["state"] == "joined"
    assert "nothing has come from it" in installation["problem"]


def test_the_service_starts_and_an_agent_with_other_code_is_out_of_date(pi, site):
    pi.shell(
        f"echo '# an older build' >>$(ls {HOME}/current/lib/*/site-packages/roomprint_agent/__init__.py)"
    )
    start_only_if(pi, f"test {HOME}/current -ef {versions(pi)[1]}")
    pi.shell("systemctl restart roomprint-agent")
    monitor = until(lambda: (found := site.call("GET", "/monitors/pi"))["agent"] and found, "its report")
    assert monitor["installation"]["state"] == "installed"
    assert (monitor["agent"]["out_of_date"], monitor["agent"]["problem"]) == (True, None)
    assert (
        pi.shell("systemctl is-enabled roomprint-agent roomprint-agent-upgrade.path").split()
        == ["enabled"] * 2
    )
    owners = pi.shell(
        f"stat -c '%U %a' /etc/roomprint-agent /etc/roomprint-agent/remote-upgrades {HOME}/install.sh"
    )
    assert owners.splitlines() == ["root 755", "root 644", "root 755"]


@pytest.mark.slow
def test_an_upgrade_that_does_not_start_goes_back_and_stops_the_rollout(pi, site):
    before = versions(pi)
    upgrade = roll_out(site)
    assert upgrade["state"] == "failed"
    assert upgrade["problem"].startswith("the new agent did not start, so the version before was put back")
    assert versions(pi) == before
    assert site.call("GET", "/monitors/pi")["radios"][0]["status"] == "up"


@pytest.mark.slow
def test_the_server_upgrades_it(pi, site):
    _, old = versions(pi)
    pi.shell(f"rm -r {DROP_IN}")
    upgrade = roll_out(site)
    assert (upgrade["state"], upgrade["problem"]) == ("upgraded", None)
    assert site.call("GET", "/monitors/pi")["agent"]["build"] == agent_build()
    until(
        lambda: pi.shell("systemctl show -P ActiveState roomprint-agent-upgrade") == "inactive\n", "the end"
    )
    installed, current = versions(pi)
    assert installed == [current] != [old]


def test_removal_leaves_nothing(pi):
    pi.shell(f"rm -rf {DROP_IN}; {HOME}/install.sh --uninstall")
    assert pi.shell("find /etc /opt /run /usr/local /var/lib -maxdepth 4 -name '*roomprint-agent*'") == ""
    assert pi.shell("systemctl list-units --all --no-legend 'roomprint*'") == ""
    assert not pi.succeeds("id roomprint-agent")
