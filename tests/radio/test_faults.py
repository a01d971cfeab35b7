"""Whatever the lab can do to a monitor, the same agent reports it and comes back."""

import math
import signal

from roomprint_shared.wire import RADIOS
from tests.radio.flat import MONITORS, ROOMS, address
from tests.radio.lab.machine import SERVER_IN_GUEST, until
from tests.traffic import journal_entries

# No other link is this loud.
KEY_DBM = -20
# The least time that readings wait in the spool, by the guest's clock, which runs slow on a busy host.
SPOOLED_S = 2


def restarts(flat, monitor, radio, mode="capture"):
    return flat.agents[monitor].output.count(f"{radio}: {mode} on")


def uptime_s(flat):
    return float(flat.machine.shell("cat /proc/uptime").split()[0])


def await_restart(flat, monitor, before, mode="capture"):
    """`before` counts each radio's starts before the fault."""
    for radio, count in before.items():
        flat.agents[monitor].says(f"{radio}: {mode} on", times=count + 1)


def test_adapters_that_go_down_are_brought_up(flat):
    before = {radio: restarts(flat, "m1", radio) for radio in RADIOS}
    flat.machine.shell(f"ip link set {flat.interface('m1')} down; hciconfig {flat.controller('m1')} down")
    await_restart(flat, "m1", before)
    flat.await_heard("m1")


def test_rfkill_is_reported_and_waited_out(flat):
    states = f"/sys/class/ieee80211/m1/rfkill*/soft /sys/class/bluetooth/{flat.controller('m1')}/rfkill*/soft"
    flat.machine.shell(f"echo 1 | tee {states}")
    for radio in RADIOS:
        found = flat.await_problem("m1", radio, "blocked by rfkill")
        assert not found["listening"]
        assert "rfkill unblock" in found["fix"]
    flat.machine.shell(f"echo 0 | tee {states}")
    flat.await_heard("m1")


def test_unplugged_adapters_are_found_again_under_other_names(flat):
    names = flat.interface("m2"), flat.controller("m2")
    for radio in RADIOS:
        flat.machine.call(radio, "unplug", "m2")
        flat.machine.call(radio, "unplug", "spare")
    for radio in RADIOS:
        assert not flat.await_problem("m2", radio, "is missing")["listening"]
    for radio in RADIOS:
        flat.plug("spare", radio)
        flat.plug("m2", radio)
    assert (flat.interface("spare"), flat.controller("spare")) == names
    flat.await_heard("m2")
    assert flat.link_state("spare")[0] == "managed"


def test_bluetoothd_restarts_under_a_beacon_and_a_scan(flat):
    flat.site.call("PUT", "/mode", {"mode": "beacon", "radio": "ble", "monitor": "m1"})
    flat.await_mode("beacon", ["m1"], ["ble"])
    before = {"ble": restarts(flat, "m1", "ble", "beacon")}
    flat.machine.shell("systemctl restart bluetooth")
    await_restart(flat, "m1", before, "beacon")
    # The others hear six adverts a second without the beacon, which adds up to ten.
    flat.await_radios(lambda radio: radio["health"]["frames_per_s"] > 10, "the beacon", ["m2", "m3"], ["ble"])


