"""What the agents ask of the real Wi-Fi and Bluetooth stacks, and what they hear."""

import signal

from roomprint_shared.wire import RADIOS
from tests.radio.flat import AWAY, MONITORS, ROOMS, ROUTER_CHANNEL, address
from tests.radio.lab.machine import SERVER_IN_GUEST, until


def is_heard(flat, device):
    age_s = flat.estimate(device)["age_s"]
    return age_s is not None and age_s < 5


def test_legacy_and_extended_controllers_only_listen_and_keep_duplicates(flat):
    for monitor in MONITORS:
        state = flat.machine.call("ble", "state", monitor)
        assert state == {"scanning": True, "active": False, "filtering": False, "hung": False}
    # There are four transmitters, and a duplicate filter would report each once.
    flat.await_radios(lambda radio: radio["health"]["frames_per_s"] > 4, "every advert", radios=["ble"])


def test_tags_are_known_by_eddystone_identity_and_by_irk(flat):
    # The sample key and address of the Core Specification, vol. 3, H, D.7.
    flat.site.call("PUT", "/devices/watch", {"irk": "ec0234a357c8ad05341010a60a397d9b"})
    flat.site.call("PUT", "/devices/badge", {"address": f"eddystone:{'ab' * 10}:{'cd' * 6}"})
    flat.machine.call("ble", "tag", "watch", "70:81:94:0d:fb:aa", "020106", 0.5)
    flat.machine.call(
        "ble", "tag", "badge", "c0:00:00:00:01:00", f"0303aafe1516aafe00c5{'ab' * 10}{'cd' * 6}", 0.5
    )
    for device in ("watch", "badge"):
        assert not is_heard(flat, device)
        flat.place(device, ROOMS["hall"])
    until(lambda: is_heard(flat, "watch") and is_heard(flat, "badge"), "both tags")
    for device in ("watch", "badge"):
        flat.place(device, None)


def test_wifi_listens_where_the_access_point_is_and_leaves_its_frames_out(flat):
    flat.site.call("PUT", "/devices/router", {"address": address("router", "wifi")})
    radios = flat.await_radios(
        lambda radio: radio["health"]["channels"] == [ROUTER_CHANNEL], "the router's channel", radios=["wifi"]
    )
    assert {channel for radio in radios for channel in radio["health"]["nearby_channels"]} == {ROUTER_CHANNEL}
    since = flat.estimate("phone")["time"]
    until(lambda: flat.estimate("phone")["time"] > since + 3 and is_heard(flat, "phone"), "data frames")
    assert not is_heard(flat, "router")


def test_hopping_finds_a_device_that_probes_on_another_channel(flat):
    flat.site.call("PUT", "/devices/visitor", {"address": address("visitor", "wifi")})
    flat.await_radios(lambda radio: radio["health"]["channels"] == [ROUTER_CHANNEL], "a pin", radios=["wifi"])
    flat.place("visitor", ROOMS["hall"])
    probe = f"{AWAY} iw dev visitor scan freq 2462 >/dev/null"
    for _ in range(5):
        flat.machine.shell(probe)
    since = flat.estimate("visitor")["time"]
    until(lambda: flat.estimate("visitor")["time"] > since + 2, "those probes to have been reported")
    assert not is_heard(flat, "visitor")

    flat.site.call("PUT", "", {"wifi_channels": [ROUTER_CHANNEL, 11]})
    flat.await_radios(lambda radio: radio["health"]["channels"] == [6, 11], "hopping", radios=["wifi"])
    until(lambda: flat.machine.succeeds(probe) and is_heard(flat, "visitor"), "a probe request on channel 11")
    flat.place("visitor", None)


def test_one_monitor_idles_and_gives_its_interface_back(flat):
    flat.site.call("PUT", "/mode", {"mode": "idle", "monitor": "m1"})
    flat.await_mode("idle", ["m1"])
    until(lambda: flat.link_state("m1") == ("managed", False, address("m1", "wifi")), "the interface")
    until(lambda: not flat.machine.call("ble", "state", "m1")["scanning"], "the scan to stop")
    flat.await_listening(["m2", "m3"])


def test_a_beacon_respects_the_regulatory_domain_and_admits_nobody(flat):
    flat.site.call("PUT", "", {"wifi_channels": [36]})
    flat.site.call("PUT", "/mode", {"mode": "beacon", "radio": "wifi"})
    for monitor in ("m1", "m3"):  # by hostapd, and by injection
        radio = flat.await_problem(monitor, "wifi", "may not beacon on channel 36")
        assert (radio["mode"], radio["health"]["mode"]) == ("beacon", "idle")
        assert "iw reg set" in radio["fix"]

    flat.site.call("PUT", "", {"wifi_channels": []})
    flat.await_mode("beacon", radios=["wifi"])
    flat.place("visitor", ROOMS["kitchen"])
    bssid = flat.link_state("m1")[2]
    until(lambda: bssid in flat.machine.shell(f"{AWAY} iw dev visitor scan freq 2437 || true"), "m1's beacon")
    knock = f"{AWAY} iw dev visitor auth roomprint-survey {bssid} open 2437"
    until(
        lambda: flat.machine.succeeds(f"{knock} || true; dmesg | grep 'denied authentication'"), "the refusal"
    )
    assert flat.machine.shell(f"iw dev {flat.interface('m1')} station dump") == ""
    flat.place("visitor", None)


def test_the_uplink_is_refused_and_a_spare_adapter_is_chosen(flat):
    """Of the free adapters, the laptop's comes first, and here it carries a default route."""
    laptop, token = flat.interface("laptop"), flat.site.call("POST", "/tokens", {"role": "admin"})["token"]
    site = {"ROOMPRINT_SERVER": SERVER_IN_GUEST, "ROOMPRINT_SITE": "home", "ROOMPRINT_TOKEN": token}
    flat.machine.shell(f"ip link set {laptop} up; ip route add default dev {laptop} metric 999")
    before = flat.link_state("laptop")
    agent = flat.machine.agent("m4", "run", "--monitor", "m4", "--wifi", laptop, "--ble", "off", **site)
    doctor = flat.machine.agent("doctor", "doctor", "--wifi", laptop, **site)
    radio = flat.await_problem("m4", "wifi", "carries this machine's uplink")
    assert (radio["health"]["mode"], radio["listening"]) == ("idle", False)
    assert doctor.wait() == 1
    assert f"FAIL  {laptop}: it carries the uplink. To capture Wi-Fi, add an adapter" in doctor.output
    assert flat.link_state("laptop") == before
    agent.signal(signal.SIGTERM)
    assert agent.wait() == 0

    flat.machine.call("links", [("spare", "router", -60), ("spare", "television", -60)])
    # The monitors' adapters would be free too, but for being in monitor mode.
    doctor = flat.machine.agent("doctor", "doctor", "--listen", "--ble", address("spare", "ble"), **site)
    assert doctor.wait() == 0, doctor.output
    assert f"wifi: the agent uses {flat.interface('spare')}" in doctor.output
    assert all(f"ok    {radio}: " in doctor.output for radio in RADIOS)
    assert doctor.output.count("frames a second") == 2
    assert flat.link_state("spare") == ("managed", False, address("spare", "wifi"))
    flat.machine.shell(f"ip link set {laptop} down")
    flat.site.call("DELETE", "/monitors/m4")
