"""The everyday commands, against the server in this process."""

import csv
import io

import pytest
from rich.console import Console

from roomprint.cli.commands import status
from roomprint_shared.errors import BadInputError, ConflictError, ForbiddenError, NotFoundError
from tests.harness import ROOMS, STRANGER, TAG, box, survey_table
from tests.peers import IRK


def test_a_site_is_set_up_from_nothing(harness, roomprint, tmp_path):
    (table := tmp_path / "walk.csv").write_text(survey_table() + "kitchen,1,1,phone,1,-45,-65,7\n")
    with pytest.raises(BadInputError, match="--site"):
        roomprint("status")
    token = roomprint("token", "monitor", "--monitor", "m1", site="home").stdout.strip()
    assert harness.call("GET", "/whoami", token=token)["monitor"] == "m1"
    assert "Nothing can be placed yet" in roomprint("status").stdout
    harness.call("PUT", "", {"recipe": {"tune": False, "interpolation": "none"}})
    said = roomprint("upload", table, "--radio", "ble").stderr
    assert all(words in said for words in ("warning: ", "19 fingerprints", "map is version 1"))
    exported = harness.request("GET", "/surveys/1/table?form=clean").text
    assert "already stored as survey 1." in roomprint("upload", "-", "--radio", "ble", input=exported).stderr
    assert "rp_" in roomprint("join-code", "Hall/Pi").stdout
    roomprint("mode", "beacon", "--monitor", "m1", "--radio", "ble")
    assert harness.post("m1", health={"mode": "capture", "problem": "it is stuck"})["mode"] == "beacon"
    shown = " ".join(roomprint("status").stdout.split())
    for words in ("ble version 1", "Hall/Pi never seen", "m1 ble up capture (asked: beacon)", "it is stuck"):
        assert words in shown
    with pytest.raises(ForbiddenError):
        roomprint("mode", "idle", token=harness.token("read"))


def test_status_names_only_the_zones_that_a_map_cannot_answer(harness, roomprint):
    harness.call("PUT", "", {"recipe": {"tune": False, "interpolation": "none"}})
    for name, zone in (("shed", {}), ("study", {"polygon": box(5, 10)})):
        harness.call("PUT", f"/zones/{name}", zone)
    harness.call("PUT", "/monitors/m1", {"zone": "kitchen"})
    harness.post("m1")
    harness.wait(1)
    assert "a survey or a monitor: shed, study\n" in roomprint("status").stdout
    harness.call("PUT", "/monitors/m1", {"x": 2, "y": 2})
    assert "a survey or a monitor: shed\n" in roomprint("status").stdout


def test_a_command_that_fails_leaves_no_site_behind(harness, roomprint):
    for command in (("upload", "-", "--radio", "ble"), ("join-code", "a\nb"), ("token", "monitor")):
        with pytest.raises(BadInputError):
            roomprint(*command, site="home", input="not a table")
    assert harness.get("/api/v1/sites")["sites"] == []
    assert "Created the site home." in roomprint("join-code", "m1", site="home").stderr
    harness.refused(
        403,
        "POST",
        "/api/v1/sites/other/tokens?create_site=true",
        {"role": "read"},
        token=harness.token("admin"),
    )


def test_a_map_that_cannot_be_built_is_an_error(harness, roomprint):
    def fail(*_):
        raise BadInputError("no luck")

    harness.runtime.jobs._runner = fail
    with pytest.raises(ConflictError, match=r"survey is stored.*no luck"):
        roomprint("upload", "-", "--radio", "ble", site="home", input=survey_table())


