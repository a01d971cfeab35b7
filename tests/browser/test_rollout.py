"""Out-of-date agents on the Monitors page, and a rollout that stops."""

from playwright.sync_api import expect

from tests.browser import flat
from tests.daemons import eventually

OLD = {"build": "old", "remote_upgrades": "accepted"}


def test_an_admin_upgrades_agents_and_is_told_where_that_stopped(visit, site):
    air = flat.Air(site, ["pi-hall", "pi-kitchen", "pi-study"])
    air.trouble = {"pi-hall": {"agent": OLD}, "pi-kitchen": {"agent": OLD}, "pi-study": {"version": "0.1.0"}}
    with air:
        user = visit("monitors")
        rows = user.page.get_by_role("row")
        user.sees("3 agents are out of date. 2 can be upgraded from here")
        expect(rows.filter(has_text="pi-study")).to_contain_text("install.sh --upgrade on it once")
        user.press("Upgrade agents")
        user.answer("Upgrade")
        user.sees("Upgrading agents: 0 of 2 done")
        expect(rows.filter(has_text="pi-hall")).to_contain_text("Its agent is being upgraded.")
        expect(rows.filter(has_text="pi-kitchen")).to_contain_text("It waits for its turn.")
        user.picture("rollout-running")

        receipt = site.call("POST", "/readings", {"monitor": "pi-hall", "radio": "ble", "batch": "asking"})
        failure = {"attempt": receipt["upgrade"], "problem": "the <b>disk</b> is full"}
        air.trouble["pi-hall"] = {"agent": OLD | {"failure": failure}}
        eventually(lambda: site.call("GET", "/rollout")["state"] == "stopped")
        reader = visit("monitors", "phone", role="read")
        reader.sees("The upgrade stopped at pi-hall: the <b>disk</b> is full.")
        expect(reader.page.get_by_role("button", name="Upgrade agents")).to_have_count(0)
        reader.picture("rollout-stopped")
        user.press("Dismiss")
        expect(user.page.get_by_text("The upgrade stopped")).to_have_count(0)
