import io
import threading
from dataclasses import replace

import numpy as np
import pytest
from sqlalchemy import update

from roomprint.operations.jobs import runner
from roomprint.operations.maps import previews, versions
from roomprint.operations.tracking import map_cache
from roomprint.science.maps.radio_map import RadioMap
from roomprint.science.tracking import AWAY_AFTER_S
from roomprint.storage.models import Job, Map
from tests.harness import MONITORS, ROOMS, STRANGER, TAG, box, survey_table

SWAPPED = {"kitchen": ROOMS["study"], "hall": ROOMS["hall"], "study": ROOMS["kitchen"]}


def zone_at(harness, room, **fields):
    fingerprint = {"radio": "ble", "rssi": dict(zip(MONITORS, ROOMS[room], strict=True)), **fields}
    return harness.call("POST", "/locate", fingerprint)["zone"]


def replace_survey(harness, table):
    harness.call("PATCH", "/surveys/1", {"enabled": False})
    harness.upload(table)


def test_a_survey_creates_what_it_names_and_exports_as_it_came(harness):
    harness.call("PUT", "", {})
    table = "\ufeffZone;Floor;M1;m2\r\n007;1;-40,5;-80\r\n=Lab 1/2;1;-80;-40\r\nvoid;1;;\r\n".encode()
    survey = harness.upload(table)
    assert (survey["fingerprints"], len(survey["warnings"])) == (2, 1)
    assert [(z["name"], z["floor"]) for z in harness.get("/zones")["zones"]] == [
        ("007", "1"),
        ("=Lab 1/2", "1"),
    ]
    assert harness.get("/zones/=Lab%201%2F2")["name"] == "=Lab 1/2"
    assert harness.request("GET", "/surveys/1/table").content == table
    assert "\n=Lab" not in harness.request("GET", "/surveys/1/table?form=clean").text
    assert harness.upload(table)["id"] == survey["id"]
    harness.upload("zone,m1,M2\n007,-41,-79\n")
    assert harness.get()["counts"]["monitors"] == 2


def test_a_bad_survey_stores_nothing(harness):
    harness.call("PUT", "", {})
    assert "door open" in harness.refused(
        422, "POST", "/surveys?radio=ble", content="zone,m1\na,-50\na,door open\n"
    )
    assert "128" in harness.refused(422, "POST", "/surveys?radio=ble", content=f"zone,m1\n{'z' * 200},-50\n")
    assert "radio" in harness.refused(422, "POST", "/surveys", content=survey_table())
    assert not any(harness.get()["counts"].values())


def test_maps_keep_up_until_one_is_pinned(flat):
    replace_survey(flat, survey_table(SWAPPED))
    assert (flat.get()["maps"], zone_at(flat, "kitchen")) == ({"ble": 2}, "study")
    assert flat.call("POST", "/maps/ble/roll-back")["version"] == 1
    flat.call("DELETE", "/surveys/2")
    flat.call("PUT", "/zones/study", {"name": "den"})
    flat.call("POST", "/zones/den/merge", {"zones": ["kitchen"]})
    flat.work()
    assert (flat.get()["maps"], zone_at(flat, "kitchen")) == ({"ble": 1}, "kitchen")
    assert zone_at(flat, "kitchen", version=3) == "den"
    flat.refused(409, "POST", "/maps/ble/roll-back")
    assert flat.call("POST", "/maps/ble/unpin")["version"] == 3
    flat.hear({TAG: "kitchen"})
    assert flat.estimate()["zone"] == "den"


def test_any_version_can_be_restored_even_after_its_survey_is_deleted(flat, monkeypatch):
    monkeypatch.setattr(versions, "BUILT_VERSIONS_KEPT", 1)
    flat.call("DELETE", "/surveys/1")
    assert flat.get()["maps"] == {}
    flat.upload(survey_table(SWAPPED))
    flat.call("POST", "/maps/ble/1/activate")
    assert flat.get()["needs"]["ble"]["building"]
    flat.work()
    assert zone_at(flat, "kitchen") == "kitchen"


def test_a_map_in_another_format_is_built_again_under_the_same_version(flat):
    foreign = io.BytesIO()
    np.savez(foreign, header='{"format": -1}')
    with flat.runtime.store.database.writing() as db:
        db.execute(update(Map).values(built=foreign.getvalue()))
    flat.restart()
    flat.hear({TAG: "study"})
    assert (flat.get()["maps"], flat.estimate()["zone"]) == ({"ble": 1}, "study")


