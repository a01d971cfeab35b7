"""A survey in the wrong unit, and going back after a merge, through the pages."""

import pytest
from playwright.sync_api import expect

from tests.browser import flat
from tests.browser.user import JOB_MS


def zones(site):
    return {zone["name"] for zone in site.call("GET", "/zones")["zones"]}


@pytest.mark.parametrize("screen", ["desktop", "phone"])
def test_a_survey_in_centimetres_waits_and_says_why(visit, site, screen):
    flat.add_survey(site, flat.survey_rows(1))
    live = flat.built(site)
    rows = [row | {"x": 100 * row["x"], "y": 100 * row["y"]} for row in flat.survey_rows(2)]
    user = visit("survey", screen)
    user.upload("tuesday.csv", flat.table(rows), "text/csv")
    user.answer("Import")
    expect(user.dialog).to_contain_text("in centimetres")
    user.picture("held-import")
    user.answer("Close")
    assert flat.built(site) == live
    for page in ("Overview", "Maps"):
        user.open(page)
        user.sees(f"Version {live + 1} of the BLE map waits")
        user.picture(f"held-{page.lower()}")
    user.press("Preview")
    expect(user.dialog).to_contain_text("readings of enrolled devices", timeout=30_000)
    with flat.Air(site):
        user.page.wait_for_timeout(3000)
        user.dialog.get_by_label("Include strangers").check()
        user.press("Try again")
        expect(user.dialog).to_contain_text("Mean confidence", timeout=JOB_MS)
    user.picture("preview")
    user.answer("Close")
    if screen == "phone":
        user.press("Accept")
        user.answer("Accept")
        user.sees(f"Version {live + 1} is locating devices")
    else:
        user.press("Set aside survey " + str(site.call("GET", "/surveys")["surveys"][1]["id"]))
        user.sees(f"Version {live + 2} is locating devices", timeout=30_000)
    expect(user.page.get_by_text("waits for an admin")).to_have_count(0)


@pytest.mark.parametrize("screen", ["desktop", "phone"])
def test_rolling_back_says_what_will_change_and_can_be_undone(visit, site, screen):
    flat.add_survey(site, flat.survey_rows(1))
    flat.built(site)
    site.call("POST", "/zones/living/merge", {"zones": ["kitchen", "hall"]})
    merged = flat.built(site)
    user = visit("maps", screen)
    user.double_click("Roll back")
    expect(user.dialog).to_contain_text("These zones come back: 'hall', 'kitchen'.")
    user.picture("roll-back")
    user.answer("Roll back")
    assert zones(site) == set(flat.ROOMS)
    user.sees(f"Rolled back from version {merged}.")
    user.picture("rolled-back")
    user.press("Follow the newest" if screen == "phone" else f"Return to version {merged}")
    user.answer("Activate")
    user.sees(f"Version {merged} is locating devices")
    assert zones(site) == {"living", "study"}
