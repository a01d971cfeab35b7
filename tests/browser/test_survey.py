"""Walking with a phone, and tables in and out."""

import re
import time
from contextlib import closing

import pytest
from playwright.sync_api import expect

from tests.browser import flat
from tests.browser.browsers import in_both_browsers
from tests.daemons import eventually
from tests.harness import TAG


@pytest.fixture
def walker(server, site, new_user, engine):
    token = site.call("POST", "/tokens", {"role": "survey"})["token"]
    with closing(server.site(site.name, token)) as surveyor:  # a survey token can use only its own walks
        walk = surveyor.call("POST", "/walks", {"radio": "ble"})["id"]
    screen = "narrow" if engine == "firefox" else "phone"
    user = new_user(server.url, screen).sign_in(token, f"{site.name}/survey?walk={walk}")
    user.sees("Go to point 1")
    user.page.get_by_text("Signals and options").click()
    user.page.get_by_label("Time at each point").select_option("60")
    user.page.get_by_text("Signals and options").click()
    return user


def marks(site):
    return site.call("GET", "/walks")["walks"][0]["marks"]


def test_marks_outlast_a_dead_spot_and_a_reload_and_keep_their_times(walker, site):
    walker.expects_refusal("ERR_FAILED")
    walker.page.route("**/walks/*/marks**", lambda route: route.abort())
    before = time.time()
    walker.press("I am at point 1")
    after = time.time()
    walker.sees("No connection")
    walker.tap((7, 2), (12, 3))
    walker.sees("3 marks kept here")
    walker.press("Take back")
    walker.sees("Go to point")  # the stay before it does not resume
    walker.picture("offline")
    walker.page.reload()
    walker.sees("No connection")
    assert marks(site) == []
    walker.page.wait_for_timeout(3000)
    walker.page.unroute("**/walks/*/marks**")
    expect(walker.page.get_by_text("No connection")).to_have_count(0)

    asked = time.time()
    found = [mark for mark in marks(site) if mark["kind"] != "pause"]
    assert [(mark["kind"], mark["floor"], round(mark["x"])) for mark in found] == [
        ("stay", "ground", 1),
        ("stay", "ground", 7),
    ]
    # Dated when it was made, give or take the time that requests took, and not when it was sent.
    assert asked - after - 2.5 < found[0]["age"] < time.time() - before


def test_a_mark_whose_answer_is_lost_is_stored_once(walker, site):
    def lose_the_answer(route):
        route.fetch()
        route.abort()

    walker.expects_refusal("ERR_FAILED")
    walker.page.route("**/walks/*/marks**", lose_the_answer, times=2)
    walker.press("Pick a zone")
    walker.press(re.compile("^hall"))
    walker.sees("No connection")
    expect(walker.page.get_by_text("No connection")).to_have_count(0)
    assert [mark["zone"] for mark in marks(site)] == ["hall"]


def test_a_slow_mark_is_not_overtaken_by_the_next(walker, site):
    held = []
    walker.page.route("**/walks/*/marks**", lambda route: held.append(route), times=1)
    walker.press("I am at point 1")
    walker.press("Pause")
    walker.page.wait_for_timeout(1000)
    with walker.page.expect_response(lambda answer: '"pause"' in (answer.request.post_data or "")):
        held[0].continue_()
    assert [mark["kind"] for mark in marks(site)] == ["stay", "pause"]


