"""Monitors' lives on a bare Debian, by the real install line over TLS. The tests go on from each other.

The guest itself is the monitor `pi`. The slow tests add three more in containers, and upgrade all four.
"""

import re
import shutil
import subprocess
import sys

import pytest

from roomprint_shared.builds import agent_build
from roomprint_shared.client import SiteClient
from tests.daemons import ADMIN_TOKEN, TlsServer, environment
from tests.installer import debian
from tests.installer.containers import Container
from tests.radio.lab.machine import SERVER_IN_GUEST, until

SERVER = SERVER_IN_GUEST.replace("http:", "https:")
HOME = "/opt/roomprint-agent"
SEE_JOURNAL = "see: journalctl -u roomprint-agent"
# A rollout takes them in this order.
BLE_ADDRESSES = {name: f"00:aa:00:00:00:0{n}" for n, name in enumerate(["pi", "kitchen", "study", "hall"], 1)}
# Faults, as lines of the service's unit. Each spares a version once `spare` has put this file in its folder.
SPARED = f"{HOME}/current/spared"
DOES_NOT_START = f"ExecStartPre=test -e {SPARED}"
DISTRUSTS_THE_SERVER = f"""
Environment=ROOMPRINT_CA=/usr/share/ca-certificates/mozilla/ISRG_Root_X1.crt
EnvironmentFile=-{SPARED}"""
# The guest's clock falls behind the server's while it works, so the server waits longer for a monitor.
PATIENT_SERVER = f"""
from roomprint.__main__ import main
from roomprint.operations.site import rollouts
rollouts.SILENT_S = rollouts.LIMIT_S = {debian.PATIENCE_S}
main()"""


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    server = TlsServer(tmp_path_factory.mktemp("server"), "10.0.2.100")
    server.command[1:3] = ["-c", PATIENT_SERVER]
    with server:
        yield server


@pytest.fixture(scope="module")
def site(server):
    site = SiteClient(server.url, "home", ADMIN_TOKEN, ca=server.ca)
    site.call("PUT", "", {"wifi_channels": [6]})  # hopping would keep the emulator busy
    return site


@pytest.fixture(scope="module")
def booted(server, tmp_path_factory):
    folder = tmp_path_factory.mktemp("lab")
    shutil.copy(server.ca, folder / "ca.pem")
    with debian.boot(server.port, folder) as pi:
        # Raspberry Pi OS blocks its radios with this same option.
        pi.shell("modprobe rfkill default_state=0; modprobe hci_vhci; modprobe mac80211_hwsim radios=2")
        pi.call("ble", "plug", "pi", BLE_ADDRESSES["pi"])
        yield {"pi": pi}


@pytest.fixture
def machines(booted):
    yield booted
    for name, machine in booted.items():  # shown if the test failed
        print(f"== {name}\n{machine.shell('journalctl --no-pager -n 40')}")


@pytest.fixture
def pi(machines):
    return machines["pi"]


def add_machine(machines, name, fault=""):
    machines["pi"].call("ble", "plug", name, BLE_ADDRESSES[name])
    machines[name] = Container(machines["pi"], name)
    drop_ins = "/etc/systemd/system/roomprint-agent.service.d"
    machines[name].shell(f"mkdir {drop_ins}; echo '[Service]\n{fault}' >{drop_ins}/fault.conf")
    return machines[name]


def install(machine, site, name, options=""):
    """The install line's exit status and output."""
    code = site.call("POST", f"/monitors/{name}/join-code")["code"]
    return machine.call(
        "shell",
        f"curl -fsS --cacert /run/lab/ca.pem {SERVER}/install.sh | "
        f"sh -s -- {SERVER} {code} --ca /run/lab/ca.pem {options}",
    )


def make_older(machine):
    """From its next start, the installed agent has another build than the server's."""
    machine.shell(f"echo '# older' >>$(ls {HOME}/current/lib/*/site-packages/roomprint_agent/__init__.py)")


def spare(machine):
    machine.shell(f"echo ROOMPRINT_CA=/etc/roomprint-agent/ca.pem >{SPARED}")


def versions(machine):
    """The installed versions' folders, and the one in use."""
    return machine.shell(f"ls -d {HOME}/version-*").split(), machine.shell(f"realpath {HOME}/current").strip()


def await_capturing(site, name, *radios, out_of_date=False):
    def is_capturing():
        monitor = site.call("GET", f"/monitors/{name}")
        healths = {each["radio"]: each["health"] for each in monitor["radios"] if each["status"] == "up"}
        return monitor["agent"] is not None and (
            monitor["agent"]["out_of_date"] == out_of_date
            and all(radio in healths and healths[radio]["listening"] for radio in radios)
        )

    until(is_capturing, f"{name} to capture on {radios}", debian.PATIENCE_S)


def assert_joined_but_silent(site, name):
    installation = site.call("GET", f"/monitors/{name}")["installation"]
    assert installation["state"] == "joined"
    assert "nothing has come from it" in installation["problem"]


