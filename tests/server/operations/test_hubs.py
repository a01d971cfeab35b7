"""What a hub may do to a site, and what it is shown. tests/home_assistant has the real Home Assistant."""

import copy
import hashlib
import io
import json
import zipfile

import pytest

from roomprint.operations.hubs.state import HubReader
from tests.harness import ROOMS, STRANGER, TAG, box
from tests.peers import IRK
from tests.reference import ROOT

pytestmark = pytest.mark.slow

HOME = {
    "scanners": {
        "AA:01": {"name": "m1", "area": "a1"},
        "AA:02": {"name": "m2", "area": "a2"},
        "AA:03": {"name": "m3", "area": "a3"},
    },
    "areas": {
        "a1": {"name": "kitchen", "floor": "f0"},
        "a2": {"name": "hall", "floor": "f0"},
        "a3": {"name": "study"},
        "a4": {"name": "garden"},
    },
    "floors": {"f0": "ground", "f1": "attic"},
}


class Hub:
    def __init__(self, harness, name="ha"):
        self.harness, self.name, self.inventory = harness, name, copy.deepcopy(HOME)
        self.scanners, self.areas = self.inventory["scanners"], self.inventory["areas"]
        self.join()

    def join(self):
        code = self.harness.call("POST", f"/hubs/{self.name}/join-code?create_site=true")["code"]
        self.token = self.harness.call("POST", "/api/v1/hub/join", token=code)["token"]

    def call(self, *request):
        return self.harness.call(*request, token=self.token)

    def refused(self, *request):
        return self.harness.refused(*request, token=self.token)

    def send(self):
        return self.call("PUT", "/hub/inventory", self.inventory)["monitors"]

    def state(self, counts=False):
        runtime = self.harness.runtime
        config = runtime.config_cache.current("home")
        return HubReader(runtime.store, self.name, counts=counts).read(config, runtime.snapshots(config.id))


@pytest.fixture
def hub(harness):
    joined = Hub(harness)
    joined.send()
    return joined


def zones(harness):
    return {zone["name"]: zone["floor"] for zone in harness.get("/zones")["zones"]}


def placed(harness):
    return {monitor["name"]: monitor["zone"] for monitor in harness.get("/monitors")["monitors"]}


def test_a_code_works_once_and_only_for_its_own_kind(harness, hub):
    first, second = (harness.call("POST", "/hubs/ha/join-code")["code"] for _ in range(2))
    monitors = harness.call("POST", "/monitors/pi/join-code")["code"]
    assert "not for a monitor" in harness.refused(403, "POST", "/api/v1/join", token=first)
    assert "not a join code for Home" in harness.refused(403, "POST", "/api/v1/hub/join", token=monitors)
    harness.call("POST", "/api/v1/join", token=monitors)
    token = harness.call("POST", "/api/v1/hub/join", token=first)["token"]
    for spent in (first, second, hub.token):
        harness.refused(401, "GET", "/api/v1/whoami", token=spent)
    hub.token = token
    assert hub.send() == {"AA:01": "m1", "AA:02": "m2", "AA:03": "m3"}


def test_it_speaks_for_its_own_scanners_and_takes_over_only_a_planned_monitor(harness):
    hub = Hub(harness)
    harness.post("m1")
    harness.token("monitor", monitor="m2")
    harness.call("PUT", "/monitors/m3", {"x": 1, "y": 2})
    harness.work()
    assert hub.send() == {"AA:01": "m1 (2)", "AA:02": "m2 (2)", "AA:03": "m3"}
    assert Hub(harness, "other").send()["AA:03"] == "m3 (2)"
    harness.post("m3", token=hub.token)
    for monitor in ("m1", "m3 (2)", "unknown"):
        batch = {"monitor": monitor, "radio": "ble", "batch": "1"}
        assert "own scanners" in hub.refused(403, "POST", "/readings", batch)


def test_renames_moves_and_removals_follow(harness, hub):
    assert zones(harness) == {"kitchen": "ground", "hall": "ground", "study": None}
    hub.scanners["AA:01"]["name"], hub.areas["a1"]["name"] = "Kitchen proxy", "Küche"
    hub.inventory["floors"]["f0"], hub.areas["a2"]["floor"] = "Erdgeschoss", "f1"
    hub.scanners["AA:03"]["area"] = "a4"
    assert hub.send()["AA:01"] == "m1"
    assert harness.get("/monitors/m1")["label"] == "Kitchen proxy"
    assert zones(harness) == {"Küche": "Erdgeschoss", "hall": "attic", "garden": None}
    del hub.scanners["AA:02"]
    hub.scanners["AA:03"]["area"] = None
    hub.send()
    assert (placed(harness), zones(harness)) == ({"m1": "Küche", "m3": None}, {"Küche": "Erdgeschoss"})