def test_the_watchdog_tells_hung_adapters_from_a_quiet_room(flat):
    """m1's adapters hang. At m3 only the devices leave, and meanwhile bleak meets a duplicate filter."""
    token = flat.site.call("POST", "/tokens", {"role": "monitor", "monitor": "m5"})["token"]
    site = {"ROOMPRINT_SERVER": SERVER_IN_GUEST, "ROOMPRINT_SITE": "home", "ROOMPRINT_TOKEN": token}
    flat.machine.call("links", [("spare", "television", -60)])
    adapters = ["--wifi", "off", "--ble", address("spare", "ble")]
    portable = flat.machine.agent("m5", "run", *adapters, privileged=False, **site)
    flat.await_heard("m1")
    quiet_starts = restarts(flat, "m3", "wifi")
    flat.place("phone", None)
    flat.machine.call("wifi", "deafen", "m1", True)
    flat.machine.call("ble", "hang", "m1")

    assert not flat.await_problem("m1", "wifi", "stopped hearing")["listening"]
    flat.agents["m1"].says("does not answer")
    until(lambda: not flat.machine.call("ble", "state", "m1")["hung"], "the controller to be reset")
    flat.await_heard("m1", ["ble"])
    flat.agents["m1"].says("wifi: nothing is heard; going to reset the adapter")
    (quiet,) = flat.await_listening(["m3"], ["wifi"])
    assert quiet["health"]["frames_per_s"] == 0
    assert restarts(flat, "m3", "wifi") == quiet_starts
    assert "nothing is heard" not in flat.agents["m3"].output
    flat.machine.call("wifi", "deafen", "m1", False)
    flat.place("phone", ROOMS["hall"])
    flat.await_heard("m1")

    assert "CAP_NET_RAW" in flat.await_problem("m5", "ble", "report rate is poor")["fix"]
    portable.signal(signal.SIGTERM)
    assert portable.wait() == 0, portable.output
    flat.site.call("DELETE", "/monitors/m5")


def test_a_killed_agent_stops_beaconing_and_its_successor_restores_the_interface(flat):
    found = ("managed", False, address("m1", "wifi"))
    flat.site.call("PUT", "/mode", {"mode": "beacon", "radio": "wifi", "monitor": "m1"})
    flat.await_mode("beacon", ["m1"], ["wifi"])
    flat.agents["m1"].signal(signal.SIGKILL)
    until(lambda: flat.link_state("m1")[0] != "AP", "hostapd to die with the agent")
    assert flat.link_state("m1") != found
    flat.site.call("PUT", "/mode", {"mode": "capture"})
    flat.start("m1")
    flat.agents["m1"].says("wifi: capture on")
    assert flat.link_state("m1")[0] == "monitor"
    flat.agents["m1"].signal(signal.SIGTERM)
    assert flat.agents["m1"].wait() == 0
    assert flat.link_state("m1") == found
    flat.start("m1")
    flat.agents["m1"].says("wifi: capture on")


def test_an_outage_a_crash_and_a_jump_of_the_clock_lose_nothing(flat):
    """The key is heard only by m2, only while the server is away, and before m2 is killed."""
    flat.site.call("PUT", "/devices/key", {"address": "c0:00:00:00:02:00"})
    flat.machine.call("ble", "tag", "key", "c0:00:00:00:02:00", "020106", 0.2)
    flat.server.kill()
    for agent in flat.agents.values():
        agent.says("cannot reach")
    spool_size = "stat -c %s /run/m2/spool.sqlite"
    first_audible_s = uptime_s(flat)
    flat.machine.call("links", [("key", "m2", KEY_DBM)])
    size = int(flat.machine.shell(spool_size))
    until(lambda: int(flat.machine.shell(spool_size)) > size + 4096, "the spool to grow")
    flat.machine.call("links", [("key", "m2", None)])
    flat.machine.shell("date -s '3 years ago'")
    flat.agents["m2"].signal(signal.SIGKILL)
    flat.agents["m2"].wait()
    flat.machine.shell(f"sleep {SPOOLED_S}")
    flat.start("m2")
    flat.server.start()

    restarted = flat.site.call("GET", "/whoami")["time"]
    caught_up = flat.await_radios(
        lambda radio: radio["last_contact"] > restarted and not radio["health"]["spooled"], "the backlog"
    )
    assert [radio["health"]["dropped"] for radio in caught_up] == [0] * 2 * len(MONITORS)
    stored = [
        (entry.monitor, age)
        for entry in journal_entries(flat.server.data, "enrolled", restarted - 60, math.inf)
        for _, rssi, age, _ in entry.readings
        if rssi == KEY_DBM
    ]
    assert {monitor for monitor, _ in stored} == {"m2"}
    ages_s = sorted(age for _, age in stored)
    assert SPOOLED_S <= ages_s[0] <= ages_s[-1] <= uptime_s(flat) - first_audible_s
    flat.machine.shell("date -s '3 years'")
    flat.await_heard("m2")
