"""New labels for single rows of a stored survey."""

from roomprint.tables import parse_survey
from tests.harness import box

PATH = "/surveys/1"


def relabel(harness, *labels):
    return harness.call("PATCH", PATH, {"relabelled_rows": list(labels)})


def exported(harness, form="clean"):
    return parse_survey(harness.request("GET", f"{PATH}/table?form={form}").content)[0]


def zones_given(harness):
    return [label["zone"] for label in harness.get(PATH)["relabelled_rows"]]


def test_the_map_and_the_export_get_the_new_labels_and_the_original_stays(flat):
    before, etag = exported(flat), flat.get(PATH)["etag"]
    covered = flat.get("/maps")["maps"][-1]["coverage"]["study"]["fingerprints"]
    flat.call("PUT", "/zones/study", {"polygon": box(10, 15)})
    changed = relabel(
        flat,
        {"row": 3, "x": 12, "y": 1},
        {"row": 1, "zone": "study"},
        {"row": 2, "zone": "study", "keep_position": True},
    )
    flat.work()
    after = exported(flat)
    assert after.zone[:4].tolist() == ["study", "study", "", "hall"]
    assert (after.has_position[0], *after.xy[1:3].tolist()) == (False, before.xy[1].tolist(), [12, 1])
    assert flat.get("/maps")["maps"][-1]["coverage"]["study"]["fingerprints"] == covered + 3
    assert exported(flat, "original").zone.tolist() == before.zone.tolist()
    assert etag != changed["etag"] == relabel(flat, *changed["relabelled_rows"])["etag"]
    assert relabel(flat)["etag"] == etag


def test_new_labels_follow_renames_and_merges_and_go_back_with_a_version(flat):
    relabel(flat, {"row": 1, "zone": "study"})
    flat.work()
    flat.call("PUT", "/zones/study", {"name": "den"})
    assert zones_given(flat) == ["den"]
    flat.call("POST", "/zones/living/merge", {"zones": ["den", "hall"]})
    flat.work()
    assert zones_given(flat) == ["living"]
    flat.call("POST", "/maps/ble/roll-back")
    assert zones_given(flat) == ["den"]
    effects = flat.call("POST", "/maps/ble/roll-back")["effects"]
    assert effects["changes"] == ["In survey 1, 1 row gets the label that it had then."]
    assert zones_given(flat) == []


def test_a_label_in_a_deleted_zone_blocks_no_later_change(flat):
    labels = relabel(flat, {"row": 1, "zone": "study"})["relabelled_rows"]
    flat.call("DELETE", "/zones/study")
    relabel(flat, *labels, {"row": 2, "zone": "hall"})
    flat.call("PUT", "/zones/kitchen", {"name": "study"})  # another zone, which must not inherit the row
    assert zones_given(flat) == [None, "hall"]


def test_a_label_that_cannot_be_right_is_refused_with_the_cause(flat):
    flat.call("PUT", "/zones/attic", {"floor": "top"})
    flat.call("PUT", "/floors/ground", {})
    for label, cause in (
        ({"row": 99, "zone": "hall"}, "row 99"),
        ({"row": 1, "zone": "hal"}, "no zone 'hal'"),
        ({"row": 1, "zone": "hall", "floor": "moon"}, "no floor 'moon'"),
        ({"row": 1, "zone": "attic", "floor": "ground"}, "on the floor 'top'"),
        ({"row": 1}, "a zone or a position"),
        ({"row": 1, "x": 2}, "both x and y"),
    ):
        assert cause in flat.refused(422, "PATCH", PATH, {"relabelled_rows": [label]})
    assert relabel(flat, {"row": 1, "zone": "attic"})["relabelled_rows"][0]["floor"] == "top"
