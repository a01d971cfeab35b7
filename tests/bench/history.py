"""History a year in: 200 devices, 60 zones, 3 million events and 6 million counts, all simulated.

    python -m tests.bench.history [--days 365] [--postgres URL] [--keep DIR]

It fills a database of format 1, upgrades it, and times each read through the REST API, with the query plans
checked for whole-table scans. The baselines are plain SQL queries, and writing out a large answer.
Last, it lowers the retention, and times the longest wait of a writer.
"""

import argparse
import gc
import json
import re
import tempfile
import threading
import time
from contextlib import closing
from functools import partial
from itertools import product
from pathlib import Path

from sqlalchemy import delete, event, text

from roomprint.operations.history import people
from roomprint.operations.site import recorded_zones
from roomprint.storage.database import DATABASE_FILE, Database
from roomprint.storage.models import HeadCount
from tests.harness import NOON, Harness

DAY_S = 86_400
DEVICES, ZONES = 200, 60
MOVES_A_DAY, COUNTS_A_MINUTE = 4_110, 12
NUMBERS = "WITH RECURSIVE n(i) AS (SELECT CAST(0 AS BIGINT) UNION ALL SELECT i + 1 FROM n WHERE i + 1 < {})"
# Move number `move` takes device `move % DEVICES` from any of six zones to any of its six others.
# SQLite binds || tighter than %, so a zone's number needs its brackets.
ZONE_NUMBER = f"{{move}} % {DEVICES} + {{move}} * {{move}} % 1009 % 6 * 2 + {{move}} / {DEVICES} % 2"
ZONE_OF = f"'zone ' || (({ZONE_NUMBER}) % {ZONES})"


def fill(database, days):
    first, move_s = NOON - days * DAY_S, DAY_S / MOVES_A_DAY
    zone = ZONE_OF.format(move=f"(i / 2 - {DEVICES} * (1 - i % 2))")
    statements = [
        "INSERT INTO sites (name, uuid, settings, revision)"
        " VALUES ('home', '00000000-0000-4000-8000-000000000000', '{}', 0)",
        f"INSERT INTO zones (site_id, name) {NUMBERS.format(ZONES)} SELECT 1, 'zone ' || i FROM n",
        f"INSERT INTO devices (site_id, name, address, fixture, moved, moves) {NUMBERS.format(DEVICES)}"
        " SELECT 1, 'device ' || i, 'tag-' || i, false, 0, 0 FROM n",
        f"INSERT INTO events (site_id, key, time, kind, radio, device_id, zone)"
        f" {NUMBERS.format(2 * days * MOVES_A_DAY)}"
        f" SELECT 1, 'k' || (100000000 + i),"
        f" {first} + (i / 2 + (i / 2) * (i / 2) % 1013 / 1013.0) * {move_s},"
        f" CASE i % 2 WHEN 0 THEN 'leave' ELSE 'enter' END, 'ble', 1 + i / 2 % {DEVICES}, {zone}"
        f" FROM n WHERE i % 2 = 1 OR i >= {2 * DEVICES}",
        "INSERT INTO counts (site_id, time, zone, enrolled, stable, randomised)"
        f" {NUMBERS.format(days * 1_440 * COUNTS_A_MINUTE)}"
        f" SELECT 1, {first} + i / {COUNTS_A_MINUTE} * 60,"
        f" 'zone ' || (i % {ZONES}), i % 7, i % 11 / 4, i % 13 FROM n",
    ]
    with database.writing() as db:
        database.upgrade(db, "0001")
        for statement in statements:
            db.execute(text(statement))


def baselines(database):
    queries = {
        "the newest 100 events": "* FROM events WHERE time >= 0 ORDER BY id + 0 DESC LIMIT 100",
        "each zone's mean": "zone, AVG(enrolled + stable + randomised) FROM counts GROUP BY zone",
        "dwell without medians": 'SUM("end" - start) FROM stays GROUP BY zone_id, device_id',
        "flows": "COUNT(*), COUNT(DISTINCT device_id) FROM stays GROUP BY zone_id, destination_id",
    }

    def run(query):
        with database.reading() as db:
            if not database.is_sqlite:  # or its workers' CPU time would not be counted
                db.execute(text("SET LOCAL max_parallel_workers_per_gather = 0"))
            db.execute(text(f"SELECT {query}")).all()

    for name, query in queries.items():
        timed(f"baseline: {name}, by plain SQL", partial(run, query), database)


