import numpy as np
import pytest

from roomprint.operations.surveying import corrections
from roomprint.storage import arrays
from roomprint.storage.models import Correction, StoredSurvey
from tests.harness import MONITORS, TAG

DOG = "c0:ff:ee:00:00:02"
CORNER = (-72, -52, -58)  # of the study, though it sounds more like the hall
PANTRY = (-75, -95, -75)  # like no room of the flat


def correct(harness, zone, name="tag", **span):
    made = harness.call("POST", f"/devices/{name}/corrections", {"zone": zone, **span})
    harness.wait(0.01)
    return made


def hear(harness, places, seconds=10, **options):
    harness.hear(places, seconds, step=2, **options)


def zones(harness, *names):
    return [harness.estimate(name)["zone"] for name in names]


def reaches(harness):
    return [each["reach"] for each in harness.get("/corrections")["corrections"]]


def stored_rows(harness, table=Correction):
    with harness.runtime.store.read("home") as site:
        return arrays.unpack(site.last(table).arrays)


@pytest.fixture
def unsurveyed(harness):
    harness.call("PUT", "", {"recipe": {"tune": False}})
    for monitor, zone in zip(MONITORS, ("kitchen", "hall", "study"), strict=True):
        harness.call("PUT", f"/monitors/{monitor}", {"zone": zone})
    for name, address in (("tag", TAG), ("dog", DOG)):
        harness.call("PUT", f"/devices/{name}", {"address": address})
    return harness


def test_it_takes_effect_at_once_holds_and_is_remembered(unsurveyed):
    home = unsurveyed
    hear(home, {TAG: CORNER})
    assert zones(home, "tag") == ["hall"]
    home.call("POST", "/devices/tag/corrections", {"zone": "Study"})
    assert (home.estimate()["zone"], home.estimate()["state"]) == ("study", "present")
    home.wait(1)
    assert home.counts() == {"study": 1}
    home.call("POST", "/maps/ble/build")
    hear(home, {TAG: CORNER}, 6)
    home.restart()
    hear(home, {TAG: CORNER}, 4)
    assert home.events(device="tag") == [("enter", "hall"), ("leave", "hall"), ("enter", "study")]
    hear(home, {TAG: "kitchen"}, 8)
    assert zones(home, "tag") == ["kitchen"]
    hear(home, {TAG: CORNER}, 16)
    assert zones(home, "tag") == ["study"]


def test_a_wrong_one_moves_nobody_else_and_can_be_undone(unsurveyed):
    home, both = unsurveyed, {TAG: "kitchen", DOG: "kitchen"}
    hear(home, both)
    versions = home.get("/maps")
    made = correct(home, "stuyd")
    hear(home, both, 16)
    assert (made["reach"], zones(home, "tag", "dog")) == ("device", ["stuyd", "kitchen"])
    home.call("DELETE", f"/corrections/{made['id']}")
    hear(home, both, 4)
    assert (zones(home, "tag", "dog"), reaches(home)) == (["kitchen", "kitchen"], [])
    assert [zone["name"] for zone in home.get("/zones")["zones"]] == ["hall", "kitchen", "study"]
    assert home.get("/maps")["maps"][0]["fingerprints"] == versions["maps"][0]["fingerprints"]


def test_a_second_device_bears_it_out_and_it_joins_the_map(unsurveyed):
    home = unsurveyed
    hear(home, {TAG: CORNER, DOG: CORNER})
    correct(home, "study")
    assert reaches(home) == ["device"]
    correct(home, "study", "dog")
    assert reaches(home) == ["map", "map"]
    home.call("DELETE", "/devices/dog")
    assert [each["device"] for each in home.get("/corrections")["corrections"]] == ["tag", "deleted-2"]
    assert b"dog" not in stored_rows(home).device.tobytes()


def test_a_new_room_joins_the_map_and_follows_renames_and_merges(unsurveyed):
    home = unsurveyed
    hear(home, {TAG: PANTRY, DOG: "hall"})
    assert correct(home, "pantry")["reach"] == "map"
    located = home.call("POST", "/locate", {"radio": "ble", "rssi": dict(zip(MONITORS, PANTRY, strict=True))})
    assert located["zone"] == "pantry"
    home.call("PUT", "/zones/pantry", {"name": "larder"})
    hear(home, {TAG: PANTRY, DOG: "hall"}, 4)
    assert zones(home, "tag", "dog") == ["larder", "hall"]
    home.call("POST", "/zones/kitchen/merge", {"zones": ["larder"]})
    hear(home, {TAG: PANTRY}, 4)
    assert (
        zones(home, "tag") == [home.get("/devices/tag/corrections")["corrections"][0]["zone"]] == ["kitchen"]
    )


