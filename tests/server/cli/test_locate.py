import csv
import io

import pytest
from typer.testing import CliRunner

from roomprint.cli.app import app
from roomprint_shared.errors import BadInputError

SURVEY = 'zone,floor,x,y,a,b,c\n"hall, east",0,1,2,-45,-65,-80\n007,1,9,-4,-80,-65,-45\n'


@pytest.fixture
def run(tmp_path):
    def run(command, table, *options):
        paths = tmp_path / "survey.csv", tmp_path / "table.csv"
        for path, text in zip(paths, (SURVEY, table), strict=True):
            path.write_text(text)
        result = CliRunner().invoke(app, [command, *map(str, paths), *options], catch_exceptions=False)
        return list(csv.reader(io.StringIO(result.stdout)))

    return run


@pytest.mark.parametrize("estimator", ["default", "freeloc", "knn"])
def test_locate_answers_each_query_in_order(run, estimator):
    queries = "zone,C,extra,a,b\nx,-47,-50,-81,-66\nx,,,,\nx,-79,,-44,-\n"
    header, first, empty, last = run("locate", queries, "--estimator", estimator)
    assert header == ["zone", "floor", "x", "y", "confidence"]
    assert (first[:4], last[:4]) == (["007", "1", "9.00", "-4.00"], ["hall, east", "0", "1.00", "2.00"])
    assert 0.9 < float(first[4]) <= 1
    assert empty == [""] * 5


def test_track_has_a_row_for_each_whole_second_that_a_device_is_present(run):
    readings = "time,monitor,device,rssi\n10.2,a,p,-45\n10.3,c,p,-80\n13,a,o,-80\n13,c,o,-45\n5000,c,o,-45\n"
    header, *rows = run("track", readings)
    assert header == ["time", "device", "zone", "floor", "x", "y", "confidence"]
    assert [row[:3] for row in rows[:4]] == [
        ["11", "p", "hall, east"],
        ["12", "p", "hall, east"],
        ["13", "o", "007"],
        ["13", "p", "hall, east"],
    ]
    assert [row[0] for row in rows[-2:]] == ["193", "5000"]


@pytest.mark.parametrize(
    ("command", "table"), [("locate", "z\n-50\n"), ("track", "time,monitor,device,rssi\n1,z,p,-50\n")]
)
def test_a_table_that_shares_no_monitor_is_refused(run, command, table):
    with pytest.raises(BadInputError, match="monitor"):
        run(command, table)


def test_track_takes_the_monitors_rooms_with_or_without_a_survey(tmp_path, monkeypatch):
    def zones(*arguments):
        printed = CliRunner().invoke(app, ["track", *arguments], catch_exceptions=False).stdout
        return {row["device"]: row["zone"] for row in csv.DictReader(io.StringIO(printed))}

    monkeypatch.chdir(tmp_path)
    (tmp_path / "monitors.csv").write_text("monitor,zone\na,hall\nb,den\n")
    (tmp_path / "survey.csv").write_text("zone,a,b,c\n" + "porch,-75,-75,-50\n" * 9)
    levels = {"p": (-50, -75, -80), "q": (-75, -50, -80), "r": (-75, -75, -50)}
    rows = (
        f"1,{m},{device},{dbm}\n" for device, row in levels.items() for m, dbm in zip("abc", row, strict=True)
    )
    (tmp_path / "readings.csv").write_text("time,monitor,device,rssi\n" + "".join(rows))
    assert zones("--monitors", "monitors.csv", "readings.csv").items() > {("p", "hall"), ("q", "den")}
    assert zones("--monitors", "monitors.csv", "survey.csv", "readings.csv") == {
        "p": "hall",
        "q": "den",
        "r": "porch",
    }
    with pytest.raises(BadInputError, match="--monitors"):
        zones("readings.csv")
