"""Format 1's events become stays, and its counts periods. Later formats' packs are made again."""

import struct
from contextlib import closing

from sqlalchemy import text

from roomprint.storage.database import DATABASE_FILE, Database
from roomprint.storage.models import StayPack
from tests.harness import NOON, Harness

EVENTS = [(0, "enter", "hall"), (100, "leave", "hall"), (100, "enter", "study"), (1_000, "leave", "study")]
EVENTS += [(2_000, "enter", "hall")]
COUNTS = [(-86_400, "hall", 2), (600, "hall", 5), (600, "study", 1), (1_200, "hall", 0), (3_600, "study", 0)]
SITE_AND_DEVICE = [
    f"sites (name, uuid, settings, revision) VALUES ('home', '{'0' * 32}', '{{}}', 0)",
    "devices (site_id, name, address, fixture, moved, moves) VALUES (1, 'tag', 'a', false, 0, 0)",
]


def test_format_1_has_stays_and_means(tmp_path, database_url):
    url, file = database_url, tmp_path / DATABASE_FILE
    database = Database.at_url(url) if url else Database.in_file(file, survives="a killed process")
    with closing(database), database.writing() as db:
        database.upgrade(db, "0001")
        for statement in [
            *SITE_AND_DEVICE,
            *(
                "events (site_id, key, time, kind, radio, device_id, zone)"
                f" VALUES (1, '{kind}{time}', {NOON + time}, '{kind}', 'ble', 1, '{zone}')"
                for time, kind, zone in EVENTS
            ),
            *(
                "counts (site_id, time, zone, enrolled, stable, randomised)"
                f" VALUES (1, {NOON + time}, '{zone}', 0, {count}, 0)"
                for time, zone, count in COUNTS
            ),
        ]:
            db.execute(text(f"INSERT INTO {statement}"))
    harness = Harness(tmp_path, url)
    harness.now += 7_200
    with harness:
        stays = harness.get("/stays")["stays"]
        assert [(s["zone"], s["start"] - NOON, s["end"], s["ended_by"], s["destination"]) for s in stays] == [
            ("hall", 0, NOON + 100, "moved", "study"),
            ("study", 100, NOON + 820, "silence", None),
            ("hall", 2_000, None, None, None),
        ]
        periods = harness.get("/occupancy/periods", since=NOON)["periods"]
        assert [(each["mean"], each["peak"], each["peak_time"]) for each in periods] == [
            (1.167, 5, NOON + 600),
            (0.833, 1, NOON + 600),
            (None, None, None),
            (None, None, None),
        ]
        assert harness.get("/occupancy/periods", since=NOON, total=True)["periods"][0]["peak"] == 6
        assert len(harness.get("/occupancy/history")["counts"]) == len(COUNTS)


def test_the_stays_in_packs_without_sums_are_packed_again(tmp_path, database_url):
    url, file = database_url, tmp_path / DATABASE_FILE
    database = Database.at_url(url) if url else Database.in_file(file, survives="a killed process")
    start = NOON - 200_000
    with closing(database), database.writing() as db:
        database.upgrade(db, "0001")
        for statement in SITE_AND_DEVICE:
            db.execute(text(f"INSERT INTO {statement}"))
        database.upgrade(db, "0022")
        for statement in [
            "recorded_zones (site_id, name) VALUES (1, 'hall')",
            'stay_packs (site_id, device_id, start, "end", stays)'
            f" VALUES (1, 1, {start}, {start + 60}, :stays)",
            'stays (site_id, device_id, zone_id, start, "end", pack_id)'
            f" VALUES (1, 1, 1, {start}, {start + 60}, 1)",
        ]:
            db.execute(
                text(f"INSERT INTO {statement}"), {"stays": struct.pack("<IIdd", 1, 0, start, start + 60)}
            )
    with Harness(tmp_path, url) as harness:
        for packs in (0, 1):
            with harness.runtime.store.read("home") as site:
                assert site.count(StayPack) == packs
            assert [(each["stays"], each["seconds"]) for each in harness.get("/dwell")["dwell"]] == [(1, 60)]
            harness.work()
