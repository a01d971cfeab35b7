"""Activating a version restores the site that it was built from."""

import pytest
from sqlalchemy import update

from roomprint.storage.models import Map
from tests.harness import ROOMS, TAG, box, survey_table

pytestmark = pytest.mark.slow

PROPOSED = {"west": box(0, 7.2), "east": box(7.2, 15)}


@pytest.fixture
def drawn(flat):
    for number, room in enumerate(ROOMS):
        flat.call("PUT", f"/zones/{room}", {"polygon": box(5 * number, 5 * number + 5)})
    flat.call("PUT", "", {"doorways": [["kitchen", "hall"], ["hall", "study"]]})
    flat.work()
    return flat


def seen(harness):
    """The site as Plan, Survey and the exports show it."""
    surveys = harness.get("/surveys")["surveys"]
    return {
        "zones": harness.get("/zones")["zones"],
        "doorways": harness.get()["settings"]["doorways"],
        "monitors": [(each["name"], each["zone"]) for each in harness.get("/monitors")["monitors"]],
        "surveys": surveys,
        "exports": [
            harness.request("GET", f"/surveys/{each['id']}/table?form=clean").text for each in surveys
        ],
        "coverage": harness.get("/coverage/zones", radio="ble"),
    }


def names(harness):
    return [zone["name"] for zone in harness.get("/zones")["zones"]]


def merge(harness, into="living"):
    harness.call("POST", f"/zones/{into}/merge", {"zones": ["kitchen", "hall"]})


def accept_proposed(harness, proposed=PROPOSED):
    changes = [{"method": "PUT", "path": f"/zones/{n}", "body": {"polygon": p}} for n, p in proposed.items()]
    changes += [{"method": "POST", "path": f"/zones/{name}/reassign"} for name in ROOMS]
    harness.call("POST", "/changes", {"changes": changes})


EDITS = {
    "merge": merge,
    "merge into one of them": lambda harness: merge(harness, "hall"),
    "proposed zones": accept_proposed,
    "delete": lambda harness: harness.call("DELETE", "/zones/kitchen"),
    "redraw": lambda harness: harness.call("PUT", "/zones/study", {"polygon": box(10, 18)}),
    "exclude": lambda harness: harness.call("PATCH", "/surveys/1", {"excluded_rows": [2, 5]}),
}


@pytest.mark.parametrize(
    ("edit", "released"),
    [*((edit, False) for edit in EDITS), ("merge", True), ("delete", True), ("exclude", True)],
)
def test_rolling_back_restores_the_site_and_can_be_undone(drawn, edit, released):
    if not released:
        drawn.call("PUT", "/monitors/m1", {"zone": "kitchen"})
        drawn.upload(survey_table(positions=False, device="watch"))
    before, version = seen(drawn), drawn.get()["maps"]["ble"]
    EDITS[edit](drawn)
    drawn.work()
    after = seen(drawn)
    if released:
        with drawn.runtime.store.database.writing() as db:
            db.execute(update(Map).values(setup_part=None))
    effects = drawn.get("/maps/ble/effects")
    assert (effects["version"], effects["undo"], seen(drawn)) == (version, version + 1, after)
    assert effects["changes"]
    assert any("earlier release" in note for note in effects["notes"]) == released
    assert drawn.call("POST", "/maps/ble/roll-back")["effects"] == effects
    drawn.work()
    assert seen(drawn) == before != after
    assert drawn.call("POST", "/maps/ble/unpin")["version"] == version + 1
    assert seen(drawn) == after


def test_live_and_history_follow(drawn):
    merge(drawn)
    drawn.hear({TAG: "kitchen"}, 10)
    drawn.call("POST", "/maps/ble/roll-back")
    drawn.hear({TAG: "kitchen"}, 10)
    assert [(z["zone"], z["devices"]) for z in drawn.get("/occupancy")["zones"]] == [
        ("hall", 0),
        ("kitchen", 1),
        ("study", 0),
    ]
    drawn.restart()
    drawn.hear({TAG: "kitchen"})
    assert drawn.events() == [("enter", "living"), ("leave", "living"), ("enter", "kitchen")]


