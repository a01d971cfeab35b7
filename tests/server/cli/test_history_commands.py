import csv
import io

from tests.harness import NOON, TAG


def test_a_site_is_given_its_hours_and_its_history_is_printed(flat, roomprint, tmp_path, monkeypatch):
    assert (
        "Europe/Prague" in roomprint("site", "--time-zone", "Europe/Prague", "--opening-hours", "8-18").stdout
    )
    roomprint("zone", "set", "hall", "--capacity", 4, "--group", "ward")
    flat.hear({TAG: "hall"}, 12, step=2)
    flat.hear({TAG: "study"}, 12, step=2)
    since = ("--since", NOON)

    def rows(*arguments):
        return list(csv.DictReader(io.StringIO(roomprint("history", *arguments, *since).stdout)))

    assert [(row["zone"], row["start"], row["ended_by"]) for row in rows("stays", "--group", "ward")] == [
        ("hall", "2027-01-15T13:00:00+01:00", "moved")
    ]
    assert [(row["peak"], row["capacity"]) for row in rows("counts", "--zone", "hall", "--open-only")] == [
        ("1", "4")
    ]
    assert [(row["weekday"], row["hour"]) for row in rows("utilisation", "--total")] == [("5", "13")]
    assert {row["zone"] for row in rows("dwell", "--device", "tag")} == {"hall", "study"}
    assert [row["destination"] for row in rows("flows") + rows("events")] == ["study", "", "study", ""]
    roomprint("history", "report", "--out", tmp_path / "report.html", *since)
    assert "How the site was used" in (tmp_path / "report.html").read_text("utf-8")
    monkeypatch.setattr("rich.console.Console.is_terminal", True)
    monkeypatch.setenv("TERM", "dumb")
    assert "tag hall 2027-01-15 13:00:00" in " ".join(roomprint("history", "stays", *since).stdout.split())


def test_head_counts_are_entered_listed_and_deleted(flat, roomprint):
    flat.hear({TAG: "hall"}, 4, step=2)
    assert "people 2, devices 1" in roomprint("head-count", "hall", 2).stderr
    assert "2027-01-15 12:00" in roomprint("head-counts", "hall").stdout
    roomprint("delete-head-count", 1)
    assert flat.get("/head-counts") == {"head_counts": []}
