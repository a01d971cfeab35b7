"""The flat that the lab simulates: a real server on the host, and three real agents in the guest.

Its rooms lie in a row, 6 m wide each, with a monitor in the middle of each. The monitors differ: m2's
Bluetooth controller is an extended one, and m3's Wi-Fi adapter cannot be an access point.
"""

import itertools
import json
import math

from scapy.layers.dot11 import Dot11, RadioTap

from roomprint_shared.wire import RADIOS
from tests.radio.lab.machine import SERVER_IN_GUEST, until

ROOMS = {"kitchen": 3, "hall": 9, "study": 15}
MONITORS = {"m1": 3, "m2": 9, "m3": 15}
# These have both radios.
COMPUTERS = [*MONITORS, "laptop", "spare"]
# These have Wi-Fi, in a network namespace apart: an agent reports its own machine's adapters as no devices.
OTHERS = ["router", "phone", "visitor"]
AWAY = "ip netns exec others"
# Advertise all the time, so that there is always something for a controller to hear.
FIXTURES = ["television", "scales", "thermometer"]
ROUTER_CHANNEL = 6
TAG = "ibeacon:00010203-0405-0607-0809-0a0b0c0d0e0f:1:2"
TAG_DATA = "1aff4c000215" + bytes(range(16)).hex() + "00010002c5"
CARRIED = {"ble": "tag", "wifi": "phone"}


def address(name, radio):
    return f"00:{'11' if radio == 'wifi' else 'aa'}:00:00:00:{[*COMPUTERS, *OTHERS].index(name) + 1:02x}"


def level_dbm(one_x, other_x):
    return -42 - 30 * math.log10(max(abs(one_x - other_x), 1))


