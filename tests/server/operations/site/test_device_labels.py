"""A deleted device's name and address leave every survey, however they were spelt."""

import gzip

import pytest

from roomprint.operations.site.device_labels import DeviceLabels
from roomprint.storage.models import Device
from tests.harness import survey_table

ADDRESS = "c0:ff:ee:00:00:99"
IRK = bytes.fromhex("ec0234a357c8ad05341010a60a397d9b")


@pytest.mark.parametrize(
    ("text", "left"),
    [
        ("ZOES_PHONE", "deleted-7"),
        ("Zoe\u0308's phone", "deleted-7"),
        ("C0FF.EE00.0099", "deleted-7"),
        ("70:81:94:0D:FB:AA", "deleted-7"),
        (f"irk:{IRK[::-1].hex()}", "irk:deleted-7"),
        ("TV", "deleted-7"),
        ("zoes-phone (pocket), then C0-FF-EE-00-00-99.csv", "deleted-7 (pocket), then deleted-7.csv"),
        ("Zoe's phone 2", None),
        ("Zoe's phone case", None),
        ("zoes phonebook", None),
        ("by the tv", None),
        ("", None),
    ],
)
def test_what_names_a_device(text, left):
    device = Device(id=7, name="Zoë's phone", address=ADDRESS, irk=IRK, former_labels=["tv"])
    assert DeviceLabels(device, others=["Zoe's phone case"]).neutralised(text) == (left or text)


def test_no_spelling_of_a_deleted_device_is_left_stored(harness):
    harness.call("PUT", "", {"recipe": {"tune": False, "interpolation": "none"}})
    harness.call("PUT", "/devices/carers-badge", {"address": ADDRESS})
    harness.call("PUT", "/devices/carers-badge", {"name": "marguerite", "address": "c0:ff:ee:00:00:98"})
    untouched = gzip.compress(survey_table(device="other").encode())
    tables = [survey_table(device=label) for label in ("Carers Badge", "MARGUERITE", "C0-FF-EE-00-00-99")]
    tables += [survey_table(device="phone") + "# walked with Marguerite\n", untouched]
    for table in tables:
        harness.call("POST", "/surveys?radio=ble&name=Marguerite.csv", content=table)
    walk = harness.call("POST", "/walks", {"radio": "ble"})["id"]
    scans = {"surveyor": "Marguerite", "scans": [{"id": "1", "rssi": {"m1": -50}}]}
    harness.call("POST", f"/walks/{walk}/scans", scans)
    harness.work()

    harness.call("DELETE", "/devices/marguerite")
    stored = harness.everything_stored().lower()
    assert [text for text in (b"carers", b"marguerite", b"c0-ff-ee", b"c0:ff:ee") if text in stored] == []
    surveys = harness.get("/surveys")["surveys"]
    assert [(s["name"], s["fingerprints"]) for s in surveys] == [("deleted-1.csv", 18)] * 5
    assert harness.request("GET", "/surveys/5/table").content == untouched
