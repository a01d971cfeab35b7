"""Two editors: entity tags, preconditions, and lists of changes that are all or nothing."""

import io
from base64 import b64encode
from concurrent.futures import ThreadPoolExecutor

import pytest
from PIL import Image

from roomprint.operations.alerts.rules import RuleChange
from roomprint.operations.delivery.webhooks import WebhookChange
from roomprint.operations.site.devices import DeviceChange
from roomprint.operations.site.floors import FloorChange
from roomprint.operations.site.monitors import MonitorChange
from roomprint.operations.site.zones import ZoneChange
from roomprint.operations.surveying.surveys import SurveyChange
from tests.harness import NOON, STRANGER, TAG, box

SCALE = {"metres_per_pixel": 0.1, "origin_x": 0, "origin_y": 0, "y_up": False}
HOOK = {"url": "http://127.0.0.1:9/events", "kinds": ["monitor_down"]}
FILTERS = [{"devices": ["tag"]}, {"tags": ["icu"]}, {"zones": ["study"]}, {"groups": ["attic"]}]
# For each path: the method that edits it, and an edit of each of its fields.
EDITS = {
    "": ("PUT", [{"retention": {"history_days": 800}}, {"wifi_channels": [6]}]),
    "/floors/ground": ("PUT", [{"scale": SCALE | {"y_up": True}}, {"scale": None}]),
    "/zones/hall": (
        "PUT",
        [{"polygon": box(5, 9)}, {"floor": "attic"}, {"capacity": 4}, {"groups": ["ward"]}],
    ),
    "/monitors/m1": (
        "PUT",
        [
            {"x": -0.0, "y": 1},
            {"floor": "ground"},
            {"gains_db": {"ble": 3}},
            {"changed_at": NOON - 9},
            {"zone": "hall"},
        ],
    ),
    "/devices/tag": (
        "PUT",
        [
            {"address": STRANGER},
            {"fixture": True},
            {"irk": "0123456789abcdef" * 2},
            {"away_after_s": 600},
            {"carried": True, "fixture": False},
            {"type": "pump"},
            {"tags": ["icu"]},
            {"notes": "Serviced in May."},
        ],
    ),
    "/surveys/1": (
        "PATCH",
        [
            {"name": "first"},
            {"excluded_rows": [1]},
            {"relabelled_rows": [{"row": 2, "zone": "hall"}]},
            {"enabled": False},
        ],
    ),
    "/webhooks/log": (
        "PUT",
        [{"url": "http://127.0.0.1:9/"}, {"kinds": ["monitor_up"]}, {"secret": None}, *FILTERS],
    ),
    "/rules/r": (
        "PUT",
        [
            {"kind": "monitor_down"},
            {"monitors": ["m1"]},
            {"kind": "over_capacity", "monitors": []},
            {"limit": 3},
            {"for_s": 5},
            {"hours": "open"},
            {"enabled": False},
            {"notifiers": []},
            *FILTERS,
        ],
    ),
}


@pytest.fixture
def site(flat):
    flat.call("PUT", "/floors/ground", {"scale": SCALE})
    flat.call("PUT", "/webhooks/log", HOOK)
    flat.call("PUT", "/rules/r", {"kind": "left"})
    return flat


def etag(site, path):
    return site.request("GET", path).headers["etag"]


def if_match(tag):
    return {"headers": {"If-Match": tag}}


def png(width):
    Image.new("RGB", (width, 20)).save(out := io.BytesIO(), "PNG")
    return out.getvalue()


def change(method, path, body=None, **conditions):
    return {"method": method, "path": path, "body": body or {}, **conditions}


def test_each_edit_changes_the_tag_and_a_stale_tag_changes_nothing(site):
    for path, (method, edits) in EDITS.items():
        for edit in edits:
            before = etag(site, path)
            answer = site.request(method, path, edit, **if_match(before))
            saved = site.get(path)
            assert before != saved["etag"] == answer.json()["etag"] == answer.headers["etag"], (path, edit)
            assert "someone else has changed" in site.refused(412, method, path, edits[0], **if_match(before))
            site.refused(412, "DELETE", path, **if_match(before))
            assert site.get(path) == saved
        if path:
            kind = path.split("/")[1]
            assert saved["etag"] in [item["etag"] for item in site.get(f"/{kind}")[kind]]


