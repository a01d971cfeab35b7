"""Faults that real adapters and kernels are known to have, each staged on the spare computer's radios."""

import signal

import pytest
from scapy.layers.dot11 import RadioTap

from tests.radio.flat import AWAY, address
from tests.radio.lab.machine import SERVER_IN_GUEST, until

WIDE_ACCESS_POINT = r"""interface=visitor\nssid=wide\nhw_mode=a\nchannel=44\nieee80211n=1\nht_capab=[HT40+]
ieee80211ac=1\nvht_oper_chwidth=1\nvht_oper_centr_freq_seg0_idx=42\n"""
SLOW_IW = r"""#!/bin/sh\ncase "$*" in *"set freq"*) sleep 0.45 ;; esac\nexec /usr/sbin/iw "$@"\n"""


@pytest.fixture
def spare(flat):
    """Starts a command of the agent on the spare computer, with the radios that are named."""
    token = flat.site.call("POST", "/tokens", {"role": "monitor", "monitor": "spare"})["token"]
    site = {"ROOMPRINT_SERVER": SERVER_IN_GUEST, "ROOMPRINT_SITE": "home", "ROOMPRINT_TOKEN": token}
    started = []
    flat.machine.call("links", [("spare", "television", None)])  # other tests leave it in range

    def start(command, radios, *options, **environment):
        for radio in ("wifi", "ble"):
            options += (f"--{radio}", address("spare", radio) if radio in radios else "off")
        environment |= site | {"RUNTIME_DIRECTORY": "/run/spare"}
        started.append(flat.machine.agent(f"spare-{command}", command, *options, **environment))
        return started[-1]

    start.token = token
    yield start
    if (agent := flat.machine.agents.get("spare-run")) in started and agent.running:
        agent.signal(signal.SIGTERM)
        agent.wait()
    flat.machine.call("ble", "set_quirk", "spare", None)
    flat.machine.call("links", [("spare", other, None) for other in ("phone", "tag", "visitor")])
    flat.site.call("DELETE", "/monitors/spare")


def test_a_slow_adapter_lengthens_the_dwell_and_follows_a_wide_access_point(flat, spare):
    flat.machine.call("links", [("spare", "visitor", -50)])
    flat.machine.shell(f"""
        mkdir -p /run/slow; printf '{SLOW_IW}' >/run/slow/iw; chmod +x /run/slow/iw
        printf '{WIDE_ACCESS_POINT}' >/run/wide.conf
        iw reg set US
        {AWAY} hostapd -B -P /run/wide.pid /run/wide.conf""")
    try:
        until(lambda: "80 MHz" in flat.machine.shell(f"{AWAY} iw dev visitor info"), "the access point")
        flat.site.call("PUT", "", {"wifi_channels": [6, 44]})
        spare("run", ["wifi"], PATH="/run/slow:/usr/sbin:/usr/bin")
        (slow,) = flat.await_radios(lambda radio: radio["health"]["tune_s"], "a time", ["spare"], ["wifi"])
        assert slow["health"]["tune_s"] >= 0.45
        until(
            lambda: flat.machine.succeeds("grep -E 'dwell_s.:(1.5|2)' /run/m1/wifi-orders.json"), "the dwell"
        )

        # m1 cannot hear this access point, so it has the width from the server.
        flat.site.call("PUT", "", {"wifi_channels": [44]})
        for name in ("spare", "m1"):
            tuned = f"iw dev {flat.interface(name)} info | grep 'channel 44 .* 80 MHz, center1: 5210'"
            until(lambda tuned=tuned: flat.machine.succeeds(tuned), f"{name} to listen on 80 MHz")
    finally:
        flat.machine.shell(f"""
            kill $(cat /run/wide.pid)
            while [ -e /run/wide.pid ]; do sleep 0.1; done
            iw reg set 00
            {AWAY} ip link set visitor up""")


