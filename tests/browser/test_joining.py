"""A monitor's row and its install dialog, from the first line to a revoked token."""

import httpx2
from playwright.sync_api import expect

from tests.browser import flat


def test_a_monitors_row_tells_its_state_and_the_next_step(visit, server, site):
    def open_install_line():
        user.press("Install line for pi-hall")
        return user.dialog.locator(".copyable code").inner_text().split()[-1]

    user = visit("monitors")
    row = user.page.get_by_role("row").filter(has_text="pi-hall")
    expect(row).to_contain_text("Not installedGet its install line")
    copied = open_install_line()
    user.press("Done")
    expect(row).to_contain_text("Run its install line on the monitor before")
    open_install_line()
    user.sees("A line that you copied earlier still works")
    joined = httpx2.post(f"{server.url}/api/v1/join", headers={"Authorization": f"Bearer {copied}"}).json()
    user.sees("It has joined. Waiting for its first report.")
    expect(row).to_contain_text("Joined, but silent")
    user.press("Done")
    user.picture("joined")

    with flat.Air(server.site(site.name, joined["token"]), ["pi-hall"]):
        expect(row.locator(".badge")).to_have_text("Up")
        open_install_line()
        user.sees("pi-hall is installed already")
        with user.page.expect_response("**/monitors/pi-hall"):
            user.picture("installed-already")
        user.settle()
        expect(user.dialog).to_contain_text("Waiting for the line to be run")
        user.press("Done")
    (token,) = (each for each in site.call("GET", "/tokens")["tokens"] if each["role"] == "monitor")
    site.call("DELETE", f"/tokens/{token['id']}")
    expect(row).to_contain_text("Token revoked")
    expect(row).to_contain_text("run its new install line")


def test_a_row_shows_only_a_mode_that_the_monitor_is_in(visit, site):
    with flat.Air(site, ["pi-hall", "pi-study"]) as air:
        air.trouble = {"pi-hall": {"mode": "capture"}, "pi-study": {"takes_orders": False}}
        user = visit("monitors", "phone")
        expect(user.page.get_by_label("BLE mode of pi-study").locator("option")).to_have_text(
            ["Capture", "Idle"]
        )
        user.page.get_by_label("BLE mode of pi-hall").select_option("idle")
        user.sees("Told to idle, but still in capture")
    monitors = site.call("GET", "/monitors")
    monitors["monitors"][0]["radios"][0] |= {"status": "down", "mode": "idle"}  # without the wait for it
    user.page.route("**/monitors", lambda route: route.fulfill(json=monitors))
    mode = user.page.get_by_label(f"BLE mode of {monitors['monitors'][0]['name']}")
    expect(mode.locator("option:checked")).to_have_text("Not known")
    mode.scroll_into_view_if_needed()
    user.picture("modes")
