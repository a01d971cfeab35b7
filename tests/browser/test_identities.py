"""Typos, secrets and monitors' claims, as the pages show them."""

import pytest
from playwright.sync_api import expect

from tests.harness import STRANGER, TAG

IRK = "ec0234a357c8ad05341010a60a397d9b"


@pytest.mark.parametrize("screen", ["desktop", "phone"])
def test_what_can_never_match_is_refused_and_what_was_never_heard_says_so(visit, site, screen):
    user = visit("devices", screen)
    user.press("Enter an address")
    user.fill(name="keys", address="DO:AA:BB:CC:DD:EE")
    user.expects_refusal("422")
    user.press("Enrol")
    user.sees("it has the letter O")
    user.picture("near-miss")
    user.answer("Enrol", address=TAG.replace(":", " "))
    expect(user.card("1 device")).to_contain_text("Never heard")
    user.picture("never-heard")
    batch = {"monitor": "pi-hall", "radio": "wifi", "batch": "1", "readings": [{"address": TAG, "rssi": -50}]}
    health = {"mode": "capture", "addresses": [STRANGER, "wrist-7"], "nearby_channels": [6, 6, 11]}
    health |= {"tune_s": 0.45, "listening_share": 0.7}
    site.call("POST", "/readings", batch | {"health": health})
    expect(user.card("1 device")).not_to_contain_text("Never heard")

    user.open("Monitors")
    user.sees(f"Its own, so not counted: {STRANGER}")
    user.sees("Votes for channel 6, 11")
    user.sees("Tunes in 450 ms, and listens 70% of the time")
    user.picture("claims")

    user.open("Settings")
    user.press("Add a device")
    user.answer("Opt out", irk=IRK, note="a visitor")
    expect(user.card("Opt-out list")).to_contain_text("Known by its IRK")
    assert IRK not in user.page.content()
    user.picture("opt-outs")
