import csv

from roomprint_agent.captures import read_capture
from tests.reference import reference


def test_every_real_capture_gives_exactly_the_readings_that_tshark_finds():
    tables = sorted(reference("captures").glob("*.csv"))
    assert tables
    for table in tables:
        expected = [
            (row["address"], int(row["rssi"])) for row in csv.DictReader(table.read_text().splitlines())
        ]
        assert [each.heard[:2] for each in read_capture(table.with_suffix(""))] == expected, table.name
