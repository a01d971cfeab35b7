"""The demo as a visitor meets it: one running command, used through what it prints."""

import io
import os
import re
import shlex
import socket
import subprocess
import sys
import time
from contextlib import closing, contextmanager

import httpx2
import numpy as np
import pytest
from PIL import Image
from rich.console import Console

from roomprint.demo.display import Moment, rooms
from roomprint.demo.server import temporary_server
from roomprint.tables import read_survey
from roomprint_shared.client import SiteClient
from roomprint_shared.errors import UnavailableError
from tests.daemons import eventually

pytestmark = pytest.mark.slow

COMMAND = [sys.executable, "-m", "roomprint", "demo"]
# The demo must use neither of these: nothing listens on port 1.
USERS_SETTINGS = {
    "ROOMPRINT_DATABASE_URL": "postgresql://127.0.0.1:1/real",
    "http_proxy": "http://127.0.0.1:1",
}


@contextmanager
def running(folder, *options):
    environment = os.environ | USERS_SETTINGS | {"TMPDIR": str(folder)}
    with subprocess.Popen(
        [*COMMAND, *options], env=environment, stdout=subprocess.PIPE, text=True
    ) as process:
        try:
            welcome = ""
            while "wherever you mark" not in welcome:
                line = process.stdout.readline()
                assert line, "the demo ended"
                welcome += line
            yield process, welcome, re.search(r"(http://127\.0\.0\.1:\d+)/#token=(\w+)", welcome).groups()
        finally:
            process.terminate()


def test_a_visit_from_the_welcome_to_the_end(tmp_path):
    with (
        running(tmp_path) as (process, welcome, (url, token)),
        closing(SiteClient(url, "demo", token)) as admin,
    ):
        assert "simulated" in welcome
        check_the_curl_line(welcome)
        check_the_plans(admin)
        assert [rule["warning"] for rule in admin.call("GET", "/rules")["rules"]] == [None, None]
        eventually(lambda: admin.call("GET", "/devices/survey-tag/estimate")["zone"] == "reception")
        check_a_carried_walk(admin)
        check_a_beacon_walk(admin)
        admin.call("DELETE", "/monitors/pi-lab")
        admin.call("DELETE", "/devices/cart")
        eventually(lambda: admin.call("GET", "/devices/survey-tag/estimate")["zone"] == "library")
        time.sleep(1.5)
        process.terminate()
        assert re.search(r"(reception|library) +\d+ .*survey-tag", process.stdout.read())
        assert process.wait(30) == 0
    assert not list(tmp_path.glob("roomprint-demo-*"))
    with pytest.raises(httpx2.ConnectError):
        httpx2.get(f"{url}/healthz")


def test_it_can_start_from_the_monitors_rooms_alone(tmp_path):
    with (
        running(tmp_path, "--no-survey") as (_, welcome, (url, token)),
        closing(SiteClient(url, "demo", token)) as admin,
    ):
        assert "only which room" in welcome
        counts = admin.call("GET")["counts"]
        assert (counts["floors"], counts["surveys"], counts["zones"]) == (0, 0, 12)
        eventually(lambda: admin.call("GET", "/devices/survey-tag/estimate")["zone"] == "reception")


def check_the_curl_line(welcome):
    _, _, header, url = shlex.split(re.search("curl .*", welcome)[0])
    assert eventually(lambda: httpx2.get(url, headers=[header.split(": ")]).raise_for_status().json()["zone"])


def check_the_plans(admin):
    """The walls in the picture lie where the zones' corners are."""
    scale = admin.call("GET", "/floors/first")["scale"]
    picture = Image.open(io.BytesIO(admin.request("GET", "/floors/first/plan").content)).convert("L")
    corners = np.array(admin.call("GET", "/zones/lab")["polygon"]) / scale["metres_per_pixel"]
    corners += scale["origin_x"], scale["origin_y"]
    assert all(picture.getpixel(tuple(corner.round())) < 100 for corner in corners)
    assert picture.getpixel(tuple(corners.mean(axis=0))) == 255


def finished(admin, walk, fingerprints):
    eventually(lambda: admin.call("GET", walk)["fingerprints"] >= fingerprints)
    number = admin.call("POST", f"{walk}/finish")["survey"]
    survey = read_survey(admin.request("GET", f"/surveys/{number}/table").content)
    return survey, survey.monitors[np.nanargmax(survey.rssi[-1])]


def check_a_carried_walk(admin):
    walk = f"/walks/{admin.call('POST', '/walks', {'radio': 'ble', 'device': 'survey-tag'})['id']}"
    admin.call("POST", f"{walk}/marks", {"id": "1", "zone": "library", "x": 22, "y": 1.5})
    survey, loudest = finished(admin, walk, 2)
    assert (survey.zone[-1], loudest) == ("library", "pi-library")


def check_a_beacon_walk(admin):
    walk = f"/walks/{admin.call('POST', '/walks', {'radio': 'ble'})['id']}"
    eventually(lambda: all(beacon["beaconing"] for beacon in admin.call("GET", walk)["beacons"]))
    admin.call(
        "POST", f"{walk}/marks", {"id": "1", "kind": "move", "floor": "ground", "x": 1, "y": 2, "age": 12}
    )
    admin.call("POST", f"{walk}/marks", {"id": "2", "kind": "pause", "floor": "ground", "x": 15, "y": 2})
    survey, loudest = finished(admin, walk, 8)
    assert np.ptp(survey.xy[:, 0]) > 8
    assert loudest == "pi-kitchen"


def test_a_port_in_use_is_named():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        with pytest.raises(UnavailableError, match=f"cannot use port {port}"), temporary_server(port):
            pass


def test_the_table_owns_up_to_a_wrong_room_and_keeps_names_as_text():
    estimates = {"cart": {"zone": "[red]lab", "state": "unsure"}, "badge-1": {"zone": None, "state": "away"}}
    moment = Moment(3, estimates, {"[red]lab": 2}, {"cart": "lounge", "badge-1": "office"})
    console = Console(file=io.StringIO(), width=100)
    console.print(rooms(moment))
    assert re.search(r"\[red\]lab +2 +cart \(unsure\) \(really: lounge\)", console.file.getvalue())
    assert re.search(r"\(nowhere\) +badge-1 \(away\)", console.file.getvalue())
