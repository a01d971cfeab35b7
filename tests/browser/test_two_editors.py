"""Two tabs on one site. The older never undoes the newer's work unasked, and an action is all or nothing."""

import pytest
from playwright.sync_api import expect

from tests.browser import flat
from tests.daemons import eventually
from tests.harness import STRANGER, TAG, box


@pytest.fixture
def tabs(visit):
    """Opens a page twice, and waits until both show this text."""

    def opened(page, text, screen="desktop"):
        older, newer = visit(page, screen), visit(page)
        for user in (older, newer):
            user.sees(text)
        older.expects_refusal("(412|404)")
        return older, newer

    return opened


def named(site, kind):
    return {thing["name"]: thing for thing in site.call("GET", f"/{kind}")[kind]}


def draw(user, *corners):
    user.press("Draw zone")
    user.drag(*corners)


def test_a_zone_of_the_same_name_is_not_destroyed(tabs, site):
    older, newer = tabs("plan", "The picture is")
    draw(newer, (1, 1), (2, 2))
    newer.answer("Add zone", name="pantry")
    theirs = named(site, "zones")["pantry"]

    draw(older, (11, 1), (13, 3))
    older.fill(name="pantry")
    # A slow server: the page asks for the plan a second time before it has the first answer.
    held = []
    older.page.route("**/doorways", lambda route: held.append(route) if len(held) < 2 else route.continue_())
    older.press("Add zone")
    eventually(lambda: older.settle() or len(held) == 2)
    held[0].continue_()
    older.page.wait_for_timeout(300)
    assert not older.page.get_by_text("already exists").count()  # or a retry would use the old plan
    held[1].continue_()
    older.sees("The zone 'pantry' already exists, so nothing was saved")
    older.picture("conflict-zone")
    older.press("Add zone")
    older.sees("is taken")
    older.answer("Add zone", name="closet")  # the outline was kept
    assert named(site, "zones")["pantry"] == theirs
    assert named(site, "zones")["closet"]["polygon"][0] == pytest.approx([11, 1], abs=0.1)


def test_a_renamed_floor_is_not_brought_back(tabs, site):
    older, newer = tabs("plan", "The picture is")
    newer.press("Rename the floor")
    newer.answer("Rename", name="first")

    older.tap((12, 3))
    older.drag((15, 5), (13, 4.5))
    older.sees("Someone else has")
    expect(older.page.get_by_role("heading", name="first")).to_be_visible()
    assert list(named(site, "floors")) == ["first"]
    assert named(site, "zones")["study"]["polygon"] == flat.ROOMS["study"]

    draw(older, (1, 1), (2, 2))
    site.call("PUT", "/floors/first", {"name": "second"})
    older.fill(name="pantry")
    for message in ("renamed or deleted the floor 'first'", "this cannot be saved"):
        older.press("Add zone")
        older.sees(message)
    assert list(named(site, "floors")) == ["second"]


def test_undo_leaves_someone_elses_later_edit_alone(tabs, site):
    older, newer = tabs("plan", "The picture is")
    older.drag((7.5, 1), (6, 3))
    expect(older.button("Undo moving pi-hall")).to_be_visible()
    older.tap((12, 3))
    older.drag((15, 5), (13, 4.5))
    expect(older.button("Undo reshaping study")).to_be_visible()
    site.call("PUT", "/zones/study", {"polygon": box(10, 14)})
    newer.tap((2, 2))
    newer.press("Delete")
    expect(newer.button("Undo deleting kitchen")).to_be_visible()

    older.press("Undo reshaping study")
    older.sees("can no longer be undone")
    older.press("Undo moving pi-hall")
    eventually(lambda: named(site, "monitors")["pi-hall"]["x"] == 7.5)
    assert {name: zone["polygon"] for name, zone in named(site, "zones").items()} == {
        "hall": flat.ROOMS["hall"],
        "study": box(10, 14),
    }


def test_rescaling_turning_and_their_undo_are_one_request_and_one_version_each(visit, site):
    flat.add_survey(site, flat.survey_rows(1))
    writes = []
    user = visit("plan")

    def note(request):
        if request.method != "GET" and not request.url.endswith("/prediction"):  # which changes nothing
            writes.append(request.url)

    user.page.on("request", note)
    user.press("Scale and origin")
    site.call("PUT", "/zones/shed", {"floor": "ground", "polygon": box(15, 16)})  # the page does not know it
    version, before = flat.built(site), named(site, "zones")
    user.dialog.get_by_label("Keep zones and monitors").check()
    user.answer("Set scale", size=0.04)
    assert named(site, "zones")["shed"]["polygon"] == [[30, 0], [32, 0], [32, 10], [30, 10]]
    assert flat.built(site) == version + 1
    user.press("Turn the picture")
    user.dialog.get_by_label("Turn only the picture").check()
    user.answer("Turn")
    user.press("Undo turning the picture")
    user.press("Undo setting the scale")
    expect(user.button("Redo setting the scale")).to_be_visible()
    assert (named(site, "zones"), flat.built(site), len(writes)) == (before, version + 2, 4)


@pytest.mark.parametrize("screen", ["desktop", "phone"])
def test_a_deleted_device_is_not_brought_back(tabs, site, screen):
    site.call("PUT", "/devices/keys", {"address": TAG})
    older, newer = tabs("devices", "keys", screen)
    older.press("Edit keys")
    newer.press("Edit keys")
    newer.answer("Save", address=STRANGER)
    older.dialog.get_by_label("It is a fixture").check()
    older.answer("Save")
    assert [named(site, "devices")["keys"][field] for field in ("address", "fixture")] == [STRANGER, True]

    older.press("Edit keys")
    older.fill(name="car keys")
    newer.page.reload()
    newer.press("Delete keys")
    newer.answer("Delete")
    older.press("Save")
    older.sees("Someone else has renamed or deleted this")
    expect(older.dialog.get_by_label("Name")).to_have_value("car keys")
    older.picture("conflict-device")
    assert named(site, "devices") == {}


@pytest.mark.parametrize("screen", ["desktop", "phone"])
def test_retention_is_not_cut_from_800_days_to_90_unasked(tabs, site, screen):
    def stored():
        retention = site.call("GET")["settings"]["retention"]
        return retention["history_days"], retention["enrolled_days"]

    def save(user, **fields):
        user.fill(**fields)
        user.press("Save", user.card("Retention"))

    site.call("PUT", "", {"retention": {"history_days": 90}})
    older, newer = tabs("settings", "Retention", screen)
    save(newer, history_days=800)
    newer.sees("Saved.")
    save(older, enrolled_days=14)
    expect(older.page.locator("[name=history_days]")).to_have_value("800")
    assert stored() == (800, 14)

    save(newer, history_days=1000)
    eventually(lambda: stored() == (1000, 14))
    save(older, history_days=900)  # more than this tab shows, and less than is stored
    older.sees("“Events and occupancy, in days” is now 1000")
    older.picture("conflict-retention")
    save(older)
    older.sees("from 1000 to 900")
    assert stored() == (1000, 14)
    older.answer("Keep less")
    assert stored() == (900, 14)
