"""The commands for zones, floors, monitors and self-surveys, against the server in this process."""

import json

import pytest
from PIL import Image

from roomprint_shared.errors import BadInputError, ConflictError, NotFoundError
from tests.harness import MONITORS, TAG, box, survey_table

ZONES = "zone,floor,x,y\nkitchen,ground,0,0\nkitchen,ground,5,5\nLab 1/2,ground,5,0\nLab 1/2,ground,10,5\n"


@pytest.fixture(autouse=True)
def tables(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "zones.csv").write_text(ZONES)
    (tmp_path / "monitors.csv").write_text("monitor,floor,x,y\nm1,ground,1,1\n007,ground,9,4\n")
    (tmp_path / "survey.csv").write_text(survey_table())


def words(result):
    return " ".join(result.stdout.split())


def test_the_first_command_creates_the_site(harness, roomprint):
    for command in (
        "zone add kitchen",
        "zone draw zones.csv",
        "floor add ground",
        "monitor place m1 1 2",
        "monitor import monitors.csv",
        "join-code m1",
        "token read",
        "upload survey.csv --radio ble --no-wait",
        f"enrol keys {TAG}",
        f"opt-out {TAG}",
        "account add operator admin",
    ):
        said = roomprint(*command.split(), input="a long enough password\n").stderr
        assert "Created the site home." in said, command
        harness.call("DELETE")


def test_a_table_with_one_bad_row_changes_nothing(harness, roomprint, tmp_path):
    (tmp_path / "zones.csv").write_text(ZONES + "bad," + "f" * 500 + ",0,0\nbad," + "f" * 500 + ",5,5\n")
    with pytest.raises(BadInputError):
        roomprint("zone", "draw", "zones.csv")
    (tmp_path / "zones.csv").write_text(ZONES + "kitchen,first,0,0\nkitchen,first,5,5\n")
    with pytest.raises(BadInputError, match="two floors"):
        roomprint("zone", "draw", "zones.csv")
    with pytest.raises(BadInputError, match="number"):
        roomprint("monitor", "place", "m1", "nan", "inf")
    assert harness.get("/api/v1/sites")["sites"] == []


def test_zones_are_drawn_renamed_merged_and_deleted(harness, roomprint):
    roomprint("zone", "draw", "zones.csv")
    roomprint("zone", "add", "kitchen", "porch")
    assert harness.get("/zones/kitchen")["polygon"] == box(0, 5)
    assert "Lab 1/2 ground 25.0 m²" in words(roomprint("zone", "list"))
    with pytest.raises(NotFoundError):
        roomprint("zone", "rename", "kitchn", "canteen")
    roomprint("zone", "rename", "kitchen", "canteen")
    roomprint("zone", "merge", "canteen", "Lab 1/2", "--into", "hall")
    assert roomprint("zone", "delete", "porch", input="n\n").exit_code == 1
    assert words(roomprint("zone", "list")).endswith("hall ground 50.0 m² porch not drawn")
    roomprint("zone", "delete", "porch", "--yes")
    assert [zone["name"] for zone in harness.get("/zones")["zones"]] == ["hall"]


def test_a_floor_gets_its_plan_and_scale_together_or_not_at_all(harness, roomprint):
    Image.new("RGB", (40, 30)).save("plan.png")
    assert "no scale yet" in roomprint("floor", "add", "ground", "--plan", "plan.png").stderr
    with pytest.raises(BadInputError, match="PNG or JPEG"):
        roomprint("floor", "add", "ground", "--plan", "zones.csv", "--metres-per-pixel", 2)
    assert harness.get("/floors/ground")["scale"] is None
    roomprint("floor", "add", "ground", "--metres-per-pixel", 0.05, "--origin", 3, 4)
    roomprint("floor", "rename", "ground", "G")
    assert words(roomprint("floor", "list")).endswith("G 40 by 30 pixels 0.05")
    assert harness.get("/floors/G")["scale"]["origin_y"] == 4
    roomprint("floor", "delete", "G", input="y\n")
    assert harness.get("/floors")["floors"] == []


