"""The whole house recording through the real agent and server, against `roomprint track` on the same data.

python -m tests.bench.replay [SPEED]

The four wristbands were recorded one after another, and are played side by side: 18 minutes at speed 1.
"""

import csv
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.agent.replaying import set_up, watch_replay
from tests.daemons import Server
from tests.real.house import House, write_readings

START = 1_500_000_000


def report(name, zones, truth):
    judged = [zone == truth[key] for key, zone in zones.items() if key in truth]
    print(f"{name}: {sum(judged) / len(judged):.1%} right, of {len(judged)} estimates")


def main(speed):
    house = House()
    shift = {device: min(house.stays(device).values()) - START for device in house.devices}
    rows = [row._replace(time=row.time - shift[row.device]) for row in house.readings]
    truth = {(time - shift[device], device): zone for (time, device), zone in house.truth.items()}
    first = min(row.time for row in rows)
    with tempfile.TemporaryDirectory() as name, Server(Path(name)) as server:
        recording, survey = write_readings(Path(name) / "readings.csv", rows), Path(name) / "survey.csv"
        survey.write_bytes(house.survey_csv)
        set_up(server.site(), house.survey_csv, house.devices)
        command = [sys.executable, "-m", "roomprint", "track", survey, recording]
        tracked = csv.DictReader(subprocess.check_output(command, text=True).splitlines())
        report("offline", {(int(row["time"]), row["device"]): row["zone"] for row in tracked}, truth)
        seen = watch_replay(server, "home", recording, speed)
    report("over HTTP", {(int(first + time), device): zone for (time, device), zone in seen.items()}, truth)


if __name__ == "__main__":
    main(float(sys.argv[1]) if sys.argv[1:] else 1)