def test_a_refused_mark_pauses_the_recording_and_the_surveyor_is_told(walker, site):
    walker.expects_refusal(409)
    walker.press("Pick a zone")
    walker.press(re.compile("^kitchen"))
    eventually(lambda: marks(site))
    path = f"/walks/{site.call('GET', '/walks')['walks'][0]['id']}"
    site.call("POST", f"{path}/scans", {"scans": [{"id": "in the kitchen", "rssi": {"pi-kitchen": -40}}]})
    site.call("PUT", "/zones/study", {"name": "office"})
    walker.press("Pick a zone")
    walker.press(re.compile("^study"))
    expect(walker.page.get_by_role("alert")).to_contain_text("Nothing was recorded at study")
    walker.sees("'study' has been renamed or deleted")
    walker.picture("refused-mark")

    walk = site.call("POST", f"{path}/scans", {"scans": [{"id": "in the study", "rssi": {"pi-study": -40}}]})
    assert [mark["kind"] for mark in walk["marks"]] == ["stay", "pause"]
    assert {zone["zone"]: zone["fingerprints"] for zone in walk["zones"]} == {
        "kitchen": 1,
        "hall": 0,
        "office": 0,
    }
    walker.press("Pick a zone")
    walker.press(re.compile("^office"))
    walker.sees("Stroll around office")


def test_a_stay_ends_by_itself_on_the_page_and_on_the_server(walker, site):
    """So a phone that sleeps or dies after a tap labels nothing wrongly."""
    walker.press("I am at point 1")
    walker.sees("Stand here")
    [mark] = eventually(lambda: marks(site))
    assert mark["seconds"] == 60
    path = f"/walks/{site.call('GET', '/walks')['walks'][0]['id']}"
    site.call("DELETE", f"{path}/marks/{mark['id']}")
    site.call("POST", f"{path}/marks", mark | {"id": "the same, 100 s ago", "age": 100})
    scans = [{"id": str(age), "age": age, "rssi": {"pi-hall": -60}} for age in (90, 70, 20)]
    site.call("POST", f"{path}/scans", {"scans": scans})
    walker.sees("Go to point 2")
    walker.sees("2 fingerprints")
    for zone in flat.ROOMS:
        site.call("POST", f"{path}/marks", {"id": zone, "kind": "stay", "zone": zone, "seconds": 1})
    walker.sees("Each zone needs two visits, so finish this walk and start another.")


def test_lines_are_marked_corner_by_corner(walker, site):
    walker.page.get_by_text("Signals and options").tap()
    walker.press("Walk lines")
    walker.page.reload()
    walker.sees("Go to point 1")
    walker.press("Fit to view")
    walker.tap((1, 2), (9, 2))
    walker.sees("Walk straight")
    walker.press("Pause")
    eventually(lambda: [mark["kind"] for mark in marks(site)] == ["move", "move", "pause"])
    walker.press("Discard the walk")
    walker.expects_refusal(404)  # a refresh may be on its way
    walker.answer("Discard")
    walker.sees("No surveys yet")
    assert site.call("GET", "/walks")["walks"] == []


def places(site):
    return [(round(mark["x"]), mark["seconds"]) for mark in marks(site) if mark["kind"] != "pause"]


@in_both_browsers
def test_slips_of_the_thumb_lose_nothing(walker, site):
    site.call("PUT", "/zones/study", {"polygon": [[10, 0], [12, 0], [12, 5], [10, 5]]})
    walker.page.reload()
    walker.sees("Go to point 1")
    walker.press("Fit to view")
    walker.tap((7, 6.5))
    walker.sees("off the plan")
    walker.tap((14, 2))
    walker.sees("That spot is in no zone")
    walker.picture("walk-in-no-zone")
    walker.press("Cancel")
    walker.page.mouse.dblclick(*walker.pixels([(2, 1)])[0])
    walker.tap((7, 2))
    eventually(lambda: places(site) == [(2, 60), (7, 60)])
    walker.press("Finish")
    walker.press("Cancel")
    walker.sees("Stand here")
    assert marks(site)[-1]["kind"] == "stay"

    path = f"/walks/{site.call('GET', '/walks')['walks'][0]['id']}"
    site.call("POST", f"{path}/scans", {"scans": [{"id": "in the hall", "rssi": {"pi-hall": -40}}]})
    walker.double_click("Take back")
    walker.sees("Took back the mark in hall.")
    eventually(lambda: site.call("GET", path)["fingerprints"] == 0)
    assert places(site) == [(2, 60)]
    walker.picture("walk-taken-back")
    walker.page.reload()
    walker.press("Put back")
    walker.sees("1 fingerprint")
    assert places(site) == [(2, 60), (7, 60)]

    walker.press("Finish")
    walker.answer("Finish and save")
    expect(walker.card("Stored surveys")).to_contain_text("walk")
    walker.page.evaluate("history.back()")
    walker.page.wait_for_timeout(1000)
    assert "walk=" not in walker.page.url
    assert walker.page.get_by_text("Survey saved").count() <= 1


