"""Correcting a device's room on the Live page."""

import pytest
from playwright.sync_api import expect

from tests.browser import flat
from tests.harness import TAG


@pytest.mark.parametrize("screen", ["desktop", "phone"])
def test_one_tap_corrects_the_room_and_another_undoes_it(visit, site, screen):
    flat.add_survey(site, flat.survey_rows(1))
    site.call("PUT", "/devices/keys", {"address": TAG})
    flat.built(site)
    with flat.Air(site):
        user = visit("live?device=keys", screen)
        place = user.page.locator("aside .place")
        expect(place).to_have_text("kitchen")
        user.press("study")
        expect(place).to_have_text("study")
        user.sees("for this device")
        user.press("Another room…")
        user.answer("It is there", name="<b>pantry</b>")
        expect(place).to_have_text("<b>pantry</b>")
        user.picture("corrected")
        for left in (1, 0):
            user.press("Undo")
            expect(user.page.locator(".corrections li")).to_have_count(left)
        expect(place).to_have_text("kitchen")
