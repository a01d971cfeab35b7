"""Each kind of rule in the flat, through outages and restarts. The ward is the kitchen and the hall."""

import csv
import io

import pytest

from roomprint.storage import backup
from tests.harness import STRANGER, TAG

pytestmark = pytest.mark.slow


@pytest.fixture
def ward(flat):
    for zone in ("kitchen", "hall"):
        flat.call("PUT", f"/zones/{zone}", {"groups": ["ward"]})
    flat.call("PUT", "/devices/tag", {"tags": ["pump"]})
    flat.hear({TAG: "kitchen"}, 6, step=2)
    return flat


def rule(site, kind, name=None, **fields):
    site.call("PUT", f"/rules/{name or kind}", {"kind": kind, **fields})


def alerts(site, **query):
    return [(each["state"], each["message"]) for each in reversed(site.get("/alerts", **query)["alerts"])]


def go(site, room):
    site.hear({TAG: room}, 20, step=2)


def silence(site, seconds, **options):
    site.hear({}, seconds, step=10, **options)


def test_leaving_opens_once_survives_a_restart_and_closes_on_return(ward):
    rule(ward, "left", tags=["Pump"], groups=["ward"])
    rule(ward, "left", "beds", tags=["bed"])
    go(ward, "hall")
    assert alerts(ward) == []
    go(ward, "study")
    assert alerts(ward) == [("open", "tag left hall for study.")]
    acknowledged = ward.call("POST", "/alerts/1/acknowledge")
    ward.restart()
    go(ward, "study")
    assert ward.call("POST", "/alerts/1/acknowledge") == acknowledged
    assert alerts(ward, state="open") == [("acknowledged", "tag left hall for study.")]
    go(ward, "hall")
    assert ward.get("/alerts/1")["closed_because"] == "cleared"
    told = [event["kind"] for event in ward.get("/events")["events"] if event["alert_id"] == 1]
    assert told == ["alert_opened", "alert_acknowledged", "alert_closed"]
    go(ward, "study")
    assert [state for state, _ in alerts(ward)] == ["closed", "open"]


def test_a_visit_while_no_rule_was_evaluated_is_not_missed(ward, monkeypatch):
    rule(ward, "entered", zones=["study"])
    rule(ward, "entered", "lingering", zones=["study"], for_s=60)
    with monkeypatch.context() as patch:
        patch.setattr("roomprint.operations.alerts.evaluation.RuleEvaluator.run", lambda *_: None)
        go(ward, "study")
        go(ward, "hall")
    ward.wait(1)
    assert alerts(ward) == [("closed", "tag entered study.")]


def test_hours_are_in_the_sites_time_zone(ward):
    ward.call("PUT", "", {"time_zone": "Asia/Tokyo", "opening_hours": "08:00-18:00"})  # where it is 21:00
    for hours in ("open", "closed", "20:00-22:00", "11:00-13:00"):
        rule(ward, "entered", hours, zones=["hall"], hours=hours)
    go(ward, "hall")
    assert {each["rule"] for each in ward.get("/alerts")["alerts"]} == {"closed", "20:00-22:00"}


def test_a_stay_is_timed_across_zones_and_a_restart_and_without_its_outages(ward):
    rule(ward, "stayed", groups=["ward"], for_s=120)
    go(ward, "hall")
    ward.restart()
    ward.wait(600)
    ward.hear({TAG: "hall"}, 60, step=4)
    assert alerts(ward) == []
    ward.hear({TAG: "hall"}, 48, step=4)
    assert alerts(ward) == [("open", "tag has stayed for more than 2 min, and is in hall.")]
    go(ward, "study")
    assert alerts(ward, state="open") == []


def test_a_device_that_falls_silent_has_left_and_is_unseen_but_has_not_stayed(ward):
    rule(ward, "stayed", for_s=60)
    rule(ward, "left", groups=["ward"])
    rule(ward, "left", "for good", groups=["ward"], for_s=3_600)
    rule(ward, "unseen", for_s=300)
    rule(ward, "unseen", "from the study", for_s=300, zones=["study"])
    ward.call("PUT", "/devices/never-heard", {"address": STRANGER})
    silence(ward, 280)
    assert alerts(ward) == [("open", "tag is no longer heard in kitchen, or in any other zone.")]
    ward.restart()
    silence(ward, 200)
    assert alerts(ward)[1:] == [("open", "tag has not been heard for 5 min. It was last in kitchen.")]
    ward.restart()
    silence(ward, 30)
    assert len(alerts(ward, state="open")) == 2
    go(ward, "kitchen")
    assert [state for state, _ in alerts(ward)] == ["closed", "closed"]


@pytest.mark.parametrize(
    "outage", ["every monitor", "its monitors", "its radio", "the server", "a clock step"]
)
def test_an_outage_is_not_a_missing_device(ward, outage):
    rule(ward, "left", groups=["ward"])
    rule(ward, "unseen", for_s=60)
    if outage == "every monitor":
        for _ in range(20):
            ward.wait(20)
    elif outage == "its monitors":
        silence(ward, 400, monitors=["m3"])
    elif outage == "its radio":
        ward.call("PUT", "/monitors/m1", {"zone": "kitchen"})
        silence(ward, 400, radio="wifi")
    elif outage == "the server":
        ward.__exit__()
        ward.now += 3_600
        ward.__enter__()
    else:
        ward.jump(86_400)
        ward.hear({TAG: "kitchen"}, 30, step=2)
    silence(ward, 30)  # the monitors are back before the tag's next advert
    go(ward, "kitchen")
    assert alerts(ward) == []


def test_a_device_that_went_during_an_outage_is_missed_after_it(ward):
    rule(ward, "left", groups=["ward"])
    rule(ward, "unseen", for_s=60)
    for _ in range(10):
        ward.wait(20)
    silence(ward, 240)
    assert {each["rule"] for each in ward.get("/alerts", state="open")["alerts"]} == {"left", "unseen"}


