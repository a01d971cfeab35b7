"""Signing in with a password, signing out of every tab, and the audit page."""

import re

import pytest
from playwright.sync_api import expect

from tests.daemons import ADMIN_TOKEN, eventually
from tests.harness import TAG

PASSWORD, OTHER = "a few unrelated words", "some quite different ones"


def sign_in(user, name, password):
    user.press("Account")
    user.fill(username=name, password=password)
    user.press("Sign in")


def fits(user):
    return user.page.evaluate("document.documentElement.scrollWidth") == user.page.viewport_size["width"]


@pytest.mark.parametrize("screen", ["desktop", "phone"])
def test_an_admin_makes_an_account_whose_owner_signs_in_and_changes_its_password(
    visit, server, new_user, screen
):
    admin = visit("accounts", screen)
    admin.press("New account")
    admin.fill(name="Alice", password=PASSWORD, again=OTHER)
    admin.press("Create")
    admin.sees("The two passwords differ")
    admin.picture("new-account")
    admin.answer("Create", again=PASSWORD)
    expect(admin.button("Edit alice")).to_be_visible()
    admin.picture("accounts")

    alice = new_user(server.url, screen)
    alice.expects_refusal(401)
    alice.page.goto(server.url)
    sign_in(alice, "Alice", OTHER)
    alice.sees("The name or the password is wrong")
    alice.sees("roomprint reset-password")
    alice.picture("sign-in")
    assert fits(alice)
    alice.fill(password=PASSWORD)
    alice.press("Sign in")
    alice.sees("Strangers are in the counts only")
    if screen == "phone":
        alice.press("Menu")
    alice.picture("reader")
    alice.press("Change password")
    alice.answer("Change", current=PASSWORD, password=OTHER, again=OTHER)
    alice.sees("Your password is changed")
    alice.page.reload()
    alice.sees("Devices in zones")

    admin.press("Edit alice")
    admin.answer("Save", role="survey")
    alice.sees("Your session has ended")
    sign_in(alice, "alice", OTHER)
    expect(alice.page.locator("nav a")).to_have_text(["Overview", "Monitors", "Survey", "Live"])


def test_signing_out_signs_out_every_tab_and_ends_their_sessions(server, site, new_user):
    site.call("POST", "/accounts", {"name": "bob", "password": PASSWORD, "role": "read"})
    user = new_user(server.url)
    user.expects_refusal(401)
    user.page.goto(server.url)
    sign_in(user, "bob", PASSWORD)
    user.sees("Devices in zones")
    linked, away = user.context.new_page(), user.context.new_page()
    for tab in (linked, away):
        tab.goto(f"{server.url}/#token={ADMIN_TOKEN}")
        expect(tab.get_by_role("button", name="Sign out")).to_be_visible()
    away.goto(f"{server.url}/healthz")  # it keeps its token, and runs no script of ours

    linked.get_by_role("button", name="Sign out").click()
    away.go_back()
    for tab in (user.page, linked, away):
        expect(tab.get_by_role("heading", name="Sign in")).to_be_visible()
        assert tab.evaluate("sessionStorage.getItem('roomprint.token')") is None
    eventually(
        lambda: "sign out" in [e["action"] for e in site.call("GET", "/audit", who="account bob")["entries"]]
    )

    sign_in(user, "bob", PASSWORD)
    user.sees("Devices in zones")
    user.page.reload()
    user.sees("Devices in zones")


@pytest.mark.parametrize("screen", ["desktop", "phone"])
def test_the_audit_page_shows_who_looked_at_a_device(visit, site, screen):
    name = "<b>Zoë's</b> keys"
    for _ in range(55):
        site.call("PUT", "/zones/kitchen", {})
    site.call("PUT", "/devices/keys", {"address": TAG, "name": name})
    site.call("PUT", "", {"retention": {"history_days": 90}})
    for _ in range(3):
        site.call("GET", "/events", device=name)
    user = visit("audit?scope=site", screen)
    rows = user.page.locator("tbody tr")
    expect(rows).to_have_count(50)
    user.sees("3 times, until")
    user.picture("audit")
    assert fits(user)
    user.press("Show older")
    user.sees("PUT /floors/ground")
    user.press(name)
    expect(rows).to_have_count(2)
    user.page.get_by_label("Kind").select_option("read")
    expect(rows).to_have_text([re.compile("Read site audit log"), re.compile("ADMIN_TOKEN.*List events")])
    user.page.get_by_label("Up to").fill("2020-01-01")
    user.sees("No entries")
