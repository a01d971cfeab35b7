import io
import itertools
import re

import pytest
from PIL import Image

from roomprint.api.middleware import MAX_JSON_BYTES
from roomprint_shared.client import segment
from tests.harness import NOON, STRANGER, TAG, box, survey_table


@pytest.fixture
def site(harness):
    harness.call("PUT", "", {})
    return harness


def picture(size=(40, 20), kind="PNG", mode="RGB", **options):
    out = io.BytesIO()
    Image.new(mode, size).save(out, kind, **options)
    return out.getvalue()


def test_putting_a_site_again_keeps_its_settings(site):
    site.call("PUT", "", {"retention": {"enrolled_days": 2}, "wifi_channels": [36, 11]})
    site.call("PUT", "", {"retention": {"history_days": 30}})
    site.restart()
    settings = site.call("PUT", "", {})["settings"]
    assert settings["retention"] == {"history_days": 30, "enrolled_days": 2, "strangers_minutes": 60}
    assert site.post("m1", radio="wifi")["channels"] == [11, 36]
    assert "retension" in site.refused(422, "PUT", "", {"retension": {}})


def test_wifi_channels_must_exist_and_differ(site):
    real = [1, 14, 36, 144, 149, 177, 601, 833]
    site.call("PUT", "", {"wifi_channels": real})
    for channel in (15, 37, 99, 148, 500, 600, 837):
        assert f"no Wi-Fi channel {channel}" in site.refused(422, "PUT", "", {"wifi_channels": [1, channel]})
    assert "6 is listed more than once" in site.refused(422, "PUT", "", {"wifi_channels": [1, 6, 6]})
    assert site.get("")["settings"]["wifi_channels"] == real


@pytest.mark.parametrize(
    "name", ["007", "Lab 1/2", "50%2F", "..", "Küche ☕", "a'; DROP TABLE zones;--", "<b>?#"]
)
def test_names_are_text(site, name):
    for kind, body in {"floors": {}, "zones": {}, "monitors": {}, "devices": {"address": TAG}}.items():
        path = f"/{kind}/{segment(name)}"
        assert site.call("PUT", path, body)["name"] == name
        assert [row["name"] for row in site.get(f"/{kind}")[kind]] == [name]
        site.call("DELETE", path)
        assert repr(name) in site.refused(404, "GET", path)


@pytest.mark.parametrize(
    "polygon", [[[0, 0], [1, 1]], [[0, 0], [1, 1], [2, 2]], [[0, 0], [2, 2], [2, 0], [0, 2]]]
)
def test_a_polygon_must_enclose_an_area(site, polygon):
    error = site.request("PUT", "/zones/hall", {"polygon": polygon}).json()["error"]
    assert error["fields"][0]["field"].startswith("polygon")


def test_a_change_keeps_the_fields_that_it_does_not_name(site):
    site.call("PUT", "/zones/hall", {"floor": "1", "polygon": box(0, 5)})
    assert site.call("PUT", "/zones/hall", {"floor": "2"})["polygon"] == box(0, 5)
    site.call("PUT", "/devices/tv", {"address": TAG, "fixture": True})
    assert site.call("PUT", "/devices/tv", {"address": STRANGER})["fixture"]
    assert "'tv'" in site.refused(409, "PUT", "/devices/radio", {"address": STRANGER.upper()})
    assert "both" in site.refused(422, "PUT", "/monitors/m1", {"x": 1})


def test_a_floor_is_renamed_everywhere_and_not_deleted_from_under_its_zones(site):
    site.upload("zone,floor,m1,m2\na,1,-40,-80\nb,1,-80,-40\n")
    site.call("PUT", "/floors/1", {"name": "first"})
    site.work()
    assert site.call("POST", "/locate", {"radio": "ble", "rssi": {"m1": -40, "m2": -80}})["floor"] == "first"
    assert "zone 'a', zone 'b', survey 1" in site.refused(409, "DELETE", "/floors/first")