def test_a_client_is_heard_by_its_block_acks_and_the_access_point_is_not(flat):
    client, router = "00:11:00:00:01:00", address("router", "wifi")
    flat.site.call("PUT", "/devices/tablet", {"address": client})
    flat.site.call("PUT", "/devices/router", {"address": router})

    def heard_after_block_acks():
        for receiver, sender in ((client, router), (router, client)):
            frame = bytes(RadioTap()).hex() + "94000000" + (receiver + sender).replace(":", "") + "00" * 12
            flat.machine.call("chatter", "others", "phone", frame, 0.05, 1)
        return flat.estimate("tablet")["age_s"] is not None

    until(heard_after_block_acks, "a block ack")
    assert flat.estimate("router")["age_s"] is None


def test_impossible_levels_are_named_in_health_and_in_the_doctor_s_report(flat, spare):
    flat.machine.call("links", [("spare", "phone", -128), ("spare", "tag", 10), ("spare", "router", -60)])
    spare("run", ["wifi", "ble"])
    for radio, dbm in (("ble", 10), ("wifi", -128)):
        assert not flat.await_problem("spare", radio, f"impossible signal levels, such as {dbm} dBm")[
            "listening"
        ]
    doctor = spare("doctor", ["wifi", "ble"], "--report")
    assert doctor.wait() == 1
    report = flat.machine.call("read", "/roomprint-report.txt")
    assert doctor.output.count("impossible signal levels") == report.count("impossible signal levels") == 2
    assert "Supported interface modes" in report
    for private in (spare.token, "10.0.2", "home", address("spare", "wifi"), address("spare", "ble")):
        assert private not in report


@pytest.mark.parametrize("quirk", ["refuses extended scans", "is silent in extended scans"])
def test_a_controller_that_only_claims_extended_scanning_is_heard_by_legacy(flat, spare, quirk):
    flat.machine.call("ble", "set_quirk", "spare", quirk)
    flat.machine.call("links", [("spare", "tag", -60)])
    spare("run", ["ble"])
    flat.await_heard("spare", ["ble"])


def test_a_beacon_needs_no_bluez_and_ends_after_its_agent_is_killed(flat, spare):
    def is_advertising():
        return flat.machine.call("ble", "is_advertising", "spare")

    flat.machine.shell("systemctl stop bluetooth")
    try:
        doctor = spare("doctor", ["ble"])
        assert doctor.wait() == 0
        assert "ok    ble beacon: a trial advertisement was accepted" in doctor.output
        assert not is_advertising()
        flat.machine.call("ble", "set_quirk", "spare", "refuses to advertise")
        spare("doctor", ["ble"]).says("this monitor cannot beacon")
        flat.machine.call("ble", "set_quirk", "spare", None)

        agent = spare("run", ["ble"])
        flat.await_listening(["spare"], ["ble"])
        flat.site.call("PUT", "/mode", {"mode": "beacon", "radio": "ble", "monitor": "spare"})
        until(is_advertising, "the beacon")
        assert flat.machine.call("ble", "interval_s", "spare") == pytest.approx(0.1)
        agent.signal(signal.SIGKILL)
        until(lambda: not is_advertising(), "the advertisement to expire")
    finally:
        flat.machine.shell("systemctl start bluetooth")


def test_the_doctor_fails_for_a_blocked_adapter_that_the_agent_would_choose(flat, spare):
    switches = "/sys/class/ieee80211/spare/rfkill*/soft /sys/class/ieee80211/laptop/rfkill*/soft"
    flat.machine.shell(f"""
        mkdir -p /run/pi; touch /run/pi/raspi-config; chmod +x /run/pi/raspi-config
        echo 1 | tee {switches}""")
    site = {"ROOMPRINT_SERVER": SERVER_IN_GUEST, "ROOMPRINT_SITE": "home", "ROOMPRINT_TOKEN": spare.token}
    doctor = flat.machine.agent("doctor", "doctor", "--ble", "off", PATH="/run/pi:/usr/bin", **site)
    status = doctor.wait()
    flat.machine.shell(f"echo 0 | tee {switches}")
    (failure,) = (line for line in doctor.output.splitlines() if line.startswith("FAIL"))
    assert status == 1
    assert "blocked by rfkill" in failure
    assert "`sudo raspi-config nonint do_wifi_country XX`" in failure
