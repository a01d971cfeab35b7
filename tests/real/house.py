"""The real recording of wristbands in a house (McConville et al., IEEE WF-IoT 2018)."""

import csv
import gzip

from roomprint_shared.tables import csv_text, reading_rows
from tests.reference import reference


class House:
    def __init__(self):
        folder = reference("cases/house-rooms")
        self.survey_csv = gzip.decompress((folder / "survey.csv.gz").read_bytes())
        self.recording = folder / "readings.csv.gz"
        self.readings = reading_rows(self.recording)
        with gzip.open(folder / "truth.csv.gz", "rt") as file:
            self.truth = {(int(row["time"]), row["device"]): row["zone"] for row in csv.DictReader(file)}
        self.devices = sorted({device for _, device in self.truth})

    def stays(self, device):
        """{zone: when it began}, in order. Each wristband is in each room once."""
        began = {}
        for (time, each), zone in sorted(self.truth.items()):
            if each == device:
                began.setdefault(zone, time)
        return began


def write_readings(path, rows):
    path.write_text(csv_text(["time", "monitor", "device", "rssi"], [row[:4] for row in rows]))
    return path
