import numpy as np
from sqlalchemy import event

from roomprint.operations.maps import inputs, versions
from roomprint.operations.maps.inputs import MapInputs
from roomprint.storage.models import MapPart
from tests.harness import survey_table


def test_a_version_stores_only_what_is_new_and_reads_back_whole(flat, monkeypatch):
    monkeypatch.setattr(inputs, "_PART_ROWS", 7)
    flat.upload(survey_table(device="watch"))
    flat.call("POST", "/maps/ble/build")
    flat.work()
    flat.upload(survey_table(device="zebra"))
    with flat.runtime.store.read("home") as site:
        second, third, fourth = (versions.version(site, "ble", number) for number in (2, 3, 4))
        assert second.survey_parts == third.survey_parts == fourth.survey_parts[:6]
        assert (second.layout_part, second.setup_part) == (third.layout_part, third.setup_part)
        stored, today = MapInputs.of(fourth), MapInputs.today(site, "ble")
        assert stored.same_as(today)
        for label in ("row", "device", "time"):
            np.testing.assert_array_equal(getattr(stored.survey, label), getattr(today.survey, label))
    flat.call("DELETE", "")
    with flat.runtime.store.database.reading() as db:
        assert db.query(MapPart).count() == 0


def test_a_rename_writes_no_versions_row(flat):
    statements = []
    event.listen(
        flat.runtime.store.database.engine, "after_cursor_execute", lambda *e: statements.append(e[2])
    )
    for old, new in (("hall", "lobby"), ("lobby", "foyer")):
        flat.call("PUT", f"/zones/{old}", {"name": new})
    assert not [statement for statement in statements if statement.startswith("UPDATE maps ")]
    assert "foyer" in flat.get("/maps")["maps"][0]["coverage"]
