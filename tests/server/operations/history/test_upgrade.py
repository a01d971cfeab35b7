"""Format 1's events become stays, and its counts periods."""

from contextlib import closing

from sqlalchemy import text

from roomprint.storage.database import DATABASE_FILE, Database
from tests.harness import NOON, Harness

EVENTS = [(0, "enter", "hall"), (100, "leave", "hall"), (100, "enter", "study"), (1_000, "leave", "study")]
EVENTS += [(2_000, "enter", "hall")]
COUNTS = [(-86_400, "hall", 2), (600, "hall", 5), (600, "study", 1), (1_200, "hall", 0), (3_600, "study", 0)]


def test_format_1_has_stays_and_means(tmp_path, database_url):
    url, file = database_url, tmp_path / DATABASE_FILE
    database = Database.at_url(url) if url else Database.in_file(file, survives="a killed process")
    with closing(database), database.writing() as db:
        database.upgrade(db, "0001")
        for statement in [
            f"sites (name, uuid, settings, revision) VALUES ('home', '{'0' * 32}', '{{}}', 0)",
            "devices (site_id, name, address, fixture, moved, moves) VALUES (1, 'tag', 'a', false, 0, 0)",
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
