"""Finding what is wrong with a map, and mending it in place."""

import io
import re

from PIL import Image, ImageChops
from playwright.sync_api import expect

from tests.browser import flat
from tests.browser.user import JOB_MS
from tests.daemons import eventually


def diagnosed(user, button):
    user.press(button)
    finished(user)


def finished(user):
    expect(user.page.get_by_role("progressbar")).to_be_visible()
    expect(user.page.get_by_role("progressbar")).to_have_count(0, timeout=JOB_MS)
    expect(user.stage("Embedding")).to_be_visible()


def redraws(user, label, action):
    def look():
        user.settle()
        return Image.open(io.BytesIO(user.stage(label).screenshot())).convert("RGB")

    before = look()
    action()
    eventually(lambda: ImageChops.difference(before, look()).getbbox(), what=f"{label} to change")


def test_the_views_are_linked_and_an_outlier_is_excluded_from_its_own_survey(visit, site):
    slipped = list(flat.survey_rows(2))
    slipped[4] |= {name: slipped[-1][name] for name in flat.MONITORS}  # taken in the study, labelled kitchen
    unplaced = ({key: row[key] for key in row if key not in ("x", "y")} for row in flat.survey_rows(3))
    _, second, _ = (flat.add_survey(site, rows) for rows in (flat.survey_rows(1), slipped, unplaced))
    site.call("PATCH", f"/surveys/{second}", {"excluded_rows": [1], "name": "evening walk"})
    first_version = flat.built(site)
    user = visit("diagnose")
    diagnosed(user, "Run a diagnosis")

    redraws(user, "Embedding", lambda: user.drag(*flat.ROOMS["hall"]))
    user.sees("18 rows selected in hall")
    user.picture("selected")
    user.page.mouse.click(*user.pixels([(14.6, 4.6)])[0])  # in a zone, and at no point
    user.sees("18 rows selected in study")
    user.press("Clear")
    [job] = (job["id"] for job in site.call("GET", "/jobs")["jobs"] if job["kind"] == "diagnose")
    views = site.call("GET", f"/jobs/{job}/files/views.json")
    x, y = views["projections"][0]["coordinates"][
        views["projections"][0]["index"].index(len(views["rows"]["row"]) - 1)
    ]
    redraws(user, "Floor plan", lambda: user.page.mouse.click(*user.pixels([(x, -y)], "Embedding")[0]))
    user.sees("1 row selected in study")
    user.press("Clear")
    for layer in ("Arrows", "Colours", "Signal"):
        redraws(user, "Floor plan", lambda: user.press(layer))  # noqa: B023
        user.picture(layer.lower())
    choose = user.page.get_by_role("combobox")
    for name, value in (("Monitor", "pi-study"), ("Projection", "pca"), ("Representation", "raw")):
        redraws(user, "Embedding", lambda: choose.and_(user.page.get_by_label(name)).select_option(value))  # noqa: B023

    reader = visit("diagnose", "phone", "read")
    reader.sees("Row 5 of evening walk")
    reader.picture("reader")
    expect(reader.button(re.compile("Exclude|Relabel|Merge|Propose"))).to_have_count(0)

    outlier = user.card("Outliers").get_by_role("listitem").filter(has_text="Row 5 of evening walk")
    user.press("Exclude", outlier)
    user.picture("findings")
    user.answer("Exclude")
    assert [survey["excluded_rows"] for survey in site.call("GET", "/surveys")["surveys"]] == [[], [1, 5], []]
    expect(outlier).to_contain_text("Excluded")
    expect(user.button(re.compile("Exclude|Relabel"), outlier)).to_have_count(0)
    reader.sees("Excluded")
    user.press(f"Compare with version {first_version}")
    expect(user.dialog).to_contain_text("Right zone", timeout=JOB_MS)
    user.picture("compare")
    user.answer(f"Roll back to version {first_version}")
    expect(user.dialog).to_contain_text("1 row is no longer excluded")
    user.answer("Roll back")
    assert site.call("GET")["maps"] == {"ble": first_version}
    user.open("Maps")
    user.sees(f"Version {first_version} is pinned")
    user.picture("maps")
    user.press("Follow the newest")
    user.answer("Activate")
    user.sees(f"Version {first_version + 1} is locating devices")
    user.press("Rebuild")
    user.sees(f"Version {first_version + 2} is locating devices")
    user.press("Roll back")
    user.answer("Roll back")
    user.sees(f"Version {first_version + 1} is pinned")

    site.call("PATCH", f"/surveys/{second}", {"excluded_rows": []})
    user.open("Diagnose")
    user.press("Relabel", outlier)
    user.picture("relabel")
    user.answer("Relabel")  # as the zone that its signals fit
    expect(outlier).to_contain_text("Relabelled")
    [label] = site.call("GET", f"/surveys/{second}")["relabelled_rows"]
    assert (label["row"], label["zone"], label["x"]) == (5, "study", None)
    user.open("Survey")
    user.press("Restore the original labels of evening walk")
    eventually(lambda: not site.call("GET", f"/surveys/{second}")["relabelled_rows"], what="the labels")


