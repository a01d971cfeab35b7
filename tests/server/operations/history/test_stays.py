"""Stays, gaps and counts are true of what was heard, through outages, restarts and edits."""

import csv
import io

import pytest
from pytest import approx  # noqa: PT013

from roomprint.operations.history import last_seen
from roomprint.storage.models import Device
from tests.harness import MONITORS, NOON, STRANGER, TAG

pytestmark = pytest.mark.slow


def stays(flat, **params):
    """With times in seconds after noon."""
    return [
        (each["zone"], each["start"] - NOON, each["end"] and each["end"] - NOON, each["ended_by"])
        for each in flat.get("/stays", **params)["stays"]
    ]


def near(seconds):
    return approx(seconds, abs=6)


def gaps(flat, zone="kitchen"):
    found = flat.get("/gaps", since=NOON + 5, zone=zone)["gaps"]
    return [(gap["start"] - NOON, gap["end"] - NOON) for gap in found]


def periods(flat, period="minute", **params):
    return flat.get("/occupancy/periods", **{"since": NOON, "period": period} | params)["periods"]


def table(flat, path, **params):
    answer = flat.request("GET", path, params={"format": "csv", **params})
    assert answer.headers["content-type"].startswith("text/csv"), answer.text
    return list(csv.DictReader(io.StringIO(answer.text)))


def test_a_stay_ends_when_the_device_was_last_heard_and_says_why(flat):
    flat.hear({TAG: "kitchen"}, 12, step=2)
    flat.hear({TAG: "hall"}, 20, step=2)
    assert stays(flat) == [("kitchen", near(0), near(15), "moved"), ("hall", near(15), None, None)]
    flat.hear({}, 200, step=10)
    assert stays(flat, device="tag")[1] == ("hall", near(15), approx(29.8), "silence")
    leaves = flat.get("/events", kind="leave")["events"]
    assert [(e["reason"], e["destination"]) for e in leaves] == [("moved", "hall"), ("silence", None)]
    assert leaves[1]["last_heard"] == approx(NOON + 29.8)
    assert leaves[1]["time"] > NOON + 200
    assert flat.get("/flows")["flows"] == [
        {"origin": "kitchen", "destination": "hall", "moves": 1, "devices": 1}
    ]
    flat.restart()
    with flat.runtime.store.read("home") as site:
        seen = last_seen.of(site.named(Device, "tag"), flat.runtime.snapshots(site.row.id))
    assert seen.model_dump() == {"zone": "hall", "time": approx(NOON + 29.8)}


def test_the_silence_between_two_zones_belongs_to_neither(flat):
    flat.hear({TAG: "kitchen"}, 10, step=2)
    flat.hear({}, 90, step=10)
    flat.hear({TAG: "study"}, 10, step=2)
    assert stays(flat) == [("kitchen", near(0), approx(7.8), "moved"), ("study", approx(99.8), None, None)]


