import itertools
import math

import pytest

from roomprint.operations.site import modes
from roomprint.operations.site.config import TURN_S
from roomprint.operations.surveying import walks
from roomprint.tables import read_survey
from tests.harness import MONITORS, ROOMS, TAG, box

pytestmark = pytest.mark.slow

_ids = map(str, itertools.count())


def report(harness, radio="ble"):
    """Each monitor asks for its orders, and says that it has followed them."""
    orders = {name: harness.post(name, radio=radio) for name in MONITORS}
    for name, told in orders.items():
        harness.post(name, radio=radio, health={"mode": told["mode"]})
    harness.work()
    return orders


def modes_of(harness, radio="ble"):
    return [orders["mode"] for orders in report(harness, radio).values()]


def mark(harness, **fields):
    return harness.call("POST", "/walks/1/marks", {"id": next(_ids), **fields})


def scan(harness, levels, count=3):
    for _ in range(count):
        harness.now += 1
        rssi = {name: dbm for name, dbm in zip(MONITORS, levels, strict=True) if dbm}
        walk = harness.call("POST", "/walks/1/scans", {"scans": [{"id": next(_ids), "rssi": rssi}]})
    harness.now += 0.5
    return walk


def finished(harness):
    number = harness.call("POST", "/walks/1/finish")["survey"]
    harness.work()
    return read_survey(harness.request("GET", f"/surveys/{number}/table").content)


@pytest.fixture
def site(harness):
    harness.call("PUT", "", {"recipe": {"tune": False}})
    for number, (name, room) in enumerate(zip(MONITORS, ROOMS, strict=True)):
        harness.call("PUT", f"/monitors/{name}", {"floor": "0", "x": 5 * number + 2.5, "y": 2.5})
        harness.call("PUT", f"/zones/{room}", {"floor": "0", "polygon": box(5 * number, 5 * number + 5)})
    harness.call("PUT", "/devices/tag", {"address": TAG})
    report(harness)
    return harness


@pytest.fixture
def walking(site):
    site.call("POST", "/walks", {"radio": "ble"}, token=site.token("survey"))
    report(site)
    return site


def test_one_call_switches_a_site_a_floor_or_a_monitor(site):
    site.call("PUT", "/monitors/m3", {"floor": "1"})
    site.call("PUT", "/mode", {"mode": "idle", "radio": "ble"})
    assert (modes_of(site), modes_of(site, "wifi")) == (["idle"] * 3, ["capture"] * 3)
    site.call("PUT", "/mode", {"mode": "beacon", "floor": "0"})
    site.call("PUT", "/mode", {"mode": "capture", "monitor": "m2"})
    site.restart()
    assert modes_of(site) == ["beacon", "capture", "idle"]
    site.wait(60 * modes.BEACON_MINUTES)
    assert modes_of(site) == ["capture", "capture", "idle"]


def test_wifi_monitors_hop_over_the_channels_of_nearby_access_points(site):
    assert sorted(site.post("m1", radio="wifi")["channels"]) == [1, 6, 11]
    site.post("m1", radio="wifi", health={"mode": "capture", "nearby_channels": [44, 11]})
    site.work()
    assert site.post("m2", radio="wifi")["channels"] == [11, 44]


def test_a_walk_has_monitors_beacon_and_ends_in_a_map(walking):
    beacons = walking.get("/walks/1")["beacons"]
    assert [b["address"] for b in beacons] == [orders["beacon"] for orders in report(walking).values()]
    assert len({b["address"] for b in beacons if b["beaconing"]}) == 3

    for room in ("kitchen", "study", "kitchen"):
        mark(walking, zone=room)
        walk = scan(walking, ROOMS[room], 10)
    assert walk["heard"]["m1"] == -45
    assert {z["zone"]: (z["visits"], z["enough"]) for z in walk["zones"]} == {
        "kitchen": (2, True),
        "hall": (0, False),
        "study": (1, False),
    }
    walking.restart()
    assert len(finished(walking)) == 30
    assert modes_of(walking) == ["capture"] * 3
    walking.hear({TAG: "study"})
    assert (walking.estimate()["zone"], walking.estimate()["floor"]) == ("study", "0")
    assert walking.call("POST", "/walks/1/finish")["survey"] == 1


def test_a_finished_walk_counts_once_before_and_after_its_map_is_built(walking):
    for room in ("kitchen", "study", "kitchen"):
        mark(walking, zone=room)
        open_walk = scan(walking, ROOMS[room], 10)
    assert walking.call("POST", "/walks/1/finish")["zones"] == open_walk["zones"]
    walking.work()
    assert walking.get("")["maps"] == {"ble": 2}  # the first was modelled from the monitors' positions
    assert walking.get("/walks/1")["zones"] == open_walk["zones"]