def test_a_plan_is_stored_upright_and_without_what_rode_along(site):
    exif = Image.Exif()
    exif[0x0112], exif[0x013B] = 6, "the photographer"
    plan = site.call("PUT", "/floors/1/plan", content=picture(kind="JPEG", exif=exif) + b"<script>")["plan"]
    assert (plan["media_type"], plan["width"], plan["height"]) == ("image/jpeg", 20, 40)
    assert not re.search(b"photographer|<script>", site.request("GET", "/floors/1/plan").content)
    site.call("DELETE", "/floors/1/plan")
    site.refused(404, "GET", "/floors/1/plan")


def test_a_plan_that_is_no_picture_or_too_large_is_refused(site):
    for content in (b"<svg onload='alert(1)'/>", picture()[:50], b""):
        site.refused(422, "PUT", "/floors/1/plan", content=content)
    assert "pixels" in site.refused(413, "PUT", "/floors/1/plan", content=picture((7_000, 7_000), mode="1"))


@pytest.mark.parametrize(
    ("status", "content"),
    [
        (422, b"{"),
        (422, b'{"max_devices": NaN}'),
        (422, b'{"self_survey_hours": Infinity}'),
        (422, b'{"doorways": [["\\ud800", "b"]]}'),
        (422, b'{"\\ud800": 1}'),
        (400, b"\xff\xfe{"),
        (400, b"[" * 100_000),
        (413, b" " * (MAX_JSON_BYTES + 1)),
        (413, iter([b" " * MAX_JSON_BYTES, b"{}"])),
    ],
    ids=range(9),
)
def test_a_bad_body_gets_the_one_error_shape(site, status, content):
    site.refused(status, "PUT", content=content)


def test_so_do_unknown_routes_methods_and_sites(site):
    site.refused(404, "GET", "/nothing")
    site.refused(405, "PATCH")
    assert "create the site" in site.refused(404, "GET", "/api/v1/sites/nowhere/occupancy")


def test_json_sent_as_a_form_is_understood(site):
    form = {"Content-Type": "application/x-www-form-urlencoded"}
    assert site.call("PUT", content='{"max_devices": 200}', headers=form)["settings"]["max_devices"] == 200


def test_the_reference_page_needs_no_internet(harness):
    page = harness.http.get("/docs").text
    links = re.findall('(?:src|href)="(.*?)"', page)
    assert len(links) >= 2
    assert all(link.startswith("/") and harness.http.get(link).is_success for link in links)


def test_history_comes_by_time_range_and_in_pages(flat):
    for room in ("kitchen", "hall", "study"):
        flat.hear({TAG: room}, 70, step=5)
    moves = [
        ("enter", "kitchen"),
        ("leave", "kitchen"),
        ("enter", "hall"),
        ("leave", "hall"),
        ("enter", "study"),
    ]
    assert flat.events() == moves
    assert flat.events(since=NOON + 70, until=NOON + 140) == moves[1:3]
    assert flat.events(order="newest", limit=2) == moves[:2:-1]
    assert flat.events(after=flat.get("/events", limit=3)["next"]) == moves[3:]
    assert flat.events(zone="hall") == moves[2:4]

    total = {}
    for _, moment in itertools.groupby(flat.get("/occupancy/history")["counts"], lambda count: count["time"]):
        total |= {count["zone"]: count["devices"] for count in moment}
        assert sum(total.values()) == 1
    history = flat.get("/occupancy/history", zone="hall")["counts"]
    assert [count["devices"] for count in history] == [1, 0]
    assert NOON + 70 < history[0]["time"] < NOON + 135
    during = flat.get("/occupancy/history", zone="hall", since=NOON + 135, until=NOON + 140)
    assert (during["before"], during["counts"]) == (history[:1], [])


def test_doorways_follow_their_zones(site):
    site.call("POST", "/surveys?radio=ble", content=survey_table())
    site.refused(404, "PUT", "", {"doorways": [["hall", "attic"]]})
    site.call("PUT", "", {"doorways": [["hall", "kitchen"], ["hall", "study"]]})
    site.call("PUT", "/zones/hall", {"name": "corridor"})
    site.call("DELETE", "/zones/study")
    assert site.get()["settings"]["doorways"] == [["corridor", "kitchen"]]