@pytest.mark.parametrize(
    ("outage", "afterwards"),
    [("idle", "study"), ("silent", "kitchen"), ("stopped", "kitchen"), ("stopped briefly", "study")],
)
def test_an_outage_is_a_gap_in_stays_and_counts(flat, outage, afterwards):
    flat.hear({TAG: "kitchen", STRANGER: "kitchen"}, 20, step=2)
    length_s = 120 if outage == "stopped briefly" else 360
    if outage == "idle":
        for _ in range(0, length_s, 20):
            for monitor in MONITORS:
                flat.post(monitor, health={"mode": "idle", "listening": False})
            flat.wait(20)
        for monitor in MONITORS:
            flat.post(monitor, health={"mode": "capture", "listening": True})
    elif outage == "silent":
        flat.hear({}, length_s, step=10, monitors=())
    else:
        flat.__exit__()
        flat.now += length_s
        flat.__enter__()
    back = 20 + length_s
    flat.hear({TAG: afterwards}, 24, step=2)

    assert stays(flat) == [("kitchen", near(0), near(18), "outage"), (afterwards, near(back), None, None)]
    assert gaps(flat) == [(near(22), near(back))]
    minutes = periods(flat, zone="kitchen")
    assert minutes[0]["mean"] == approx(2, abs=0.2)
    assert {(each["mean"], each["peak"], each["listened_s"]) for each in minutes[1 : back // 60]} == {
        (None, None, 0)
    }
    assert table(flat, "/occupancy/periods", since=NOON, period="minute", zone="kitchen")[1]["mean"] == ""
    assert None in [count["devices"] for count in flat.get("/occupancy/history", zone="kitchen")["counts"]]
    assert sum(each["seconds"] for each in flat.get("/dwell")["dwell"]) == approx(42, abs=6)
    assert flat.get("/flows")["flows"] == []
    leaves = flat.get("/events", kind="leave")["events"]
    assert [event["reason"] for event in leaves] == ["outage"] * (afterwards == "study")


def test_a_quick_restart_does_not_cut_a_stay(flat):
    flat.hear({TAG: "kitchen"}, 10, step=2)
    flat.now += 5
    flat.restart()
    flat.hear({TAG: "kitchen"}, 20, step=2)
    assert stays(flat) == [("kitchen", near(0), None, None)]


def test_a_zone_that_the_map_lacks_is_unknown_and_not_empty(flat):
    flat.call("PUT", "/zones/attic", {})
    flat.hear({TAG: "kitchen"}, 12, step=2)
    assert {each["zone"]: each["peak"] for each in periods(flat)} == {
        "attic": None,
        "hall": 0,
        "kitchen": 1,
        "study": 0,
    }


def test_a_peak_of_seconds_is_kept_with_its_time(flat):
    flat.call("PUT", "", {"away_after_s": 10})
    for zone in ("kitchen", "hall"):
        flat.call("PUT", f"/zones/{zone}", {"groups": ["front"], "capacity": 4})
    crowd = [f"d4:11:22:33:44:{number:02x}" for number in range(5)]
    flat.hear({TAG: "kitchen"}, 10, step=2)
    flat.hear({TAG: "kitchen"} | dict.fromkeys(crowd, "kitchen"), 2)
    flat.hear({TAG: "kitchen"}, 20, step=2)
    flat.hear({TAG: "kitchen"} | dict.fromkeys(crowd[:3], "hall"), 2)
    flat.hear({TAG: "kitchen"}, 40, step=2)
    flat.restart()
    hall, kitchen, _ = periods(flat, "span")
    assert (kitchen["peak"], kitchen["peak_time"], hall["peak"]) == (6, approx(NOON + 11, abs=1), 3)
    assert 1.3 < kitchen["mean"] < 2.2
    assert kitchen["utilisation"] == approx(kitchen["mean"] / 4, abs=0.001)
    (front,) = periods(flat, "span", group="front", total=True)
    assert (front["peak"], front["capacity"]) == (6, 8)  # the zones' peaks did not coincide
    assert front["mean"] == approx(hall["mean"] + kitchen["mean"], abs=0.002)
    flat.call("PUT", "/zones/study", {"groups": ["front"]})
    assert periods(flat, "span", group="front", total=True)[0]["peak"] is None


def test_history_follows_a_rename_and_keeps_a_deleted_zone_apart(flat):
    flat.hear({TAG: "kitchen"}, 12, step=2)
    flat.hear({TAG: "hall"}, 12, step=2)
    flat.call("DELETE", "/zones/kitchen")
    flat.call("PUT", "/zones/hall", {"name": "kitchen"})
    flat.restart()
    assert [zone for zone, *_ in stays(flat)] == ["kitchen (2)", "kitchen"]
    assert flat.get("/events", kind="leave")["events"][0]["destination"] == "kitchen"
    assert {"kitchen", "kitchen (2)"} <= {each["zone"] for each in periods(flat) if each["peak"]}


def test_a_step_of_the_clock_lengthens_no_stay(flat):
    flat.hear({TAG: "kitchen"}, 10, step=2)
    flat.jump(30 * 86_400)
    flat.hear({TAG: "kitchen"}, 90, step=3)
    found = flat.get("/stays")["stays"]
    assert found[-1]["end"] is None
    assert sum(each["seconds"] for each in found) <= 100
