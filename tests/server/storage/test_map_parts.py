import json

import numpy as np
import pytest
from sqlalchemy import event, select

from roomprint.operations.maps import versions
from roomprint.operations.maps.inputs import MapInputs
from roomprint.science import Survey
from roomprint.storage import map_parts, map_rows, text_patches
from roomprint.storage.models import Map, MapPart
from tests.harness import TAG, survey_table

ROWS = Survey.from_levels(
    ["m1", "m2", "m3"],
    [[-50, -70, -np.inf], [-51, np.nan, -80], [-72.5, -48, -81], [-71, -49, -82]],
    zone=["hall", "hall", "hall", "Büro"],
    device="device-1",
    xy=[[1, 2], [np.nan, np.nan], [0.1, 3], [4, 5]],
    time=[1e9, 1e9 + 0.1, np.nan, 1e9],
)


def assert_same(one, other):
    for name, values in vars(other).items():
        np.testing.assert_array_equal(getattr(one, name), values, name)


def edited(**columns):
    return Survey.from_levels(**vars(ROWS) | columns)


def sources_stored(harness):
    with harness.runtime.store.database.reading() as db:
        subjects = db.scalars(select(MapPart.subject).order_by(MapPart.id)).all()
    return [subject for subject in subjects if not subject.startswith("ble ")]


def stored_and_read(site, rows, offset=0):
    blocks = map_rows.blocks(site, rows, {"survey 9": map_rows.Source(slice(None), offset)})
    document = map_rows.document(site, rows.monitors, blocks)
    parts = map_parts.columns(site, "ble", rows=document, layout={}, summary={})
    version = site.add(Map(radio="ble", version=site.count(Map) + 1, created=0, recipe={}, **parts))
    return map_rows.survey_of(version)


def test_changed_rows_read_back_whole_and_only_new_levels_are_stored_again(flat):
    without_m2 = ROWS.with_monitors(["m1", "m3"])
    changed = [
        ROWS,
        ROWS.take([0, 3]),
        without_m2,
        without_m2.with_monitors(["m3", "new", "m2", "m1"]),
        edited(zone=["a longer name", "", "a longer name", "hall"], floor="1", device="device-2"),
        edited(xy=[[np.nan, np.nan], [7, 8], [0.1, 3], [4, 6]], time=0, channel=6, virtual=True),
    ]
    with flat.runtime.store.record("home") as site:
        for rows in changed:
            assert_same(stored_and_read(site, rows), rows)
        assert_same(stored_and_read(site, edited(row=ROWS.row + 7), offset=7), edited(row=ROWS.row + 7))
        assert site.count(MapPart, MapPart.subject == "survey 9") == 1
        for rows in (edited(rssi=ROWS.rssi - 1), edited(row=[1, 2, 3, 5]), ROWS):
            assert_same(stored_and_read(site, rows), rows)
        assert site.count(MapPart, MapPart.subject == "survey 9") == 3


def test_each_survey_and_correction_is_stored_once_whatever_changes(flat):
    flat.upload(survey_table(device="a watch"))
    flat.hear({TAG: (-45, -45, -45)}, 4)
    flat.call("POST", "/devices/tag/corrections", {"zone": "attic"})
    flat.call("PUT", "/monitors/m3", {"changed": True})
    flat.call("PATCH", "/surveys/1", {"enabled": False})
    flat.work()
    assert sources_stored(flat) == ["survey 1", "survey 2", "correction 1"]
    with flat.runtime.store.read("home") as site:
        stored, today = MapInputs.of(site.last(Map)), MapInputs.today(site, "ble")
        assert stored.same_as(today)
        assert_same(stored.survey, today.survey)
    flat.call("DELETE", "")
    assert sources_stored(flat) == []


def test_a_document_that_keeps_changing_is_stored_mostly_as_patches(flat):
    zones = {f"zone {number}": number**5 for number in range(200)}
    with flat.runtime.store.record("home") as site:
        version = site.last(Map)
        for number in range(30):
            zones[f"zone {number * 7}"] = -number
            version.summary_part = map_parts.columns(site, "wifi", summary=zones)["summary_part"]
            assert list(map_parts.summary_of(version).items()) == list(zones.items())
        parts = site.all(MapPart, MapPart.subject == "wifi summary")
        assert 1 < sum(part.base_id is None for part in parts) < 6
        assert sum(len(part.content) for part in parts) < 8 * len(parts[0].content)


@pytest.mark.parametrize("text", ["", ", ", "a, a, a, a", "c, b, a", "a, b, c, d", "b,  a, , c"])
def test_a_patch_gives_exactly_its_text(text):
    for base in ("", "a, b, c", "a, a, b, a"):
        assert text_patches.applied(base, json.loads(json.dumps(text_patches.between(base, text)))) == text


def test_old_versions_that_are_built_again_do_not_add_up(flat, monkeypatch):
    monkeypatch.setattr(versions, "BUILT_VERSIONS_KEPT", 1)
    for _ in range(2):
        flat.job("/maps/ble/build")
    for number in (1, 2):
        flat.call("POST", f"/maps/ble/{number}/activate")
        flat.work()
    with flat.runtime.store.read("home") as site:
        assert [row.version for row in site.all(Map, Map.built.is_not(None))] == [2, 3]
    listed = [[each["version"] for each in flat.get("/maps", newest=n)["maps"]] for n in (0, 1, 5)]
    assert listed == [[2], [2, 3], [1, 2, 3]]
    for also, expected in (({"version": 1}, [1, 2]), ({"at": flat.now + 1}, [2, 3]), ({"at": 0}, [2])):
        assert [each["version"] for each in flat.get("/maps", newest=0, **also)["maps"]] == expected


def test_a_rename_writes_no_versions_row(flat):
    statements = []
    event.listen(
        flat.runtime.store.database.engine, "after_cursor_execute", lambda *e: statements.append(e[2])
    )
    for old, new in (("hall", "lobby"), ("lobby", "foyer")):
        flat.call("PUT", f"/zones/{old}", {"name": new})
    assert not [statement for statement in statements if statement.startswith("UPDATE maps ")]
    assert "foyer" in flat.get("/maps")["maps"][0]["coverage"]