def questions(days):
    start, middle = NOON - days * DAY_S, NOON - days * DAY_S / 2
    year, hour = {"since": start}, {"since": middle, "until": middle + 3_600}
    inner = {"since": start + days * DAY_S / 12, "until": NOON - days * DAY_S / 12}
    newest = {"order": "newest", "limit": 100}
    return [
        ("the newest 100 events", "/events", newest),
        ("the same, of the whole span", "/events", newest | year),
        ("the same, of a device", "/events", newest | {"device": "device 7"}),
        ("the same, of a zone", "/events", newest | {"zone": "zone 7"}),
        ("the same, of a group", "/events", newest | {"group": "ward"}),
        ("the same, of a kind that has none", "/events", newest | {"kind": "monitor_down"}),
        ("an hour's events, long ago", "/events", hour),
        ("the last hour's counts", "/occupancy/history", {"since": NOON - 3_600}),
        ("an hour's counts of a zone, long ago", "/occupancy/history", hour | {"zone": "zone 7"}),
        ("an hour's stays, long ago", "/stays", hour),
        ("an hour's stays in a zone, long ago", "/stays", hour | {"zone": "zone 7"}),
        ("a device's first 1,000 stays", "/stays", {"device": "device 7"}),
        ("the last hour by the minute", "/occupancy/periods", {"since": NOON - 3_600, "period": "minute"}),
        ("each zone's mean and peak", "/occupancy/periods", year | {"period": "span"}),
        ("each zone on each day", "/occupancy/periods", year | {"period": "day"}),
        ("the same, as CSV", "/occupancy/periods", year | {"period": "day", "format": "csv"}),
        ("the site on each day", "/occupancy/periods", year | {"period": "day", "total": True}),
        ("utilisation by hour and weekday", "/utilisation", year),
        ("the same, in opening hours", "/utilisation", year | {"open_only": True}),
        ("dwell by zone and device", "/dwell", year),
        ("the same, in opening hours", "/dwell", year | {"open_only": True}),
        ("dwell by zone, of ten months", "/dwell", inner | {"by": "zone"}),
        ("dwell in the last week", "/dwell", {}),
        ("flows", "/flows", year),
        ("the same, in opening hours", "/flows", year | {"open_only": True}),
        ("gaps", "/gaps", year),
        ("the report", "/report", year),
        ("the same, in opening hours", "/report", year | {"open_only": True}),
    ]


def harder_sites(harness, days):
    """Hours that begin on the half hour are added up from quarters, and people are estimated hour by hour."""
    year = {"since": NOON - days * DAY_S}
    harness.call("PUT", "", {"time_zone": "Asia/Kolkata"})
    ask(harness, "in India, each zone on each day", "/occupancy/periods", year | {"period": "day"})
    ask(harness, "in India, utilisation", "/utilisation", year)
    harness.call("PUT", "", {"time_zone": "Europe/Prague"})
    with harness.runtime.store.edit("home") as site:
        for zone_id, number in product(recorded_zones.names(site), range(people.NEWEST_USED)):
            site.add(
                HeadCount(
                    zone_id=zone_id,
                    time=NOON - 3_600 * number,
                    people=1 + number % 9,
                    devices=12 + number % 18,
                )
            )
    ask(harness, "with people in every zone, the last hour", "/occupancy/periods", {"since": NOON - 3_600})
    ask(harness, "with people in every zone, utilisation", "/utilisation", year)
    with harness.runtime.store.edit("home") as site:
        site.db.execute(delete(HeadCount))


def postgres_cpu_s(database):
    """By process, for those that serve this database. It must be on this machine."""
    if database is None or database.is_sqlite:
        return {}
    serving = (
        "SELECT pid FROM pg_stat_activity WHERE datname = current_database() AND client_port IS NOT NULL"
    )
    with database.reading() as db:
        files = {pid: Path(f"/proc/{pid}/schedstat") for pid in db.scalars(text(serving))}
    return {pid: int(file.read_text().split()[0]) / 1e9 for pid, file in files.items()}


def cost(work, database=None):
    """CPU and wall seconds. Given a database, the CPU time includes PostgreSQL's."""
    gc.collect()  # a full collection takes 0.2 s, and would fall on one question or another
    before, cpu, wall = postgres_cpu_s(database), time.process_time(), time.perf_counter()
    work()
    cpu, wall = time.process_time() - cpu, time.perf_counter() - wall
    return cpu + sum(seconds - before.get(pid, 0) for pid, seconds in postgres_cpu_s(database).items()), wall