def test_with_blocked_radios_it_unblocks_bluetooth_and_exits_3_for_wifi(pi, site):
    tools = [f"command -v {tool}" for tool in ("iw", "rfkill", "hostapd", "bluetoothctl")]
    tools.append("test -e /usr/lib/python3.11/ensurepip")
    assert not any(map(pi.succeeds, tools))
    status, output = install(pi, site, "pi")
    assert status == 3, output
    assert site.call("GET", "/monitors/pi")["installation"]["state"] == "installed"
    assert re.findall("^FAIL .*", output, re.MULTILINE) == [
        "FAIL  wlan0: wlan0 is blocked by rfkill. Run `sudo rfkill unblock wifi`."
    ], output
    assert "so this monitor can beacon" in output
    assert output.endswith("Then check it with: sudo roomprint-agent doctor\n")
    assert all(map(pi.succeeds, tools))
    await_capturing(site, "pi", "ble")


def test_what_it_set_up_is_kept_for_the_next_boot_and_belongs_to_root(pi):
    enabled = pi.shell("systemctl is-enabled roomprint-agent roomprint-agent-upgrade.path")
    assert enabled.split() == ["enabled"] * 2
    until(lambda: pi.succeeds("grep -x 0 /var/lib/systemd/rfkill/*bluetooth"), "the unblocking to be saved")
    owners = pi.shell(
        f"stat -c '%U %a' /etc/roomprint-agent /etc/roomprint-agent/remote-upgrades {HOME}/install.sh"
    )
    assert owners.splitlines() == ["root 755", "root 644", "root 755"]


@pytest.mark.slow
def test_the_command_that_it_gave_mends_wifi_with_no_new_install(pi, site):
    pi.shell("rfkill unblock wifi")
    await_capturing(site, "pi", "ble", "wifi")
    pi.shell("roomprint-agent doctor")


@pytest.mark.slow
def test_a_service_that_does_not_start_exits_1_and_keeps_trying(machines, site):
    kitchen = add_machine(machines, "kitchen", DOES_NOT_START)
    status, output = install(kitchen, site, "kitchen", f"--wifi off --ble {BLE_ADDRESSES['kitchen']}")
    assert status == 1, output
    assert output.endswith(f"error: the new agent did not start; {SEE_JOURNAL}\n"), output
    assert_joined_but_silent(site, "kitchen")
    make_older(kitchen)
    spare(kitchen)
    await_capturing(site, "kitchen", "ble", out_of_date=True)


@pytest.mark.slow
def test_a_service_that_cannot_reach_the_server_exits_3(machines, site):
    study = add_machine(machines, "study", DISTRUSTS_THE_SERVER)
    status, output = install(study, site, "study", f"--wifi off --ble {BLE_ADDRESSES['study']}")
    assert (status, "FAIL" in output) == (3, False), output
    assert output.endswith(f"error: the agent runs, but has not reached the server; {SEE_JOURNAL}\n"), output
    assert_joined_but_silent(site, "study")
    make_older(study)
    spare(study)
    study.shell("systemctl restart roomprint-agent")
    await_capturing(site, "study", "ble", out_of_date=True)


@pytest.mark.slow
def test_with_working_radios_it_exits_0_once_the_agent_has_reported(machines, site):
    hall = add_machine(machines, "hall")
    status, output = install(hall, site, "hall", f"--wifi wlan1 --ble {BLE_ADDRESSES['hall']}")
    assert status == 0, output
    assert site.call("GET", "/monitors/hall")["installation"]["state"] == "installed"
    await_capturing(site, "hall", "ble", "wifi")


@pytest.mark.slow
def test_a_rollout_takes_one_then_two_and_stops_at_those_that_go_back(machines, server, site):
    for name in ("pi", "hall"):
        make_older(machines[name])
        machines[name].shell("systemctl restart roomprint-agent")
        await_capturing(site, name, "ble", "wifi", out_of_date=True)
    before = {name: versions(machine) for name, machine in machines.items()}

    done = subprocess.run(
        [sys.executable, "-m", "roomprint", "upgrade-agents", "--at-once", "2", *BLE_ADDRESSES],
        env=environment({"server": server.url, "site": "home", "token": ADMIN_TOKEN, "ca": server.ca}),
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=2 * debian.PATIENCE_S,
    )
    print(done.stdout)
    assert done.returncode == 1
    steps = re.findall(r"^\w+: (?:upgrad|fail|skip)\w+", done.stdout, re.MULTILINE)
    assert steps[:4] == ["pi: upgrading", "pi: upgraded", "kitchen: upgrading", "study: upgrading"]
    assert sorted(steps[4:]) == ["hall: skipped", "kitchen: failed", "study: failed"]
    for name, problem in {"kitchen": "did not start", "study": "did not reach the server"}.items():
        assert f"at {name}: the new agent {problem}, so the version before was put back" in done.stdout

    assert site.call("GET", "/monitors/pi")["agent"]["build"] == agent_build()
    await_capturing(site, "pi", "ble", "wifi")
    installed, current = versions(machines["pi"])
    assert installed == [current] != before["pi"][0]
    for name in ("kitchen", "study", "hall"):
        assert versions(machines[name]) == before[name]
        await_capturing(site, name, "ble", out_of_date=True)
    assert not machines["hall"].succeeds("test -e /run/roomprint-agent/upgrade-request")


def test_removal_leaves_nothing(pi):
    pi.shell(f"{HOME}/install.sh --uninstall")
    assert pi.shell("find /etc /opt /run /usr/local /var/lib -maxdepth 4 -name '*roomprint-agent*'") == ""
    assert pi.shell("systemctl list-units --all --no-legend 'roomprint*'") == ""
    assert not pi.succeeds("id roomprint-agent")