def test_a_silent_device_does_not_stay_in_a_zone_that_is_gone(drawn):
    merge(drawn)
    drawn.hear({TAG: "kitchen"}, 10)
    drawn.call("POST", "/maps/ble/roll-back")
    drawn.hear({}, 3)
    assert drawn.estimate()["zone"] != "living"
    assert ("leave", "living") in drawn.events()


def test_a_correction_follows_a_merge_back(drawn):
    drawn.hear({TAG: "kitchen"}, 10)
    drawn.call("POST", "/devices/tag/corrections", {"zone": "kitchen"})
    drawn.job("/maps/ble/build")
    merge(drawn)
    drawn.work()
    drawn.call("POST", "/maps/ble/roll-back")
    assert [each["zone"] for each in drawn.get("/devices/tag/corrections")["corrections"]] == ["kitchen"]


def test_new_names_are_kept_and_never_join_two_zones(drawn):
    merge(drawn)
    drawn.work()
    drawn.call("PUT", "/zones/study", {"name": "kitchen"})
    drawn.call("POST", "/maps/ble/roll-back")
    assert names(drawn) == ["hall", "kitchen", "kitchen (2)"] == drawn.get("/surveys/1")["zones"]
    drawn.hear({TAG: "study"})
    assert drawn.counts() == {"kitchen": 1}


def test_a_later_survey_is_kept_with_its_own_zone_and_parted_with_the_rest(drawn):
    drawn.upload("zone,m1,m2,m3\nshed,-90,-91,-70\nkitchen,-45,-65,-80\n")
    merge(drawn)
    drawn.work()
    notes = " ".join(drawn.call("POST", "/maps/ble/2/activate")["effects"]["notes"])
    assert "Survey 2 is not in this version" in notes
    assert (names(drawn), drawn.get("/surveys/2")["zones"]) == (
        ["hall", "kitchen", "shed", "study"],
        ["kitchen", "shed"],
    )


def test_the_other_radios_map_follows_the_zones(drawn):
    drawn.upload(survey_table(), "wifi")
    merge(drawn)
    drawn.work()
    drawn.call("POST", "/maps/ble/roll-back")
    drawn.work()
    assert set(drawn.get("/maps/wifi")["coverage"]) == set(ROOMS) == set(names(drawn))


def test_changes_that_are_in_no_version_yet_are_not_thrown_away(drawn):
    merge(drawn)
    assert "try again" in drawn.refused(409, "POST", "/maps/ble/roll-back")
    drawn.call("POST", "/maps/ble/2/activate")
    drawn.work()
    drawn.call("DELETE", "/zones/study")
    drawn.call("POST", "/maps/ble/unpin")
    drawn.work()
    assert names(drawn) == ["living"] == list(drawn.get("/maps/ble")["coverage"])


def test_accepting_zones_unlabels_no_row(drawn):
    drawn.upload(survey_table(positions=False, device="watch"))
    drawn.upload("zone,m1,m2,m3\nshed,-90,-91,-70\n")
    accept_proposed(drawn)
    drawn.call("POST", "/zones/shed/reassign")
    drawn.work()
    # The hall is split between the two, so nothing says which of them its rows without a position are in.
    covered = {zone: each["fingerprints"] for zone, each in drawn.get("/maps/ble")["coverage"].items()}
    assert covered == {"west": 14, "east": 16, "hall": 6, "shed": 1}
    assert names(drawn) == sorted(covered)


def test_coverage_follows_the_surveys_that_exist(flat):
    def fingerprints():
        walk = flat.call("POST", "/walks", {"radio": "ble", "device": "tag"})
        flat.call("DELETE", f"/walks/{walk['id']}")
        assert walk["zones"] == flat.get("/coverage/zones", radio="ble")["zones"]
        return [zone["fingerprints"] for zone in walk["zones"]]

    flat.call("POST", "/maps/ble/1/activate")
    flat.upload(survey_table(device="watch"))
    assert fingerprints() == [12, 12, 12]
    flat.call("PATCH", "/surveys/1", {"excluded_rows": [1]})
    assert fingerprints() == [12, 11, 12]
    flat.call("PATCH", "/surveys/1", {"enabled": False})
    flat.call("DELETE", "/surveys/2")
    assert fingerprints() == [0, 0, 0]
