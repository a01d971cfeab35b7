"""Monitors' gains and a self-survey's links."""

import re

from playwright.sync_api import expect

from tests.browser import flat
from tests.browser.user import JOB_MS
from tests.daemons import eventually
from tests.harness import TAG


def gain(site, monitor):
    return site.call("GET", f"/monitors/{monitor}")["radios"][0]["gain_db"]


def test_a_gain_is_typed_and_measured_and_links_are_shown(visit, site):
    site.call("PUT", "/devices/keys", {"address": TAG})
    flat.add_survey(site, flat.survey_rows(1))
    flat.built(site)
    with flat.Air(site):
        user = visit("signals")
        user.sees("No self-survey yet")
        user.press("Set the gain of pi-kitchen")
        site.call("PUT", "/monitors/pi-kitchen", {"gains_db": {"ble": 2}})
        user.fill(gain=12)
        user.press("Save")
        user.sees("“Gain” is now 2")
        user.answer("Save")
        user.sees("+12.0 dB")

        user.press("Measure on a walk")
        user.answer("Start")
        user.press("Pick a zone")
        user.press(re.compile("^kitchen"))
        eventually(lambda: site.call("GET", "/walks")["walks"][0]["fingerprints"] >= 10)
        user.expects_refusal(404)  # a refresh of the walk may be on its way
        user.press("Finish")
        user.picture("finish-gains")
        user.answer("Finish and save")
        user.sees("The gains were last measured", timeout=JOB_MS)
        assert gain(site, "pi-kitchen") < 11  # it reads no louder than in the survey
        assert len(site.call("GET", "/surveys")["surveys"]) == 1

        user.press("Self-survey")
        user.answer("Run")
        links = user.card("Links").locator("tbody tr")
        expect(links).to_have_count(6, timeout=JOB_MS)
    user.page.get_by_label("Links of").select_option("pi-hall")
    user.page.reload()
    expect(links).to_have_count(4)
    expect(links.first).to_contain_text(re.compile(r"pi-hall.*(6[89]|7[012]) dBm"))
    links.last.scroll_into_view_if_needed()
    user.picture("signals")
    phone = visit("signals", "phone", "read")
    phone.stage().scroll_into_view_if_needed()
    phone.picture("signals")
    expect(phone.button("Measure on a walk")).to_have_count(0)
