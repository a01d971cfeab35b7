"""The plan editor."""

import io

import pytest
import shapely
from PIL import Image, ImageDraw
from playwright.sync_api import expect

from tests.browser import flat
from tests.browser.browsers import in_both_browsers
from tests.daemons import eventually


def zones(site):
    return {zone["name"]: zone["polygon"] for zone in site.call("GET", "/zones")["zones"]}


def near(points, metres=0.06):
    return [pytest.approx(point, abs=metres) for point in points]


def test_each_edit_of_a_zone_is_saved_and_can_be_undone_and_redone(visit, site):
    site.call("PUT", "", {"doorways": [["hall", "study"]]})
    user = visit("plan")
    user.tap((12, 3))
    user.drag((15, 5), (13, 4.5))
    expect(user.button("Undo reshaping study")).to_be_visible()
    user.drag((12.5, 0), (12, 1))  # the dot on an edge
    eventually(lambda: zones(site)["study"] == near([[10, 0], [12, 1], [15, 0], [13, 4.5], [10, 5]]))
    user.picture("reshaping")
    user.press("Rename")
    user.answer("Rename", name="Lab 1/2 #3?")
    user.press("Merge")
    user.dialog.get_by_label("hall").check()
    user.picture("merge")
    user.answer("Merge")
    merged = zones(site)
    assert set(merged) == {"kitchen", "Lab 1/2 #3?"}
    assert min(x for x, _ in merged["Lab 1/2 #3?"]) == 5
    user.tap((2, 2))
    user.press("Delete")
    user.press("Undo deleting kitchen")
    for _ in range(4):
        user.page.keyboard.press("Control+z")
    expect(user.button("Undo")).to_be_disabled()
    assert zones(site) == flat.ROOMS
    assert site.call("GET")["settings"]["doorways"] == [["hall", "study"]]
    for _ in range(4):
        user.page.keyboard.press("Control+Shift+z")
    expect(user.button("Redo deleting kitchen")).to_be_visible()
    assert zones(site) == merged


def test_bad_input_is_explained_and_changes_nothing(visit, site):
    user = visit("plan")
    user.expects_refusal(422)
    user.press("Draw zone")
    user.tap((1, 1), (4, 1), (1, 4), (4, 4))
    user.press("Finish")
    user.sees("Add a corner that leads round")
    expect(user.dialog).to_have_count(0)
    user.press("Undo the last point")
    user.tap((3, -0.5))
    user.sees("Choose another corner")
    user.press("Select")
    user.tap((2, 2))
    user.drag((0, 0), (8, 2.5))
    user.sees("without crossing or touching itself. kitchen stays as it was")
    user.press("Rename")
    for name, why in (("..", "A browser cannot use"), ("hall", "is taken"), ("  ", "more than spaces")):
        user.fill(name=name)
        user.press("Rename")
        expect(user.dialog.get_by_role("alert")).to_contain_text(why)
    user.picture("refused")
    user.press("Cancel")
    plan = site.call("GET", "/floors/ground")
    user.upload("plan.png", flat.plan_png()[:99], "image/png")
    user.sees("not a whole PNG or JPEG")
    user.upload("plan.svg", flat.plan_svg()[:99], "image/svg+xml")
    user.sees("plan.svg is not a whole SVG")
    assert (zones(site), site.call("GET", "/floors/ground")) == (flat.ROOMS, plan)


def test_a_zone_that_surveys_name_is_not_deleted_unasked(visit, site):
    site.call("PUT", "/monitors/pi-kitchen", {"zone": "kitchen"})
    flat.add_survey(site, flat.survey_rows(1))
    user = visit("plan")
    user.tap((2, 2))
    user.press("Delete")
    user.sees("Survey rows carry its name")
    user.press("Cancel")
    assert zones(site) == flat.ROOMS

    user.press("Rename the floor")
    user.answer("Rename", name="first")
    user.press("Delete")
    user.answer("Delete")
    user.press("Undo deleting kitchen")
    expect(user.button("Undo renaming ground")).to_be_enabled()
    assert site.call("GET", "/monitors/pi-kitchen")["zone"] == "kitchen"
    assert all(
        zone["fingerprints"] == 6 for zone in site.call("GET", "/coverage/zones", radio="ble")["zones"]
    )
    assert zones(site) == flat.ROOMS
    user.press("Merge")
    user.sees("after it nor can your earlier edits")


