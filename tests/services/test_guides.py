"""Each guide's commands, run as written against a real server. Simulated monitors stand in for the Pis."""

import json
import re

import pytest

from tests.daemons import ADMIN_TOKEN, Server, eventually
from tests.services.guide_reader import Flat, Guide

ROOMS = ["kitchen", "hall", "study"]
# The guides ask for 30 s. This is just long enough for the next visit to count as a separate one.
VISIT_S = 10
SHORT_VISIT = {"--zone": f"--seconds {VISIT_S} --zone"}
# Against the hall's wall and right beside its monitor, where the survey did not go.
SHELF = (5.4, 4.0)


@pytest.fixture
def server(tmp_path):
    with Server(tmp_path / "server", public_url="http://rooms.lan:8000") as running:
        yield running


def install_commands(output):
    return re.findall(r"^curl .*", output, flags=re.MULTILINE)


def wait_for_map(site):
    eventually(lambda: (about := site.call("GET"))["maps"] and not about["needs"]["ble"]["building"])


def wait_for_monitors(site):
    eventually(lambda: all(m["radios"] for m in site.call("GET", "/monitors")["monitors"]))


def wait_for_zone(site, zone):
    eventually(lambda: site.call("GET", "/devices/keys/estimate")["zone"] == zone, what=zone)


def test_a_home_is_set_up_put_right_and_changed(server, tmp_path):
    pages = [Guide(page, tmp_path) for page in ("home.md", "wrong-room.md", "change-a-monitor.md")]
    with Flat(server, "home") as flat:
        set_up_a_home(pages[0], flat, server)
        put_the_room_right(pages[1], flat, server.site())
        change_monitors(pages[2], flat, server.site())
    assert [page.unread for page in pages] == [[], [], []]


def set_up_a_home(guide, flat, server):
    site = server.site()
    guide.take("make serve")  # tests/packaging covers it, and this server is on loopback
    guide.run("export", {"http://localhost:8000": server.url, "YOUR-TOKEN": ADMIN_TOKEN})
    places = (2, 1), (7, 4), (13, 1)
    for command, place in zip(install_commands(guide.run("join-code")), places, strict=True):
        flat.install(command, place)
    wait_for_monitors(site)
    assert len(re.findall(r"ble +up +capture +yes", guide.run("status"))) == 3

    flat.tag = places[0]
    assert "Enrolled keys." in guide.run("enrol", typed="1\n")
    wait_for_map(site)
    wait_for_zone(site, "kitchen")
    assert ",kitchen,1,keys" in guide.run("watch", {"watch": "watch --seconds 1"})
    assert json.loads(guide.run("estimate").splitlines()[-1])["zone"] == "kitchen"

    walk = guide.start(guide.take("survey --device keys"))
    eventually(lambda: site.call("GET", "/walks")["walks"])
    for line in re.search(r"```text\n(zone kitchen.*?)```", guide.text, flags=re.DOTALL)[1].splitlines():
        room = ROOMS.index(line.split()[1]) if line.startswith("zone") else None
        if room is not None:
            flat.stroll(room, 1)
        print(line, file=walk.stdin, flush=True)
        if room is not None:
            flat.stroll(room, VISIT_S)
    assert guide.finish(walk).partition("stored survey 1")[2].count("2 visit(s): enough") == 3

    wait_for_map(site)
    flat.stroll(0, 1)
    wait_for_zone(site, "kitchen")


def put_the_room_right(guide, flat, site):
    flat.tag = SHELF
    wait_for_zone(site, "hall")
    assert "keys is in kitchen" in guide.run("correct keys")
    wait_for_zone(site, "kitchen")
    guide.run("undo-correction")
    wait_for_zone(site, "hall")
    assert "!" not in guide.run("status")
    assert json.loads(guide.run("where")).keys() > {"heard", "runners_up", "not_listening", "age_s"}
    assert "stored survey 2" in guide.run("--zone kitchen")
    wait_for_map(site)
    wait_for_zone(site, "kitchen")

    guide.run("set-aside")
    wait_for_map(site)
    wait_for_zone(site, "hall")
    guide.run("roll-back", typed="y\n")
    rolled_back = site.call("GET", "/maps/ble")
    guide.run("follow-latest", typed="y\n")
    assert (rolled_back["pinned"], site.call("GET")["maps"]["ble"]) == (True, rolled_back["version"] + 1)


