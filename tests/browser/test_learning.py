import pytest

from tests.browser import flat


@pytest.mark.parametrize("screen", ["desktop", "phone"])
def test_a_new_monitor_shows_how_far_it_has_been_learned(visit, site, screen):
    flat.add_survey(site, flat.survey_rows(1))
    flat.built(site)
    site.call("POST", "/readings", {"monitor": "pi-landing", "radio": "ble", "batch": "1", "readings": []})
    user = visit("monitors", screen=screen)
    user.sees("Being learned from use: 0 of 3 zones.")