def test_once_surveyed_a_dragged_monitor_is_asked_about(visit, site):
    def monitor():
        found = site.call("GET", "/monitors/pi-hall")
        return [found["x"], found["y"]], found["changed"]

    def drag(start, end, answer):
        user.drag(start, end)
        user.dialog.get_by_label(answer).check()
        user.picture("moved")
        user.answer("Save")
        eventually(lambda: [monitor()[0]] == near([end]))
        return monitor()[1]

    user = visit("plan")
    user.drag((7.5, 1), (6, 3))
    expect(user.button("Undo moving pi-hall")).to_be_visible()
    assert monitor() == (*near([[6, 3]]), None)
    flat.add_survey(site, flat.survey_rows(1))
    assert drag((6, 3), (9, 3), "only drawn in the wrong place") is None
    moved = drag((9, 3), (6, 1), "really been moved")
    assert moved
    assert drag((6, 1), (9, 1), "only drawn in the wrong place") == moved
    user.page.keyboard.press("Control+z")
    user.page.keyboard.press("Control+z")
    eventually(lambda: monitor() == (*near([[9, 3]]), None))


def test_a_corrected_scale_keeps_the_drawing_on_the_picture(visit, site):
    user = visit("plan")
    user.press("Set scale")
    user.tap((0, 2), (15, 2))
    user.answer("Set scale", metres=30)
    assert zones(site)["study"] == near([[20, 0], [30, 0], [30, 10], [20, 10]], 0.15)
    assert site.call("GET", "/monitors/pi-study")["changed"] is None
    user.press("Undo setting the scale")
    expect(user.button("Redo setting the scale")).to_be_visible()
    assert zones(site) == flat.ROOMS
    assert site.call("GET", "/floors/ground")["scale"]["metres_per_pixel"] == 1 / flat.PIXELS_PER_M


@pytest.mark.parametrize("y_up", [False, True])
def test_a_spot_in_the_picture_is_shown_at_its_metres(visit, site, y_up):
    picture = Image.new("RGB", (600, 400), "white")
    ImageDraw.Draw(picture).ellipse((490, 90, 510, 110), fill="red")
    picture.save(file := io.BytesIO(), "JPEG")
    user = visit("plan")
    user.press("Add a floor")
    user.answer("Add floor", name="attic")
    expect(user.page.get_by_role("heading", name="attic")).to_be_visible()
    user.upload("attic.jpg", file.getvalue(), "image/jpeg")
    user.press("Scale and origin")
    user.dialog.get_by_label("y runs up").set_checked(y_up)
    user.answer("Set scale", size=0.02, x=100, y=300)
    user.press("Zoom out")

    def is_red(metres):
        [pixel] = user.pixels([metres])
        red, green, _ = Image.open(io.BytesIO(user.page.screenshot())).convert("RGB").getpixel(pixel)
        return red - green > 100

    eventually(lambda: is_red((8, 4 if y_up else -4)))
    assert not is_red((7, 4 if y_up else -4))
    user.press("Turn the picture")
    expect(user.button("Undo turning the picture")).to_be_visible()
    eventually(lambda: is_red((-4, 8 if y_up else -8)))

    spot = [-4, 8 if y_up else -8]
    site.call("PUT", "/zones/loft", {"floor": "attic", "polygon": [spot, [0, 0], [-4, 0]]})
    site.call("PUT", "/monitors/pi-loft", {"floor": "attic", "x": spot[0], "y": spot[1]})
    user.page.reload()
    user.press("Turn the picture")
    user.picture("turning")
    user.answer("Turn")
    turned = [-8, -4 if y_up else 4]  # where a second quarter turn takes the spot
    monitor = site.call("GET", "/monitors/pi-loft")
    assert zones(site)["loft"][0] == [monitor["x"], monitor["y"]] == turned
    user.press("Undo turning the picture")
    eventually(lambda: zones(site)["loft"][0] == spot)


def test_an_svg_becomes_pixels_and_its_script_never_runs(visit, site):
    user = visit("plan")
    asked = []
    user.page.on("request", lambda request: asked.append(request.url))
    script = "<script>console.error('the script ran')</script>"
    linked = f'<image href="{user.url}/healthz" onerror="console.error(\'the handler ran\')"/>'
    user.upload("plan.svg", flat.plan_svg(script + linked), "image/svg+xml")
    user.sees("The picture has no scale yet")  # it is of another size than the last
    stored = Image.open(io.BytesIO(site.request("GET", "/floors/ground/plan").content))
    assert (stored.format, stored.size) == ("PNG", (3000, 1000))
    assert [stored.getpixel((x, 500))[3] for x in (500, 1000)] == [0, 255]  # a room and a wall, as styled
    assert f"{user.url}/healthz" not in asked
    user.press("Undo uploading the plan")
    user.sees("The picture is 15.0 m by 5.0 m")