def timed(name, work, database=None, times=1):
    cpu, wall = sorted(cost(work, database) for _ in range(times))[times // 2]
    print(f"{name:52} {1e3 * cpu:9,.0f} CPU ms {1e3 * wall:9,.0f} ms", flush=True)


def ask(harness, name, path, params):
    """Time a request, by the median of five. A large answer's baseline is to write it out and no more."""
    request = partial(harness.request, "GET", path, params=params)
    answer = request().raise_for_status()
    timed(f"{name} ({len(answer.content) / 1e3:,.0f} kB)", request, harness.runtime.store.database, 5)
    if len(answer.content) > 1e6 and answer.headers["content-type"] == "application/json":
        timed("    baseline: json.dumps of that answer", partial(json.dumps, answer.json()), times=5)


def scans(harness, path, params):
    """The steps of a request's query plans that read one of history's large tables whole."""
    database, statements = harness.runtime.store.database, []

    def note(_connection, _cursor, statement, values, *_):
        if re.search(r"\b(events|counts|stays|periods)\b", statement):
            statements.append((statement, values))

    event.listen(database.engine, "before_cursor_execute", note)
    assert harness.request("GET", path, params=params).is_success
    event.remove(database.engine, "before_cursor_execute", note)
    explain = "EXPLAIN QUERY PLAN " if database.is_sqlite else "EXPLAIN "
    with database.reading() as db:
        plans = [db.connection().exec_driver_sql(explain + sql, values).all() for sql, values in statements]
    whole = r"(SCAN|Seq Scan on) (events|counts|stays|periods)"
    return sorted({step[-1].strip() for plan in plans for step in plan if re.search(whole, step[-1])})


def vacuum(database):
    """As PostgreSQL's autovacuum soon would."""
    if not database.is_sqlite:
        with database.engine.connect().execution_options(isolation_level="AUTOCOMMIT") as connection:
            connection.execute(text("VACUUM ANALYZE"))


def trim(harness):
    """Run maintenance until it has no more steps to take."""
    maintenance = harness.runtime.new_maintenance().work.__self__
    maintenance.run()
    while maintenance._trimmer._under_way:
        maintenance.run()


def lower_retention(harness, days):
    store, waits, done = harness.runtime.store, [], threading.Event()

    def write():
        while not done.wait(0.05):
            began = time.perf_counter()
            with store.record("home"):
                waits.append(time.perf_counter() - began)

    def size():
        store.database.scrub()
        return sum(file.stat().st_size for file in harness.settings.data.glob(f"{DATABASE_FILE}*")) / 1e6

    before = size()
    harness.call("PUT", "", {"retention": {"history_days": days}})
    harness.runtime.config_cache.refresh()
    (writer := threading.Thread(target=write)).start()
    timed(f"lowering the retention to {days} days", partial(trim, harness), store.database)
    done.set()
    writer.join()
    print(f"a writer waited at most {1e3 * max(waits):,.0f} ms; on SQLite, {before:,.0f} to {size():,.0f} MB")


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--days", type=int, default=365)
    parser.add_argument("--postgres", help="The URL of an empty database on this machine.")
    parser.add_argument(
        "--keep", type=Path, help="Keep the data here, for further runs, and delete none of it."
    )
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        data = options.keep or Path(temporary)
        if not (data / "lock").exists():
            data.mkdir(exist_ok=True)
            url, file = options.postgres, data / DATABASE_FILE
            with closing(
                Database.at_url(url) if url else Database.in_file(file, survives="power loss")
            ) as database:
                fill(database, options.days)
                timed("upgrading", lambda: (database.migrate(), database.allow_shrinking()), database)
        with Harness(data, options.postgres) as harness:
            harness.call("PUT", "", {"time_zone": "Europe/Prague", "opening_hours": "Mon-Fri 08:30-18:00"})
            for number in range(10):
                harness.call("PUT", f"/zones/zone {number}", {"groups": ["ward"]})
            timed("packing the stays", partial(trim, harness), harness.runtime.store.database)
            vacuum(harness.runtime.store.database)
            baselines(harness.runtime.store.database)
            for name, path, params in questions(options.days):
                ask(harness, name, path, params)
                for step in scans(harness, path, params):
                    print(f"    reads a whole table: {step}")
            harder_sites(harness, options.days)
            if not options.keep:
                lower_retention(harness, options.days * 9 // 10)


if __name__ == "__main__":
    main()
