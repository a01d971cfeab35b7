"""History's answers agree with each other and with plain arithmetic, on the demo's simulated weeks."""

import csv
import io
import statistics
from collections import Counter, defaultdict
from datetime import datetime

import pytest
from sqlalchemy import func, select

from roomprint.demo.history import DAYS, simulate_site
from roomprint.operations.history import trimming
from roomprint.storage.models import Count, Event, ListeningSpan, Period, StayPack, StoredStay
from tests.harness import NOON

pytestmark = pytest.mark.slow

DAY_S = 86_400
MARKUP = "=<b>lab</b>"
SPAN = {"since": NOON - 15.3 * DAY_S, "until": NOON - 2.1 * DAY_S}


@pytest.fixture
def office(harness):
    harness.call("PUT", "", {"time_zone": "Asia/Kathmandu", "opening_hours": "Mon-Fri 14:10-20:00"})
    for zone in ("hall", "kitchen", MARKUP):
        harness.call(
            "PUT", "/zones/new", {"name": zone, "groups": ["front"] * (zone != MARKUP), "capacity": 10}
        )
    for name in ("cart", "badge"):
        harness.call("PUT", f"/devices/{name}", {"address": name})
    with harness.runtime.store.record("home") as site:
        simulate_site(site, ["cart", "badge"], 0)
    return harness


def rows(office, path, **params):
    answer = office.request("GET", path, params={"format": "csv", **params})
    assert answer.is_success, answer.text
    return list(csv.DictReader(io.StringIO(answer.text)))


def device_seconds(periods, kind="mean"):
    return sum(float(each[kind] or 0) * float(each["listened_s"]) for each in periods)


def stored(office, table):
    with office.runtime.store.database.reading() as db:
        return db.scalar(select(func.count()).select_from(table))


def test_every_way_of_cutting_a_span_adds_up_to_the_same(office):
    for hours in ({}, {"open_only": True}):
        asked = SPAN | hours
        whole = rows(office, "/occupancy/periods", **asked, period="span")
        for path, cut in [
            ("/occupancy/periods", {"period": "hour"}),
            ("/occupancy/periods", {"period": "week"}),
            ("/utilisation", {}),
            ("/utilisation", {"by": "weekday"}),
        ]:
            parts = rows(office, path, **asked, **cut)
            assert device_seconds(parts) == pytest.approx(device_seconds(whole), rel=1e-3), cut
            assert max(int(each["peak"] or 0) for each in parts) == max(int(each["peak"]) for each in whole)
        dwell_s = sum(each["seconds"] for each in office.get("/dwell", **asked)["dwell"])
        assert device_seconds(whole, "enrolled") == pytest.approx(dwell_s, rel=2e-3)
    hourly = rows(office, "/occupancy/periods", **SPAN, group="front")
    assert hourly[2]["start"].endswith(":00:00+05:45")
    assert set(Counter(each["start"] for each in hourly).values()) == {2}
    (gap,) = office.get("/gaps", **SPAN, zone="hall")["gaps"]
    assert gap["seconds"] == 5 * 3_600
    assert sum(float(each["seconds"]) - float(each["listened_s"]) for each in hourly) == 2 * gap["seconds"]


def test_dwell_and_flows_are_the_sums_of_the_stays_whether_packed_or_not(office):
    stays = office.get("/stays", **SPAN, limit=10_000)["stays"]
    everything = office.get("/stays", limit=10_000)["stays"]
    assert [s["id"] for s in stays] == [
        s["id"] for s in everything if s["end"] > SPAN["since"] and s["start"] < SPAN["until"]
    ]
    lengths = defaultdict(list)
    for stay in stays:
        lengths[stay["zone"], stay["device"]].append(stay["seconds"])
    expected = {key: (len(own), sum(own), statistics.median(own), max(own)) for key, own in lengths.items()}
    moves = Counter(
        (s["zone"], s["destination"]) for s in stays if s["destination"] and s["end"] <= SPAN["until"]
    )
    for packed in (False, True):
        assert bool(stored(office, StayPack)) == packed
        dwell, flows = office.get("/dwell", **SPAN)["dwell"], office.get("/flows", **SPAN)["flows"]
        assert {
            (d["zone"], d["device"]): (d["stays"], d["seconds"], d["median_s"], d["longest_s"]) for d in dwell
        } == expected
        assert {(flow["origin"], flow["destination"]): flow["moves"] for flow in flows} == moves
        office.work()
    in_front = [s for s in stays if s["zone"] != MARKUP]
    assert office.get("/stays", **SPAN, group="front", order="newest", limit=50)["stays"] == in_front[:-51:-1]