def test_maps_that_never_become_readable_are_not_built_for_ever(flat, monkeypatch, caplog):
    monkeypatch.setattr(RadioMap, "to_bytes", lambda _: b"from a newer roomprint")
    flat.call("POST", "/maps/ble/build")
    for _ in range(3 * map_cache.MAX_REBUILDS):
        flat.wait(1)
    assert sum(job["kind"] == "restore" for job in flat.get("/jobs")["jobs"]) <= map_cache.MAX_REBUILDS
    assert caplog.text.count("restart the server") == 1


def test_an_unreadable_map_is_rebuilt_quietly_however_often_it_is_asked_for(flat, caplog):
    flat.hear({TAG: "study"}, 2 * map_cache.MAX_REBUILDS)  # a restart tracks these again, tick by tick
    with flat.runtime.store.database.writing() as db:
        db.execute(update(Map).values(built=b"from an older roomprint"))
    flat.restart()
    flat.hear({TAG: "study"}, 3)
    assert flat.estimate()["zone"] == "study"
    assert [job["kind"] for job in flat.get("/jobs")["jobs"]].count("restore") == 1
    assert "restart the server" not in caplog.text


def test_a_request_may_load_a_map_while_the_tracker_goes_through_the_cache(flat):
    cache, config = flat.runtime.map_cache, flat.runtime.config_cache.current("home")
    assert cache.active(config, "ble")
    request = threading.Thread(target=cache.active, args=(replace(config, id=2), "ble"))

    class Sites(set):
        def __contains__(self, site):
            if request.ident is None:
                request.start()
                request.join(0.2)
            return True

    cache.keep_only(Sites())
    request.join()
    assert cache.active(config, "ble")


def test_a_build_that_lost_its_process_is_taken_up_again(flat):
    job = flat.call("POST", "/maps/ble/build")
    with flat.runtime.store.database.writing() as db:
        db.execute(update(Job).filter_by(id=job["id"]).values(state="running"))
    flat.restart()
    flat.wait(runner.ABANDONED_S + 1)
    assert flat.get()["maps"] == {"ble": 2}


def test_failed_jobs_neither_add_up_nor_push_out_a_result(flat, monkeypatch):
    monkeypatch.setattr(runner, "FINISHED_JOBS_KEPT", 1)
    monkeypatch.setattr(runner, "MAX_ATTEMPTS", 0)
    for _ in range(3):
        flat.job("/maps/ble/build")
    assert sorted((job["id"], job["state"]) for job in flat.get("/jobs")["jobs"]) == [
        (1, "done"),
        (4, "failed"),
    ]


def test_zones_follow_positions(flat):
    flat.call("DELETE", "/surveys/1")
    flat.call("PUT", "/zones/west", {"polygon": box(0, 10)})
    flat.call("PUT", "/zones/east", {"polygon": box(10, 15)})
    flat.call("PUT", "/zones/shed", {"polygon": box(30, 35)})
    flat.upload(survey_table(zones=False))
    assert zone_at(flat, "hall") == "west"
    assert "shed" in flat.get()["needs"]["ble"]["unsurveyed_zones"]
    flat.call("PUT", "/zones/west", {"polygon": box(0, 5)})
    flat.call("PUT", "/zones/east", {"polygon": box(5, 15)})
    flat.work()
    assert zone_at(flat, "hall") == "east"


@pytest.mark.parametrize("pinned", [False, True])
def test_a_renamed_zone_keeps_its_rows_and_history_and_fires_no_event(flat, pinned):
    flat.hear({TAG: "kitchen"})
    if pinned:
        flat.call("POST", "/maps/ble/1/activate")
    flat.call("PUT", "/zones/kitchen", {"name": "galley"})
    flat.call("PUT", "/zones/study", {"name": "kitchen"})
    flat.hear({TAG: "kitchen"}, 10)
    assert (flat.counts(), zone_at(flat, "study")) == ({"galley": 1}, "kitchen")
    assert flat.events() == [("enter", "galley")]
    assert "galley" not in flat.request("GET", "/surveys/1/table").text
    flat.refused(409, "PUT", "/zones/hall", {"name": "galley"})