def change_monitors(guide, flat, site):
    flat.install(install_commands(guide.run("pi-landing"))[0], (9, 1))
    eventually(lambda: site.call("GET")["needs"]["ble"]["walk_again"])
    assert "0 of 3 zones so far. Still to visit: hall, kitchen, study" in guide.shell("roomprint status")
    flat.stroll(1, 1)
    guide.run("--zone hall", SHORT_VISIT)
    wait_for_map(site)
    assert "1 of 3 zones so far. Still to visit: kitchen, study" in guide.shell("roomprint status")

    guide.run("monitor moved")
    wait_for_map(site)
    assert "pi-study (ble) is being learned from use" in guide.shell("roomprint status")
    guide.run("--undo")
    wait_for_map(site)
    assert "pi-study (ble) is being learned" not in guide.shell("roomprint status")

    flat.install(
        install_commands(guide.run("pi-kitchen"))[0], flat.monitors["pi-kitchen"]["place"], gain_db=6
    )
    measuring = guide.start(guide.take("monitor gains"), {"--device": f"--seconds {VISIT_S} --device"})
    eventually(lambda: site.call("GET", "/walks", state="open")["walks"])
    for room in range(len(ROOMS)):
        flat.stroll(room, 2)
        print(file=measuring.stdin, flush=True)
        flat.stroll(room, VISIT_S)
    gains_db = dict(re.findall(r"(pi-\w+) +(-?\d+\.\d)", guide.finish(measuring)))
    assert max(gains_db, key=lambda name: float(gains_db[name])) == "pi-kitchen"

    guide.run("monitor delete", typed="y\n")
    assert len(site.call("GET", "/monitors")["monitors"]) == 3


def test_a_building_is_fitted_out(server, tmp_path):
    guide, site = Guide("building.md", tmp_path), server.site("office")
    guide.run("export", {"https://rooms.example.org": server.url, "YOUR-TOKEN": ADMIN_TOKEN})
    guide.run("zone draw")
    assert "not a measurement" in guide.run("roomprint plan")
    guide.run("join-code")
    with Flat(server, "office") as flat:
        for monitor in site.call("GET", "/monitors")["monitors"]:
            command = (tmp_path / f"install-{monitor['name']}.sh").read_text()
            flat.install(command, (monitor["x"], monitor["y"]))
        wait_for_monitors(site)
        assert len(re.findall(r"ble +up +capture +yes", guide.run("status"))) == 4

        assert "measured 12 links" in guide.run("self-survey")
        wait_for_map(site)

        guide.run("enrol")  # tests/browser covers the walk and the diagnosis that follow
        eventually(lambda: site.call("GET", "/devices/survey-tag/estimate")["zone"] == "reception")
        assert ",reception,1,survey-tag" in guide.run("watch", {"watch": "watch --seconds 1"})
    guide.run("--every")
    assert site.call("GET")["settings"]["self_survey_hours"] == 24
    assert guide.unread == []


def test_ones_own_data_is_evaluated(tmp_path):
    guide = Guide("evaluate.md", tmp_path)
    guide.take("pip install")
    guide.run("Building")
    assert "right zone" in guide.run("scores.csv")
    assert guide.run("--test").count("On the test survey") == 2
    guide.run("diagnose")
    assert (tmp_path / "report/report.html").exists()
    assert "After:" in guide.run("compare")
    assert guide.run("locate").splitlines()[-3] == "zone,floor,x,y,confidence"
    assert guide.unread == []
