"""Predicted accuracy on the Plan page."""

import re

import pytest
from playwright.sync_api import expect

from tests.browser import flat


def current(user):
    """The overall figure in percent, once it is for the plan as shown."""
    figure = user.page.locator(".toolbar .predicted:not([data-stale]) b")
    return int(figure.inner_text().rstrip("%"))


def test_the_figures_follow_a_drag_and_are_marked_while_they_are_stale(visit, site):
    user = visit("plan")
    spread = current(user)
    assert spread == pytest.approx(100 * site.call("POST", "/prediction")["accuracy"], abs=0.51)
    user.sees("not a measurement")
    expect(user.page.locator(".zone-label .predicted:not([data-stale])")).to_have_count(3)

    held = []
    user.page.route("**/prediction", lambda route: held.append(route))
    start, *way = user.pixels([flat.MONITORS["pi-study"], (9, 3), (3, 3)])
    user.page.mouse.move(*start)
    user.page.mouse.down()
    for pixel in way:
        user.page.mouse.move(*pixel, steps=5)
    expect(user.page.locator(".zone-label .predicted[data-stale]")).to_have_count(3)
    user.picture("prediction-stale")
    assert len(held) == 1, "a drag makes no queue"
    held[0].continue_()  # its answer is for a place that the monitor has since left
    while len(held) < 2:
        user.settle()
    expect(user.page.locator(".toolbar .predicted")).to_contain_text("Updating")
    user.page.unroute("**/prediction")
    assert current(user) < spread - 3
    assert site.call("GET", "/monitors/pi-study")["x"] == 14, "it is still being dragged"
    user.page.mouse.up()
    user.press("Undo moving pi-study")
    expect(user.page.locator(".toolbar .predicted:not([data-stale]) b")).to_have_text(f"{spread}%")


@pytest.mark.parametrize("screen", ["desktop", "phone"])
def test_a_suggested_monitor_is_added_and_taken_back(visit, site, screen):
    site.call("DELETE", "/monitors/pi-study")
    user = visit("plan", screen)
    before = current(user)
    user.fill(add=3)
    expect(user.page.get_by_role("img", name="against the number of monitors")).to_be_visible()
    user.picture("prediction")
    user.press(re.compile("Add suggested monitor 1, in study"))
    user.answer("Add")
    user.sees("with 3 monitors")
    assert current(user) > before
    assert 10 < site.call("GET", "/monitors/pi-study")["x"] < 15
    user.press("Undo adding pi-study")
    user.sees("with 2 monitors")

    user.page.get_by_text("Zones with no wall between them").click()
    for zone in ("hall", "kitchen"):
        user.card("Predicted accuracy").get_by_label(zone, exact=True).check()
    opened = current(user)
    assert opened < before
    user.page.reload()
    assert current(user) == opened


def test_a_lost_connection_shows_no_old_figures_and_is_recovered_from(visit):
    user = visit("plan")
    user.expects_refusal("ERR_FAILED")
    with_walls = current(user)
    user.page.route("**/prediction", lambda route: route.abort())
    user.fill(walls=0)
    user.sees("There is no prediction. The server cannot be reached.")
    expect(user.page.locator(".predicted")).to_have_count(0)
    user.page.unroute("**/prediction")
    assert current(user) < with_walls
