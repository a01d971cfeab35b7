"""A monitor as the installer leaves it, under the real systemd, NetworkManager and polkit.

pip is far too slow in the guest, so the installer runs on the host, into a folder that the guest then uses.
"""

import os
import subprocess

import pytest

from tests.radio.flat import ROOMS, address
from tests.radio.lab.machine import SERVER_IN_GUEST, until

UNIT = "/etc/systemd/system/roomprint-agent.service"


@pytest.fixture
def installed(flat, tmp_path):
    code = flat.site.call("POST", "/monitors/pi/join-code")["code"]
    script = flat.site.http.get(f"{flat.server.url}/api/v1/agent/install.sh").text
    adapters = ["--wifi", address("spare", "wifi"), "--ble", address("spare", "ble")]
    # The system's own Python: the service cannot see into home folders.
    environment = os.environ | {"ROOMPRINT_PYTHON": "/usr/bin/python3", "PYTHONDONTWRITEBYTECODE": ""}
    command = ["sh", "-s", "--", flat.server.url, code, "--root", tmp_path, *adapters]
    subprocess.run(command, input=script, text=True, env=environment, check=True)
    flat.machine.shell(f"""
        cd {tmp_path}
        cp -a etc usr /
        sed -i 's|{tmp_path}||' opt/roomprint-agent/current/bin/roomprint-agent
        sed -i 's|{flat.server.url}|{SERVER_IN_GUEST}|' /etc/roomprint-agent/agent.toml
        mkdir -p /opt/roomprint-agent
        mount --bind opt/roomprint-agent /opt/roomprint-agent
        systemd-sysusers /etc/sysusers.d/roomprint-agent.conf
        systemctl daemon-reload""")
    yield flat.machine
    print(flat.machine.shell("journalctl --no-pager -n 60"))
    flat.machine.shell("systemctl stop NetworkManager wpa_supplicant; systemctl stop roomprint-agent || true")
    flat.site.call("DELETE", "/monitors/pi")


def test_the_hardened_service_works_and_shares_with_network_manager(flat, installed):
    machine, interface = installed, flat.interface("spare")

    def is_managed():
        return "unmanaged" not in machine.shell(f"nmcli -g GENERAL.STATE device show {interface}")

    def starts():
        return machine.shell("journalctl -u roomprint-agent").count("wifi: capture on")

    assert machine.shell(f"systemd-analyze verify --man=no --recursive-errors=no {UNIT}") == ""
    machine.shell("systemd-analyze security --threshold=25 roomprint-agent")
    flat.place("spare", ROOMS["hall"])
    machine.call("links", [("spare", source, -60) for source in ("router", "phone", "tag")])
    machine.shell(f"""
        sed -i 's/^unmanaged-devices=.*/unmanaged-devices=except:interface-name:{interface}/' \
            /etc/NetworkManager/NetworkManager.conf
        systemctl start NetworkManager""")
    until(is_managed, "NetworkManager to take the interface")
    machine.shell("systemctl enable --now roomprint-agent")
    flat.await_heard("pi")
    assert not is_managed()
    status = machine.shell("cat /proc/$(systemctl show -P MainPID roomprint-agent)/status")
    assert "CapEff:\t0000000000003000" in status  # NET_ADMIN and NET_RAW
    assert "Uid:\t0\t" not in status

    before = starts()
    machine.shell(f"nmcli device set {interface} managed yes")
    until(lambda: starts() > before and not is_managed(), "the agent to take the interface back")
    flat.await_heard("pi")

    flat.site.call("PUT", "/mode", {"mode": "beacon", "monitor": "pi"})
    flat.await_mode("beacon", ["pi"])
    assert flat.link_state("spare")[0] == "AP"

    # After a crash, ExecStopPost gives the interface back.
    machine.shell("systemctl kill --signal=KILL roomprint-agent; systemctl stop roomprint-agent")
    assert is_managed()
    assert flat.link_state("spare")[0] == "managed"

    machine.shell("""
        cp /opt/roomprint-agent/install.sh /run
        umount /opt/roomprint-agent
        sh /run/install.sh --uninstall""")
    assert machine.shell("find /etc /opt /run /usr/local/bin -maxdepth 3 -name '*roomprint-agent*'") == ""
    assert not machine.succeeds("id roomprint-agent")
    flat.place("spare", None)
