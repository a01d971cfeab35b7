"""What is added up from arrays and stored sums equals the plain computation, on seeded random histories."""

import csv
import io
import statistics
from collections import defaultdict
from datetime import datetime
from random import Random
from zoneinfo import ZoneInfo

import numpy as np
import pytest
from sqlalchemy import insert, select

from roomprint.operations.history import stay_packs, utilisation
from roomprint.operations.history.dwell import Dwells, Flows
from roomprint.operations.history.periods import TALLY
from roomprint.operations.history.utilisation import PeriodPage, UseQuery, Utilisation
from roomprint.operations.site import hours, recorded_zones
from roomprint.storage import stored_times
from roomprint.storage.models import Device, Period, StayPack, StoredStay
from tests.harness import NOON

pytestmark = pytest.mark.slow

DAY_S, HOUR_S, QUARTER_S = 86_400, 3_600, 900
OPENING_HOURS = "Mon-Fri 08:15-17:30; Sat 22:00-06:00"
ZONES = ["hall", 'lab, "wet"', "study"]
# Each with a day on which its clocks change, if they do. Lord Howe Island's change by half an hour.
TIME_ZONES = [
    ("Europe/Prague", "2026-10-25"),
    ("Australia/Lord_Howe", "2026-10-04"),
    ("America/St_Johns", "2026-11-01"),
    ("Asia/Kathmandu", "2026-11-01"),
]


def set_up(harness, time_zone):
    harness.call("PUT", "", {"time_zone": time_zone, "opening_hours": OPENING_HOURS})
    for zone in ZONES:
        harness.call("PUT", "/zones/new", {"name": zone, "groups": ["front"] * (zone != "study")})
    with harness.runtime.store.record("home") as site:
        return recorded_zones.ensure(site, ZONES)


def answer(harness, path, model, query):
    """The JSON, which must be just what its documented model would write."""
    text = harness.request("GET", path, params=query).raise_for_status().text
    found = model.model_validate_json(text, strict=True)
    assert sorted(text) == sorted(found.model_dump_json())  # the rows come last
    return found


