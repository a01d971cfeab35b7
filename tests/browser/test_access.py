"""Signing in, what each token sees, and names that must stay text."""

import csv
import io
import re

import pytest
from playwright.sync_api import Error, expect

from roomprint_shared.client import segment
from tests.browser import flat
from tests.daemons import ADMIN_TOKEN, eventually
from tests.harness import TAG

PAGES = {
    "admin": [
        "Overview",
        "Plan",
        "Monitors",
        "Survey",
        "Diagnose",
        "Maps",
        "Signals",
        "Live",
        "History",
        "Alerts",
        "Devices",
        "Accounts",
        "Audit",
        "Settings",
    ],
    "read": [
        "Overview",
        "Monitors",
        "Survey",
        "Diagnose",
        "Maps",
        "Signals",
        "Live",
        "History",
        "Alerts",
        "Devices",
    ],
    "survey": ["Overview", "Monitors", "Survey", "Live"],
}
CHANGES = re.compile(r"^(Add|Delete|Edit|Enrol|Rebuild|Roll back|Run a|Pin|Beacon|Use a phone|Create)")
MARKUP = '=1+1,"<img src=x onerror=alert(1)>" & é/' + "w" * 60


def test_a_link_signs_in_and_leaves_no_trace_of_its_token(server, site, new_user):
    user = new_user(server.url).sign_in(ADMIN_TOKEN)
    assert ADMIN_TOKEN not in user.page.url
    assert user.context.cookies() == []
    assert ADMIN_TOKEN not in str(user.context.storage_state())  # nothing that outlasts the tab
    user.page.reload()
    user.press("Sign out")
    user.page.reload()
    expect(user.button("Sign in")).to_be_visible()
    user.page.go_back()
    assert ADMIN_TOKEN not in user.page.url


def test_a_bad_link_signs_nobody_out_and_a_revoked_token_does(visit, site):
    user = visit("overview", role="read")
    user.expects_refusal(401)
    user.page.goto(f"{user.url}/#token=wrong")
    user.sees("That sign-in link does not work")
    user.open("Monitors")
    site.call("DELETE", f"/tokens/{site.call('GET', '/tokens')['tokens'][0]['id']}")
    user.sees("expired or been revoked")
    monitors_token = site.call("POST", "/tokens", {"role": "monitor", "monitor": "pi-hall"})["token"]
    for token, why in (("jeton-é…", "That is not a token"), (monitors_token, "is a monitor's")):
        user.fill(token=token)
        user.press("Sign in")
        user.sees(why)


def test_another_site_can_neither_frame_the_pages_nor_use_the_token(visit, server, site):
    user = visit("overview")
    other = user.context.new_page()
    elsewhere = server.url.replace("127.0.0.1", "localhost")  # our own server, as another origin
    other.goto(f"{elsewhere}/healthz")
    address = f"{server.url}/api/v1/sites/{site.name}/walks"
    post = {"method": "POST", "mode": "no-cors", "credentials": "include", "body": '{"radio": "ble"}'}
    with other.expect_response(address) as answer:
        other.evaluate("([url, post]) => fetch(url, post).catch(() => {})", [address, post])
    assert answer.value.status == 401
    with other.expect_console_message(lambda line: "frame-ancestors" in line.text):
        other.evaluate(
            "src => document.body.append(Object.assign(document.createElement('iframe'), {src}))", server.url
        )


def test_the_browser_itself_refuses_to_make_markup_of_text(visit):
    user = visit("overview")
    with pytest.raises(Error, match="TrustedHTML"):
        user.page.evaluate("document.body.innerHTML = '<b>'")
    user.complaints.clear()


@pytest.mark.parametrize(("role", "screen"), [("admin", "phone"), ("read", "desktop"), ("survey", "phone")])
def test_every_page_works_for_its_tokens_and_shows_names_as_text(visit, site, role, screen):
    """A request that the token may not make would be a console error."""
    site.call("PUT", "/zones/kitchen", {"name": MARKUP})
    site.call("PUT", "/floors/ground", {"name": MARKUP})
    site.call("PUT", f"/monitors/{segment(MARKUP)}", {"floor": MARKUP, "x": 3, "y": 3})
    site.call("PUT", f"/devices/{segment(MARKUP)}", {"address": TAG})
    flat.add_survey(site, flat.survey_rows(1, zones=False))
    flat.built(site)
    with flat.Air(site):
        eventually(lambda: site.call("GET", "/events", kind="enter")["events"])
        eventually(lambda: site.call("GET", "/occupancy/history", zone=MARKUP)["counts"], 120)
        user = visit("overview", screen, role, color_scheme="dark")
        expect(user.page.locator("nav a")).to_have_text(PAGES[role])
        for title in PAGES[role]:
            user.open(title)
            if title not in ("Diagnose", "Maps", "Alerts", "Accounts", "Audit", "Settings"):
                user.sees(MARKUP)
            user.picture(f"{role}-{title.lower()}")
            expect(user.page.locator("main img")).to_have_count(0)
            assert (
                user.page.evaluate("document.documentElement.scrollWidth") == user.page.viewport_size["width"]
            ), title
            unnamed = re.findall(
                r"- (?:button|link|combobox|textbox|checkbox|spinbutton)(?! \").*",
                user.page.locator("body").aria_snapshot(),
            )
            assert not unnamed, title
            if role != "admin":
                expect(user.page.get_by_role("button", name=CHANGES)).to_have_count(0)
            if title == "History":
                for card in ("Occupancy", "Device history"):
                    cells = {
                        cell
                        for row in csv.reader(io.StringIO(user.download("Download", user.card(card))))
                        for cell in row
                    }
                    assert f"'{MARKUP}" in cells
                    assert MARKUP not in cells


def test_a_lost_connection_is_told_and_mended(visit):
    user = visit("monitors")
    user.sees("pi-hall")
    user.expects_refusal("ERR_INTERNET_DISCONNECTED")
    user.context.set_offline(True)
    user.sees("What you see may be out of date")
    user.picture("out-of-date")
    user.open("Devices")
    user.sees("This page could not be loaded")
    user.picture("not-loaded")
    user.press("Try again")
    user.sees("This page could not be loaded")
    user.context.set_offline(False)
    user.sees("No devices are enrolled")
