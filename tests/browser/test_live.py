"""Live and the Overview say what is not listened to, and Live keeps the user's place."""

import itertools
import re

import pytest
from playwright.sync_api import expect

from tests.browser import flat
from tests.browser.browsers import in_both_browsers
from tests.daemons import eventually
from tests.harness import TAG


def test_monitors_that_are_not_capturing_are_seen_not_to_be(visit, site):
    site.call("PUT", "/devices/keys", {"address": TAG})
    site.call("PUT", "/monitors/pi-study", {"floor": "attic"})
    flat.add_survey(site, flat.survey_rows(1))
    flat.built(site)
    with flat.Air(site):
        user = visit("overview")
        user.sees("This site is live.")
        site.call("PUT", "/mode", {"mode": "idle", "floor": "attic"})
        user.sees("Only part of this site is live.")
        user.open("Live")
        user.sees("No monitor is capturing on the floor attic")
        site.call("PUT", "/mode", {"mode": "capture"})
        site.call("PUT", "/mode", {"mode": "idle", "monitor": "pi-hall"})
        user.sees("Not capturing: pi-hall (idle).")
        expect(user.page.locator(".monitor[data-stopped]")).to_have_attribute("title", "pi-hall: idle")
        user.picture("one-idle")

        site.call("PUT", "/mode", {"mode": "idle"})
        user.sees("Devices in zones: not known")
        user.open("Overview")
        user.sees("This site is not live.")
        user.picture("not-live")


def test_a_device_has_one_state_in_the_lists_and_in_its_detail(visit, site):
    site.call("PUT", "/devices/keys", {"address": TAG})
    user = visit("live")
    # As after a restart: it has been heard, no tracker knows it, and no monitor listens.
    devices = {"devices": [site.call("GET", "/devices/keys") | {"never_heard": False}]}
    user.page.route("**/devices", lambda route: route.fulfill(json=devices))
    assert site.call("GET", "/devices/keys/estimate")["state"] == "unavailable"
    for title in ("Devices", "Live"):
        user.open(title)
        expect(user.page.locator(".badge")).to_have_text("Unavailable")


def labels_are_apart(user):
    """Tags are placed for where their pins will come to rest, so they can touch while those glide."""
    boxes = user.page.locator(".pin .tag, .zone-label").evaluate_all(
        "all => all.map(each => each.getBoundingClientRect().toJSON()).filter(box => box.width)"
    )
    return len(boxes) > len(flat.ROOMS) + 4 and all(
        min(a["right"], b["right"]) <= max(a["left"], b["left"])
        or min(a["bottom"], b["bottom"]) <= max(a["top"], b["top"])
        for a, b in itertools.combinations(boxes, 2)
    )


# Puts a pin on a zone's count for an instant, and says which of the two is on top.
TOPMOST = """count => {
  const [pin, box] = [document.querySelector(".pin").parentElement, count.getBoundingClientRect()];
  const [x, y] = [box.x + box.width / 2, box.y + box.height / 2];
  const [origin, place] = [pin.parentElement.getBoundingClientRect(), pin.style.translate];
  pin.style.translate = `${x - origin.x}px ${y - origin.y}px`;
  count.style.pointerEvents = "auto";
  const stack = document.elementsFromPoint(x, y).map(each => each.className);
  [pin.style.translate, count.style.pointerEvents] = [place, ""];
  return stack.filter(name => name === "pin" || name === "count");
}"""


@pytest.mark.parametrize(("engine", "screen"), [("chromium", "phone"), ("firefox", "narrow")])
def test_the_users_place_is_kept(visit, site, screen):
    addresses = [f"c0:ff:ee:00:01:{number:02x}" for number in range(9)]
    for number, address in enumerate(addresses):
        site.call("PUT", f"/devices/tag {number}", {"address": address})
    flat.add_survey(site, flat.survey_rows(1))
    flat.built(site)
    with flat.Air(site) as air:
        air.places = {address: (1 + 1.6 * number, 1.5) for number, address in enumerate(addresses)}
        user = visit("live", screen)
        expect(user.page.locator(".pin")).to_have_count(9)
        user.picture("tags")
        eventually(lambda: labels_are_apart(user), what="the pins to settle with their tags apart")
        stack = user.page.locator(".zone-label .count").first.evaluate(TOPMOST)
        assert stack[:2] == ["count", "pin"]

        rows = user.page.locator("aside .item")
        user.page.get_by_label("Search devices").fill("Tag 8")
        user.press("Events")
        expect(user.page.locator(".events small").first).to_contain_text(re.compile(r"\d+ \w+ 20\d\d"))
        user.picture("events")
        user.press("Devices")
        expect(user.page.get_by_label("Search devices")).to_have_value("Tag 8")
        expect(rows).to_have_count(1)

        for _ in range(5):
            user.button("Zoom in").click()
        pin = user.page.locator(".pin[aria-label^='tag 8']")
        expect(pin).not_to_be_in_viewport()
        rows.press("Enter")
        expect(user.page.get_by_role("heading", name="tag 8")).to_be_focused()
        expect(pin).to_be_in_viewport()
        user.picture("chosen")
        user.page.evaluate("history.back()")
        expect(rows).to_be_focused()
        expect(user.page.get_by_label("Search devices")).to_have_value("Tag 8")

        user.expects_refusal("404")
        user.page.evaluate("location.hash += '&device=nobody'")
        user.sees("There is no device called “nobody”")


@in_both_browsers
def test_a_surveyor_corrects_a_room_and_a_double_click_acts_once(visit, site):
    site.call("PUT", "/devices/keys", {"address": TAG})
    flat.add_survey(site, flat.survey_rows(1))
    flat.built(site)
    with flat.Air(site):
        eventually(lambda: site.call("GET", "/devices/keys/estimate")["zone"])
        user = visit("live", role="survey")
        user.expects_problem("Type the name")
        user.press("study")
        user.sees("Type the name of the device first.")
        user.fill(device="keys")
        user.press("hall")
        user.sees("keys in hall")
        user.double_click("study")
        user.sees("keys in study")
        user.picture("surveyor")
        user.page.reload()
        user.double_click("Undo")
        user.sees("The correction is undone.")
        user.press("kitchen")
        user.sees("keys in kitchen")
        assert [each["zone"] for each in site.call("GET", "/corrections")["corrections"]] == [
            "hall",
            "kitchen",
        ]