def test_a_path_gets_positions_between_its_marks(walking):
    mark(walking, kind="move", floor="0", x=0, y=1)
    scan(walking, ROOMS["hall"], 4)
    walking.now += 0.5
    mark(walking, kind="pause", x=10, y=1)
    scan(walking, ROOMS["hall"])
    assert finished(walking).xy.tolist() == [[2, 1], [4, 1], [6, 1], [8, 1]]
    assert [point["x"] for point in walking.get("/coverage", radio="ble")["points"]] == [2, 4, 6, 8]
    assert walking.get("/walks", state="finished")["walks"] == [walking.get("/walks/1")]
    walking.call("PATCH", "/surveys/1", {"excluded_rows": [2]})
    assert [point["x"] for point in walking.get("/coverage", radio="ble")["points"]] == [2, 6, 8]


def test_a_silent_beacon_is_not_heard_and_a_monitor_that_is_not_beaconing_is_no_evidence(walking):
    mark(walking, zone="kitchen")
    scan(walking, (-45, -65, None), 1)
    walking.post("m3", health={"mode": "idle", "problem": "no adapter"})
    walking.work()
    scan(walking, (-45, -65, None), 1)
    silent, absent = finished(walking).rssi[:, 2]
    assert silent == -math.inf
    assert math.isnan(absent)


def test_marks_may_come_late_or_twice_and_can_be_taken_back(walking):
    scan(walking, ROOMS["kitchen"])
    late = {"id": "late", "zone": "kitchen", "age": 3.2}
    for _ in range(2):
        assert walking.call("POST", "/walks/1/marks", late)["fingerprints"] == 3
    wrong = mark(walking, zone="hall")["marks"][-1]["id"]
    assert scan(walking, ROOMS["study"])["fingerprints"] == 6
    walk = walking.call("DELETE", f"/walks/1/marks/{wrong}")
    assert (walk["fingerprints"], len(walk["marks"])) == (3, 1)
    walking.call("PUT", "/zones/hall", {"name": "lobby"})
    for _ in range(2):
        walk = walking.call("POST", f"/walks/1/marks/{wrong}/put-back")
        assert (walk["fingerprints"], [each["zone"] for each in walk["marks"]]) == (6, ["kitchen", "lobby"])


def test_a_stay_with_a_length_ends_though_the_phone_has_died(walking):
    mark(walking, zone="kitchen", seconds=2.5)
    assert scan(walking, ROOMS["kitchen"], 6)["fingerprints"] == 2


def test_a_forgotten_walk_is_stored_and_monitors_capture_again(walking):
    assert "nothing was heard" in walking.refused(409, "POST", "/walks/1/finish")
    mark(walking, zone="kitchen")
    scan(walking, ROOMS["kitchen"])
    walking.wait(walks.FORGOTTEN_S + 1)
    assert walking.get("/walks/1")["fingerprints"] == walking.get("/surveys/1")["fingerprints"] == 3
    assert modes_of(walking) == ["capture"] * 3


def test_a_carried_device_surveys_while_monitors_capture(site):
    site.call("POST", "/walks", {"radio": "ble", "device": "tag"})
    site.refused(409, "POST", "/walks", {"radio": "ble"})
    for room in ROOMS:
        mark(site, zone=room)
        site.hear({TAG: room}, 10)
    survey = finished(site)
    assert set(survey.device) == {"tag"}
    assert set(survey.zone) == set(ROOMS)
    for zone, levels in zip(survey.zone, survey.rssi.tolist(), strict=True):
        assert levels == pytest.approx(ROOMS[zone], abs=1)  # the room before was 20 dB off
    site.hear({TAG: "hall"}, 10)
    assert site.estimate()["zone"] == "hall"


def test_gains_are_learned_from_a_carried_device(flat):
    flat.call("POST", "/walks", {"radio": "ble", "device": "tag"})
    for room, (one, two, three) in ROOMS.items():
        mark(flat, zone=room)
        flat.hear({TAG: (one + 8, two, three - 8)}, 12)
    gains = flat.job("/walks/1/gains")["result"]["gains_db"]
    assert gains["m1"] - gains["m3"] == pytest.approx(16, abs=4)
    assert flat.get("/monitors/m1")["radios"][0]["gain_db"] == gains["m1"]
    assert flat.get("/walks")["walks"] == []