def test_a_file_has_every_page_and_no_formula(office):
    minutes = rows(office, "/occupancy/periods", since=NOON - 7 * DAY_S, period="minute")
    assert len(minutes) == 3 * 7 * 1_440 > len(office.get("/occupancy/periods", period="minute")["periods"])
    assert {each["zone"] for each in minutes} == {"hall", "kitchen", f"'{MARKUP}"}
    assert len(rows(office, "/stays", limit=5)) == 5
    page = office.request("GET", "/report", params={"since": "2027-01-01", "open_only": True}).text
    assert MARKUP not in page
    assert all(
        text in page for text in ("&lt;b&gt;lab", "Fri 01 Jan 2027, 00:00", "By hour and weekday", "5 h")
    )
    assert "No zone was listened to" in office.request("GET", "/report", params={"until": "2020-01-01"}).text


def test_days_follow_daylight_saving(harness):
    harness.call("PUT", "", {"time_zone": "europe/prague", "opening_hours": "Sa,Su 22:00-06:00"})
    harness.call("PUT", "/zones/hall", {})
    asked = {"since": "2026-10-24", "until": "2026-10-27", "period": "day"}
    days = rows(harness, "/occupancy/periods", **asked)
    assert [(each["start"][8:], float(each["seconds"]) / 3_600) for each in days] == [
        ("24T00:00:00+02:00", 24),
        ("25T00:00:00+02:00", 25),
        ("26T00:00:00+01:00", 24),
    ]
    nights = rows(harness, "/occupancy/periods", **asked, open_only=True)
    assert [float(each["seconds"]) / 3_600 for each in nights] == [2, 9, 6]
    # An unescaped + arrives as a space.
    since = harness.call("GET", "/gaps?since=2026-10-25T02:30+01:00")["since"]
    assert since == datetime.fromisoformat("2026-10-25T01:30Z").timestamp()


@pytest.mark.parametrize(
    ("status", "query", "words"),
    [
        (422, "/stays?since=yesterday", "ISO 8601"),
        (422, "/stays?since=1800014400000", "Unix seconds"),
        (422, "/dwell?since=2027-01-02&until=2027-01-01", "ends before"),
        (404, "/stays?device=nobody", "no device"),
        (404, "/flows?group=ward", "group"),
        (404, "/utilisation?zone=attic", "no zone"),
        (422, "/occupancy/periods?since=2020-01-01&period=minute", "35 days"),
    ],
)
def test_a_question_that_cannot_be_answered_says_why(harness, status, query, words):
    harness.call("PUT", "", {})
    assert words in harness.refused(status, "GET", query)


def test_retention_deletes_in_steps_and_a_device_takes_its_stays_along(office, monkeypatch):
    monkeypatch.setattr(trimming, "STEP_ROWS", 400)
    office.work()
    last_days = {"since": NOON - 2 * DAY_S}
    kept = office.get("/dwell", **last_days), office.get("/occupancy/periods", **last_days)
    database = office.runtime.store.database

    def size():
        database.scrub()
        return (office.settings.data / "roomprint.db").stat().st_size if database.is_sqlite else 0

    before, trimmer, rounds = size(), trimming.Trimmer(office.runtime.store), 0
    office.call("PUT", "", {"retention": {"history_days": 2}})
    office.runtime.config_cache.refresh()
    while (rounds := rounds + 1) == 1 or trimmer._under_way:
        trimmer.run(office.runtime.config_cache.configs.values(), seconds=0)
    assert rounds > DAYS * 1_440 / 200
    assert size() <= before / 2
    assert (office.get("/dwell", **last_days), office.get("/occupancy/periods", **last_days)) == kept
    earlier = {"since": 0, "until": NOON - 2 * DAY_S, "period": "span"}
    assert {each["mean"] for each in office.get("/occupancy/periods", **earlier)["periods"]} == {None}
    assert min(stay["end"] for stay in office.get("/stays")["stays"]) >= NOON - 2 * DAY_S

    office.call("DELETE", "/devices/cart")
    assert {each["device"] for each in office.get("/dwell")["dwell"]} == {"badge"}
    office.wait(3 * DAY_S)
    for _ in range(20):
        office.work()
    assert [stored(office, table) for table in (StoredStay, StayPack, Period, ListeningSpan, Count)] == [
        0
    ] * 5


def test_events_are_found_by_time_wherever_the_clock_went(harness):
    harness.call("PUT", "", {})
    hours = [0, 1, 30, 31, 900, 2, 3, 29, 32, 40]
    with harness.runtime.store.record("home") as site:
        for hour in hours:
            site.add(Event(key=str(hour), time=NOON + 3_600 * hour, kind="monitor_up", radio="ble"))
    for since, until in [(0, 1_000), (2, 31), (30, 41), (33, 39), (899, 901)]:
        found = harness.get("/events", since=NOON + 3_600 * since, until=NOON + 3_600 * until)["events"]
        assert [(e["time"] - NOON) / 3_600 for e in found] == [
            hour for hour in hours if since <= hour < until
        ]
