"""The Overview leads from an empty site to live rooms, with no plan or survey."""

import re
from contextlib import closing

import pytest
from playwright.sync_api import expect

from tests.browser import flat
from tests.daemons import ADMIN_TOKEN
from tests.harness import TAG


@pytest.mark.parametrize("screen", ["desktop", "phone"])
def test_rooms_go_live_from_the_monitors_rooms_alone(server, new_user, screen):
    with closing(server.site(name := f"new-{screen}")) as site:
        site.call("PUT", "", {})
        user = new_user(server.url, screen).sign_in(ADMIN_TOKEN, f"{name}/overview")
        step = user.page.locator("[aria-current=step]")
        expect(step).to_contain_text("Connect the monitors")
        with flat.Air(site) as air:
            air.places[TAG] = flat.MIDDLES["study"]
            expect(step).to_contain_text("No room yet for pi-hall, pi-kitchen, pi-study")
            user.picture("overview-rooms")
            user.press(re.compile("."), step)
            for monitor in flat.MONITORS:
                user.page.get_by_title(f"Change the zone of {monitor}").click()
                user.answer("Save", name=monitor.removeprefix("pi-"))
            user.open("Overview")
            expect(step).to_contain_text("Enrol a device")
            user.sees("The map is active")
            site.call("PUT", "/devices/keys", {"address": TAG})
            user.sees("This site is live.")
            expect(user.card("Make it better")).to_contain_text("0 of 4")
            site.call("POST", "/devices/keys/corrections", {"zone": "study"})
            user.sees("1 correction so far")
            expect(user.card("Make it better")).to_contain_text("0 of 4")
            user.picture("overview-live")
        user.page.goto("about:blank")
        site.call("DELETE")
