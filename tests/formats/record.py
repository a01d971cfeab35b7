"""Keeps today's data folder, its backup and its answers: `python -m tests.formats.record REVISION`."""

import json
import shutil
import sqlite3
import sys
import tempfile
from contextlib import closing
from io import BytesIO
from pathlib import Path

from PIL import Image

from roomprint.storage import backup
from roomprint.storage.file_journal import JOURNAL_FOLDER
from tests.harness import STRANGER, TAG, Harness, box, survey_table

HERE = Path(__file__).parent
BACKUP = "backup.gz"
BATCH = {"monitor": "m1", "radio": "ble", "batch": "kept", "readings": [{"address": TAG, "rssi": -80}]}
ACCOUNT = {"name": "reception", "password": "kept with the format"}
ASKED = ["", "/floors", "/zones", "/devices", "/opt-outs", "/surveys", "/tokens", "/webhooks", "/events"]
ASKED += ["/occupancy/history", "/walks", "/monitors", "/accounts", "/corrections"]
ASKED += ["/rules", "/alerts", "/head-counts"]


def fill(harness):
    """Something of everything that users store."""
    plan = BytesIO()
    Image.new("RGB", (4, 2)).save(plan, "PNG")
    harness.furnished()
    harness.call("PUT", "/floors/ground/plan", content=plan.getvalue())
    harness.call("PUT", "/floors/ground", {"scale": {"metres_per_pixel": 4}})
    harness.call("PUT", "/zones/study", {"name": "Büro", "polygon": box(10, 15)})
    harness.call("PUT", "/monitors/m1", {"floor": "ground", "x": 2, "y": 3, "gains_db": {"ble": 1.5}})
    harness.call("PUT", "/devices/phone", {"irk": "00" * 15 + "01"})
    harness.call("POST", "/opt-outs", {"address": "d4:00:00:00:00:09", "note": "asked at the desk"})
    harness.call("POST", "/opt-outs", {"irk": "00" * 15 + "02"})
    harness.call("PUT", "/devices/phone", {"away_after_s": 600})
    harness.call("PUT", "/monitors/m2", {"zone": "hall"})
    harness.call("POST", "/accounts", ACCOUNT | {"role": "read"})
    harness.call("PUT", "/webhooks/log", {"url": "http://127.0.0.1:9/"})
    second = harness.upload(survey_table(device="laptop"))
    harness.call("PATCH", f"/surveys/{second['id']}", {"excluded_rows": [2]})
    harness.call("POST", "/maps/ble/2/activate")
    harness.call("POST", "/walks", {"radio": "ble", "device": "tag"})
    harness.call("POST", "/walks/1/marks", {"id": "1", "zone": "Büro"})
    harness.call("PUT", "/devices/tag", {"type": "pump", "tags": ["loan"], "notes": "on loan"})
    harness.call("PUT", "/zones/hall", {"capacity": 4, "groups": ["ward"]})
    harness.call("PUT", "/rules/Arrived", {"kind": "entered", "zones": ["Büro"]})
    harness.hear({TAG: "study", STRANGER: "hall"}, 9)
    harness.call("POST", "/head-counts", {"zone": "hall", "people": 2})
    harness.call("POST", "/devices/tag/corrections", {"zone": "Büro"})
    harness.call("POST", "/readings", BATCH)
    harness.wait(11)


def main(name):
    folder = HERE / name
    folder.mkdir()
    with tempfile.TemporaryDirectory() as data, Harness(Path(data)) as harness:
        fill(harness)
        harness.restart()  # so that what waits in memory is stored
        token = harness.token("read")
        record = {"now": harness.now, "token": token, "answers": {path: harness.get(path) for path in ASKED}}
        for device in record["answers"]["/devices"]["devices"]:  # these come from the trackers
            del device["state"]
            (device["last_seen"] or {}).pop("time", None)
        record["table"] = harness.request("GET", "/surveys/1/table").text
        (folder / "answers.json").write_text(json.dumps(record, indent=1) + "\n")
        with (folder / BACKUP).open("wb") as out:
            backup.write(harness.runtime.store.database, out, harness.now)
        shutil.copytree(Path(data) / JOURNAL_FOLDER, folder / JOURNAL_FOLDER)
        for database in Path(data).glob("*.db"):
            with closing(sqlite3.connect(database)) as connection:
                (folder / f"{database.name}.sql").write_text("\n".join(connection.iterdump()) + "\n", "utf-8")


if __name__ == "__main__":
    main(sys.argv[1])