def test_undoing_a_new_room_takes_it_out_of_the_map_without_waiting_for_an_admin(flat):
    flat.call("PUT", "/zones/pantry", {})
    hear(flat, {TAG: PANTRY}, 4)
    made = correct(flat, "pantry")
    assert "pantry" in flat.get("/maps/ble")["coverage"]
    flat.call("DELETE", f"/corrections/{made['id']}")
    flat.work()
    assert "pantry" not in flat.get("/maps/ble")["coverage"]


def test_a_later_one_replaces_it_until_that_is_undone(flat):
    hear(flat, {TAG: CORNER})
    correct(flat, "kitchen")
    correct(flat, "kitchen")  # a second tap
    later = correct(flat, "study")
    assert (reaches(flat)[0], len(reaches(flat)), zones(flat, "tag")) == ("replaced", 2, ["study"])
    flat.call("DELETE", f"/corrections/{later['id']}")
    hear(flat, {TAG: CORNER}, 8)
    assert zones(flat, "tag") == ["kitchen"]


def test_it_learns_only_from_where_the_device_is_now_or_from_the_stated_span(flat):
    began = flat.now
    hear(flat, {TAG: CORNER}, 12)
    moved = flat.now
    hear(flat, {TAG: "kitchen"}, 12)
    assert correct(flat, "kitchen")["since"] >= moved - 1
    past = correct(flat, "study", since=began - 1, until=moved - 1)
    assert (past["fingerprints"], zones(flat, "tag")) == (6, ["kitchen"])
    hear(flat, {TAG: CORNER}, 16)
    assert zones(flat, "tag") == ["study"]


def test_a_silent_monitor_has_not_heard_and_a_dead_one_was_not_listening(flat):
    began = flat.now
    for _ in range(12):
        flat.post("m2")
        hear(flat, {TAG: "kitchen"}, 2, monitors=["m1"])
    flat.restart()
    correct(flat, "kitchen", since=began + 4, until=began + 18)
    rows = stored_rows(flat)
    assert np.isneginf(rows.levels_at(["m2"])).all()
    assert np.isnan(rows.levels_at(["m3"])).all()


def test_it_says_when_there_is_nothing_to_learn_from(flat):
    def refusal(status, **span):
        return flat.refused(status, "POST", "/devices/tag/corrections", {"zone": "attic", **span})

    assert "no monitor has heard 'tag' in the last minute" in refusal(409)
    assert "not heard then" in refusal(409, since=flat.now - 90, until=flat.now - 30)
    assert "kept for 7 days" in refusal(409, since=1e9, until=1e9 + 60)
    assert "future" in refusal(422, since=flat.now * 1000)
    assert "earlier `since`" in refusal(422, until=flat.now)
    assert len(flat.get("/zones")["zones"]) == 3


def test_roles(flat):
    hear(flat, {TAG: CORNER}, 4)
    reader, surveyor, other = flat.token("read"), flat.token("survey"), flat.token("survey")
    path, body = "/devices/tag/corrections", {"zone": "study"}
    flat.refused(403, "POST", path, body, token=reader)
    flat.refused(403, "POST", path, body | {"since": flat.now - 60}, token=surveyor)
    made = flat.call("POST", path, body, token=surveyor)
    flat.refused(403, "GET", "/corrections", token=surveyor)
    assert flat.call("GET", path, token=reader)["corrections"] == [made]
    flat.refused(403, "DELETE", f"/corrections/{made['id']}", token=other)
    flat.call("DELETE", f"/corrections/{made['id']}", token=surveyor)


def test_corrections_and_the_versions_that_they_build_are_bounded(flat, monkeypatch):
    monkeypatch.setattr(corrections, "MAX_CORRECTIONS", 3)
    monkeypatch.setattr(corrections, "MAX_IN_MAP_PER_ZONE", 1)
    for _ in range(5):
        flat.wait(130)
        hear(flat, {TAG: PANTRY}, 2)
        correct(flat, "pantry")
    assert reaches(flat) == ["map", "enrolled", "enrolled"]
    assert len(flat.get("/maps")["maps"]) == 2


def test_a_backdated_mark_uses_the_kept_readings(flat):
    hear(flat, {TAG: CORNER}, 20)
    walk = flat.call("POST", "/walks", {"radio": "ble", "device": "tag"})["id"]
    mark = {"id": "1", "zone": "study", "age": 20}
    first, again = (flat.call("POST", f"/walks/{walk}/marks", mark)["fingerprints"] for _ in range(2))
    assert first == again == 7
    flat.call("POST", f"/walks/{walk}/finish")
    assert (stored_rows(flat, StoredSurvey).levels_at(MONITORS) == CORNER).all()