def test_every_field_that_can_be_edited_is_tried_above():
    """So that a new field cannot be left out of its tag unnoticed."""
    for path, model, others in [
        ("/floors/ground", FloorChange, {"name", "keep_on_picture"}),
        ("/zones/hall", ZoneChange, {"name"}),
        ("/monitors/m1", MonitorChange, {"changed"}),
        ("/devices/tag", DeviceChange, {"name"}),
        ("/surveys/1", SurveyChange, set()),
        ("/webhooks/log", WebhookChange, set()),
        ("/rules/r", RuleChange, {"name"}),
    ]:
        assert model.model_fields.keys() - others == {field for edit in EDITS[path][1] for field in edit}


def test_what_was_deleted_or_renamed_is_not_brought_back(site):
    for path, (method, edits) in sorted(EDITS.items(), key=lambda item: not item[0]):  # the site last
        seen = etag(site, path)
        site.call("DELETE", path, **if_match(seen))
        for tag in (seen, "*"):
            site.refused(412 if method == "PUT" else 404, method, path, edits[0], **if_match(tag))
        site.refused(404, "DELETE", path, **if_match(seen))
        site.refused(404, "GET", path)


def test_create_only_if_absent(site):
    absent = {"headers": {"If-None-Match": "*"}}
    for path, body in {
        "/api/v1/sites/other": {},
        "/floors/new": {},
        "/zones/new": {},
        "/monitors/new": {},
        "/devices/new": {"address": STRANGER},
        "/webhooks/new": HOOK,
    }.items():
        site.call("PUT", path, body, **absent)
        assert "already exists" in site.refused(412, "PUT", path, body, **absent)
        site.call("PUT", path, body)
    site.refused(412, "POST", "/monitors/new/join-code", **absent)
    site.refused(412, "PUT", "/zones/%20new", {}, **absent)  # names are trimmed


def test_a_site_whose_settings_are_refused_is_not_created(harness):
    harness.refused(404, "PUT", "", {"doorways": [["a", "b"]]})
    assert harness.get("/api/v1/sites")["sites"] == []


def test_tags_outlast_reports_movement_and_a_restart(site):
    paths = [*EDITS, "/maps/ble"]
    before = [etag(site, path) for path in paths]
    site.hear({TAG: "kitchen"}, 4)
    site.hear({TAG: "study"}, 12)
    site.post("m1", radio="wifi")
    site.call("PUT", "/mode", {"mode": "idle"})
    assert site.estimate()["zone"] == "study"
    site.restart()
    assert [etag(site, path) for path in paths] == before


def test_headers_are_read_as_rfc_9110_says(site):
    path, tag = "/zones/hall", etag(site, "/zones/hall")
    for header, value, method, status in [
        ("If-Match", f'"a,b", {tag}', "PUT", 200),
        ("If-Match", "*", "PUT", 200),
        ("If-Match", f"W/{tag}", "PUT", 412),
        ("If-Match", tag.strip('"'), "PUT", 412),
        ("If-Match", "", "PUT", 412),
        ("If-Match", '"other"', "GET", 412),
        ("If-None-Match", f"W/{tag}", "PUT", 412),
        ("If-None-Match", '"other"', "PUT", 200),
        ("If-None-Match", tag, "GET", 304),
        ("If-None-Match", '"other"', "GET", 200),
    ]:
        assert site.request(method, path, {}, headers={header: value}).status_code == status, (header, value)
    # A monitor's health is not in its tag, so it is always sent.
    assert site.call("GET", "/monitors/m1", headers={"If-None-Match": etag(site, "/monitors/m1")})
    assert "no entity tag" in site.refused(412, "PUT", "/mode", {"mode": "idle"}, **if_match(tag))
    site.refused(403, "PUT", path, {}, token=site.token("read"), **if_match('"other"'))


