"""Importing the same survey again, and deleting an import that was a mistake."""

import gzip

import pytest

from roomprint.api.routes import surveys as routes
from roomprint.storage.models import StoredSurvey
from roomprint_shared import memory
from tests.server.tables.test_surveys import workbook

TABLE = """\
zone,floor,x,y,device,time,m1,m2
hall,ground,1.1,2,phone,1700000000.25,-50.5,
hall,ground,1.1,2,phone,1700000001.25,-50.5,
den,ground,5,2,phone,1700000060,-70,-40
"""
ROWS = [line.split(",") for line in TABLE.splitlines()]
MISTAKE = "zone,floor,m1,p,q\nhall,ground,-41,-60,-70\nshed,roof,-42,-50,-70\nloft,roof,-43,-50,-80\n"


@pytest.fixture
def site(harness):
    harness.call("PUT", "", {"recipe": {"tune": False, "interpolation": "none"}})
    assert post(harness, TABLE) == (201, 1, False)
    return harness


def post(site, table, radio="ble", **options):
    response = site.request("POST", f"/surveys?radio={radio}", content=table, **options)
    assert response.is_success, response.text
    return response.status_code, response.json()["id"], response.json()["already_stored"]


def export(site):
    return site.request("GET", "/surveys/1/table?form=clean").content


def names(site):
    return {each["name"] for kind in ("zones", "floors", "monitors") for each in site.get(f"/{kind}")[kind]}


def test_the_same_survey_is_stored_once_however_it_is_saved(site):
    forms = [
        TABLE,
        TABLE.replace("\n", "\r\n"),
        gzip.compress(TABLE.encode()),
        workbook(data=ROWS),
        "\n".join(";".join(reversed(row)) for row in [ROWS[0], *reversed(ROWS[1:])]),
        TABLE.replace("zone", "location").replace("m2", "M2,notes").replace(",\n", ",-200\n"),
        TABLE.replace(".25", ""),
        export(site),
    ]
    assert {post(site, form) for form in forms} == {(200, 1, True)}
    assert len(site.get("/surveys")["surveys"]) == 1


def test_any_real_difference_makes_another_survey(site):
    changes = [("-40", "-41"), ("den", "study"), (",5,", ",6,"), ("phone", "tag"), ("17000", "17001")]
    others = [TABLE.replace(old, new) for old, new in [*changes, ("m1,m2", "m2,m1"), ("ground", "first")]]
    assert [post(site, other)[0] for other in others] == [201] * len(others)
    assert post(site, TABLE, "wifi")[0] == 201


def test_exports_from_before_and_between_renames_are_recognised(site):
    site.call("PUT", "/devices/phone", {"address": "c0:ff:ee:00:00:07"})
    exports = [export(site)]
    for change in (
        ("PUT", "/zones/den", {"name": "study"}),
        ("PUT", "/floors/ground", {"name": "0"}),
        ("PUT", "/zones/study", {"name": "office"}),
        ("POST", "/zones/hall/merge", {"zones": ["office"]}),
        ("DELETE", "/devices/phone"),
    ):
        site.call(*change)
        exports.append(export(site))
        before = names(site)
        assert {post(site, each + b"\n") for each in exports} == {(200, 1, True)}, change
        assert names(site) == before


def test_a_survey_of_format_1_is_recognised(site):
    with site.runtime.store.edit("home") as opened:
        row = opened.numbered(StoredSurvey, 1)
        row.summary = {key: value for key, value in row.summary.items() if key not in ("checksum", "made")}
    assert post(site, export(site) + b"\n") == (200, 1, True)
    site.call("DELETE", "/surveys/1")
    assert "hall" in names(site)  # nothing says that the import created it


def test_a_repeat_leaves_a_survey_set_aside(site):
    site.call("PATCH", "/surveys/1", {"enabled": False})
    assert post(site, TABLE, token=site.token("survey")) == (200, 1, True)
    assert not site.get("/surveys/1")["enabled"]


def test_deleting_an_import_removes_what_only_it_created(site):
    site.call("PUT", "/zones/loft", {})
    before = names(site)
    site.upload(MISTAKE)
    site.wait(3)
    assert names(site) - before == {"shed", "roof", "p", "q"}
    site.call("DELETE", "/surveys/2")
    assert names(site) == before


def test_what_two_imports_name_goes_with_the_second(site):
    before = names(site)
    post(site, MISTAKE, "wifi")
    post(site, MISTAKE)
    site.call("DELETE", "/surveys/2")
    assert names(site) - before == {"shed", "loft", "roof", "p", "q"}
    site.call("DELETE", "/surveys/3")
    assert names(site) == before


def test_what_was_used_or_edited_since_stays(site):
    before = names(site)
    zones = "".join(f"{zone},-50,-51,-52,-53,roof\n" for zone in ("drawn", "renamed", "joined", "bare"))
    post(site, "zone,placed,heard,trusted,idle,floor\n" + zones)
    site.call("PUT", "/zones/drawn", {"polygon": [[0, 0], [1, 0], [1, 1]]})
    site.call("PUT", "/zones/renamed", {"name": "attic"})
    site.call("PUT", "", {"doorways": [["hall", "joined"]]})
    site.call("PUT", "/monitors/placed", {"x": 0, "y": 0})
    site.token("monitor", monitor="trusted")
    site.post("heard", [])
    site.wait(3)
    site.call("DELETE", "/surveys/2")
    assert names(site) - before == {"drawn", "attic", "joined", "roof", "placed", "heard", "trusted"}


def test_surveys_that_fit_in_memory_only_apart_are_refused(site, monkeypatch):
    monkeypatch.setattr(memory, "limit_bytes", lambda: 101 * 2**20)
    post(site, "zone,m1\n" + "hall,-50\n" * 500)
    wide = "zone," + ",".join(f"w{n}" for n in range(100)) + "\nhall" + ",-50" * 100
    assert "the site's others" in site.refused(413, "POST", "/surveys?radio=ble", content=wide)
    assert "w0" not in names(site)


def test_running_out_of_memory_is_a_refusal(site, monkeypatch):
    monkeypatch.setattr(routes.EncodedSurvey, "parse", lambda *_: bytearray(2**60))
    assert "memory" in site.refused(413, "POST", "/surveys?radio=ble", content=TABLE)