@pytest.mark.parametrize(("method", "ending"), [("POST", "/finish"), ("DELETE", "")])
def test_marks_that_missed_the_end_of_their_walk_are_named(walker, site, method, ending):
    walker.expects_refusal("(ERR_|409|404)")
    walker.press("Pick a zone")
    walker.press(re.compile("^kitchen"))
    eventually(lambda: marks(site))
    path = f"/walks/{site.call('GET', '/walks')['walks'][0]['id']}"
    site.call("POST", f"{path}/scans", {"scans": [{"id": "in the kitchen", "rssi": {"pi-kitchen": -40}}]})
    walker.context.set_offline(True)
    walker.press("Take back")
    walker.press("Pick a zone")
    walker.press(re.compile("^hall"))
    walker.sees("1 mark kept here")
    site.call(method, path + ending)
    walker.context.set_offline(False)
    walker.sees("ended before this browser could send all")
    walker.page.reload()
    walker.sees(re.compile("Nothing was recorded at hall .* what you took back at kitchen"))
    walker.picture("walk-unsent")
    walker.press("OK")
    expect(walker.page.get_by_role("alert")).to_have_count(0)


def test_a_table_is_imported_exported_and_set_aside(visit, site):
    user = visit("survey")
    user.expects_refusal(422)
    user.upload("notes.csv", b"pi-hall,pi-study\n-50,-60\n", "text/csv")
    user.press("Import")
    expect(user.dialog.get_by_role("alert")).to_contain_text("zone")
    user.press("Cancel")
    user.upload("monday.csv", flat.table(flat.survey_rows(1)), "text/csv")
    user.answer("Import")
    expect(user.card("BLE coverage").get_by_text("1 visit")).to_have_count(3)
    user.picture("surveys")
    exported = user.download("Export monday.csv")
    assert site.request("POST", "/surveys?radio=wifi", content=exported).json()["fingerprints"] == 18
    user.page.get_by_label("Use monday.csv").click()
    eventually(lambda: not site.call("GET", "/surveys")["surveys"][0]["enabled"])
    user.upload("copy.csv", exported.encode(), "text/csv")
    user.answer("Import")
    expect(user.page.get_by_text("already stored as monday.csv. It is set aside")).to_be_visible()
    user.picture("survey-repeated")
    user.press("Delete monday.csv")
    expect(user.dialog).to_contain_text("that only it created")
    user.picture("survey-delete")


def test_the_phones_link_opens_the_survey_with_its_device_and_no_more(visit, server, site, new_user):
    site.call("PUT", "/devices/Tag +1 & é", {"address": TAG})
    user = visit("survey")
    user.press("Use a phone")
    user.answer("Make the link")
    expect(user.page.get_by_role("img", name="QR code")).to_be_visible()
    user.picture("phone-link")
    token = user.dialog.locator(".copyable code").inner_text().partition("#token=")[2]
    phone = new_user(server.url, "phone").sign_in(token)
    phone.press("Menu")
    phone.picture("menu")
    expect(phone.page.get_by_role("navigation").get_by_role("link")).to_have_text(
        ["Overview", "Monitors", "Survey", "Live"]
    )
    phone.page.reload()
    phone.press("Start a walk")
    phone.answer("Start")
    assert site.call("GET", "/walks")["walks"][0]["device"] == "Tag +1 & é"