def test_a_dead_monitor_elsewhere_does_not_silence_the_rule_and_is_mentioned(ward):
    rule(ward, "unseen", for_s=60)
    ward.upload("zone,m8,m9\n" + "attic,-45,-50\nattic,-46,-52\n" * 3)
    silence(ward, 100)
    ((_, message),) = alerts(ward)
    assert message.endswith("It was last in kitchen. It may be where no monitor is listening (1 zone).")


def test_a_crowd_opens_one_alert_that_an_outage_does_not_clear(ward):
    ward.call("PUT", "", {"away_after_s": 20})
    for zone in ("kitchen", "hall"):
        ward.call("PUT", f"/zones/{zone}", {"capacity": 1})
    rule(ward, "over_capacity", for_s=20)
    rule(ward, "over_capacity", "ward", groups=["ward"], for_s=20)
    rule(ward, "over_capacity", "pumps", groups=["ward"], tags=["pump"], limit=0, for_s=3_600)
    crowd = {TAG: "kitchen", STRANGER: "kitchen"}
    ward.hear(crowd, 16, step=2)
    assert alerts(ward) == []
    ward.hear(crowd, 16, step=2)
    for _ in range(10):
        ward.wait(20)
    ward.hear({TAG: "kitchen"}, 48, step=4)
    ward.hear(crowd, 16, step=2)
    assert alerts(ward) == [("open", "kitchen holds 2 devices, and its limit is 1.")]
    ward.hear({TAG: "kitchen"}, 100, step=4)
    rule(ward, "over_capacity", "pumps", for_s=0)
    ward.hear({TAG: "kitchen"}, 1)
    assert [state for state, _ in alerts(ward)] == ["closed", "open"]
    assert alerts(ward, rule="pumps") == [("open", "ward holds 1 device, and its limit is 0.")]


def test_a_monitor_is_down_only_if_it_stays_so_while_the_server_runs(ward):
    rule(ward, "monitor_down")
    rule(ward, "monitor_down", "m2 only", monitors=["m2"])
    ward.__exit__()
    ward.now += 3_600
    ward.__enter__()
    ward.work()
    silence(ward, 60)
    silence(ward, 60, monitors=["m2", "m3"])
    assert alerts(ward) == []
    silence(ward, 40, monitors=["m2", "m3"])
    assert alerts(ward) == [("open", "The monitor m1 is down.")]
    silence(ward, 20)
    assert ward.get("/alerts/1")["closed_because"] == "cleared"


def test_one_that_is_closed_by_hand_stays_closed_while_its_cause_lasts(ward):
    rule(ward, "stayed", for_s=5)
    go(ward, "kitchen")
    ward.call("POST", "/alerts/1/close")
    go(ward, "kitchen")
    assert [each["closed_because"] for each in ward.get("/alerts")["alerts"]] == ["by_hand"]


def test_a_readers_account_may_acknowledge_and_a_readers_token_may_not(ward):
    rule(ward, "stayed", for_s=5)
    go(ward, "kitchen")
    ward.refused(403, "POST", "/alerts/1/acknowledge", token=ward.token("read"))
    login = {"name": "night-desk", "password": "a long enough password"}
    ward.call("POST", "/accounts", login | {"role": "read"})
    session = ward.call("POST", "/api/v1/session", login, token=None)["token"]
    assert "night-desk" in ward.call("POST", "/alerts/1/acknowledge", token=session)["acknowledged_by"]
    ward.refused(403, "POST", "/alerts/1/close", token=session)


def test_renaming_merging_or_deleting_a_zone_is_no_move(ward):
    rule(ward, "left", zones=["kitchen"])
    rule(ward, "entered", zones=["kitchen"])
    ward.call("PUT", "/zones/kitchen", {"name": "galley"})
    go(ward, "kitchen")
    ward.call("POST", "/zones/both/merge", {"zones": ["galley", "hall"]})
    go(ward, "kitchen")
    assert ward.estimate()["zone"] == "both"
    ward.call("DELETE", "/zones/both")
    go(ward, "kitchen")
    assert alerts(ward) == []


def test_alerts_follow_renames_and_end_with_their_rule_device_and_retention(ward):
    for name in ("deleted", "off", "untagged", "kept"):
        rule(ward, "entered", name, zones=["hall"], tags=["pump"] * (name == "untagged"))
    go(ward, "hall")
    ward.call("DELETE", "/rules/deleted")
    ward.call("PUT", "/rules/off", {"enabled": False})
    ward.call("PUT", "/rules/kept", {"name": "=renamed"})
    ward.call("PUT", "/devices/tag", {"name": "unusual-name", "tags": []})
    ward.call("PUT", "/zones/hall", {"name": "lobby"})
    go(ward, "hall")
    rows = csv.DictReader(io.StringIO(ward.request("GET", "/alerts?format=csv").text))
    assert {(row["rule"], row["closed_because"], row["message"], row["opened"][-6:]) for row in rows} == {
        (name, "no_longer_applies" * (name != "'=renamed"), "unusual-name entered lobby.", "+00:00")
        for name in ("deleted", "off", "untagged", "'=renamed")
    }
    assert backup.write(ward.runtime.store.database, io.BytesIO(), ward.now).rows["alerts"] == 4
    ward.call("PUT", "", {"retention": {"history_days": 1}})
    ward.wait(2 * 86_400)
    assert alerts(ward) == [("open", "unusual-name entered lobby.")]
    ward.call("DELETE", "/devices/unusual-name")
    ward.wait(60)
    assert alerts(ward) == []
    assert b"unusual-name" not in ward.everything_stored()
