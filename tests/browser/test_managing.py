"""Monitors, devices and settings."""

import re

import pytest
from playwright.sync_api import expect

from roomprint_shared.errors import NotFoundError, UnauthorizedError
from tests.browser import flat
from tests.daemons import eventually
from tests.harness import STRANGER, TAG


def test_monitors_show_their_trouble_and_obey_their_switches(visit, site):
    def modes():
        monitors = site.call("GET", "/monitors")["monitors"]
        return [
            radio["health"]["mode"] for monitor in monitors for radio in monitor["radios"] if radio["health"]
        ]

    with flat.Air(site, ["pi-hall", "pi-kitchen"]) as air:
        air.trouble["pi-hall"] = {
            "problem": "the adapter is blocked",
            "fix": "run `rfkill unblock bluetooth`",
        }
        user = visit("monitors")
        rows = user.page.locator("tbody tr")
        expect(rows).to_contain_text(
            [
                "The adapter is blocked.Fix: run rfkill unblock bluetooth",
                re.compile(r"Up12\.5\d+ s ago"),
                "Not installed",
            ]
        )
        user.page.get_by_label("BLE mode of pi-kitchen").select_option("beacon")
        eventually(lambda: modes() == ["capture", "beacon"])
        user.picture("monitors")
        user.press("Idle")
        eventually(lambda: modes() == ["idle", "idle"])
        user.open("Overview")
        user.sees("Something is wrong with pi-hall")
        user.picture("warnings")
        user.open("Monitors")
    user.press("Delete pi-study")
    user.answer("Delete")
    expect(rows).to_have_count(2)


@pytest.mark.parametrize("screen", ["desktop", "phone"])
def test_a_monitor_is_given_its_room(visit, site, screen):
    site.call("PUT", "/monitors/pi-hall", {"zone": "hall"})
    user = visit("monitors", screen)
    user.page.get_by_title("Change the zone of pi-study").click()
    user.page.get_by_label("Zone", exact=True).fill("<den>")
    user.picture(f"monitor-zone-{screen}")
    user.answer("Save")
    expect(user.page.get_by_title("Change the zone of pi-study")).to_have_text("<den>")
    user.picture(f"monitor-zones-{screen}")
    user.page.get_by_title("Change the zone of pi-hall").click()
    user.page.get_by_label("Zone", exact=True).fill("")
    user.answer("Save")
    expect(user.page.get_by_title("Change the zone of pi-hall")).to_have_text("Set its zone")
    assert [each["zone"] for each in site.call("GET", "/monitors")["monitors"]] == [None, None, "<den>"]


def test_a_survey_of_zones_alone_still_has_a_live_view(visit, site):
    for name in flat.ROOMS:
        site.call("PUT", f"/zones/{name}", {"polygon": None})
    for name in flat.MONITORS:
        site.call("PUT", f"/monitors/{name}", {"x": None, "y": None})
    site.call("DELETE", "/floors/ground/plan")
    site.call("PUT", "/devices/keys", {"address": TAG})
    flat.add_survey(
        site,
        ({key: value for key, value in row.items() if key not in ("x", "y")} for row in flat.survey_rows(1)),
    )
    with flat.Air(site):
        user = visit("live")
        expect(user.page.locator(".tiles li")).to_have_text(["hall1", "kitchen1", "study0"])
        user.press("Events")
        user.sees("keys entered kitchen")
        user.picture("tiles")
        site.call("PUT", "/zones/kitchen", {"polygon": flat.ROOMS["kitchen"]})
        expect(user.button(re.compile("^keys: kitchen"))).to_be_visible()


def test_a_device_is_edited_and_never_overwritten_by_a_namesake(visit, site):
    site.call("PUT", "/devices/keys", {"address": TAG})
    user = visit("devices")
    user.press("Enter an address")
    user.fill(name="keys", address=STRANGER)
    user.press("Enrol")
    user.sees("is taken")
    user.answer("Enrol", name="phone", address="", irk="00112233445566778899aabbccddeeff")
    user.press("Edit phone")
    user.dialog.get_by_label("It is a fixture").check()
    user.answer("Save", name="television")
    found = [
        (each["name"], each["address"], each["has_irk"], each["fixture"])
        for each in site.call("GET", "/devices")["devices"]
    ]
    assert sorted(found) == [("keys", TAG, False, False), ("television", None, True, True)]
    user.press("Delete keys")
    user.answer("Delete")
    expect(user.card("1 device")).to_be_visible()


def test_retention_opt_outs_and_tokens(visit, server, site):
    user = visit("settings")
    user.fill(enrolled_days=2)
    user.press("Save", user.card("Retention"))
    user.answer("Keep less")
    assert site.call("GET")["settings"]["retention"] == {
        "history_days": 400,
        "enrolled_days": 2,
        "strangers_minutes": 60,
    }
    user.press("Add a device")
    user.answer("Opt out", address=STRANGER.upper(), note="asked at reception")
    expect(user.card("Opt-out list")).to_contain_text(STRANGER)
    user.press("New token")
    user.answer("Create", label="dashboard", role="read", days=30)
    dashboard = server.site(site.name, user.dialog.locator("code").inner_text())
    user.picture("token")
    assert dashboard.call("GET", "/whoami")["role"] == "read"
    user.press("Close")
    user.press("Revoke dashboard")
    user.answer("Revoke")
    with pytest.raises(UnauthorizedError):
        dashboard.call("GET", "/whoami")


def test_the_theme_follows_the_system_until_it_is_chosen(visit):
    user = visit("overview", color_scheme="dark")
    root = user.page.locator("html")
    expect(root).to_have_attribute("data-theme", "dark")
    user.press("Switch between light and dark")
    user.page.reload()
    expect(root).to_have_attribute("data-theme", "light")


def test_a_self_survey_is_started_and_followed(visit, site):
    with flat.Air(site):
        eventually(lambda: all(monitor["radios"] for monitor in site.call("GET", "/monitors")["monitors"]))
        user = visit("survey", "phone", "survey")
        user.press("Self-survey")
        user.answer("Run")
        user.sees("The monitors are surveying each other")


def test_a_site_is_deleted_only_by_its_name(visit, server, site):
    other = server.site("annex")
    other.call("PUT", "", {})
    user = visit("settings")
    user.page.get_by_label("Site", exact=True).select_option("annex")
    expect(user.page).to_have_title(re.compile("annex"))
    user.press("Delete site")
    user.fill(name=site.name)
    user.press("Delete for good")
    user.sees("That is not this site's name")
    user.answer("Delete for good", name="annex")
    expect(user.page.get_by_role("heading", name=site.name)).to_be_visible()
    with pytest.raises(NotFoundError):
        other.call("GET")
