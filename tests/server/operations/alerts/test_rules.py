"""Setting rules up: what is refused, what is warned of, and what follows a rename."""

import pytest

from tests.harness import STRANGER, TAG


@pytest.fixture
def site(harness):
    harness.call("PUT", "/devices/pump?create_site=true", {"address": TAG, "tags": ["Pump"]})
    harness.call("PUT", "/zones/a", {"floor": "ground", "groups": ["ward"]})
    harness.call("PUT", "/zones/b", {"floor": "ground", "capacity": 2})
    return harness


def test_a_rule_that_could_never_work_is_refused_with_its_cause(site):
    for rule, cause in [
        ({}, "needs a kind"),
        ({"kind": "unseen"}, "say for how long"),
        ({"kind": "left", "zones": ["A"]}, "no zone 'A'"),
        ({"kind": "left", "groups": ["icu"]}, "no group or floor 'icu'"),
        ({"kind": "left", "devices": ["pmup"]}, "no device 'pmup'"),
        ({"kind": "left", "notifiers": ["desk"]}, "no notifier 'desk'"),
        ({"kind": "left", "hours": "9am to 5pm"}, "24-hour clock"),
        ({"kind": "left", "limit": 3}, "can have a limit"),
        ({"kind": "monitor_down", "tags": ["pump"]}, "cannot name devices"),
        ({"kind": "monitor_down", "monitors": ["m9"]}, "no monitor 'm9'"),
        ({"kind": "over_capacity", "tags": ["pump"]}, "a limit of its own"),
    ]:
        assert cause in site.refused(422, "PUT", "/rules/r", rule)
    assert site.get("/rules")["rules"] == []


def test_a_rule_that_cannot_fire_for_now_says_why(site):
    def warning(**rule):
        return site.call("PUT", f"/rules/{len(site.get('/rules')['rules'])}", rule)["warning"]

    assert warning(kind="left", tags=["PUMP"], groups=["ward", "ground"]) is None
    assert warning(kind="over_capacity") is None
    assert warning(kind="left", tags=["bed"]) == "No enrolled device matches it."
    assert "never closed" in warning(kind="entered", hours="Closed")
    assert "No capacity is known for 'ground'" in warning(kind="over_capacity", groups=["ground"])


@pytest.mark.parametrize(
    ("path", "own"), [("/rules/r", {"kind": "left"}), ("/webhooks/w", {"url": "http://127.0.0.1:9"})]
)
def test_filters_follow_renames_and_never_widen_when_what_they_name_is_deleted(site, path, own):
    def named():
        return [site.get(path)[field] for field in ("devices", "zones", "groups", "warning")]

    site.call("PUT", "/devices/other", {"address": STRANGER})
    site.call("PUT", path, own | {"devices": ["pump"], "zones": ["a"], "groups": ["ground"]})
    for old, new in (("/devices/pump", "p"), ("/zones/a", "c"), ("/floors/ground", "first")):
        site.call("PUT", old, {"name": new})
    assert named() == [["p"], ["c"], ["first"], None]
    site.call("POST", "/zones/b/merge", {"zones": ["c"]})
    assert named() == [["p"], ["b"], ["first"], None]
    site.call("DELETE", "/devices/p")
    site.call("DELETE", "/zones/b")
    site.call("PUT", "/devices/p", {"address": TAG})
    assert named() == [
        [],
        ["b"],
        ["first"],
        "No enrolled device matches it. The site no longer has 'b', 'first'.",
    ]
