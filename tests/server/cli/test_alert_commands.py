"""The register, rules, alerts and receivers from the command line."""

import pytest

from roomprint_shared.errors import BadInputError, UnavailableError
from tests.harness import STRANGER, TAG
from tests.peers import MailServer, Receiver

pytestmark = pytest.mark.slow


def words(result):
    return " ".join(result.stdout.split())


def test_a_register_is_imported_searched_and_listed_with_rooms(flat, roomprint):
    with pytest.raises(BadInputError, match="1 bad row"):
        roomprint("import-devices", "-", input="name,address\nbed,\n")
    table = f"name,address,type\nbed,{STRANGER},Bed\n"
    assert "Would enrol 1 device: bed." in roomprint("import-devices", "-", "--dry-run", input=table).stderr
    assert "Enrolled 1 device: bed." in roomprint("import-devices", "-", input=table).stderr
    roomprint("enrol", "tag", "--type", "Pump", "--tag", "icu", "--tag", "leased")
    flat.hear({TAG: "hall"}, 6, step=2, battery_percent=80)
    listed = words(roomprint("devices", "pump"))
    assert f"tag {TAG} Pump icu, leased present hall 2027-01-1" in listed
    assert "80%, 2027-01-1" in listed
    assert "bed" not in listed
    assert (
        "Unchanged: 2 rows."
        in roomprint("import-devices", "-", input=roomprint("devices", "--csv").stdout).stderr
    )


def test_from_a_rule_to_a_closed_alert(flat, roomprint):
    with pytest.raises(BadInputError, match="with its unit"):
        roomprint("rule", "set", "slow", "stayed", "--for", "10")
    assert (
        "No enrolled device matches"
        in roomprint("rule", "set", "slow", "stayed", "--for", "1.5h", "--tag", "x").stderr
    )
    assert "slow stayed tag x 1 h 30 min all 0" in words(roomprint("rule", "list"))
    roomprint("rule", "set", "slow", "--tag", "", "--for", "2s", "--zone", "hall")
    flat.hear({TAG: "hall"}, 10, step=2)
    roomprint("acknowledge", 1)
    assert "acknowledged slow tag has stayed for more than 2 s, and is in hall." in words(roomprint("alerts"))
    roomprint("close-alert", 1)
    roomprint("rule", "delete", "slow", "--yes")
    assert "No alert is open." in roomprint("alerts").stderr
    assert "by_hand" in roomprint("alerts", "--since", "2027-01-15", "--csv").stdout


def test_receivers_are_set_and_tested(flat, roomprint):
    with MailServer("secret") as mail, Receiver() as receiver:
        roomprint("notifier", "set", "desk", input=f"{mail.url}\n")
        roomprint("notifier", "test", "desk")
        assert [message["subject"] for message in mail.messages] == ["[home] Test"]
        assert roomprint("webhook", "set", "log", receiver.url, "--zone", "hall").stdout.startswith("whsec_")
        receiver.status = 500
        with pytest.raises(UnavailableError, match="answered 500"):
            roomprint("webhook", "test", "log")
    assert "desk E-Mail 0" in words(roomprint("notifier", "list"))
    assert "zone hall 0" in words(roomprint("webhook", "list"))
