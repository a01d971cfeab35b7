"""The verdict on the Diagnose page, and the same figure in a comparison."""

from playwright.sync_api import expect

from tests.browser import flat
from tests.browser.test_diagnose import diagnosed
from tests.browser.user import JOB_MS


def test_nothing_is_green_until_it_can_be_judged_and_a_version_has_one_figure(site, visit):
    unplaced = ({key: row[key] for key in row if key not in ("x", "y")} for row in flat.survey_rows(1))
    flat.add_survey(site, unplaced)
    flat.built(site)
    user = visit("diagnose")
    diagnosed(user, "Run a diagnosis")
    user.sees("This map cannot be judged yet")
    expect(user.page.locator("main [data-tone=good]")).to_have_count(0)
    user.picture("unjudged")

    flat.add_survey(site, flat.survey_rows(2))
    version = flat.built(site)
    diagnosed(user, "Diagnose it")
    newest = max(job["id"] for job in site.call("GET", "/jobs")["jobs"] if job["kind"] == "diagnose")
    verdict = site.call("GET", f"/jobs/{newest}")["result"]["verdict"]
    user.sees(verdict["sentence"])
    user.sees(verdict["tracking"])
    user.picture("verdict")

    flat.add_survey(site, flat.survey_rows(3))
    flat.built(site)
    user.press(f"Compare with version {version}")
    likely = (
        f"{verdict['figure']:.0%}{100 * verdict['range']['low']:.0f}\N{EN DASH}{verdict['range']['high']:.0%}"
    )
    expect(user.dialog).to_contain_text(likely, timeout=JOB_MS)
    expect(user.dialog.get_by_text("No clear change")).to_be_in_viewport(ratio=1)
    user.picture("compare-figures")