def test_merged_zones_become_one_and_the_earlier_map_keeps_them_apart(flat):
    for name, polygon in {"kitchen": box(0, 4.9), "hall": box(5.1, 10), "study": box(20, 25)}.items():
        flat.call("PUT", f"/zones/{name}", {"polygon": polygon})
    assert "do not touch" in flat.refused(409, "POST", "/zones/hall/merge", {"zones": ["study"]})
    merged = flat.call("POST", "/zones/living/merge", {"zones": ["kitchen", "hall"]})
    assert sorted(merged["polygon"]) == sorted(box(0, 10))
    flat.work()
    assert (zone_at(flat, "kitchen"), zone_at(flat, "hall")) == ("living", "living")
    assert zone_at(flat, "hall", version=1) == "hall"


def test_excluded_rows_leave_the_map_and_stay_in_the_survey(flat):
    table = survey_table()
    rows = [number for number, line in enumerate(table.splitlines()) if line.startswith("study")]
    flat.call("PATCH", "/surveys/1", {"excluded_rows": rows})
    flat.work()
    flat.call("POST", "/maps/ble/2/accept")
    assert flat.get()["needs"]["ble"]["unsurveyed_zones"] == ["study"]
    assert flat.request("GET", "/surveys/1/table").text == table
    assert "row 99" in flat.refused(422, "PATCH", "/surveys/1", {"excluded_rows": [99]})


@pytest.mark.parametrize("pinned", [False, True])
def test_a_moved_monitor_is_no_evidence_until_its_zones_are_walked_again(flat, pinned):
    flat.call("PUT", "/monitors/m1", {"x": 2, "y": 2})
    flat.call("PUT", "/monitors/m1", {"x": 2.4, "y": 2})
    assert flat.get()["needs"]["ble"]["walk_again"] == []
    if pinned:
        flat.call("POST", "/maps/ble/1/activate")
    flat.now += 1
    flat.call("PUT", "/monitors/m1", {"x": 14, "y": 2})
    flat.hear({TAG: (-30, -65, -45)})
    assert flat.estimate()["zone"] == "study"
    assert flat.get()["needs"]["ble"]["walk_again"] == [
        {"monitor": "m1", "radio": "ble", "zones": sorted(ROOMS)}
    ]

    flat.call("POST", "/maps/ble/unpin")
    flat.upload("zone,m1,m2,m3\nstudy,-30,-65,-45\nstudy,-31,-64,-46\n")
    assert flat.get()["needs"]["ble"]["walk_again"][0]["zones"] == ["hall", "kitchen"]
    flat.call("PUT", "/monitors/m1", {"x": 11, "y": 2, "changed": False})
    flat.work()
    assert flat.get()["needs"]["ble"]["walk_again"][0]["zones"] == ["hall", "kitchen"]
    flat.call("PUT", "/monitors/m1", {"changed_at": None})
    flat.work()
    assert flat.get()["needs"]["ble"]["walk_again"] == []


def test_dragging_monitors_into_place_does_not_void_a_table_uploaded_afterwards(harness):
    harness.call("PUT", "", {"recipe": {"tune": False}})
    for name in MONITORS:
        harness.call("PUT", f"/monitors/{name}", {"x": 0, "y": 0})
        harness.call("PUT", f"/monitors/{name}", {"x": 9, "y": 9})
    harness.upload(survey_table())
    assert zone_at(harness, "study") == "study"


def test_a_new_monitor_asks_for_a_walk(flat):
    flat.post("m4")
    flat.work()
    assert flat.get()["needs"]["ble"]["walk_again"] == [
        {"monitor": "m4", "radio": "ble", "zones": sorted(ROOMS)}
    ]


def test_a_set_gain_is_taken_off_a_monitors_readings(flat):
    flat.call("PUT", "/monitors/m1", {"gains_db": {"ble": 25}})
    flat.hear({TAG: (-40, -45, -65)})
    assert (flat.estimate()["zone"], flat.estimate()["heard"]["m1"]) == ("hall", -65)


def test_locating_says_what_is_wrong_with_a_fingerprint(flat):
    assert "m1" in flat.refused(422, "POST", "/locate", {"radio": "ble", "rssi": {"m9": -50, "m1": None}})
    assert "100 dBm" in flat.refused(422, "POST", "/locate", {"radio": "ble", "rssi": {"m1": 100}})
    assert "no wifi map" in flat.refused(409, "POST", "/locate", {"radio": "wifi", "rssi": {"m1": -50}})


