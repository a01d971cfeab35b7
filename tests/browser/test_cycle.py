"""From an empty server to a correct live room, with nothing done for the operator behind the page."""

import csv
import io
import re
import shlex
from urllib.parse import urlsplit

import httpx2
import pytest
from playwright.sync_api import expect

from tests.browser import flat
from tests.browser.user import JOB_MS
from tests.daemons import ADMIN_TOKEN, Server, eventually
from tests.harness import TAG


@pytest.fixture
def empty_server(tmp_path):
    with Server(tmp_path) as running:
        yield running


@pytest.mark.parametrize(
    ("engine", "screen"), [("chromium", "desktop"), ("chromium", "phone"), ("firefox", "desktop")]
)
def test_the_whole_cycle(empty_server, new_user, screen):
    user, site = new_user(empty_server.url, screen), empty_server.site("Elm Street")
    create_site(user)
    draw_plan(user, site)
    with flat.Air(site, monitors=()) as air:
        add_monitors(user, empty_server, air)
        enrol(user, air)
        walk(user, site, air)
        diagnose(user)
        watch(user, air)
    user.open("Overview")
    user.sees("This site is live.")


def next_step(user, title):
    user.open("Overview")
    step = user.page.locator(".steps li:not([data-done])").filter(has_text=title)
    expect(step).to_be_visible(timeout=JOB_MS)
    user.picture(f"overview-{title.split()[0].lower()}")
    user.press(re.compile("."), step)


def create_site(user):
    user.page.goto(user.url)
    user.fill(token=f" {ADMIN_TOKEN} ")
    user.picture("sign-in")
    user.press("Sign in")
    user.sees("Start with a site")
    user.picture("welcome")
    user.press("Create a site")
    user.answer("Create", name="Elm Street")


def draw_plan(user, site):
    next_step(user, "Draw the plan")
    user.sees("No floors yet")
    user.picture("no-floors")
    user.press("Add a floor")
    user.answer("Add floor", name="ground")
    if user.screen == "desktop":
        user.upload("plan.png", flat.plan_png(), "image/png")
    else:
        user.upload("plan.svg", flat.plan_svg(), "image/svg+xml")
    user.sees("click one end of a distance")
    user.tap((10, 5), (20, 5))  # until it has a scale, a picture is taken to be 30 m wide: this is the hall
    user.picture("scale")
    user.answer("Set scale", metres=5)
    user.sees(re.compile(r"The picture is (14\.9|15\.[01]) m by 5\.0 m"))
    for name, corners in flat.ROOMS.items():
        if name == "hall":
            user.tap(*corners, corners[0])
        else:
            user.drag(corners[0], flat.MIDDLES[name], corners[2])
        user.answer("Add zone", name=name)
    drawn = {zone["name"]: zone["polygon"] for zone in site.call("GET", "/zones")["zones"]}
    assert drawn == {
        name: [pytest.approx(corner, abs=0.15) for corner in corners] for name, corners in flat.ROOMS.items()
    }


def add_monitors(user, server, air):
    next_step(user, "Connect the monitors")
    user.sees("No monitors yet")
    user.picture("no-monitors")
    for name in flat.MONITORS:
        user.press("Add a monitor")
        user.answer("Add", name=name)
        *_, address, code = shlex.split(user.dialog.locator(".copyable code").inner_text())
        assert not re.match(r"localhost|127\.|0\.0\.0\.0|::1", urlsplit(address).hostname)
        user.picture("install")
        joined = httpx2.post(
            f"{server.url}/api/v1/join", headers={"Authorization": f"Bearer {code}"}, timeout=60
        ).json()
        air.clients[joined["monitor"]] = server.site(joined["site"], joined["token"])
        user.sees("It is connected and reporting.")
        user.press("Done")
    next_step(user, "Place the monitors")
    for name, place in flat.MONITORS.items():
        user.press(f"{name} Place")
        user.tap(place)
        expect(user.button(f"Undo placing {name}")).to_be_visible()
        placed = air.site.call("GET", f"/monitors/{name}")
        assert (placed["x"], placed["y"]) == pytest.approx(place, abs=0.1)
    user.picture("plan")