def test_an_admins_edits_stay_and_the_same_inventory_builds_nothing(harness, hub):
    harness.call("PUT", "/zones/kitchen", {"name": "galley"})
    harness.call("POST", "/zones/galley/merge", {"zones": ["hall"]})
    harness.call("PUT", "/zones/study", {"floor": "1", "polygon": box(0, 5)})
    harness.call("PUT", "/monitors/m3", {"floor": "1", "x": 1, "y": 1})
    harness.work()
    jobs = harness.get("/jobs")
    hub.areas["a3"]["floor"] = "f1"
    del hub.scanners["AA:03"]
    hub.send()
    assert placed(harness) == {"m1": "galley", "m2": "galley", "m3": "study"}
    assert zones(harness) == {"galley": "ground", "study": "1"}
    assert harness.get("/jobs") == jobs


def test_a_zone_that_an_admin_has_described_outlasts_its_scanner(harness, hub):
    harness.call("PUT", "/zones/study", {"capacity": 2})
    hub.scanners.clear()
    hub.send()
    assert (placed(harness), zones(harness)) == ({}, {"study": None})


def test_it_uses_but_never_renames_or_deletes_what_a_survey_made(flat):
    hub = Hub(flat)
    hub.areas["a1"]["name"] = "Kitchen"
    hub.send()
    assert placed(flat) == {"m1": "kitchen", "m2": "hall", "m3": "study"}
    hub.areas["a1"]["name"] = "cellar"
    hub.scanners.clear()
    hub.send()
    assert placed(flat) == {"m1": "kitchen", "m2": "hall", "m3": "study"}
    assert zones(flat).keys() == ROOMS.keys()


@pytest.mark.parametrize("key", ["areas", "floors"])
def test_an_inventory_that_contradicts_itself_is_refused(hub, key):
    assert "not listed" in hub.refused(422, "PUT", "/hub/inventory", HOME | {key: {}})


def test_it_sees_corrects_and_deletes_its_own_devices_alone(flat):
    hub = Hub(flat)
    hub.send()
    hub.call("PUT", "/hub/devices/phone", {"irk": IRK, "carried": True})
    flat.hear({TAG: "kitchen", STRANGER: "study"})
    (phone,) = hub.state().devices
    key = bytes.fromhex(IRK)
    assert (phone.name, phone.irk_digest) == ("phone", hashlib.sha256(min(key, key[::-1])).hexdigest())
    assert [zone.devices for zone in hub.state().zones] == [None] * 3
    assert [zone.devices for zone in hub.state(counts=True).zones] == [0, 1, 1]
    hub.refused(404, "POST", "/devices/tag/corrections", {"zone": "hall"})
    hub.refused(404, "DELETE", "/hub/devices/tag")
    hub.refused(404, "PUT", "/hub/devices/tag", {"carried": True})
    assert "another name" in hub.refused(
        409, "PUT", "/hub/devices/tag", {"address": STRANGER, "carried": True}
    )

    hub.call("PUT", "/hub/devices/keys", {"address": TAG.upper(), "carried": False})
    assert [(each.name, each.zone) for each in hub.state().devices] == [("phone", None), ("tag", "kitchen")]
    hub.refused(403, "POST", "/devices/tag/corrections", {"zone": "hall", "since": flat.now - 5})
    hub.call("POST", "/devices/tag/corrections", {"zone": "garden"})
    hub.send()
    hub.areas["a4"]["name"] = "yard"
    hub.send()
    assert "yard" in zones(flat)

    for name in ("phone", "tag"):
        hub.call("DELETE", f"/hub/devices/{name}")
    assert [device["name"] for device in flat.get("/devices")["devices"]] == ["tag"]
    assert hub.state().devices == []
    assert not any(secret in json.dumps(flat.get("/audit")) for secret in (IRK, TAG, "phone"))


def test_withholding_devices_makes_silence_no_evidence_only_beside_other_monitors(harness, hub):
    def is_censored():
        entries = []
        with pytest.MonkeyPatch.context() as patch:

            async def submit(entry):
                return entries.append(entry)

            patch.setattr(harness.runtime.ingest, "_submit", submit)
            harness.post("m1", token=hub.token, health={"mode": "capture", "chosen_only": True})
        harness.work()
        return entries[0].censored

    assert [is_censored(), is_censored()] == [False, False]
    harness.post("pi")
    harness.work()
    assert is_censored()


def test_the_zip_is_the_integration(harness):
    content = harness.request("GET", "/api/v1/home-assistant/integration").content
    files = (file for file in ROOT.glob("custom_components/**/*.*") if file.suffix != ".pyc")
    assert set(zipfile.ZipFile(io.BytesIO(content)).namelist()) == {str(f.relative_to(ROOT)) for f in files}
