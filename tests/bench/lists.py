"""The lists beside history that grow with use, at a busy year's size. Their rows are copies of a few.

    python -m tests.bench.lists [--postgres URL]

The baseline is the same request before the copies are made.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
from sqlalchemy import insert, select

from roomprint.operations.site import recorded_zones
from roomprint.storage import models
from tests.bench.history import DAY_S, DEVICES, ZONES, ask, vacuum
from tests.harness import NOON, TAG, Harness

YEAR_S = 365 * DAY_S
MONITORS = [f"m{number}" for number in range(1, 21)]
ALERTS, AUDIT_ENTRIES, HEAD_COUNTS, VERSIONS, SURVEYS, CORRECTIONS = 100_000, 500_000, 20_000, 500, 100, 300
MIDDLE = NOON - YEAR_S / 2
QUESTIONS = [
    ("the newest 100 alerts", "/alerts", {"limit": 100}),
    ("the same, closed", "/alerts", {"limit": 100, "state": "closed"}),
    ("the open alerts", "/alerts", {"state": "open"}),
    ("a day's alerts, long ago", "/alerts", {"since": MIDDLE, "until": MIDDLE + DAY_S}),
    ("the last day's alerts", "/alerts", {"since": NOON - DAY_S}),
    ("a device's alerts", "/alerts", {"device": "device 7", "limit": 100}),
    ("the alerts of a rule that has none", "/alerts", {"rule": "quiet"}),
    ("the alerts of a zone that has none", "/alerts", {"zone": "quiet"}),
    ("the rules", "/rules", {}),
    ("the newest 100 audit entries", "/audit", {"limit": 100}),
    ("the same, long ago", "/audit", {"limit": 100, "until": MIDDLE}),
    ("the same, of a device", "/audit", {"limit": 100, "device": "device 7"}),
    ("a zone's head counts", "/head-counts", {"zone": "zone 7"}),
    ("a day's head counts", "/head-counts", {"since": MIDDLE, "until": MIDDLE + DAY_S}),
    ("the site", "", {}),
    ("the asset register", "/devices", {}),
    ("the jobs", "/jobs", {}),
    ("the corrections", "/corrections", {}),
    ("the surveys", "/surveys", {}),
    ("a survey's table", "/surveys/1/table", {"form": "clean"}),
    ("the surveyed points", "/coverage", {"radio": "ble"}),
    ("the surveyed zones", "/coverage/zones", {"radio": "ble"}),
    ("the finished walks", "/walks", {"state": "finished"}),
    ("all versions", "/maps", {}),
    ("the versions that the Diagnose page needs", "/maps", {"newest": 1, "version": 1}),
]


def furnish(harness):
    random = np.random.default_rng(0)
    levels = random.integers(-90, -40, (ZONES, len(MONITORS)))
    lines = [",".join(["zone", "x", "y", *MONITORS])]
    for zone in np.arange(5 * ZONES) // 5:
        x, y = 5 * (np.divmod(zone, 10) + random.random(2))
        lines.append(",".join(map(str, [f"zone {zone}", x, y, *levels[zone] + random.integers(-3, 4)])))
    harness.call("PUT", "", {"recipe": {"tune": False, "interpolation": "none"}})
    harness.upload("\n".join(lines).encode())
    for number in range(DEVICES):
        harness.call("PUT", f"/devices/device {number}", {"address": f"tag-{number}" if number else TAG})
    harness.hear({TAG: tuple(levels[0].tolist())}, 9)
    harness.call("POST", "/devices/device 0/corrections", {"zone": "zone 1"})
    harness.call("PUT", "/rules/arrived", {"kind": "entered", "zones": ["zone 1"]})
    with harness.runtime.store.record("home") as site:
        site.add(models.HeadCount(zone_id=1, time=NOON, people=2, devices=3))
        times = dict.fromkeys(("since", "opened"), NOON)
        site.add(
            models.Alert(
                rule_id=1,
                rule="arrived",
                kind="entered",
                subject="",
                device_id=1,
                zone="zone 1",
                figures={"for_s": 0},
                **times,
            )
        )
        site.add(models.StoredWalk(radio="ble", carried=False, touched=NOON, open=False, survey_id=1))


def age(harness):
    def copy(table, count, changes):
        with harness.runtime.store.database.writing() as db:
            row = dict(db.execute(select(table.__table__).limit(1)).one()._mapping)
            del row["id"]
            rows = [row | changes(n, NOON - YEAR_S * (1 - n / count)) for n in range(count)]
            db.connection().execute(insert(table), rows)

    copy(
        models.Alert,
        ALERTS,
        lambda n, time: {
            "device_id": 1 + n % DEVICES,
            "since": time,
            "opened": time,
            "closed": time + 600,
            "closed_because": "cleared",
        },
    )
    copy(
        models.AuditEntry,
        AUDIT_ENTRIES,
        lambda n, time: {"site_id": 1, "device_id": 1 + n % DEVICES, "time": time, "last": time},
    )
    with harness.runtime.store.record("home") as site:
        zone_ids = list(recorded_zones.names(site))
    copy(
        models.HeadCount, HEAD_COUNTS, lambda n, time: {"zone_id": zone_ids[n % len(zone_ids)], "time": time}
    )
    copy(
        models.Map,
        VERSIONS,
        lambda n, _: {"version": 10 + n, "active": False, "built": None, "built_at": None},
    )
    copy(models.StoredSurvey, SURVEYS, lambda n, _: {"digest": str(n)})
    copy(models.StoredWalk, SURVEYS, lambda n, _: {"survey_id": 2 + n})
    copy(models.Correction, CORRECTIONS - 1, lambda n, _: {"device_id": 1 + n % DEVICES})
    vacuum(harness.runtime.store.database)


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--postgres", help="The URL of an empty database on this machine.")
    with tempfile.TemporaryDirectory() as data, Harness(Path(data), parser.parse_args().postgres) as harness:
        for heading, prepare in (("baseline: a new site", furnish), ("a year in", age)):
            prepare(harness)
            print(heading)
            for question in QUESTIONS:
                ask(harness, *question)


if __name__ == "__main__":
    main()