def test_the_keyboard_alone_draws_a_zone_and_moves_a_monitor(visit, site):
    user = visit("plan")
    keys = user.page.keyboard
    user.button("Draw zone").press("Enter")
    user.stage().focus()
    user.settle()
    for key in ("Space", "ArrowRight", "Space", "ArrowDown", "Space"):
        keys.press(key)
    user.picture("keyboard")
    keys.press("Enter")
    expect(user.dialog).to_be_visible()
    keys.type("alcove\n")
    first, second, third = eventually(lambda: zones(site).get("alcove"))
    assert [first] == near([[7.5, 2.5]])
    assert first[0] < second[0] == third[0]
    assert first[1] == second[1] < third[1]
    for _ in range(3):
        user.button("Monitor pi-hall").press("ArrowRight")
    eventually(lambda: site.call("GET", "/monitors/pi-hall")["x"] == 7.8)


def test_fingers_pan_and_pinch(visit):
    user = visit("plan", "phone")
    (x, y), (far, _) = user.pixels([(7.5, 2.5), (8.5, 2.5)])
    user.touch([(x - 20, y), (x - 40, y), (x - 60, y)], [(x + 20, y), (x + 40, y), (x + 60, y)])
    user.touch([(x, y), (x, y + 20), (x, y + 40)])
    middle, beside = user.pixels([(7.5, 2.5), (8.5, 2.5)])
    assert middle == pytest.approx((x, y + 40), abs=3)
    assert (beside[0] - middle[0]) / (far - x) == pytest.approx(3, rel=0.05)


@in_both_browsers
def test_a_drag_that_cannot_be_saved_goes_back_and_says_so(visit, site):
    def is_shown_at(name, point):
        box = user.button(name).bounding_box()
        return [(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)] == near(user.pixels([point]), 2)

    user = visit("plan")
    user.expects_refusal("ERR_")
    user.expects_problem("“")
    user.tap((12, 3))
    user.page.route("**/api/**", lambda route: route.abort())
    user.drag((15, 5), (13, 4.5))
    user.sees("“reshaping study” could not be saved")
    eventually(lambda: is_shown_at("Corner 3", (15, 5)))
    user.drag((7.5, 1), (6, 1))
    user.sees("“moving pi-hall” could not be saved")
    eventually(lambda: is_shown_at("Monitor pi-hall", (7.5, 1)))
    user.picture("plan-offline")
    site.call("PUT", "/zones/study", {"name": "office"})
    user.page.unroute("**/api/**")
    user.sees("office")
    expect(user.button("Undo")).to_be_disabled()


def test_a_zone_changes_floor_and_doorways_and_undo_shows_what_it_did(visit, site):
    def doorways():
        return sorted(map(sorted, site.call("GET")["settings"]["doorways"]))

    site.call("PUT", "/floors/first", {})
    user = visit("plan")
    user.tap((12, 3))
    user.press("Move")
    user.answer("Move", floor="first")
    expect(user.page.get_by_role("heading", name="first")).to_be_visible()
    assert site.call("GET", "/zones/study")["floor"] == "first"

    user.press("Change its doorways")
    user.dialog.get_by_label("hall").check()
    user.picture("doorways-dialog")
    user.answer("Save")
    assert doorways() == [["hall", "kitchen"], ["hall", "study"]]  # those that touch stay joined
    user.press("ground")
    user.tap((7, 3))
    user.sees("From hall: kitchen, study.")
    user.picture("doorways")
    user.press("Change its doorways")
    user.dialog.get_by_label("kitchen").uncheck()
    site.call("PUT", "", {"doorways": [*doorways(), ["kitchen", "study"]]})
    user.answer("Save")
    assert doorways() == [["hall", "study"], ["kitchen", "study"]]
    user.press("Join all that touch")
    eventually(lambda: doorways() == [])

    user.press("first")
    user.page.keyboard.press("Control+z")
    user.sees("Undid joining all zones that touch, on ground.")
    expect(user.page.get_by_role("heading", name="ground")).to_be_visible()
    assert len(doorways()) == 2


def test_on_a_phone_no_monitor_covers_a_zones_predicted_accuracy(visit, site):
    for name, x in zip(flat.MONITORS, (3, 7.5, 12.5), strict=True):
        site.call("PUT", f"/monitors/{name}", {"x": x, "y": 0.7})
    user = visit("plan", "phone")
    expect(user.page.locator(".zone-label .predicted")).to_have_count(3)
    user.picture("plan-labels")
    labels, monitors = (
        shapely.union_all(
            [
                shapely.box(box["x"], box["y"], box["x"] + box["width"], box["y"] + box["height"])
                for box in (each.bounding_box() for each in user.page.locator(selector).all())
            ]
        )
        for selector in (".zone-label", "button.monitor")
    )
    assert (labels & monitors).area == 0