def enrol(user, air):
    air.places[TAG] = flat.MONITORS["pi-study"]
    user.open("Devices")
    user.picture("no-devices")
    user.press("Hold it near a monitor")
    user.answer("Listen", monitor="pi-study")
    expect(user.dialog.get_by_role("listitem").first).to_contain_text(TAG)
    user.picture("enrolment")
    user.press(re.compile(TAG))
    expect(user.dialog.get_by_label("Address", exact=True)).to_have_value(TAG)
    user.picture("enrol")
    user.answer("Enrol", name="keys")


def walk(user, site, air):
    """At a desk with the tag; on a phone, paired with a laptop."""
    next_step(user, "Survey the zones")
    user.sees("No surveys yet")
    user.picture("no-surveys")
    user.press("Start a walk")
    if user.screen == "phone":
        user.dialog.get_by_label("I carry a laptop").check()
    user.answer("Start")
    user.sees("Go to point 1 of 12, in kitchen")
    user.picture("walk-begun")
    if user.screen == "phone":
        air.laptop = flat.MIDDLES["kitchen"]
    user.sees("3 monitors heard")

    def recorded():
        return site.call("GET", "/walks")["walks"][0]

    for room, middle in flat.MIDDLES.items():
        air.places[TAG], air.laptop = middle, air.laptop and middle
        user.press("Fit to view")
        # A slow machine may let a stay run out before enough is recorded.
        while not any(zone["zone"] == room and zone["fingerprints"] >= 4 for zone in recorded()["zones"]):
            if user.button("Pause").is_disabled():
                user.tap(middle)
            user.page.wait_for_timeout(300)
        user.picture("walk")
        user.button("Pause").click(force=True)
        expect(user.button("Pause")).to_be_disabled()
    air.laptop = None
    user.press("Finish")
    user.answer("Finish and save")
    expect(user.card("Stored surveys")).to_contain_text("walk 1")


def diagnose(user):
    user.open("Overview")
    user.sees("fingerprints in the active map", timeout=JOB_MS)
    next_step(user, "Diagnose the map")
    user.sees("has not been diagnosed")
    user.picture("undiagnosed")
    user.press("Run a diagnosis")
    expect(user.page.get_by_role("progressbar")).to_be_visible()
    user.picture("diagnosing")
    expect(user.stage("Embedding")).to_be_visible(timeout=JOB_MS)
    expect(user.card("Advice")).to_contain_text(re.compile("Survey .* again"))  # each room has had one visit
    user.picture("diagnosed")


def watch(user, air):
    user.open("Live")
    user.press(re.compile("^keys"), user.page.get_by_role("complementary", name="Details"))
    for room in ("kitchen", "study"):
        air.places[TAG] = flat.MIDDLES[room]
        find_in(room, user, air.site)
    expect(user.page.locator(".zone-label")).to_have_text(["hall1", "kitchen", "study1"])
    expect(user.page.locator(".panel section", has_text="Heard by").locator("li").first).to_contain_text(
        "pi-study"
    )
    user.picture("live")
    user.press("History")
    stays = list(csv.DictReader(io.StringIO(user.download("Download", user.card("Device history")))))
    assert "kitchen" in [stay["zone"] for stay in stays]
    assert (stays[-1]["device"], stays[-1]["zone"], stays[-1]["end"]) == ("keys", "study", "")
    user.picture("history")


def find_in(room, user, site):
    pin = user.button(f"keys: {room}, present")
    expect(pin).to_be_visible()
    expect(user.page.locator(".panel .place")).to_have_text(room)
    (left, top), (right, bottom) = user.pixels(flat.ROOMS[room][::2])
    eventually(lambda: left < (at := pin.bounding_box())["x"] < right and top < at["y"] < bottom)
    eventually(
        lambda: (
            room
            in [event["zone"] for event in site.call("GET", "/events", order="newest", limit=1)["events"]]
        )
    )