def test_a_preview_shows_what_a_waiting_map_would_change(flat):
    flat.hear({TAG: "kitchen", STRANGER: "hall"}, 10)
    flat.call("POST", "/maps/ble/1/activate")
    replace_survey(flat, survey_table(SWAPPED))
    preview = flat.job("/maps/ble/preview", {"version": 2, "strangers": True})["result"]
    assert (preview["readings"], preview["changed_share"]) == (60, 0.5)
    assert [(c["active_zone"], c["tried_zone"]) for c in preview["changes"]] == [("kitchen", "study")]
    assert flat.job("/maps/ble/preview", {"version": 1})["result"]["changed_share"] == 0
    assert flat.estimate()["zone"] == "kitchen"
    flat.wait(600)
    assert "no readings" in flat.job("/maps/ble/preview", {"version": 2, "minutes": 1})["error"]


def test_a_preview_of_many_hours_counts_each_second_once(flat, monkeypatch):
    flat.call("POST", "/maps/ble/1/activate")
    replace_survey(flat, survey_table(SWAPPED))
    # The first visit ends with an hour, so the tag is still present in the next.
    flat.hear({TAG: "kitchen"}, 5)
    flat.now += 2 * 3_600 - 5
    flat.hear({TAG: "study"}, 5)
    request = "/maps/ble/preview", {"version": 2, "minutes": 300}
    preview = flat.job(*request)["result"]
    assert preview["readings"] == 30
    assert [(c["active_zone"], c["tried_zone"], c["device_seconds"]) for c in preview["changes"]] == [
        ("kitchen", "study", 4 + AWAY_AFTER_S),
        ("study", "kitchen", 6),
    ]
    monkeypatch.setattr(previews, "MAX_READINGS", 15)
    monkeypatch.setattr(previews, "PART_READINGS", 1)
    assert flat.job(*request)["result"] == preview
    flat.hear({TAG: "study"}, 1)
    assert "over 15 readings in one hour" in flat.job(*request)["error"]


def test_a_rename_needs_no_build_and_shows_at_once(flat):
    flat.hear({TAG: "hall"})
    flat.call("PUT", "/zones/kitchen", {"name": "galley"})
    flat.hear({TAG: "kitchen"}, 10)
    assert flat.events() == [("enter", "hall"), ("leave", "hall"), ("enter", "galley")]
    assert (len(flat.get("/jobs")["jobs"]), flat.get()["needs"]["ble"]["unsurveyed_zones"]) == (1, [])


def test_no_version_keeps_a_name_that_changed_while_it_was_built(flat, monkeypatch):
    def rename_meanwhile(*arguments):
        monkeypatch.undo()
        flat.call("PUT", "/zones/kitchen", {"name": "galley"})
        return versions.build_map(*arguments)

    monkeypatch.setattr(versions, "build_map", rename_meanwhile)
    flat.job("/maps/ble/build")
    assert [zone_at(flat, "kitchen", version=m["version"]) for m in flat.get("/maps")["maps"]] == [
        "galley"
    ] * 2


def test_a_deleted_zone_gets_its_rows_back_when_it_is_made_again_but_no_other_zone_does(flat):
    flat.call("DELETE", "/zones/kitchen")
    flat.work()
    assert zone_at(flat, "kitchen") != "kitchen"
    flat.call("PUT", "/zones/kitchen", {})
    flat.work()
    assert zone_at(flat, "kitchen") == "kitchen"
    flat.call("DELETE", "/zones/kitchen")
    flat.call("PUT", "/zones/study", {"name": "kitchen"})
    flat.work()
    assert flat.get("/maps")["maps"][-1]["coverage"]["kitchen"]["fingerprints"] == 6


def test_a_monitor_made_again_under_a_deleted_ones_name_is_a_replacement(flat):
    flat.call("DELETE", "/monitors/m1")
    flat.now += 1
    flat.post("m1")
    flat.job("/maps/ble/build")
    flat.hear({TAG: (-30, -65, -45)})
    assert flat.estimate()["zone"] == "study"
    assert [need["monitor"] for need in flat.get()["needs"]["ble"]["walk_again"]] == ["m1"]
