"""From a spreadsheet of devices to an acknowledged alert."""

from playwright.sync_api import expect

from tests.daemons import eventually
from tests.harness import STRANGER, TAG
from tests.peers import MailServer
from tests.traffic import Traffic


def test_a_register_a_rule_a_notifier_and_an_alert(visit, site):
    for monitor, zone in (("m1", "kitchen"), ("m2", "hall"), ("m3", "study")):
        site.call("PUT", f"/monitors/{monitor}", {"zone": zone})
    user = visit("devices")
    table = (
        f"name,address,type,tags,notes\n<b>pump</b>,{TAG},Infusion pump,pump; leased,Service due in May\nbed,"
    )
    user.upload("assets.csv", table.encode(), "text/csv")
    user.sees("row 2 (line 3)")
    user.picture("devices-bad-rows")
    user.press("Close")
    user.upload("assets.csv", f"{table}{STRANGER},Bed,,".encode(), "text/csv")
    user.sees("2 devices will be enrolled")
    user.answer("Import")
    user.press("Edit bed")
    user.picture("devices-edit")
    user.answer("Save", tags="ward 2, spare", notes="One\nTwo")
    assert [site.call("GET", "/devices/bed")[field] for field in ("tags", "notes")] == [
        ["ward 2", "spare"],
        "One\nTwo",
    ]
    user.page.get_by_label("Search devices").fill("Leased pump")
    assert "bed" not in user.download("Export")

    user.open("Alerts")
    with MailServer("secret") as mail, Traffic([site], {TAG: "hall"}):
        user.press("New notifier")
        user.answer("Save", name="desk", url=mail.url)
        user.press("Test desk")
        user.sees("The test was delivered.")
        user.press("New webhook")
        user.answer("Save", name="pager", url="http://127.0.0.1:9/")
        user.press("Close")
        user.press("New rule")
        user.answer("Next", kind="stayed")
        user.dialog.get_by_text("Tags", exact=True).click()
        user.dialog.get_by_label("pump", exact=True).check()
        user.picture("alerts-rule")
        user.answer("Save", name="Pump left lying", minutes=0.05)
        user.sees("<b>pump</b> has stayed for more than 3 s, and is in hall.")
        eventually(lambda: len(mail.messages) == 2)
        user.picture("alerts")
        phone = visit("alerts", screen="phone")
        phone.press("Acknowledge")
        phone.sees("Acknowledged by")
        phone.picture("alerts")
        site.call(
            "POST",
            "/readings",
            {
                "monitor": "m2",
                "radio": "ble",
                "batch": "battery",
                "readings": [{"address": TAG, "rssi": -45, "battery_volts": 2.9}],
            },
        )
        phone.open("Devices")
        phone.sees("2.90 V")
        phone.picture("devices-register")
    user.press("Edit Pump left lying")
    user.dialog.get_by_label("It is switched on").uncheck()
    user.answer("Save")
    assert site.call("GET", "/rules/Pump left lying")["tags"] == ["pump"]
    user.press("Closed")
    user.sees("No longer applies")
    user.open("Devices")
    expect(user.page.get_by_label("Search devices")).to_have_value("Leased pump")
    user.sees("1 of 2 devices")
    user.picture("devices-register")