def survey_each_other(harness, places=(2.5, 7.5, 12.5), hearing_db=(0, 0, 0)):
    """Monitors follow their orders until the self-survey has ended."""
    beaconed = []
    while harness.get("/self-survey")["self_surveys"][-1]["state"] == "running":
        on_air = {MONITORS.index(name): o["beacon"] for name, o in report(harness).items() if o["beacon"]}
        assert len(on_air) <= 1
        for (sender, beacon), listener in itertools.product(on_air.items(), range(3)):
            if sender != listener and hearing_db[listener] is not None:
                rssi = -45 - 28 * math.log10(abs(places[sender] - places[listener])) + hearing_db[listener]
                harness.post(
                    MONITORS[listener], [{"address": "4a:00:00:00:00:01", "beacon": beacon, "rssi": rssi}]
                )
        beaconed += on_air
        harness.wait(TURN_S / 2)
    assert set(beaconed) == {0, 1, 2}
    return harness.get("/self-survey")["self_surveys"][-1]["result"]


def test_monitors_survey_each_other_for_a_first_map_and_their_gains(site):
    site.call("POST", "/self-survey", {"radio": "ble"})
    result = survey_each_other(site, hearing_db=(6, 0, -6))
    assert (result["gains_db"], result["gains_applied"]) == ({"m1": 6, "m2": 0, "m3": -6}, True)
    assert site.get("/estimates")["estimates"] == []
    for room, (one, two, three) in ROOMS.items():
        site.hear({TAG: (one + 6, two, three - 6)}, 10)
        assert site.estimate()["zone"] == room


@pytest.mark.parametrize(
    ("change", "finding"),
    [({"places": (2.5, 7.5, 35)}, {"m3": "moved"}), ({"hearing_db": (0, -15, 0)}, {"m2": "deaf"}), ({}, {})],
)
def test_a_scheduled_self_survey_finds_a_monitor_that_has_moved_or_gone_deaf(site, change, finding):
    site.call("PUT", "", {"self_survey_hours": 24})
    site.work()
    survey_each_other(site)
    site.now += 24 * 3_600
    report(site)
    assert survey_each_other(site, **change)["findings"] == finding
    troubled = [m["name"] for m in site.get("/monitors")["monitors"] if m["radios"][0]["problem"]]
    assert troubled == list(finding)


def test_a_self_survey_leaves_a_surveyed_site_its_rooms_and_gains(site):
    site.upload("zone,m1,m2,m3\nkitchen,-45,-65,-80\nstudy,-80,-65,-45\n")
    site.call("POST", "/self-survey", {"radio": "ble"})
    result = survey_each_other(site, hearing_db=(6, 0, -6))
    assert (result["survey"], result["gains_applied"]) == (2, False)
    for room in ROOMS:
        site.hear({TAG: room})
        assert site.estimate()["zone"] == room


def test_a_first_self_survey_compares_nothing_and_reports_a_monitor_that_heard_nobody(site):
    site.call("POST", "/self-survey", {"radio": "ble"})
    first = survey_each_other(site, hearing_db=(0, None, 0))
    assert (first["findings"], first["heard_nobody"], first["compared"]) == ({"m2": "deaf"}, ["m2"], [])
    assert "deaf" in site.get("/monitors/m2")["radios"][0]["problem"]
    for compared in ([], list(MONITORS)):  # its repair is no move, and only the next has enough links
        site.call("POST", "/self-survey", {"radio": "ble"})
        result = survey_each_other(site)
        assert (result["findings"], result["compared"]) == ({}, compared)
    assert [survey["id"] for survey in site.get("/surveys")["surveys"]] == [result["survey"]] == [2]


def test_a_visit_to_one_room_adds_to_the_self_survey_which_counts_as_no_visit(site):
    site.call("POST", "/self-survey", {"radio": "ble"})
    survey_each_other(site)
    site.upload("zone,m1,m2,m3\n" + "study,-80,-65,-45\n" * 30)
    newest = site.get("/maps")["maps"][-1]
    assert (newest["active"], len(newest["surveys"])) == (True, 2)
    assert newest["coverage"] == {"study": {"fingerprints": 30, "visits": 1}}
    site.hear({f"d4:00:00:00:00:0{number}": room for number, room in enumerate(ROOMS)})
    assert site.counts() == dict.fromkeys(ROOMS, 1)


def test_a_walk_keeps_its_floors_right(walking):
    walking.refused(404, "POST", "/walks", {"radio": "wifi", "floor": "mistyped"})
    mark(walking, zone="pantry", floor="0")
    scan(walking, ROOMS["kitchen"])
    walking.call("PUT", "/floors/0", {"name": "ground"})
    finished(walking)
    assert [floor["name"] for floor in walking.get("/floors")["floors"]] == ["ground"]
    assert walking.get("/zones/pantry")["floor"] == "ground"
