"""The asset register: searching it, and taking it out and putting it back as a table."""

import csv
import io

import pytest

from tests.harness import STRANGER, TAG
from tests.peers import IRK

PUMP = {
    "address": TAG,
    "type": "Infusion pump",
    "tags": ["ICU", "=leased"],
    "notes": '- due in May\n"Ask", then go',
}


@pytest.fixture
def site(harness):
    harness.call("PUT", "/devices/007?create_site=true", PUMP | {"away_after_s": 600.125})
    harness.call("PUT", "/devices/phone", {"irk": IRK, "carried": True})
    return harness


def found(site, **query):
    return [device["name"] for device in site.get("/devices", **query)["devices"]]


def imported(site, table, **query):
    return site.call("POST", "/devices", content=table, params=query)


def test_every_word_of_a_search_must_be_in_some_field(site):
    assert (
        found(site, search="PUMP icu may") == found(site, search="C0:FF") == found(site, tag="icu") == ["007"]
    )
    assert found(site, type="infusion PUMP") == ["007"]
    assert found(site, search="pump phone") == found(site, search="%") == found(site, tag="ic") == []


def test_an_export_imports_as_no_change_and_has_no_irk(site):
    exported = site.request("GET", "/devices?format=csv").text
    assert IRK not in exported
    assert next(csv.DictReader(io.StringIO(exported)))["notes"].startswith("'- due")
    assert imported(site, exported) == {
        "added": [],
        "changed": [],
        "unchanged": 2,
        "bad_rows": [],
        "warnings": [],
    }


def test_a_table_sets_only_its_own_columns_and_a_dry_run_sets_nothing(site):
    table = (
        f'Asset;MAC address;Tags;Owner\r\n007;{TAG};;me\r\nbed;{STRANGER.upper()};"ward 2, ICU; icu";me\r\n'
    )
    before = site.get("/devices")
    outcome = imported(site, table, dry_run=True)
    assert site.get("/devices") == before
    assert outcome == imported(site, table)
    assert (outcome["added"], outcome["changed"], outcome["warnings"]) == (
        ["bed"],
        ["007"],
        ["left out the columns 'Owner'"],
    )
    assert (site.get("/devices/007")["tags"], site.get("/devices/007")["notes"]) == ([], PUMP["notes"])
    assert (site.get("/devices/bed")["tags"], site.get("/devices/bed")["address"]) == (
        ["ward 2", "ICU"],
        STRANGER,
    )


def test_every_bad_row_is_named_and_then_nothing_is_imported(site):
    rows = {
        f"good,{STRANGER},,": None,
        f"twin,{STRANGER},,": "already enrolled, as 'good'",
        "good,aa:00:00:00:00:01,,": "row 1 (line 2) has the same name",
        ",aa:00:00:00:00:02,,": "no name",
        "bare,,,": "needs an address or an IRK",
        "flag,aa:00:00:00:00:03,,maybe": "'fixture' must be yes or no",
        f"short,,{IRK[:-2]},": "IRK",
    }
    table = "\n".join(["name,address,irk,fixture", *rows])
    bad = imported(site, table, dry_run=True)["bad_rows"]
    assert [row["place"] for row in bad] == [f"row {n} (line {n + 1})" for n in range(2, 8)]
    for row, cause in zip(bad, list(rows.values())[1:], strict=True):
        assert cause in row["problem"]
    message = site.refused(422, "POST", "/devices", content=table)
    assert message.startswith("nothing was imported, because of 6 bad rows: row 2 (line 3)")
    assert IRK[:-2] not in message + str(bad)
    assert found(site) == ["007", "phone"]


def test_the_list_gives_each_devices_room_also_once_it_is_away(flat):
    flat.hear({TAG: "hall", STRANGER: "hall"}, 6, step=2)
    imported(flat, f"name,address\nbed,{STRANGER}")
    flat.hear({TAG: "hall", STRANGER: "hall"}, 6, step=2)
    assert flat.counts() == {"hall": 2}  # and not as a stranger too
    flat.hear({}, 200, step=20)
    assert found(flat, zone="hall") == found(flat, search="hall") == ["bed", "tag"]
    row = next(csv.DictReader(io.StringIO(flat.request("GET", "/devices?format=csv").text)))
    assert (row["state"], row["zone"], row["last_seen"]) == ("away", "hall", "2027-01-15T12:00:10+00:00")
