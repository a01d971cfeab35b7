"""Pages while the server hangs, stops and comes back."""

import re
import signal

import pytest
from playwright.sync_api import expect

from tests.browser import flat
from tests.daemons import ADMIN_TOKEN, Server, eventually
from tests.harness import TAG


@pytest.mark.parametrize(("engine", "screen"), [("chromium", "phone"), ("firefox", "narrow")])
def test_stale_data_looks_stale_and_pages_recover(new_user, tmp_path, screen):
    with Server(tmp_path) as server:
        site = server.site()
        site.call("PUT", "", {"recipe": {"tune": False, "interpolation": "none"}})
        flat.draw(site)
        site.call("PUT", "/devices/keys", {"address": TAG})
        flat.add_survey(site, flat.survey_rows(1))
        flat.built(site)
        with flat.Air(site):
            user = new_user(server.url, screen).sign_in(ADMIN_TOKEN, "home/live?device=keys")
            user.expects_refusal("ERR_")
            state, warning = user.page.locator("aside .badge"), user.page.locator(".stale-warning")
            expect(state).to_have_text("Present")
            user.button("History").scroll_into_view_if_needed()

        server.process.send_signal(signal.SIGSTOP)
        try:
            # A request that timed out would have left the age at over 30 s.
            expect(warning).to_contain_text("The server is not answering.")
            expect(user.page.locator("aside time")).to_have_text(re.compile(r"^([5-9]|[12]\d) s ago$"))
            expect(warning).to_be_in_viewport(ratio=1)
            expect(state).to_have_text(re.compile("^Was "))
            user.picture("hung")
        finally:
            server.process.send_signal(signal.SIGCONT)
        expect(warning).to_have_count(0)

        user.open("Settings")  # it loads its data only once
        server.kill()
        expect(warning).to_contain_text("The server cannot be reached.")
        user.open("Live")
        user.sees("This page could not be loaded")
        server.start()
        expect(user.page.locator("aside .item")).to_contain_text("keys")
        expect(warning).to_have_count(0)
        user.page.goto("about:blank")


def test_a_sign_in_link_and_an_enrolment_outlast_a_cut_network(server, site, new_user):
    user = new_user(server.url)
    user.expects_refusal("ERR_")
    user.page.route("**/api/**", lambda route: route.abort())
    user.page.goto(f"{server.url}/#token={ADMIN_TOKEN}")
    user.sees("No answer from the server")
    user.page.unroute("**/api/**")
    expect(user.page.get_by_role("navigation")).to_be_visible()

    with flat.Air(site):
        eventually(lambda: any(each["radios"] for each in site.call("GET", "/monitors")["monitors"]))
        user.page.goto(f"{server.url}/#/{site.name}/devices")
        user.press("Hold it near a monitor")
        user.answer("Listen")
        user.sees(TAG)
        user.context.set_offline(True)
        expect(user.dialog).to_contain_text("this may be out of date", use_inner_text=True)
        countdown = user.dialog.get_by_role("progressbar")
        expect(countdown).not_to_have_text(countdown.inner_text())
        user.picture("enrolment-offline")
        user.press(re.compile(TAG))
        expect(user.dialog.get_by_label("Address", exact=True)).to_have_value(TAG)


def test_every_page_warns_of_a_hung_or_stopped_server_and_recovers(new_user, tmp_path):
    def all_warn(words):
        for page in pages.values():
            expect(page.locator(".stale-warning")).to_contain_text(words)
            expect(page.locator(".stale-warning")).to_be_in_viewport(ratio=1)

    def all_recover():
        for title, page in pages.items():
            expect(page.locator(".stale-warning")).to_have_count(0)
            expect(page.get_by_role("heading", level=1)).to_be_visible()
            expect(page.get_by_role("link", name=title, exact=True).first).to_have_attribute(
                "aria-current", "page"
            )

    with Server(tmp_path) as server:
        site = server.site()
        site.call("PUT", "", {})
        flat.draw(site)
        site.call("PUT", "/devices/keys", {"address": TAG})
        first = new_user(server.url).sign_in(ADMIN_TOKEN, "home/overview")
        users = {"Overview": first}
        for title in first.page.get_by_role("navigation").get_by_role("link").all_inner_texts()[1:]:
            users[title] = new_user(server.url).sign_in(ADMIN_TOKEN, "home/overview")
            users[title].open(title)
        assert {"History", "Alerts", "Signals", "Settings"} <= users.keys()
        pages = {title: user.page for title, user in users.items()}
        for user in users.values():
            user.expects_refusal("ERR_")

        server.process.send_signal(signal.SIGSTOP)
        try:
            all_warn("The server is not answering.")
        finally:
            server.process.send_signal(signal.SIGCONT)
        all_recover()
        server.kill()
        all_warn("The server cannot be reached.")
        server.start()
        all_recover()
        for page in pages.values():
            page.goto("about:blank")
