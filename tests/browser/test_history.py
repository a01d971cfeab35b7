"""The History page, on the demo's simulated weeks."""

import csv
import io
import re
from datetime import UTC, datetime

import pytest
from playwright.sync_api import expect

from roomprint.demo.history import simulate


@pytest.fixture
def office(server, site):
    for name in ("cart", "badge"):
        site.call("PUT", f"/devices/{name}", {"address": name})
    site.call("PUT", "/zones/hall", {"groups": ["front"], "capacity": 12})
    simulate(server.data, site.name, ["cart", "badge"])
    return site


def downloaded(user, card):
    return list(csv.DictReader(io.StringIO(user.download("Download", user.card(card)))))


def test_a_manager_sets_the_site_up_and_reads_how_a_room_is_used(office, visit):
    user = visit("settings", timezone_id="America/New_York")
    user.card("Time").get_by_label("Time zone").select_option("Asia/Tokyo")
    user.fill(opening_hours="Mon-Fri 17:00-24:00")
    user.press("Save", user.card("Time"))
    user.sees("Saved.")
    user.open("Plan")
    user.page.locator("button.item", has_text="kitchen").first.click()
    user.press("Capacity and groups")
    user.picture("zone-use")
    user.answer("Save", capacity="10", groups="front, catering")
    assert office.call("GET", "/zones/kitchen")["groups"] == ["catering", "front"]

    user.open("History")
    user.press("30 days")
    expect(user.page.locator(".week [scope=row]")).to_have_count(7)
    assert user.page.locator(".plot .gap").count() >= 2  # before the weeks began, and the outage
    user.picture("history-month")
    user.page.get_by_label("Zone", exact=True).select_option("kitchen")
    user.press("Week")
    occupancy = user.card("Occupancy")
    expect(occupancy.locator("tbody tr")).to_have_count(1)
    expect(user.button("Week")).to_have_attribute("aria-pressed", "true")
    rows = downloaded(user, "Occupancy")
    assert {(row["zone"], row["start"][-6:]) for row in rows} == {("kitchen", "+09:00")}
    listened_s = sum(float(row["listened_s"]) for row in rows)
    mean = sum(float(row["mean"] or 0) * float(row["listened_s"]) for row in rows) / listened_s
    assert float(occupancy.locator("[data-label=Mean]").inner_text()) == pytest.approx(mean, abs=0.051)
    expect(occupancy.locator("[data-label=Peak]")).to_have_text(
        str(max(int(row["peak"] or 0) for row in rows))
    )

    plot = user.page.locator(".plot")
    plot.drag_to(plot, source_position={"x": 300, "y": 50}, target_position={"x": 500, "y": 50})
    expect(user.page).to_have_url(re.compile(r"place=zone%3Akitchen"))
    expect(user.page).to_have_url(re.compile(r"span=\d+\.\.\d+"))
    user.page.go_back()
    expect(user.button("Week")).to_have_attribute("aria-pressed", "true")

    day = rows[120]["start"][:10]
    user.page.get_by_label("To", exact=True).fill(day)
    expect(user.page).to_have_url(re.compile(r"span=\d{4}-"))
    expect(user.page.locator("[aria-busy]")).to_have_count(0)
    expect(user.button("Later")).to_be_enabled()
    assert downloaded(user, "Occupancy")[-1]["start"][:13] == f"{day}T23"
    user.page.get_by_label("Opening hours only").check()
    expect(user.page).to_have_url(re.compile("hours=open"))
    expect(user.page.locator(".week [scope=row]")).not_to_have_count(7)
    assert "How kitchen was used" in user.download("Report")


def test_a_phone_reads_the_chart_by_touch_and_a_stale_link_shows_no_other_device(office, visit):
    user = visit("history?span=604800&device=gone", "phone", "read")
    user.sees("This site has no device “gone”")
    expect(user.page.locator(".timeline")).to_have_count(0)
    user.page.get_by_label("Device", exact=True).select_option("cart")
    expect(user.page.locator(".timeline .gap").first).to_be_visible()
    user.picture("history-device")
    user.page.locator(".plot").tap(position={"x": 200, "y": 100})
    expect(user.page.locator(".readout")).to_contain_text("mean")
    user.picture("history-touched")
    user.press("Zoom in")
    expect(user.page).to_have_url(re.compile(r"span=\d+\.\.\d+"))
    assert user.page.evaluate("document.documentElement.scrollWidth") == 390


def test_head_counts_bring_estimated_people_and_take_them_away_again(office, visit):
    hours = office.call("GET", "/occupancy/periods", zone="hall", period="15min")["periods"]
    busiest = max(hours, key=lambda period: period["mean"] or 0)
    user = visit("history?span=604800")
    expect(user.card("Occupancy")).not_to_contain_text("people")
    user.press("Enter a head count")
    user.dialog.get_by_label("Zone").select_option("hall")
    user.fill(people="3", time=f"{datetime.fromtimestamp(busiest['start'] + 420, UTC):%Y-%m-%dT%H:%M}")
    user.picture("head-count")
    user.answer("Save")
    expect(user.card("Occupancy").locator("tbody tr", has_text="hall")).to_contain_text(
        re.compile(r"about \d")
    )
    assert {row["zone"] for row in downloaded(user, "Occupancy") if row["people"]} == {"hall"}
    assert "Mean people, estimated" in office.request("GET", "/report").text
    user.picture("history-people")
    user.press("Delete", user.card("Head counts"))
    user.answer("Delete")
    expect(user.card("Occupancy")).not_to_contain_text("people")