def test_zones_that_overlap_are_merged_after_a_closer_look(visit, site):
    for seed in (1, 2, 3):
        # Two names for one room, which nothing can tell apart.
        rows = enumerate(flat.survey_rows(seed))
        flat.add_survey(
            site,
            (
                row | {"zone": "den"} if row["zone"] == "study" and (at + seed) % 2 else row
                for at, row in rows
            ),
        )
    flat.built(site)
    user = visit("diagnose")
    diagnosed(user, "Run a diagnosis")
    user.press("Show", user.card("Overlaps"))
    user.sees("18 rows selected")
    diagnosed(user, "Zoom to 2 zones")
    user.picture("zoomed")
    (left, _), (right, _) = user.pixels([(10, 0), (15, 0)])
    assert right - left > user.stage().bounding_box()["width"] / 2
    user.drag(*flat.ROOMS["study"])
    user.sees("18 rows selected")
    user.press("Show all zones")
    user.drag((0, 0), (15, 0), (15, 5), (0, 5))
    user.sees("54 rows selected")
    user.press("Merge", user.card("Overlaps"))
    user.answer("Merge", name="library")
    flat.built(site)
    assert set(site.call("GET", "/maps")["maps"][-1]["coverage"]) == {"kitchen", "hall", "library"}
    expect(user.card("Overlaps")).to_contain_text("Done")
    expect(user.button("Merge")).to_have_count(0)
    user.picture("merged")


def test_proposed_zones_are_accepted(visit, site):
    for room in flat.ROOMS:
        site.call("DELETE", f"/zones/{room}")
    for seed in (1, 2, 3):
        flat.add_survey(site, flat.survey_rows(seed, zones=False))
    flat.built(site)
    user = visit("diagnose")
    diagnosed(user, "Run a diagnosis")
    user.press("Arrows")
    user.drag(*flat.ROOMS["hall"])
    user.page.get_by_label("Projection").select_option("isomap")  # one that has to be made first
    finished(user)
    user.sees("18 rows selected")
    expect(user.button("Arrows")).to_have_attribute("aria-pressed", "true")
    user.press("Proposed")
    expect(user.page.get_by_label("Projection")).to_have_value("isomap")
    user.picture("proposed")
    version = flat.built(site)
    user.press("Accept zones")
    user.answer("Accept")
    assert flat.built(site) == version + 1
    zones, coverage = site.call("GET", "/zones")["zones"], site.call("GET", "/maps")["maps"][-1]["coverage"]
    assert len(zones) > 1
    assert {(zone["name"], zone["floor"]) for zone in zones} == {(name, "ground") for name in coverage}
    assert sum(zone["fingerprints"] for zone in coverage.values()) == 54
    expect(user.card("Advice")).to_contain_text("Done")
    expect(user.button("Accept zones")).to_have_count(0)