def test_placing_a_surveyed_monitor_says_when_it_counts_as_moved(flat, roomprint):
    assert "moved" not in roomprint("monitor", "import", "monitors.csv").stderr
    assert "moved" not in roomprint("monitor", "place", "m1", -4, -1.5, "--redrawn").stderr
    assert "ground -4.0 -1.5" in words(roomprint("monitor", "list"))
    assert "m1 counts as moved" in roomprint("monitor", "place", "m1", 1, 1).stderr
    roomprint("monitor", "moved", "m1", "--undo")
    assert flat.get("/monitors/m1")["changed"] is None
    roomprint("monitor", "moved", "m2")
    assert flat.get("/monitors/m2")["changed"]
    with pytest.raises(NotFoundError):
        roomprint("monitor", "moved", "m9")
    roomprint("monitor", "delete", "007", "--yes")
    assert [each["name"] for each in flat.get("/monitors")["monitors"]] == list(MONITORS)


def test_monitors_are_given_their_rooms_one_by_one_or_from_a_table(harness, roomprint, tmp_path):
    roomprint("monitor", "zone", "m1", "kitchen")
    (tmp_path / "rooms.csv").write_text("monitor,zone,floor,x,y\nm2,hall,,,\nm3,study,0,1,2\n")
    roomprint("monitor", "import", tmp_path / "rooms.csv")
    assert words(roomprint("monitor", "list")).endswith("m1 kitchen m2 hall m3 study 0 1.0 2.0")
    roomprint("monitor", "zone", "m1", "")
    assert harness.get("/monitors/m1")["zone"] is None


def test_a_self_survey_is_run_shown_again_and_scheduled(harness, roomprint):
    roomprint("monitor", "import", "monitors.csv")
    with pytest.raises(ConflictError, match="two monitors"):
        roomprint("self-survey")
    orders = {}

    def report():
        beacons = [each["beacon"] for each in orders.values() if each["mode"] == "beacon"]
        for name in MONITORS:
            mode = orders.get(name, {}).get("mode", "capture")
            heard = [{"address": beacon, "rssi": -60} for beacon in beacons if mode == "capture"]
            orders[name] = harness.post(name, heard, health={"mode": mode, "listening": mode == "capture"})

    report()
    roomprint.meanwhile = report
    shown = words(roomprint("self-survey"))
    assert "measured 6 links" in shown
    assert "m2 2 2 0.0" in shown
    assert words(roomprint("self-survey", "--last")) == shown
    for every, stored in ((24, 24), (0, None)):
        roomprint("self-survey", "--every", every)
        assert harness.get()["settings"]["self_survey_hours"] == stored


def test_a_plan_is_predicted_alike_from_tables_and_from_the_server(roomprint, tmp_path):
    (tmp_path / "monitors.csv").write_text("monitor,x,y\nm1,1,1\n")
    from_tables = roomprint("plan", "zones.csv", "--monitors", "monitors.csv", "--add", 1, "--json").stdout
    roomprint("zone", "draw", "zones.csv")
    roomprint("monitor", "import", "monitors.csv")
    from_server = roomprint("plan", "--add", 1, "--json").stdout
    one, other = ([at["accuracy"] for at in json.loads(text)["curve"]] for text in (from_tables, from_server))
    assert one == pytest.approx(other, abs=0.015)
    roomprint("zone", "add", "porch")
    shown = roomprint("plan", "--add", 1)
    assert "no outline: porch" in shown.stderr
    assert all(part in words(shown) for part in ("with 1 monitor", "2 Lab 1/2 ground", "not a measurement"))


def test_surveys_are_listed_and_a_device_is_found(flat, roomprint):
    flat.hear({TAG: "hall"}, 3)
    assert json.loads(roomprint("where", "tag").stdout)["zone"] == "hall"
    assert words(roomprint("surveys")).endswith("18 yes")


def test_measuring_gains_leaves_no_walk_open_if_it_is_called_off(flat, roomprint):
    with pytest.raises(NotFoundError, match="kitchn"):
        roomprint("monitor", "gains", "--device", "tag", "kitchn")
    assert roomprint("monitor", "gains", "--device", "tag", "kitchen", input="").exit_code == 1
    assert flat.get("/walks")["walks"] == []
