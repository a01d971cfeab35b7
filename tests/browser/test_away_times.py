import pytest

from tests.harness import TAG


@pytest.mark.parametrize("screen", ["desktop", "phone"])
def test_away_times_are_set_for_a_site_and_a_device(visit, site, screen):
    site.call("PUT", "/devices/keys", {"address": TAG})
    user = visit("devices", screen=screen)
    user.press("Edit keys")
    user.answer("Save", away="900")
    assert site.call("GET", "/devices/keys")["away_after_s"] == 900
    user.press("Edit keys")

    user = visit("settings", screen=screen)
    field = user.page.get_by_label("Away after, in seconds")
    field.fill("45")
    field.press("Enter")
    user.sees("Saved.")
    assert site.call("GET", "")["settings"]["away_after_s"] == 45