def test_a_plan_and_the_active_map_have_tags(site):
    plan = "/floors/ground/plan"
    site.call("PUT", plan, content=png(10), headers={"If-None-Match": "*"})
    first = etag(site, plan)
    site.call("PUT", plan, content=png(20), **if_match(first))
    site.refused(412, "PUT", plan, content=png(30), **if_match(first))
    site.refused(412, "DELETE", plan, **if_match(first))

    for _ in range(2):
        site.job("/maps/ble/build")
    [seen] = [version["etag"] for version in site.get("/maps")["maps"] if version["active"]]
    rolled_back = site.call("POST", "/maps/ble/roll-back", **if_match(seen))
    for action in ("roll-back", "unpin", "1/activate"):
        site.refused(412, "POST", f"/maps/ble/{action}", **if_match(seen))
    del rolled_back["effects"]
    assert site.get("/maps/ble") == rolled_back


def test_of_simultaneous_writers_with_one_tag_one_wins(site):
    def statuses(path, headers, body):
        with ThreadPoolExecutor(6) as pool:
            answers = pool.map(lambda n: site.request("PUT", path, body(n), headers=headers), range(1, 7))
        return sorted(answer.status_code for answer in answers)

    seen = {"If-Match": etag(site, "/zones/hall")}
    assert statuses("/zones/hall", seen, lambda n: {"polygon": box(0, n)}) == [200, *[412] * 5]
    assert statuses("/api/v1/sites/other", {"If-None-Match": "*"}, lambda _: {}) == [200, *[412] * 5]


def test_changes_are_all_or_nothing_and_build_one_version(site):
    def state():
        return [site.get(path) for path in ("", "/floors", "/zones", "/surveys", "/maps")]

    changes = [
        change("PUT", "/floors/ground/plan", {"picture": b64encode(png(10)).decode()}),
        change("PUT", "/zones/Lab%201%2F2", {"polygon": box(0, 5)}, if_none_match="*"),
        change("DELETE", "/zones/kitchen", if_match=etag(site, "/zones/kitchen")),
        change("PATCH", "/surveys/1", {"excluded_rows": [2]}),
        change("GET", "/floors/ground", if_match=etag(site, "/floors/ground")),
    ]
    before = state()
    for status, cause, last in [
        (412, "changed the zone 'hall'", change("GET", "/zones/hall", if_match='"other"')),
        (412, "deleted the zone 'attic'", change("DELETE", "/zones/attic", if_match="*")),
        (412, "'hall' already exists", change("PUT", "/zones/hall%20", if_none_match="*")),
        (409, "already a zone", change("PUT", "/zones/hall", {"name": "study"})),
        (422, "the zone 'hall': the polygon", change("PUT", "/zones/hall", {"polygon": [[0, 0]]})),
        (422, "one line", change("PUT", "/zones/a%00b")),
        (422, "cannot be one of", change("DELETE", "")),
        (422, "cannot be one of", change("PUT", "/tokens")),
        (422, "whole PNG", change("PUT", "/floors/ground/plan", {"picture": "AAAA"})),
    ]:
        assert cause in site.refused(status, "POST", "/changes", {"changes": [*changes, last]})
    site.refused(422, "POST", "/changes", content=b"{")
    site.work()
    assert state() == before

    tags = site.call("POST", "/changes", {"changes": changes})["etags"]
    assert tags[1:4] == [etag(site, "/zones/Lab%201%2F2"), None, etag(site, "/surveys/1")]
    site.work()
    site.work()
    assert [version["version"] for version in site.get("/maps")["maps"]] == [1, 2]


def test_a_new_scale_can_keep_the_drawing_on_the_picture(site):
    site.call("PUT", "/zones/hall", {"floor": "ground", "polygon": box(5, 10)})
    site.call("PUT", "/zones/study", {"floor": "attic", "polygon": box(5, 10)})
    site.call("PUT", "/monitors/m1", {"x": 1, "y": 2})
    scale = {"metres_per_pixel": 0.2, "origin_x": 10, "origin_y": 50, "y_up": True}
    site.call("PUT", "/floors/ground", {"scale": scale, "keep_on_picture": True})
    assert site.get("/zones/hall")["polygon"] == [[8, 10], [18, 10], [18, 0], [8, 0]]
    assert site.get("/zones/study")["polygon"] == box(5, 10)
    assert [site.get("/monitors/m1")[field] for field in ("x", "y", "changed")] == [0, 6, None]
    site.refused(422, "PUT", "/floors/attic", {"scale": scale, "keep_on_picture": True})