def test_devices_are_enrolled_by_address_key_and_proximity_and_forgotten(flat, roomprint):
    roomprint("enrol", "tv", "AA-BB-CC-00-00-01", "--fixture")
    assert IRK not in roomprint("enrol", "phone", "--irk", input=IRK + "\n").output
    with pytest.raises(NotFoundError, match="heard no device"):
        roomprint("enrol", "keys", "--near", "m1", "--seconds", 55)
    heard = [{"address": STRANGER, "rssi": -30}, {"address": "c0:00:00:00:00:09", "rssi": -70}]
    roomprint.meanwhile = lambda: flat.post("m1", heard)
    assert roomprint("enrol", "nobody", "--near", "m1", input="0\n").exit_code == 1
    roomprint("enrol", "keys", "--near", "m1", input="7\n1\n")
    assert flat.get("/monitors/m1/enrolment") == {"seconds_left": 0, "candidates": []}
    assert roomprint("forget", "tv", input="n\n").exit_code == 1
    roomprint("forget", "tag", "--yes")
    rows = [line.split() for line in roomprint("devices").stdout.splitlines()[2:]]
    assert rows == [
        ["keys", STRANGER, "never", "heard"],
        ["phone", "IRK", "never", "heard"],
        ["tv", "aa:bb:cc:00:00:01", "yes", "never", "heard"],
    ]


def test_devices_opt_out_by_address_or_key(flat, roomprint):
    with pytest.raises(BadInputError, match="letter O"):
        roomprint("opt-out", "DO:AA:BB:CC:DD:EE")
    roomprint("opt-out", STRANGER.replace(":", " "))
    said = roomprint("opt-out", "--irk", "--note", "visitor", input=f"<data>\n{IRK}\n</data>\n").output
    listed = roomprint("opt-outs").stdout
    assert [line.split() for line in listed.splitlines()[2:]] == [[STRANGER], ["yes", "visitor"]]
    assert IRK not in said + listed


def test_watching_prints_changes_and_names_stay_text(flat, roomprint):
    name = "=[bold]x[/] :smile: \x9b2J\u202e"
    spelt = r"=[bold]x[/] :smile: \x9b2J\u202e"
    flat.call("PUT", "/devices/tag", {"name": name})
    flat.hear({TAG: "kitchen", STRANGER: "hall"})
    roomprint.meanwhile = lambda: flat.hear({TAG: "study", STRANGER: "hall"}, 4)
    rows = list(csv.DictReader(io.StringIO(roomprint("watch", "--seconds", 6).stdout)))
    changes = {zone: [(r["devices"], r["enrolled"]) for r in rows if r["zone"] == zone] for zone in ROOMS}
    assert changes["kitchen"][0] == changes["study"][-1] == ("1", f"'{spelt}")
    assert changes["kitchen"][-1] == changes["study"][0] == ("0", "")
    assert len(rows) < 12
    (console := Console(file=io.StringIO(), width=200)).print(status._picture({name: (1, [name])}))
    assert console.file.getvalue().count(spelt) == 2
    assert spelt in roomprint("devices").stdout


def test_accounts_and_the_audit_log(harness, roomprint):
    def signs_in(password):
        return harness.request("POST", "/api/v1/session", {"name": "=sam", "password": password}).is_success

    harness.call("PUT", "", {})
    roomprint("account", "add", "=Sam", "read", "--strangers", input="the first password\n")
    roomprint("account", "add", "root", "admin", "--every-site", input="the first password\n")
    assert roomprint("account", "list").stdout.split()[-3:] == ["=sam", "read", "yes"]
    assert "root" in roomprint("account", "list", "--every-site").stdout
    roomprint("account", "change", "=sam", "--password", "--no-strangers", input="the second password\n")
    assert signs_in("the second password")
    if harness.settings.database_url is None:
        with pytest.raises(BadInputError, match="10 characters"):
            roomprint("reset-password", "=sam", "--data", harness.settings.data, input="short\n")
        roomprint("reset-password", "=SAM", "--data", harness.settings.data, input="the third password\n")
        assert signs_in("the third password")
        assert "reset password" in roomprint("audit", "--who", "the server's command line").stdout
    roomprint("account", "delete", "=sam")
    rows = list(csv.DictReader(io.StringIO(roomprint("audit", "--kind", "change", "--limit", 1).stdout)))
    assert [(row["request"], row["site"]) for row in rows] == [("DELETE /accounts/=sam", "home")]
    token = roomprint("token", "read", "--strangers").stdout.strip()
    assert harness.call("GET", "/whoami", token=token)["strangers"]