def add_stays(site, random, zone_ids, since, count):
    """On a grid of quarters or off it, so that some begin and end just at the edge of an opening."""
    rows = []
    for device in site.all(Device):
        time = since
        for _ in range(count):
            end = time + random.choice([0, QUARTER_S, 3 * HOUR_S, DAY_S * random.expovariate(0.3)])
            end = random.choice([end, -(-end // QUARTER_S) * QUARTER_S])
            zone_id, destination_id = random.sample([*zone_ids], 2)
            rows.append(
                {"device_id": device.id, "zone_id": zone_id, "start": time}
                | {"end": end if end < site.now else None}
                | {"destination_id": destination_id if end < site.now and random.random() < 0.8 else None}
            )
            if (time := end) >= site.now:
                break
    site.db.connection().execute(insert(StoredStay).values(site_id=site.row.id), rows)


def plain_dwell_and_flows(site, time_zone, query, zones):
    names, devices = recorded_zones.names(site), {row.id: row.name for row in site.all(Device)}
    since, until = query["since"], min(query["until"], site.now)
    openings = hours.spans_within(
        OPENING_HOURS if query["open_only"] else None, ZoneInfo(time_zone), since, until
    )

    def is_open(time):
        return not query["open_only"] or any(opens <= time < closes for opens, closes in openings)

    stays, moves = defaultdict(list), defaultdict(list)
    for stay in site.db.execute(select(StoredStay.__table__)):
        zone, device, end = names[stay.zone_id], devices[stay.device_id], stay.end or site.now
        if (
            stay.start >= until
            or (end <= since and stay.start < since)
            or query.get("device", device) != device
        ):
            continue
        seconds = sum(min(end, b) - max(stay.start, a) for a, b in openings if a < end and b > stay.start)
        if zone in zones and (seconds or is_open(max(stay.start, since))):
            key = (zone if query["by"] != "device" else None, device if query["by"] != "zone" else None)
            stays[key].append((seconds, min(end, until)))
        destination = names.get(stay.destination_id)
        if destination and end <= until and {zone, destination} & {*zones} and is_open(end):
            moves[zone, destination].append(device)
    dwell = {}
    for key, own in stays.items():
        lengths, ends = zip(*own, strict=True)
        median = statistics.median(round(length, 1) for length in lengths)
        dwell[key] = len(own), sum(lengths), statistics.fmean(lengths), median, max(lengths), max(ends)
    return dwell, sorted((-len(own), *key, len(set(own))) for key, own in moves.items())


@pytest.mark.parametrize("seed", range(len(TIME_ZONES)))
def test_dwell_and_flows_equal_the_stays_whatever_happens_to_them(harness, monkeypatch, seed):
    monkeypatch.setattr(stay_packs, "FULL_PACK", 25)
    monkeypatch.setattr(stay_packs, "_ROWS_AT_ONCE", 7)
    random, time_zone, store = Random(seed), TIME_ZONES[seed][0], harness.runtime.store
    zone_ids = set_up(harness, time_zone).values()
    for name in ("badge", "cart", "pump"):
        harness.call("PUT", f"/devices/{name}", {"address": name})

    def check():
        since = NOON - random.choice([QUARTER_S * random.randrange(4_000, 12_000), 200 * DAY_S])
        query = {"since": since, "until": NOON + DAY_S * random.choice([1, -random.uniform(0, 20)])}
        query |= {"open_only": random.random() < 0.4, "by": random.choice(["zone", "device", "both"])}
        query |= random.choice([{}, {}, {"group": "front"}, {"device": "badge"}])
        with store.read("home") as site:
            zones = UseQuery(group=query.get("group")).zones(site) or recorded_zones.ids(site)
            dwell, flows = plain_dwell_and_flows(site, time_zone, query, zones)
        found = answer(harness, "/dwell", Dwells, query).dwell
        assert len(found) == len(dwell) > 0
        assert found == sorted(found, key=lambda row: (-row.seconds, row.zone or "", row.device or ""))
        for row in found:
            figures = row.stays, row.seconds, row.mean_s, row.median_s, row.longest_s, row.last
            assert figures == pytest.approx(dwell[row.zone, row.device], abs=0.0501, rel=0), query
        del query["by"]
        found = answer(harness, "/flows", Flows, query).flows
        assert [(-row.moves, row.origin, row.destination, row.devices) for row in found] == flows, query

    def pack(site, limit=10_000):
        assert stay_packs.pack_some(site, limit)

    def expire(site):
        old = select(StoredStay.id).where(StoredStay.end < NOON - 85 * DAY_S)
        stay_packs.delete_stays(site, site.db.scalars(old).all()[:-5])

    def under_a_wrong_clock(site):
        before = stored_times.last_ids(site.db)
        add_stays(site, random, zone_ids, NOON - 45 * DAY_S, 4)
        pack(site)
        stored_times.relabel(site.db, -DAY_S, before, (0, 0))

    for change in (
        lambda site: (add_stays(site, random, zone_ids, NOON - 120 * DAY_S, 1_000), pack(site, 200)),
        pack,
        lambda site: (add_stays(site, random, zone_ids, NOON - 60 * DAY_S, 4), pack(site)),  # told late
        expire,
        under_a_wrong_clock,
    ):
        with store.record("home") as site:
            change(site)
        check()
    harness.call("PUT", "/zones/hall", {"name": "lobby"})
    harness.call("DELETE", "/devices/cart")
    check()
    with store.read("home") as site:  # nothing that was deleted is left in a pack
        packed = np.frombuffer(b"".join(pack.stay_ids for pack in site.all(StayPack)), "<i8")
        assert sorted(packed) == [stay.id for stay in site.all(StoredStay, StoredStay.pack_id.is_not(None))]


def test_a_stay_too_long_for_a_pack_keeps_its_length(harness):
    zone_id = set_up(harness, "UTC")["hall"]
    harness.call("PUT", "/devices/cart", {"address": "cart"})
    with harness.runtime.store.record("home") as site:
        site.add(StoredStay(device_id=1, zone_id=zone_id, start=60, end=NOON - 2 * DAY_S))
        stay_packs.pack_some(site, 10)
    assert harness.get("/dwell", since=0)["dwell"][0]["median_s"] == NOON - 2 * DAY_S - 60


def add_counts(site, random, zone_ids, since, days):
    """Quarters and their hours, with gaps and restarts. Gives each quarter's time, zone and figures."""
    quarters, rows = [], []
    for hour in range(since, since + days * DAY_S, HOUR_S):
        for run in random.choice([[], [range(4)], [range(4)], [range(2), range(2, 4)]]):
            by_zone = defaultdict(list)
            for start in (hour + QUARTER_S * number for number in run):
                tallies = []
                for zone in random.sample(ZONES, random.randint(1, 3)):
                    sums = [random.randint(450, 900), *(random.randint(0, 450) for _ in range(4))]
                    peak, after_s = random.randrange(4), random.randrange(QUARTER_S)
                    tallies.append((zone_ids[zone], *sums, peak, after_s))
                    by_zone[zone_ids[zone]].append((*sums, peak, start + after_s - hour))
                    quarters.append((start, zone, *sums, peak, start + after_s))
                rows.append((QUARTER_S, start, tallies))
            rows.append((HOUR_S, hour, [(key, *added_up(own)) for key, own in by_zone.items()]))
    values = [
        {
            "length_s": length_s,
            "start": start,
            "until": start + length_s,
            "tallies": np.array(own, TALLY).tobytes(),
        }
        for length_s, start, own in rows
    ]
    site.db.connection().execute(insert(Period).values(site_id=site.row.id), values)
    return quarters


def added_up(rows):
    *sums, _, _ = map(sum, zip(*rows, strict=True))
    return *sums, *max((row[-2:] for row in rows), key=lambda peak: (peak[0], -peak[1]))


def assert_plain(found, key_of_row, quarters, key_of_time):
    plain = defaultdict(list)
    for time, zone, *figures in quarters:
        plain[key_of_time(time), zone].append(figures)
    for row in found:
        if (own := plain.pop((key_of_row(row), row.zone), None)) is None:
            assert (row.listened_s, row.mean, row.in_use, row.peak, row.peak_time) == (0, *[None] * 4)
            continue
        listened_s, *sums, peak, peak_time = added_up(own)
        assert (row.listened_s, row.peak, row.peak_time) == (listened_s, peak, peak_time if peak else None)
        assert [row.in_use, row.enrolled, row.stable, row.randomised, row.mean] == pytest.approx(
            [each / listened_s for each in (*sums, sum(sums[1:]))], abs=0.000501
        )
    assert not plain


@pytest.mark.parametrize(("seed", "open_only"), [(0, False), (0, True), (1, False), (2, True), (3, False)])
def test_counts_equal_the_sums_of_their_quarters(harness, monkeypatch, seed, open_only):
    monkeypatch.setattr(utilisation.periods, "_ROWS_AT_ONCE", 50)
    random, (name, day) = Random(seed), TIME_ZONES[seed]
    zone_ids, first = (
        set_up(harness, name),
        int(datetime.fromisoformat(f"{day}T00:00Z").timestamp()) - 4 * DAY_S,
    )
    with harness.runtime.store.record("home") as site:
        quarters = add_counts(site, random, zone_ids, first, 10)
    since, until = (first + days * DAY_S + QUARTER_S * random.randrange(96) for days in (0, 9))
    query, time_zone = {"since": since, "until": until, "open_only": open_only}, ZoneInfo(name)
    openings = hours.spans_within(OPENING_HOURS if open_only else None, time_zone, since, until)
    quarters = [each for each in quarters if any(opens <= each[0] < closes for opens, closes in openings)]

    def local(form):
        return lambda time: datetime.fromtimestamp(time, time_zone).strftime(form)

    for period, form in (("day", "%F"), ("week", "%G %V"), ("span", "")):
        found = answer(harness, "/occupancy/periods", PeriodPage, query | {"period": period}).periods
        assert_plain(found, lambda row: local(form)(row.start), quarters, local(form))  # noqa: B023
        assert sum(row.seconds for row in found) == len(ZONES) * sum(b - a for a, b in openings)
    for by, form in (("both", "%u %-H"), ("hour", "None %-H"), ("weekday", "%u None")):
        week = answer(harness, "/utilisation", Utilisation, query | {"by": by}).utilisation
        assert_plain(week, lambda row: f"{row.weekday} {row.hour}", quarters, local(form))

    file = harness.request(
        "GET", "/occupancy/periods", params=query | {"period": "span", "format": "csv"}
    ).text
    cells = [(row["zone"], row["peak"], row["people"]) for row in csv.DictReader(io.StringIO(file))]
    assert cells == [(row.zone, str(row.peak), "") for row in found]
    with harness.runtime.store.read("home") as site:
        assert utilisation.overview(site, UseQuery(**query), "day", {}) == (
            found,
            answer(
                harness, "/occupancy/periods", PeriodPage, query | {"period": "day", "total": True}
            ).periods,
            answer(harness, "/utilisation", Utilisation, query | {"total": True}).utilisation,
        )