class Flat:
    def __init__(self, machine, server):
        self.machine, self.server, self.site = machine, server, server.site()
        self.agents = {}

    def furnish(self):
        self.site.call("PUT", "", {})
        for room, x in ROOMS.items():
            polygon = [[x - 3, 0], [x + 3, 0], [x + 3, 4], [x - 3, 4]]
            self.site.call("PUT", f"/zones/{room}", {"floor": "ground", "polygon": polygon})
        self.site.call("PUT", "/devices/tag", {"address": TAG})
        self.site.call("PUT", "/devices/phone", {"address": address("phone", "wifi")})
        self.survey_token = self.site.call("POST", "/tokens", {"role": "survey"})["token"]
        for name, radio in itertools.product(COMPUTERS, RADIOS):
            self.plug(name, radio)
        self.machine.shell("ip netns add others")
        for name in OTHERS:
            self.plug(name, "wifi")
            self.machine.shell(
                f"ip link set {self.interface(name)} name {name}; iw phy {name} set netns name others"
            )
        self._fill_the_air()
        for name, x in MONITORS.items():
            self.site.call("PUT", f"/monitors/{name}", {"floor": "ground", "x": x, "y": 2})
            code = self.site.call("POST", f"/monitors/{name}/join-code")["code"]
            wifi = self.interface(name) if name == "m1" else address(name, "wifi")
            adapters = ["--wifi", wifi, "--ble", address(name, "ble")]
            arguments = ["join", SERVER_IN_GUEST, "--config", f"/run/{name}.toml", *adapters]
            joining = self.machine.agent(name, *arguments, ROOMPRINT_JOIN_CODE=code)
            assert joining.wait() == 0, joining.output
            self.start(name)

    def _fill_the_air(self):
        pairs = itertools.combinations(MONITORS.items(), 2)
        links = [(one, other, level_dbm(x, y), 1) for (one, x), (other, y) in pairs]
        links += [(source, monitor, -70) for source in ["router", *FIXTURES] for monitor in MONITORS]
        self.machine.call("links", [*links, ("router", "phone", -50)])
        for number, name in enumerate(FIXTURES):
            self.machine.call("ble", "tag", name, f"c0:00:00:00:00:{number:02x}", "020106", 0.9)
        self.machine.call("ble", "tag", "tag", "c0:ff:ee:00:00:01", TAG_DATA, 0.4)
        self.machine.shell(rf"""
            printf 'interface=router\nssid=home\nchannel={ROUTER_CHANNEL}\n' >/run/router.conf
            {AWAY} hostapd -B /run/router.conf >/dev/null
            {AWAY} ip link set visitor up
            {AWAY} iw dev phone set type monitor
            {AWAY} ip link set phone up
            {AWAY} iw dev phone set channel {ROUTER_CHANNEL}""")
        # The phone is a client in mid-conversation.
        phone, router = address("phone", "wifi"), address("router", "wifi")
        data = Dot11(type="Data", subtype=0, FCfield=1, addr1=router, addr2=phone, addr3=router)
        self.machine.call("chatter", "others", "phone", bytes(RadioTap() / data / b"a payload").hex(), 0.4)

    def start(self, monitor):
        self.agents[monitor] = self.machine.agent(monitor, "run", "--config", f"/run/{monitor}.toml")

    def surveyor(self, name, *arguments, **how):
        site = {
            "ROOMPRINT_SERVER": SERVER_IN_GUEST,
            "ROOMPRINT_SITE": "home",
            "ROOMPRINT_TOKEN": self.survey_token,
        }
        return self.machine.agent(name, "survey", *arguments, **site, **how)

    def plug(self, name, radio):
        self.machine.call(
            radio, "plug", name, address(name, radio), name != "m3" if radio == "wifi" else name == "m2"
        )
        until(lambda: self.interface(name) if radio == "wifi" else self.controller(name), f"{name}'s {radio}")

    def interface(self, name):
        return self.machine.shell(
            f"cd /sys/class/ieee80211/{name}/device/net 2>/dev/null && echo * || true"
        ).strip()

    def controller(self, name):
        listed = self.machine.shell("hciconfig").lower().split("\n\n")
        return next((each.partition(":")[0] for each in listed if address(name, "ble") in each), None)

    def link_state(self, name):
        """What an agent must leave as it found it."""
        interface = self.interface(name)
        (link,) = json.loads(self.machine.shell(f"ip -json link show {interface}"))
        kind = self.machine.shell(f"iw dev {interface} info | grep type").split()[1]
        return kind, "UP" in link["flags"], link["address"]

    def place(self, name, x):
        """With an `x` of None, take it out of the flat."""
        levels = {monitor: None if x is None else level_dbm(x, at) for monitor, at in MONITORS.items()}
        self.machine.call("links", [(name, monitor, level, 1.5) for monitor, level in levels.items()])

    def radios(self):
        """What the server knows of each monitor's radios."""
        monitors = self.site.call("GET", "/monitors")["monitors"]
        return {(each["name"], radio["radio"]): radio for each in monitors for radio in each["radios"]}

    def await_radios(self, condition, what, monitors=MONITORS, radios=RADIOS):
        def holds():
            known = self.radios()
            chosen = [known.get(key) for key in itertools.product(monitors, radios)]
            return all(radio and radio["health"] and condition(radio) for radio in chosen) and chosen

        return until(holds, what)

    def await_listening(self, monitors=MONITORS, radios=RADIOS):
        def hearing(radio):
            return radio["listening"] and not radio["problem"] and radio["health"]["mode"] == "capture"

        return self.await_radios(hearing, "monitors to listen", monitors, radios)

    def await_mode(self, mode, monitors=MONITORS, radios=RADIOS):
        def is_in_mode(radio):
            return radio["health"]["mode"] == mode and not radio["problem"]

        return self.await_radios(is_in_mode, f"{mode} mode", monitors, radios)

    def await_problem(self, monitor, radio, words):
        (found,) = self.await_radios(lambda each: words in (each["problem"] or ""), words, [monitor], [radio])
        return found

    def estimate(self, device):
        return self.site.call("GET", f"/devices/{device}/estimate")

    def await_zone(self, device, zone):
        def is_there():
            estimate = self.estimate(device)
            return estimate["zone"] == zone and estimate["state"] == "present" and estimate["age_s"] < 5

        until(is_there, f"the {device} to be placed in the {zone}")

    def await_heard(self, monitor, radios=RADIOS):
        """Proof that frames flow again: this monitor reports some."""
        self.await_listening([monitor], radios)
        self.await_radios(lambda radio: radio["health"]["frames_per_s"] > 0, "frames", [monitor], radios)
