"""Keeps a data folder of today's format, with its answers: `python -m tests.formats.record REVISION`."""

import json
import sqlite3
import sys
import tempfile
from contextlib import closing
from io import BytesIO
from pathlib import Path

from PIL import Image

from tests.harness import STRANGER, TAG, Stage, box, survey_table

HERE = Path(__file__).parent
BATCH = {"monitor": "m1", "radio": "ble", "batch": "kept", "readings": [{"address": TAG, "rssi": -80}]}
ASKED = ["", "/floors", "/zones", "/devices", "/opt-outs", "/surveys", "/tokens", "/webhooks", "/events"]
ASKED += ["/occupancy/history", "/walks", "/monitors"]


def fill(stage):
    """Something of everything that users store."""
    plan = BytesIO()
    Image.new("RGB", (4, 2)).save(plan, "PNG")
    stage.furnished()
    stage.call("PUT", "/floors/ground/plan", content=plan.getvalue())
    stage.call("PUT", "/floors/ground", {"scale": {"metres_per_pixel": 4}})
    stage.call("PUT", "/zones/study", {"name": "Büro", "polygon": box(10, 15)})
    stage.call("PUT", "/monitors/m1", {"floor": "ground", "x": 2, "y": 3, "gains_db": {"ble": 1.5}})
    stage.call("PUT", "/devices/phone", {"irk": "00" * 15 + "01"})
    stage.call("POST", "/opt-outs", {"address": "d4:00:00:00:00:09", "note": "asked at the desk"})
    stage.call("PUT", "/webhooks/log", {"url": "http://127.0.0.1:9/"})
    second = stage.upload(survey_table(device="laptop"))
    stage.call("PATCH", f"/surveys/{second['id']}", {"excluded_rows": [2]})
    stage.call("POST", "/maps/ble/2/activate")
    stage.call("POST", "/walks", {"radio": "ble", "device": "tag"})
    stage.call("POST", "/walks/1/marks", {"id": "1", "zone": "Büro"})
    stage.hear({TAG: "study", STRANGER: "hall"}, 9)
    stage.call("POST", "/readings", BATCH)
    stage.wait(11)


def main(name):
    folder = HERE / name
    folder.mkdir()
    with tempfile.TemporaryDirectory() as data, Stage(Path(data)) as stage:
        fill(stage)
        token = stage.token("read")
        record = {"now": stage.now, "token": token, "answers": {path: stage.get(path) for path in ASKED}}
        record["table"] = stage.request("GET", "/surveys/1/table").text
        (folder / "answers.json").write_text(json.dumps(record, indent=1) + "\n")
        for database in Path(data).glob("*.db"):
            with closing(sqlite3.connect(database)) as connection:
                (folder / f"{database.name}.sql").write_text("\n".join(connection.iterdump()) + "\n", "utf-8")


if __name__ == "__main__":
    main(sys.argv[1])
